"""The system prompts of some runs, each shown once, however many runs or steps repeat it."""

import math
import re
from collections import Counter
from collections.abc import Iterable

from sovara_server.learning.excerpts import size_of
from sovara_server.learning.runs import Run
from sovara_server.learning.step_ranking import stems

# A shorter system message is a notice, and stays among the steps.
_LEAST_CHARACTERS = 300
# Two that differ by less than this share of their text, such as a date, are shown as one.
_MOST_DIFFERENCE = 0.2
_MOST_COMPARED = 40
_LONGEST_PASSAGE = 500
_OPENING_PASSAGES = 3
_LONGEST_FACT = 100
_SENTENCE_END = re.compile(r"(?<=[.?!] )|(?<=。)")
_HEADING = re.compile(r"#+ .*|<[\w -]+>|\*\*[^*]+\*\*:?|[A-Z\d .]{4,60}|\w.{2,60}:")
_LESSONS = re.compile(r"<lessons>\n(?:(?!<lessons>).)*?</lessons>\n?", re.DOTALL)
_LEFT_OUT = "[… part left out]\n"


class Policies:
    def __init__(self, runs: Iterable[Run]) -> None:
        self._texts: list[list[str]] = []
        self._headings: list[list[int]] = []
        self.stand_ins: dict[str, dict[int, str]] = {}
        """By trace ID and position, what a step shows in place of its policy."""
        for run in runs:
            self.stand_ins[run.trace.trace_id] = {
                position: self._stand_in(step.text)
                for position, step in run.steps.items()
                if step.kind == "system" and not step.error and len(step.text) >= _LEAST_CHARACTERS
            }

    def whole(self) -> list[str]:
        return ["".join(passages) for passages in self._texts]

    def within(self, room: int, about: str) -> list[str]:
        """If they don't fit whole, the passages that have the most to do with `about`."""
        if size_of(self.whole()) <= room:
            return self.whole()
        scores = self._scores(stems(about))
        for number, passages in enumerate(self._texts):
            # Its opening often has facts that every rule depends on, such as today's date.
            for place, passage in enumerate(passages[:_OPENING_PASSAGES]):
                if len(passage) <= _LONGEST_FACT and any(map(str.isdigit, passage)):
                    scores[number, place] = math.inf
        room -= size_of([_LEFT_OUT] * len(self._texts))
        kept: set[tuple[int, int]] = set()
        for number, place in sorted(scores, key=lambda key: -scores[key]):
            wanted = {(number, at) for at in (place, self._headings[number][place])}
            size = sum(size_of(self._texts[number][at]) for _, at in wanted - kept)
            # Each new island of text brings one more note.
            size += size_of(_LEFT_OUT) * sum(
                kept.isdisjoint({(number, at - 1), (number, at), (number, at + 1)})
                for _, at in wanted
            )
            if size <= room:
                kept |= wanted
                room -= size
        return [self._with_only(number, kept) for number in range(len(self._texts))]

    def _stand_in(self, prompt: str) -> str:
        """Its lessons stay in the step. They vary by turn, and may be what was wrong."""
        policy = _LESSONS.sub("", prompt)
        if not policy.strip():
            return prompt
        return "\n".join([self._add(policy), *_LESSONS.findall(prompt)])

    def _add(self, text: str) -> str:
        passages = _passages(text)
        for number, known in enumerate(self._texts[:_MOST_COMPARED], 1):
            added, removed = _lacking(passages, known), _lacking(known, passages)
            if len(added) + len(removed) <= _MOST_DIFFERENCE * len(text):
                with_added = f" With: {added}" if added else ""
                without = f" Without: {removed}" if removed else ""
                return f"[policy {number}]{with_added}{without}"
        self._texts.append(passages)
        self._headings.append(_headings(passages))
        return f"[policy {len(self._texts)}]"

    def _scores(self, wanted: set[str]) -> dict[tuple[int, int], float]:
        """A passage's rare words count, and so do its heading's, which say what it is about."""
        shared = {
            (number, place): wanted & stems(passage)
            for number, passages in enumerate(self._texts)
            for place, passage in enumerate(passages)
        }
        passages_with = Counter(word for words in shared.values() for word in words)
        own = {
            key: sum(math.log(1 + len(shared) / passages_with[word]) for word in words)
            / math.sqrt(len(stems(self._texts[key[0]][key[1]])) + 2)
            for key, words in shared.items()
        }
        return {
            (number, place): score + own[number, self._headings[number][place]]
            for (number, place), score in own.items()
        }

    def _with_only(self, number: int, kept: set[tuple[int, int]]) -> str:
        parts: list[str] = []
        for place, passage in enumerate(self._texts[number]):
            if (number, place) in kept:
                parts.append(passage)
            elif parts[-1:] != [_LEFT_OUT]:
                parts.append(_LEFT_OUT)
        return "".join(parts)


def _passages(text: str) -> list[str]:
    """Its lines, and the sentences of its long lines. Joined, they are the text."""
    found: list[str] = []
    for line in re.findall(r"[^\n]+\n*|\n+", text):
        found += filter(None, _SENTENCE_END.split(line)) if len(line) > _LONGEST_PASSAGE else [line]
    return found


def _lacking(passages: list[str], others: list[str]) -> str:
    known = {passage.strip() for passage in others}
    return "".join(passage for passage in passages if passage.strip() not in known).strip()


def _headings(passages: list[str]) -> list[int]:
    """For each passage, the place of the nearest heading above it, or its own if there is none."""
    places, heading = [], None
    for place, passage in enumerate(passages):
        if _HEADING.fullmatch(passage.strip()):
            heading = place
        places.append(place if heading is None else heading)
    return places
