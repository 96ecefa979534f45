"""Which steps of a run most likely show what went wrong. A rank only decides who gets the room.

The wrong action is often a call that succeeded, with no complaint after it. So calls that change
something rank high, along with the words that led to them and the results that they rest on.
"""

import re
from collections import Counter
from collections.abc import Iterator

from sovara_server.learning.runs import Run, named_steps
from sovara_server.learning.shortening import identifiers
from sovara_wire.traces import Step

POINTED_AT = 12
FAILED = 10
DECISIVE = 8
CONTEXT = 6
_USUAL_RANKS = {"user": 4, "assistant": 3, "system": 3, "tool": 1, "retrieval": 1}
# A tool that is called more often than this, such as a shell, is the agent's routine.
_MOST_CALLS_OF_A_RARE_TOOL = 6
_STEPS_NEAR_THE_TRUTH = 4
_SOURCES_OF_A_CALL = 3
_STEPS_LOOKED_BACK = 100
_WORD = re.compile(r"[A-Z]?[a-z]+|[^\W_]+")
_STEM_LETTERS = 5
_READING_VERB = re.compile(
    "get|list|search|find|read|fetch|lookup|query|view|show|describe|check|think|calculate|grep|"
    "glob|ls|retrieve",
    re.IGNORECASE,
)
_CORRECTION = re.compile(
    r"^\W*(no|nope|wait|stop|actually)[,.!]|\b(wrong|incorrect|mistake|instead|undo|revert|"
    r"i (said|told|asked|meant|never)|(did|should|was|is)n['’]?t|not what|why did you|forgot)\b",
    re.IGNORECASE,
)


def stems(text: str) -> set[str]:
    """Rough ones, by which `cancel_reservation` shares a word with "cancelled"."""
    return {word.casefold()[:_STEM_LETTERS] for word in _WORD.findall(text) if len(word) > 2}


def said_in(step: Step) -> str:
    return f"{step.name or ''} {step.text}"


def rank_steps(run: Run) -> dict[int, int]:
    """By position, from 1 to `POINTED_AT`."""
    ranks = {position: _USUAL_RANKS[step.kind] for position, step in run.steps.items()}
    named_in = {at: identifiers(f"{step.text} {step.output}") for at, step in run.steps.items()}
    for position, rank in _signs(run):
        ranks[position] = max(ranks[position], rank)
    for position, rank in list(ranks.items()):
        if rank >= DECISIVE:
            for near in (*_turns_around(run, position), *_sources(run, position, named_in)):
                ranks[near] = max(ranks[near], CONTEXT + (rank > DECISIVE))
    return ranks


def _signs(run: Run) -> Iterator[tuple[int, int]]:
    truth = run.trace.groundtruth or ""
    named = named_steps(truth)
    calls = Counter(step.name for step in run.steps.values() if step.kind == "tool")
    for position, step in run.steps.items():
        if step.feedback == "down" or step.step in named:
            yield position, POINTED_AT
        elif step.error:
            yield position, FAILED
        elif step.kind == "user" and _CORRECTION.search(step.text):
            yield position, DECISIVE
        elif step.kind == "tool" and _may_change_something(step):
            is_rare = calls[step.name] <= _MOST_CALLS_OF_A_RARE_TOOL
            yield position, DECISIVE + 1 if is_rare else CONTEXT - 1
    for position in _near_the_truth(run, truth):
        yield position, FAILED
    by_user = [at for at, step in run.steps.items() if step.kind == "user"]
    for position in (*by_user[:1], *list(run.steps)[-1:]):
        yield position, DECISIVE - 1


def _may_change_something(step: Step) -> bool:
    """A tool counts as one that does, unless its name says that it only reads."""
    own_name = re.split(r"__|[./]", step.name or "")[-1]
    first_words = _WORD.findall(own_name)[:1]
    return not any(map(_READING_VERB.fullmatch, first_words))


def _near_the_truth(run: Run, truth: str) -> list[int]:
    """What the agent said or called that shares the most rare words with the ground truth."""
    wanted = stems(truth) | identifiers(truth)
    shared = {
        position: wanted & (stems(said_in(step)) | identifiers(said_in(step)))
        for position, step in run.steps.items()
        if step.kind in ("assistant", "tool")
    }
    steps_with = Counter(word for words in shared.values() for word in words)
    scores = {at: sum(1 / steps_with[word] for word in words) for at, words in shared.items()}
    best = sorted(scores, key=lambda position: -scores[position])[:_STEPS_NEAR_THE_TRUTH]
    return [position for position in best if scores[position] >= max(scores[best[0]] / 2, 0.5)]


def _earlier(run: Run, position: int) -> list[int]:
    """The nearest first."""
    positions = range(position - 1, position - 1 - _STEPS_LOOKED_BACK, -1)
    return [at for at in positions if at in run.steps and run.steps[at].kind != "retrieval"]


def _turns_around(run: Run, position: int) -> list[int]:
    """The steps beside it, and what the user and the agent last said, such as a confirmation."""
    earlier = _earlier(run, position)
    found = [*earlier[:1], position + 1]
    for kind in ("user", "assistant"):
        found += [at for at in earlier if run.steps[at].kind == kind][:1]
    return [at for at in found if at in run.steps and run.steps[at].kind != "retrieval"]


def _sources(run: Run, position: int, named_in: dict[int, set[str]]) -> list[int]:
    """Earlier results about the things that the step names. A look-up of one comes first."""
    named = identifiers(run.steps[position].text)
    found = [
        at
        for at in _earlier(run, position)
        if run.steps[at].kind == "tool" and not named.isdisjoint(named_in[at])
    ]
    found.sort(key=lambda at: named.isdisjoint(identifiers(run.steps[at].text)))
    return found[:_SOURCES_OF_A_CALL]
