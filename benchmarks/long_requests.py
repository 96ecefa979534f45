"""Requests that need two lessons, and requests that are buried in a long text."""

import random
from pathlib import Path
from statistics import mean

from benchmarks import calibrate
from benchmarks.corpora import Writer
from benchmarks.harness import Http, medians, server_with_lessons
from benchmarks.release import released_server_with_lessons
from tests.support.servers import wait_until

_PAIRS, _BURIED, _LONG_TEXTS = 100, 40, 10
_WORDS = 1_000
_LESSONS, _ROUNDS, _WARM_UP = 10_000, 20, 3
# The ordinary requests that are whole sentences or paragraphs.
_PROSE = [text for text in calibrate.ORDINARY if len(text.split()) >= 12]


def run(report, folder, options):
    if options.sets is None:
        report.note("skipped: pass --sets DIR")
        return
    for row, (value, each) in calibrate.measure_each_set(options.sets, measure).items():
        report.note(f"{row}: {value:.3f} ({each})")


def speed(report, folder, options):
    """No text is asked twice, since a server remembers the vectors of recent sentences."""
    if options.release is None:
        report.note("skipped: pass --release DIR")
        return
    writer, count = Writer(seed=_WORDS), _WARM_UP + _ROUNDS
    made_up = [". ".join(writer.sentence(12) for _ in range(84)) for _ in range(count)]
    with (
        server_with_lessons(folder, _LESSONS, options) as server,
        released_server_with_lessons(folder, _LESSONS, options) as released,
    ):
        for kind, texts in {"made-up words": made_up, "words of prose": _manual_pieces()}.items():
            askers = [_asker(each, texts) for each in (server, released)]
            ours, theirs = medians(*askers, rounds=_ROUNDS, warm_up=_WARM_UP)
            name = f"{_WORDS:,} {kind} at {_LESSONS:,} lessons, times faster"
            detail = f"{ours:.0f} ms against the release's {theirs:.0f} ms"
            report.bar(name, theirs / ours, at_least=2, detail=detail)


def _asker(server, texts):
    """Each call asks the next text."""
    waiting = iter(texts)
    wait_until(lambda: not _retrieve(server, "ready")["keywords_only"], 300)
    return lambda: _retrieve(server, next(waiting))


def _retrieve(server, text):
    return Http(server, "bench").post("retrieve", text=text)


def _manual_pieces():
    """The paragraphs of this project's manual, without its tables, lists and code."""
    pieces = [""]
    for page in sorted((Path(__file__).parents[1] / "docs").rglob("*.md")):
        for paragraph in page.read_text(encoding="utf-8").split("\n\n"):
            if paragraph[:1].isupper():
                if len(pieces[-1].split()) >= _WORDS:
                    pieces.append("")
                pieces[-1] += " ".join(paragraph.split()) + "\n\n"
    return pieces[:-1]


def measure(ask, queries):
    chance = random.Random(0)
    texts = [_ordinary_paragraphs(chance) for _ in range(_LONG_TEXTS)]
    drawn = (chance.sample(queries, 2) for _ in range(_PAIRS))
    twos = [(one, two) for one, two in drawn if set(one["relevant"]).isdisjoint(two["relevant"])]
    hidden = chance.sample(queries, min(_BURIED, len(queries)))

    def finds(text, *wanted):
        # Without content, so that two long lessons don't compete for the token budget.
        found = set(ask(text, compact=True))
        return all(found.intersection(query["relevant"]) for query in wanted)

    def bury(query):
        paragraphs = list(chance.choice(texts))
        paragraphs.insert(chance.randrange(len(paragraphs) + 1), query["query"])
        return "\n\n".join(paragraphs)

    return {
        "both lessons, for two queries asked apart": mean(
            all(finds(query["query"], query) for query in two) for two in twos
        ),
        "both lessons, for the two joined": mean(
            finds(_joined(*two, chance), *two) for two in twos
        ),
        "right lesson, for a query alone": mean(finds(query["query"], query) for query in hidden),
        "right lesson, for it within 1,000 words": mean(
            finds(bury(query), query) for query in hidden
        ),
        "silence, for those 1,000 words alone": mean(not ask("\n\n".join(text)) for text in texts),
    }


def _joined(one, two, chance):
    """On two lines, or as two sentences of one line."""
    first = one["query"].strip()
    between = chance.choice(["\n", " " if first[-1] in ".?!" else ". "])
    return first + between + two["query"]


def _ordinary_paragraphs(chance):
    paragraphs, words = [], 0
    for paragraph in chance.sample(_PROSE, len(_PROSE)):
        if words < _WORDS:
            paragraphs.append(paragraph)
            words += len(paragraph.split())
    return paragraphs
