"""What is delivered for labelled sets, and how well it is ranked, beside the peers."""

import math
from functools import partial
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from benchmarks import calibrate, tuned_mem0
from benchmarks.harness import Http, Server, project_with_lessons
from benchmarks.peers import Bm25, Mem0
from benchmarks.sets import Searcher, load_embedder, read_lines, read_sets
from sovara_server.indexing.model_files import DEFAULT_MODEL


class Delivered(NamedTuple):
    right: float
    """The share of answerable queries whose answer holds a relevant lesson."""
    precision: float
    silence: float | None
    """The share of everyday requests that get nothing."""

    def __str__(self):
        silence = "" if self.silence is None else f", everyday silence {self.silence:.3f}"
        return f"right lesson {self.right:.3f}, precision {self.precision:.3f}{silence}"


def run(report, folder, options):
    if options.sets is None:
        report.note("skipped: pass --sets DIR")
        return
    sets, embedder = read_sets(options.sets), load_embedder()
    fits = calibrate.fits_without_each(sets, embedder)
    _report_overlap_with_fit(report, sets, options)
    if options.model:
        embedder = load_embedder(options.model)
    ours, alone, peer, rankings = [], [], [], []
    recordings = {}
    for name, labelled in sets.items():
        everyday = everyday_requests(name, options)
        searcher = Searcher(labelled.lessons, embedder, fits[name])
        keywords = Searcher(labelled.lessons, None, fits[name])
        mem0 = Mem0(folder, name).add(labelled.lessons)
        ours.append(delivered(searcher.ask, labelled, everyday))
        alone.append(delivered(keywords.ask, labelled, everyday))
        peer.append(delivered(mem0.search, labelled, everyday))
        recordings[name] = tuned_mem0.Recording(mem0, labelled, everyday)
        searches = (
            partial(searcher.ask, min_score=0, compact=True),
            partial(mem0.search, threshold=0),
            Bm25(labelled.lessons).search,
            partial(keywords.ask, min_score=0, compact=True),
        )
        rankings.append([ndcg(search, labelled.answerable) for search in searches])
        _report_ranking(report, f"{name}: nDCG@10", rankings[-1], max(rankings[-1][1:3]))
        report.bar(f"{name}: right lesson", ours[-1].right, at_least=0.7, detail=str(ours[-1]))

    _report_ranking(report, "mean nDCG@10", [*map(mean, zip(*rankings, strict=True))], 0.86)
    _report_delivered(report, "mean", _mean(ours))
    report.note(f"by keywords alone: {_mean(alone)}")
    report.note(f"mem0, with its default threshold: {_mean(peer)}")
    if len(sets) > 1:
        _report_tuned_mem0(report, sets, recordings, dict(zip(sets, ours, strict=True)), options)
    _report_calibration(report, sets, embedder, fits)
    report.note("the rows over HTTP are not held out if the fit that ships saw these sets")
    _report_delivered(
        report, "over HTTP, with the fit that ships:", _over_http(sets, folder, options)
    )


def paraphrased(report, folder, options):
    """Sets that no weight was fitted to. They have no bar."""
    for name, labelled in read_sets(Path(__file__).with_name("paraphrased")).items():
        ask = Searcher(labelled.lessons, load_embedder(options.model or DEFAULT_MODEL)).ask
        ours = ndcg(partial(ask, min_score=0, compact=True), labelled.answerable)
        mem0 = Mem0(folder, name).add(labelled.lessons)
        theirs = ndcg(partial(mem0.search, threshold=0), labelled.answerable)
        report.note(f"{name}: {delivered(ask, labelled)}; nDCG@10 {ours:.3f}, mem0 {theirs:.3f}")


def delivered(ask, labelled, everyday=()):
    answers = [(ask(query["query"]), query["relevant"]) for query in labelled.queries]
    right = mean(not set(found).isdisjoint(wanted) for found, wanted in answers if wanted)
    precision = mean([key in wanted for found, wanted in answers for key in found] or [0])
    return Delivered(
        right, precision, mean(not ask(text) for text in everyday) if everyday else None
    )


