"""The few lessons that are worth comparing with a lesson, so that no check tries every pair."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from sovara_server.review.claims import READ_CHARACTERS
from sovara_server.search.embeddings import Embeddings
from sovara_server.search.index import Index
from sovara_server.search.words import terms
from sovara_wire.lessons import Lesson

_RARE_TERMS = 12
# A common word would otherwise make each look-up cost as much as the corpus is large.
_MOST_PASSAGES_PER_TERM = 200
_MOST_BY_WORDS = 4
_MOST_BY_MEANING = 3
# Among many lessons on one topic, some pair always reads alike by chance, which once flagged half
# of a support corpus. So a neighbour must beat the lesson at this rank, by this share of the
# distance from that lesson's cosine to 1.
_BASELINE_RANK = 8
_LEAD_OVER_BASELINE = 0.45


class Neighbours:
    def __init__(self, index: Index) -> None:
        self._index, self._postings = index, index.table.postings()
        self._lengths: NDArray[np.float32] | None = None
        self._holders = cache(
            lambda term: self._postings.holders(term, index.alive)[0][:_MOST_PASSAGES_PER_TERM]
        )

    def by_words(self, lesson: Lesson) -> list[Lesson]:
        """Near twins share rare words, so only those few are looked up."""
        counts = {
            term: self._postings.count(term) for term in terms(lesson.content[:READ_CHARACTERS])
        }
        rare = sorted((count, term) for term, count in counts.items() if count > 1)[:_RARE_TERMS]
        if not rare:
            return []
        holders = np.concatenate([self._holders(term) for _, term in rare])
        slots, shared = np.unique(holders, return_counts=True)
        return self._best(lesson, slots, shared.astype(np.float32), _MOST_BY_WORDS)

    def by_meaning(self, lesson: Lesson, embeddings: Embeddings) -> list[Lesson]:
        """Those that stand out from the rest of its topic. This reads every stored vector."""
        own = self._index.slots_of(lesson.lesson_id)
        rows = embeddings.rows
        if self._lengths is None:
            # Examples make a lesson's vector shorter than 1.
            self._lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
        cosines = rows @ rows[own.start] / (self._lengths * self._lengths[own.start])
        cosines[~self._index.alive] = -1
        cosines[own.start : own.stop] = -1
        baseline = embeddings.embedder.baseline
        if len(cosines) >= _BASELINE_RANK:
            baseline = max(baseline, float(np.partition(cosines, -_BASELINE_RANK)[-_BASELINE_RANK]))
        slots = np.flatnonzero(cosines >= baseline + _LEAD_OVER_BASELINE * (1 - baseline))
        return self._best(lesson, slots, cosines[slots], _MOST_BY_MEANING)

    def _best(
        self, lesson: Lesson, slots: NDArray[np.intp], scores: NDArray[np.float32], count: int
    ) -> list[Lesson]:
        found: dict[Lesson, None] = {}
        for slot in slots[np.argsort(-scores, kind="stable")]:
            other = self._index.table.lessons[slot]
            if other.lesson_id != lesson.lesson_id:
                found[other] = None
            if len(found) == count:
                break
        return list(found)
