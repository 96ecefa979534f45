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
_HOLDERS = 200
_BY_WORDS, _BY_MEANING = 4, 3
# Among many lessons on one topic, some pair always reads alike by chance.
_CROWD, _LEAD = 8, 0.45


class Neighbours:
    def __init__(self, index: Index) -> None:
        self._index, self._postings = index, index.table.postings()
        self._holders = cache(lambda term: self._postings.holders(term, index.alive)[0][:_HOLDERS])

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
        return self._best(lesson, slots, shared.astype(np.float32), _BY_WORDS)

    def by_meaning(self, lesson: Lesson, embeddings: Embeddings) -> list[Lesson]:
        """Those that stand out from the rest of its topic. This reads every stored vector."""
        own = self._index.slots_of(lesson.lesson_id)
        cosines = np.where(self._index.alive, embeddings.rows @ embeddings.rows[own.start], -1)
        cosines[own.start : own.stop] = -1
        usual = embeddings.embedder.baseline
        if len(cosines) >= _CROWD:
            usual = max(usual, float(np.partition(cosines, -_CROWD)[-_CROWD]))
        slots = np.flatnonzero(cosines >= usual + _LEAD * (1 - usual))
        return self._best(lesson, slots, cosines[slots], _BY_MEANING)

    def _best(
        self, lesson: Lesson, slots: NDArray[np.intp], scores: NDArray[np.float32], count: int
    ) -> list[Lesson]:
        found: dict[Lesson, None] = {}
        for slot in slots[np.argsort(-scores, kind="stable")]:
            if (other := self._index.table.lessons[slot]).lesson_id != lesson.lesson_id:
                found[other] = None
            if len(found) == count:
                break
        return list(found)
