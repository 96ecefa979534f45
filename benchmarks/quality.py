"""Ranking and silence on labelled sets, beside the peers."""

import json
import math
from functools import partial
from statistics import mean

from benchmarks.harness import Http, default_server, project_with_lessons
from benchmarks.peers import Bm25, Mem0


def run(report, folder, options):
    if options.sets is None:
        report.note("skipped: pass --sets DIR")
        return
    sets = {
        file.parent.name: _load(file.parent)
        for file in sorted(options.sets.glob("*/queries.jsonl"))
    }
    scores, silences = [], []
    with default_server(folder) as server:
        for name, (lessons, queries) in sets.items():
            project_with_lessons(server, name, lessons)
            ask = partial(_ask, Http(server, name))
            answerable = [query for query in queries if query["relevant"]]
            ours = _ndcg(partial(ask, min_score=0, compact=True), answerable)
            mem0 = _ndcg(partial(Mem0(folder, name).add(lessons).search, threshold=0), answerable)
            bm25 = _ndcg(Bm25(lessons).search, answerable)
            scores.append((ours, mem0, bm25))
            detail = f"mem0 {mem0:.3f}, BM25 {bm25:.3f}"
            report.bar(f"{name}: nDCG@10", ours, at_least=round(max(mem0, bm25), 3), detail=detail)

            answers = [ask(query["query"]) for query in answerable]
            right = mean(
                bool({*a} & {*q["relevant"]}) for a, q in zip(answers, answerable, strict=True)
            )
            detail = f"{right:.3f} have a right lesson"
            report.bar(f"{name}: answered", mean(map(bool, answers)), at_least=0.9, detail=detail)

            foreign = [query for other in sets if other != name for query in sets[other][1]]
            silent = [not ask(query["query"]) for query in foreign]
            silences += silent
            report.note(f"{name}: {mean(silent or [1]):.3f} of other sets' queries get nothing")
            if near := [not ask(query["query"]) for query in queries if not query["relevant"]]:
                report.note(f"{name}: {mean(near):.3f} of {len(near)} near misses get nothing")
    ours, mem0, bm25 = map(mean, zip(*scores, strict=True))
    report.bar("mean nDCG@10", ours, at_least=0.83, detail=f"mem0 {mem0:.3f}, BM25 {bm25:.3f}")
    if silences:
        report.bar("other sets' queries that get nothing", mean(silences), at_least=0.97)


def _load(folder):
    lessons, queries = (
        [json.loads(line) for line in (folder / name).read_bytes().splitlines()]
        for name in ("lessons.jsonl", "queries.jsonl")
    )
    for lesson in lessons:
        lesson["source_key"] = lesson.pop("id")
    return lessons, queries


def _ask(http, text, **options):
    return [hit["source_key"] for hit in http.post("retrieve", text=text, **options)["lessons"]]


def _ndcg(search, queries):
    def gain(ranks):
        return sum(1 / math.log2(rank + 2) for rank in ranks)

    return mean(
        gain(
            rank for rank, key in enumerate(search(query["query"])[:10]) if key in query["relevant"]
        )
        / gain(range(min(len(query["relevant"]), 10)))
        for query in queries
    )
