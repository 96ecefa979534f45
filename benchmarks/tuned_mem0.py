"""mem0 at its most selective, for a comparison at the same right-lesson rate as ours.

Its `threshold` looks only at meaning. A caller can also lower `top_k`, and drop results by their
final score, which counts keywords too. Settings are chosen on other sets than the one they score.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

_STEPS = [step / 100 for step in range(0, 90)]
# The most results for which mem0 weighs the same candidates as for ten.
_RECORDED = 15


class Settings(NamedTuple):
    threshold: float
    top_k: int = 10
    least_score: float = 0

    def __str__(self):
        return f"threshold {self.threshold}, top_k {self.top_k}, scores from {self.least_score}"


CHOICES = {
    "its threshold tuned": [Settings(threshold) for threshold in _STEPS],
    "its threshold, top_k and a least score tuned": [
        Settings(*each) for each in product(_STEPS[::5], (1, 2, 3, 4, 5, 10), _STEPS)
    ],
}


class Recording:
    """One set's results with no threshold, from which any settings' figures are estimated."""

    def __init__(self, mem0, labelled, everyday):
        self.mem0 = mem0
        queries = [*labelled.queries, *({"query": text, "relevant": []} for text in everyday)]
        self._is_everyday = np.arange(len(queries)) >= len(labelled.queries)
        self._is_answerable = np.array([bool(query["relevant"]) for query in queries])
        self._meaning, self._score = np.full((2, len(queries), _RECORDED), -1.0)
        self._relevant = np.zeros(self._score.shape, bool)
        for row, query in enumerate(queries):
            found = mem0.results(query["query"], threshold=0, top_k=_RECORDED, explain=True)
            for rank, result in enumerate(found):
                self._meaning[row, rank] = result["score_details"]["semantic_score"]
                self._score[row, rank] = result["score"]
                self._relevant[row, rank] = result["metadata"]["key"] in query["relevant"]

    def estimate(self, settings):
        """The right-lesson rate, the precision, and the everyday silence if it was asked."""
        given = (self._meaning >= settings.threshold) & (self._score >= settings.least_score)
        given &= given.cumsum(axis=1) <= settings.top_k
        hits = given & self._relevant
        right = hits[self._is_answerable].any(axis=1).mean()
        precision = hits.sum() / max(given[~self._is_everyday].sum(), 1)
        silent = ~given[self._is_everyday].any(axis=1)
        return right, precision, silent.mean() if len(silent) else np.nan

    def ask(self, settings, text):
        """A real search, so that the reported figures rest on no estimate."""
        found = self.mem0.results(text, threshold=settings.threshold, top_k=settings.top_k)
        return [each["metadata"]["key"] for each in found if each["score"] >= settings.least_score]


def choose(choices, estimates, least_right):
    """The settings with the most precision plus silence, of those that are right often enough.

    `estimates` has, for each set, a row for each choice. If none is right often enough, the
    one that is right most often is taken.
    """
    right, precision, silence = np.ma.masked_invalid(estimates).mean(axis=0).filled(0).T
    is_enough = right >= min(least_right, right.max())
    return choices[np.where(is_enough, precision + silence, -1).argmax()]
