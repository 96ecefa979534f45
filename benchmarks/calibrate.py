"""Fits the weights of `search/relevance.py` to a folder of labelled sets."""

import argparse
import math
import random
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import msgspec
import numpy as np

from benchmarks.sets import Searcher, load_embedder, read_lines, read_sets
from sovara_server.search import calibration
from sovara_server.search.relevance import read_signals
from sovara_server.search.text_match import Matcher
from sovara_server.search.words import plain_words

# Model-written requests that need no lesson, from a word to a paragraph.
ORDINARY = [line["query"] for line in read_lines(Path(__file__).with_name("ordinary.jsonl"))]
_SAMPLES = 48
_SMALLER_BY = 4
# The sets label one lesson a query. Joined queries show that a request can need two.
_SHARE_JOINED = 0.1
# People also search by one word, which the sets seldom do.
_SHARE_OF_ONE_WORD = 0.1
_RIDGE, _NEWTON_STEPS = 1e-4, 12


class Rows(NamedTuple):
    """Rows of signals and their labels. Together they have this weight in a fit."""

    signals: np.ndarray
    labels: np.ndarray
    weight: float


class Evidence(NamedTuple):
    subject: list[Rows]
    lesson: list[Rows]
    growth: float
    """How fast an ordinary request's best match grows with the project's size."""


def gather(labelled, embedder):
    """What one set has to teach, by the name of each of a `Calibration`'s fields."""
    return {"with_meaning": _gather(labelled, embedder), "keywords_alone": _gather(labelled, None)}


def fit(gathered):
    modes = "with_meaning", "keywords_alone"
    return calibration.Calibration(*(_weights([each[mode] for each in gathered]) for mode in modes))


def fits_without_each(sets, embedder):
    """By a set's name, a fit to the other sets. A set that is alone gets the fit that ships.

    It prints what each fit saw.
    """
    if len(sets) == 1:
        print("      one set gets the fit that ships, so it is held out only if that never saw it")
        return dict.fromkeys(sets, calibration.FITTED)
    gathered = {name: gather(labelled, embedder) for name, labelled in sets.items()}
    fits = {}
    for name in sets:
        others = [other for other in sets if other != name]
        fits[name] = fit([gathered[other] for other in others])
        print(f"      {name} is scored with a fit to {', '.join(others)} and ordinary.jsonl")
    difference = np.abs(_flat(fit(gathered.values())) - _flat(calibration.FITTED)).max()
    print(f"      a fit to these sets alone is within {difference:.3f} of each weight that ships")
    return fits


def _flat(fitted):
    modes = msgspec.to_builtins(fitted).values()
    return np.array([each for mode in modes for part in mode.values() for each in part.values()])


def measure_each_set(folder, measure):
    """`measure` takes a way to ask and the answerable queries, and gives a figure for each row.

    Returns each row's mean, and each set's own figure as text.
    """
    sets, embedder = read_sets(folder), load_embedder()
    fits = fits_without_each(sets, embedder)
    results = [
        measure(Searcher(labelled.lessons, embedder, fits[name]).ask, labelled.answerable)
        for name, labelled in sets.items()
    ]
    rows = {row: [result[row] for result in results] for row in results[0]}
    return {
        row: (mean(figures), ", ".join(f"{figure:.2f}" for figure in figures))
        for row, figures in rows.items()
    }


def _weights(evidence):
    # Fitted freely, the weight of size would learn which set it is. So it undoes the growth.
    growth = np.mean([each.growth for each in evidence])
    best_match, size = map(calibration.SUBJECT_SIGNALS.index, ("best_match", "project_size"))
    tied = np.eye(len(calibration.SUBJECT_SIGNALS))
    tied[best_match, size] = -growth
    tied = np.delete(tied, size, axis=0)
    subject = [
        rows._replace(signals=rows.signals @ tied.T) for each in evidence for rows in each.subject
    ]
    lesson = [rows for each in evidence for rows in each.lesson]
    return calibration.Weights(
        _named(calibration.SUBJECT_SIGNALS, logistic(subject) @ tied),
        _named(calibration.LESSON_SIGNALS, logistic(lesson)),
    )


def _named(names, weights):
    return dict(zip(names, weights.round(3).tolist(), strict=True))


