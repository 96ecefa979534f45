"""What lessons' examples add to the ranking, and what they cost a search."""

import random
from functools import partial
from statistics import mean
from typing import NamedTuple

from benchmarks import calibrate
from benchmarks.corpora import Writer
from benchmarks.harness import (
    Http,
    medians,
    megabytes,
    project_with_lessons,
    server_with_lessons,
)
from benchmarks.quality import delivered, everyday_requests, mean_of_measured, ndcg
from benchmarks.sets import Searcher, load_embedder, read_lines, read_sets

_EXAMPLES_EACH = 4
# Each text is embedded only once. A lesson still gets postings for all the words of its four.
_POOL = 4_000


class Figures(NamedTuple):
    ndcg: float
    right: float
    silence: float | None
    """None for a set that is not asked the everyday requests."""


def run(report, folder, options):
    ranking(report, options)
    cost(report, folder, options)


def ranking(report, options):
    sets = read_sets(options.sets) if options.sets else {}
    names = [name for name in sets if (sets[name].folder / "examples.jsonl").exists()]
    if not names:
        report.note("ranking skipped: pass --sets DIR, where a set has an examples.jsonl")
        return
    fits = calibrate.fits_without_each(sets, load_embedder())
    rows = []
    for name in names:
        rows.append(_compare(sets[name], fits[name], everyday_requests(name, options)))
        report.note(f"{name}: nDCG@10 {rows[-1][1].ndcg:.3f} against {rows[-1][0].ndcg:.3f}")
    without, with_all, alone, among_others = map(_mean, zip(*rows, strict=True))
    for name, ours, theirs, least in (
        ("nDCG@10", with_all.ndcg, without.ndcg, 0.02),
        ("right lesson", with_all.right, without.right, 0),
        ("everyday silence", with_all.silence, without.silence, 0),
    ):
        if ours is None:
            report.note(f"{name} skipped: no set with examples is asked an everyday.jsonl")
            continue
        detail = f"{ours:.3f} against {theirs:.3f}"
        report.bar(f"{name} gained with examples", ours - theirs, at_least=least, detail=detail)
    report.bar(
        "right lesson lost by lessons without examples, when half of the set has them",
        alone.right - among_others.right,
        at_most=0.02,
        detail=f"{among_others.right:.3f} against {alone.right:.3f}",
    )


def _compare(labelled, fit, everyday):
    """Without examples and with them; then the same for the lessons that half a set leaves bare."""

    def measure(examples, asked, everyday=()):
        lessons = [
            each | {"examples": examples.get(each["source_key"], [])} for each in labelled.lessons
        ]
        ask = Searcher(lessons, load_embedder(), fit).ask
        ranked = ndcg(partial(ask, min_score=0, compact=True), asked.answerable)
        right, _, silence = delivered(ask, asked, everyday)
        return Figures(ranked, right, silence)

    lines = read_lines(labelled.folder / "examples.jsonl")
    whole = {line["id"]: line["examples"] for line in lines}
    without = measure({}, labelled, everyday)
    among_others, alone = [], []
    for first in (0, 1):
        half = {line["id"]: line["examples"] for line in lines[first::2]}
        others = [
            query for query in labelled.answerable if half.keys().isdisjoint(query["relevant"])
        ]
        alone.append(measure({}, labelled._replace(queries=others)))
        among_others.append(measure(half, labelled._replace(queries=others)))
    return without, measure(whole, labelled, everyday), _mean(alone), _mean(among_others)


def _mean(figures):
    ranked, right, silence = zip(*figures, strict=True)
    return Figures(mean(ranked), mean(right), mean_of_measured(silence))


def cost(report, folder, options, size=10_000):
    writer, chance = Writer(seed=2), random.Random(0)
    pool = [writer.query() for _ in range(min(_POOL, size))]
    # Both start from one corpus, so the lessons' own vectors are stored already.
    with (
        server_with_lessons(folder, size, options) as plain,
        server_with_lessons(folder, size, options) as taught,
    ):
        lessons = [
            lesson | {"examples": chance.sample(pool, _EXAMPLES_EACH)}
            for lesson in Writer(seed=size).lessons(size)
        ]
        project_with_lessons(taught, "examples", lessons)
        # So that its memory, like the other's, is that of a server that has only searched.
        taught.kill()
        taught.start()
        searches = _searcher(taught, "examples"), _searcher(plain, "bench")
        times = medians(*searches, rounds=300)
        memory = megabytes(taught), megabytes(plain)
    for name, unit, (ours, theirs) in (("search time", "ms", times), ("memory", "MB", memory)):
        report.bar(
            f"{name} at {size:,} lessons with four examples each, over none",
            ours / theirs,
            at_most=1.2,
            detail=f"{ours:.1f} {unit} against {theirs:.1f} {unit}",
        )


def _searcher(server, project):
    http, writer = Http(server, project), Writer(seed=3)

    def search():
        http.search(writer.query())

    return search
