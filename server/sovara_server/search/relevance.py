"""The estimate that a lesson is relevant to a text, as a probability.

It is the product of two: that the text is on a subject that the lessons cover at all, and that,
if it is, this lesson is the one. One model for both did worse, since the closest of any ten
lessons looks likely beside the other nine.
"""

import math
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sovara_server.search import wording
from sovara_server.search.calibration import MATCH_SIGNALS, Calibration
from sovara_server.search.index import Index
from sovara_server.search.keywords import Mask, Scores
from sovara_server.search.order import best_first
from sovara_server.search.text_match import TextMatch, trust

# A missed rule costs more than an extra one, so both are under a half.
LEAST_SUBJECT = 0.4
LEAST_LESSON = 0.075
_CLOSELY_COMPARED = 10
# Keeps the logarithm of a match finite.
_LEAST_MATCH = 0.03
# A request that says about one rare word can match by chance. From this many, it is not brief.
_FULL_INFORMATION = 1.6
# Among projects of these sizes, how near a request is to their field matters more than size does.
_TYPICAL_PASSAGES = range(24, 64)
# No labelled set is larger. To guess at a higher floor for larger projects would lose rules.
_MOST_PASSAGES = 1_000


class Signals(NamedTuple):
    """What the two models read."""

    matches: Scores
    """For each slot, its match; or 0, where that is less or the slot is not searched."""
    closest: list[int]
    """The best slot of each of the lessons that match most closely, in order."""
    trust: float
    """How much it means to be behind the best. A search for one word wants all that have it."""
    subject: NDArray[np.float64]
    wording: NDArray[np.float64]
    """A row for each of `closest`: how far its wording stands out among them."""

    def of_matches(self, matches: Scores) -> list[Scores]:
        """A row for each of `MATCH_SIGNALS`."""
        best = self.matches[self.closest[0]]
        second = self.matches[self.closest[1]] if len(self.closest) > 1 else np.float32(0)
        logarithms = np.log(matches + np.float32(_LEAST_MATCH))
        behind = (best - matches) * np.float32(self.trust)
        ahead = np.maximum(matches - second, 0)
        return [np.ones_like(matches), logarithms, behind, ahead]


class Estimate(NamedTuple):
    subject: float
    """The probability that the text is on a subject that the lessons cover."""
    lessons: Scores
    """For each slot, the probability that it is relevant. It is 0 only with no match at all."""

    @property
    def floor(self) -> float:
        """The least probability that is worth an agent's tokens."""
        return LEAST_LESSON * self.subject if self.subject >= LEAST_SUBJECT else 1.0


def read_signals(index: Index, match: TextMatch, searched: Mask) -> Signals | None:
    """None if nothing matches at all."""
    # Rounded, so that the order doesn't hang on the last bits of a sum.
    matches = np.maximum(match.total.round(4), 0) * searched
    # NumPy finds what is true many times faster than it finds numbers that aren't zero.
    ranked = best_first(index.table.lessons, matches, np.flatnonzero(matches > 0))
    closest = list(islice(ranked, _CLOSELY_COMPARED))
    if not closest:
        return None
    best_match = math.log(matches[closest[0]] + _LEAST_MATCH)
    # Without meaning, nothing tells a search for one word from a chance match, so it is answered.
    brevity = match.fluency * max(_FULL_INFORMATION - max(match.information, 1), 0)
    # Words can match by chance, and a request can be on the subject without any of them.
    close_meaning = round(float(match.meaning[closest].max()), 4)
    subject = np.array([1, best_match, _size(index.size), brevity, close_meaning])
    compared = wording.compare(match, index, closest)
    stands_out = (compared - compared.mean(axis=0)) * trust(match.information)
    return Signals(matches, closest, trust(match.information), subject, stands_out)


def estimate(signals: Signals, fluency: float, calibration: Calibration) -> Estimate:
    subject = float(_probability(signals.subject @ calibration.subject_weights(fluency)))
    weights = calibration.lesson_weights(fluency)
    of_match, of_wording = weights[: len(MATCH_SIGNALS)], weights[len(MATCH_SIGNALS) :]
    by_wording = signals.wording @ of_wording
    # A lesson that was not compared closely ranks below all that were.
    log_odds = np.full(len(signals.matches), by_wording.min(), np.float32)
    log_odds[signals.closest] = by_wording
    # Row by row, since a matrix product's last bits can depend on a slot's place.
    for weight, row in zip(of_match, signals.of_matches(signals.matches), strict=True):
        log_odds += np.float32(weight) * row
    return Estimate(subject, np.float32(subject) * _probability(log_odds) * (signals.matches > 0))


def _size(passages: int) -> float:
    """More passages make a chance match likelier. This is 0 for a typical project."""
    if passages < _TYPICAL_PASSAGES.start:
        return math.log(passages / _TYPICAL_PASSAGES.start)
    return math.log(max(min(passages, _MOST_PASSAGES) / _TYPICAL_PASSAGES.stop, 1))


def _probability(log_odds: Any) -> Any:
    return 1 / (1 + np.exp(-log_odds))