def ndcg(search, queries):
    def gain(ranks):
        return sum(1 / math.log2(rank + 2) for rank in ranks)

    return mean(
        gain(
            rank for rank, key in enumerate(search(query["query"])[:10]) if key in query["relevant"]
        )
        / gain(range(min(len(query["relevant"]), 10)))
        for query in queries
    )


def everyday_requests(name, options):
    file = options.sets / "everyday.jsonl"
    if name in options.not_everyday or not file.exists():
        return []
    return [line["query"] for line in read_lines(file)]


def _mean(results):
    right, precision, silence = zip(*results, strict=True)
    return Delivered(mean(right), mean(precision), mean_of_measured(silence))


def mean_of_measured(figures):
    measured = [figure for figure in figures if figure is not None]
    return mean(measured) if measured else None


def _report_delivered(report, name, overall):
    report.bar(f"{name} right lesson", overall.right, at_least=0.83)
    report.bar(f"{name} precision", overall.precision, at_least=0.4)
    if overall.silence is not None:
        report.bar(f"{name} everyday silence", overall.silence, at_least=0.92)


def _report_ranking(report, name, figures, bar):
    detail = "mem0 {:.3f}, BM25 {:.3f}, by keywords alone {:.3f}".format(*figures[1:])
    report.bar(name, figures[0], at_least=round(bar, 3), detail=detail)


def _report_overlap_with_fit(report, sets, options):
    """Every fit reads ordinary.jsonl, so the silence is held out only if they share no request."""
    everyday = {text for name in sets for text in everyday_requests(name, options)}
    shared = len(everyday & set(calibrate.ORDINARY))
    report.bar("everyday requests that a fit saw", shared, at_most=0, detail=f"of {len(everyday)}")


def _report_tuned_mem0(report, sets, recordings, ours, options):
    """For each set, mem0 is tuned on the others to find the right lesson as often as we do."""
    for label, choices in tuned_mem0.CHOICES.items():
        estimates = {name: [*map(recordings[name].estimate, choices)] for name in sets}
        results = []
        for name, labelled in sets.items():
            others = [other for other in sets if other != name]
            least_right = mean(ours[other].right for other in others)
            chosen = tuned_mem0.choose(choices, [estimates[each] for each in others], least_right)
            ask = partial(recordings[name].ask, chosen)
            results.append(delivered(ask, labelled, everyday_requests(name, options)))
            report.note(f"  {name}: mem0 with {chosen}: {results[-1]}")
        report.note(f"mem0, with {label} on the other sets to match us: {_mean(results)}")


def _report_calibration(report, sets, embedder, fits):
    """Whether a lesson with a score of 0.3 is relevant about three times in ten."""
    scored = []
    for name, labelled in sets.items():
        searcher = Searcher(labelled.lessons, embedder, fits[name])
        for query in labelled.queries:
            hits = searcher.hits(query["query"], min_score=0, compact=True)
            scored += [(hit.score, hit.lesson_id in query["relevant"]) for hit in hits]
    for low, high in ((0, 0.05), (0.05, 0.2), (0.2, 0.5), (0.5, 0.8), (0.8, 1)):
        if found := [pair for pair in scored if low <= pair[0] < high]:
            score, relevant = map(mean, zip(*found, strict=True))
            report.note(
                f"scores of {low} to {high} average {score:.3f}; {relevant:.3f} are relevant"
            )


def ask_over_http(http, text):
    return [hit["source_key"] for hit in http.post("retrieve", text=text)["lessons"]]


def _over_http(sets, folder, options):
    results = []
    with Server(folder, None, SOVARA_EMBEDDING_MODEL=options.model or "") as server:
        for name, labelled in sets.items():
            project_with_lessons(server, name, labelled.lessons)
            search = partial(ask_over_http, Http(server, name))
            results.append(delivered(search, labelled, everyday_requests(name, options)))
    return _mean(results)