def _gather(labelled, embedder):
    chance = random.Random(0)
    whole = Searcher(labelled.lessons, embedder)
    joined = [
        {"query": f"{one['query']}\n{two['query']}", "relevant": one["relevant"] + two["relevant"]}
        for one, two in (chance.sample(labelled.answerable, 2) for _ in range(_SAMPLES))
    ]
    lesson = [_lesson_rows(whole, labelled.queries, 1), _lesson_rows(whole, joined, _SHARE_JOINED)]

    searches = [
        max(plain_words(each[part])[:20], key=len, default="")
        for each in chance.choices(labelled.lessons, k=_SAMPLES)
        for part in ("title", "content")
    ]
    # With the model, the estimate assumes that half of all requests are ordinary. Keywords alone
    # miss more rules, and a missed rule costs most, so there it assumes that one in three is.
    subject = [
        _subject_rows(whole, ORDINARY, False, 1 if embedder else 0.5),
        _subject_rows(whole, [query["query"] for query in labelled.answerable], True, 1),
        _subject_rows(whole, searches, True, _SHARE_OF_ONE_WORD),
    ]

    shuffled = chance.sample(labelled.lessons, len(labelled.lessons))
    parts = [Searcher(shuffled[first::_SMALLER_BY], embedder) for first in range(_SMALLER_BY)]
    in_parts = np.mean([_high_match(part) for part in parts if part.index.size])
    return Evidence(subject, lesson, (_high_match(whole) - in_parts) / math.log(_SMALLER_BY))


def _high_match(searcher):
    """The logarithm of the best match that one ordinary request in ten reaches."""
    rows = _subject_rows(searcher, ORDINARY, False, 1).signals
    best = rows[:, calibration.SUBJECT_SIGNALS.index("best_match")]
    return np.sort(best)[-min(len(ORDINARY) // 10, len(best))]


def _signals(searcher, text):
    index = searcher.index
    match = Matcher(index, searcher.embeddings, index.alive).match(text.strip())
    return read_signals(index, match, index.alive)


def _subject_rows(searcher, texts, label, weight):
    # A request that matches nothing needs no estimate.
    rows = [signals.subject for text in texts if (signals := _signals(searcher, text))]
    return Rows(np.array(rows), np.full(len(rows), label), weight * len(rows) / len(texts))


def _lesson_rows(searcher, queries, weight):
    rows, labels = [], []
    for query in queries:
        if signals := _signals(searcher, query["query"]):
            of_matches = signals.of_matches(signals.matches[signals.closest])
            rows.append(np.column_stack([*of_matches, signals.wording]))
            lessons = (searcher.index.table.lessons[slot] for slot in signals.closest)
            labels += [lesson.lesson_id in query["relevant"] for lesson in lessons]
    return Rows(np.vstack(rows), np.array(labels), weight)


def logistic(groups):
    """Newton's method, with a slight pull towards zero for all but the constant."""
    signals = np.vstack([group.signals for group in groups])
    labels = np.concatenate([group.labels for group in groups])
    sizes = [len(group.labels) for group in groups]
    shares = np.repeat(np.divide([group.weight for group in groups], sizes), sizes)
    shares /= shares.sum()
    ridge = np.diag(_RIDGE * signals.var(axis=0) + 1e-9)
    weights = np.zeros(signals.shape[1])
    for _ in range(_NEWTON_STEPS):
        estimates = 1 / (1 + np.exp(-signals @ weights))
        gradient = signals.T @ (shares * (estimates - labels)) + ridge @ weights
        curvature = (signals.T * (shares * estimates * (1 - estimates))) @ signals + ridge
        weights -= np.linalg.solve(curvature, gradient)
    return weights


def main():
    parser = argparse.ArgumentParser(prog="scripts/calibrate", description=__doc__)
    parser.add_argument("sets", type=Path, help="Folders with lessons.jsonl and queries.jsonl.")
    parser.add_argument("--output", type=Path, default=calibration.FILE, metavar="FILE")
    options = parser.parse_args()
    sets = read_sets(options.sets)
    if not sets:
        parser.error(f"no folder in {options.sets} has a queries.jsonl")
    fitted = fit([gather(labelled, load_embedder()) for labelled in sets.values()])
    options.output.write_bytes(msgspec.json.format(msgspec.json.encode(fitted)) + b"\n")
    print(f"Fitted {options.output} to {', '.join(sets)}.")


if __name__ == "__main__":
    main()
