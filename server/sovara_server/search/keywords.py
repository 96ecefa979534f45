"""BM25 over passages in numbered slots."""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sovara_server.search.inflections import Inflections
from sovara_server.search.postings import Postings
from sovara_server.search.words import AS_WRITTEN, FILLER, is_letter_pair, stem

Mask = NDArray[np.bool_]
Scores = NDArray[np.float32]
# A term, and the words as written that it stands for.
TermKey = tuple[str, ...]
# Its weight, the slots that hold it, and what it adds to the score of each.
WeighedTerm = tuple[float, NDArray[np.intp], Scores]
WeighedTerms = dict[TermKey, WeighedTerm]
# BM25's usual parameters: how soon repeats of a word stop counting, and how much length costs.
K1, B = 0.9, 0.75
# What a word's exact form adds to its stem.
AS_WRITTEN_WEIGHT = 0.7
# Most other languages inflect so much that the exact form is luck, so any form earns most of that.
OTHER_FORM_SHARE = 0.75
# Each of a query's first few stop words counts as this share of a rare word that nothing matches.
FILLER_WORTH, MOST_FILLERS = 0.3, 3
# Without spaces, most pairs of letters that no lesson has only straddle two words.
STRAY_PAIR_WEIGHT = 0.4
# Past this many times the average, a passage's length costs it no more.
LONGEST = 2
# A few lessons say little about which words are rare, so count some imagined others too.
IMAGINED_PASSAGES = 20


class KeywordMatch(NamedTuple):
    shares: Scores
    """The share of the query's information that each slot matches, from 0 to 1."""
    information: float
    """How much the query says, counted in rare words."""
    terms: dict[str, float]
    """The weight of each of its terms."""


class KeywordScorer:
    """BM25 over the live slots, scaled so that a score means the same for every query."""

    def __init__(self, postings: Postings, alive: Mask) -> None:
        self._postings, self._alive = postings, alive
        lengths = postings.lengths(len(alive))
        live = int(np.count_nonzero(alive))
        average = max(int(lengths[alive].sum()) / max(live, 1), 1)
        self._damping = (K1 * (1 - B + B * np.minimum(lengths / average, LONGEST))).astype(
            np.float32
        )
        self._size = live + IMAGINED_PASSAGES
        self._rarities: dict[str, float] = {}
        self.inflections = Inflections(postings.vocabulary, alive)

    def match(self, query: str, weighed: WeighedTerms) -> KeywordMatch:
        """It adds to `weighed`, so that the texts of one request weigh each term only once."""
        found = dict.fromkeys(self.inflections.query_terms(query))
        written = _as_written(found) if self.inflections.languages else {}
        keys = [(term, *written.get(term, ())) for term in found if term[0] != FILLER]
        if new := [key for key in keys if key not in weighed]:
            weighed.update(zip(new, self._weigh(new), strict=True))
        scores, weights = np.zeros(len(self._alive), np.float32), {}
        for key in keys:
            weights[key[0]], slots, gains = weighed[key]
            if len(slots):
                np.add.at(scores, slots, gains)
        fillers = len(found) - len(keys)
        information = sum(weights.values())
        rare_word = (1 + AS_WRITTEN_WEIGHT) * self._idf(1)
        # "Tell me about it" is chatter, where "tell" alone would be a search.
        possible = information + min(fillers, MOST_FILLERS) * FILLER_WORTH * rare_word
        if possible:
            scores /= np.float32(possible)
        return KeywordMatch(scores, information / rare_word, weights)

    def rarity(self, term: str) -> float:
        """For a lesson's terms alone, since each answer is kept."""
        if term not in self._rarities:
            self._rarities[term] = self._idf(len(self._postings.holders(term, self._alive)[0]))
        return self._rarities[term]

    def _idf(self, holders: int) -> float:
        # A word that no lesson has counts as much as the rarest one.
        return math.log((self._size + 1) / (max(holders, 1) + 0.5))

    def _weigh(self, keys: list[TermKey]) -> Iterator[WeighedTerm]:
        """Together, since a long text has a thousand terms and most have few holders."""
        slots, counts, ends = self._postings.holders_of_each((key[0] for key in keys), self._alive)
        sizes = np.diff(ends, prepend=0)
        weights = [
            self._weight(key[0], size) for key, size in zip(keys, sizes.tolist(), strict=True)
        ]
        gains = self._gains(np.repeat(np.array(weights, np.float32), sizes), slots, counts)
        for key, weight, (start, end) in zip(keys, weights, pairwise([0, *ends]), strict=True):
            if len(key) == 1:
                yield weight, slots[start:end], gains[start:end]
            else:
                yield self._weigh_with_forms(key, slots[start:end], counts[start:end])

    def _weigh_with_forms(
        self, key: TermKey, exact: NDArray[np.intp], exact_counts: NDArray[np.int32]
    ) -> WeighedTerm:
        term, *written = key
        counts = self._count_forms(written)
        counts[exact] = np.maximum(counts[exact], exact_counts)
        slots = np.flatnonzero(counts)
        weight = self._weight(term, len(slots))
        gains = self._gains(np.float32(weight), slots, counts[slots])
        if len(slots) > len(exact) and term[0] == AS_WRITTEN:
            gains[~np.isin(slots, exact)] *= OTHER_FORM_SHARE
        return weight, slots, gains

    def _weight(self, term: str, holders: int) -> float:
        weight = self._idf(holders) * (AS_WRITTEN_WEIGHT if term[0] == AS_WRITTEN else 1)
        return weight * STRAY_PAIR_WEIGHT if not holders and is_letter_pair(term) else weight

    def _gains(
        self, weights: Scores | np.float32, slots: NDArray[np.intp], counts: NDArray[np.int32]
    ) -> Scores:
        frequency = counts.astype(np.float32)
        return weights * frequency / (frequency + self._damping.take(slots))

    def _count_forms(self, written: Iterable[str]) -> NDArray[np.int32]:
        """How often each slot has any form of these words, by the rules of its own language."""
        total = np.zeros(len(self._alive), np.int32)
        for form, found_in in self.inflections.forms(written).items():
            slots, counts = self._postings.holders(form, self._alive)
            in_its_language = (self.inflections.of_slots[slots] & found_in) != 0
            total[slots] += counts * in_its_language
        return total


def _as_written(terms: Iterable[str]) -> dict[str, list[str]]:
    """For each term, the words as written that it stands for."""
    found: dict[str, list[str]] = {}
    for term in terms:
        if term[0] == AS_WRITTEN:
            found[term] = [term]
            found.setdefault(stem(term), []).append(term)
    return found
