"""Every lesson that a query reaches, best first: by trigger, then by text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from sovara_server.deliveries.effectiveness import wording
from sovara_server.search.index import Index
from sovara_server.search.query import Query
from sovara_server.search.relevance import Meaning, relevance
from sovara_server.search.triggers import Fired
from sovara_wire.lessons import Lesson
from sovara_wire.retrieval import ScoreParts

ALWAYS_SCORE = 2.0
_HALF_NARROW_LETTERS = 10
_FIRST_LOOK = 64
# Beside a strong match, a weak one only spends the budget.
_SHARE_OF_BEST = 0.45
_INEFFECTIVE_SHARE = 0.6


class Match(NamedTuple):
    lesson: Lesson
    score: float
    matched: tuple[str, ...]


class Ranking:
    """A text score is at most 1; a trigger scores from 1 to 2, the higher the narrower it is."""

    def __init__(
        self, index: Index, query: Query, meaning: Meaning | None, ineffective: Mapping[str, bytes]
    ) -> None:
        self.index, self.query = index, query
        self._demoted = [
            slot
            for key, mark in ineffective.items()
            if (lesson := index.lesson(key)) and wording(lesson) == mark
            for slot in index.slots_of(key)
        ]
        self.inside = index.within(query.path)
        self._fired = self._triggers()
        self._parts = relevance(index, query.text, meaning) if query.text and index.size else None
        # Rounded, so that the order doesn't hang on the last bits of a sum.
        self._totals = None if self._parts is None else self._parts.total.round(4)
        self.floor = self._default_floor() if query.min_score is None else query.min_score

    def always(self) -> list[Match]:
        inside = (lesson for lesson in self.index.always if lesson.path.startswith(self.query.path))
        return [Match(lesson, ALWAYS_SCORE, ("always",)) for lesson in inside]

    def triggered(self) -> list[Match]:
        ranked = []
        for slot, fired in self._fired.items():
            lesson = self.index.shelf.lessons[slot]
            text_score = self.text_score(lesson)
            labels = dict.fromkeys(label for _, label in sorted(fired, reverse=True))
            matched = (*labels, *["text"] * self._passes(text_score))
            demoted = slot in self._demoted
            match = Match(lesson, 1.0 if demoted else 1 + _narrowness(fired), matched)
            ranked.append(((-match.score, demoted, -text_score, lesson.lesson_id), match))
        return [match for _, match in sorted(ranked, key=lambda pair: pair[0])]

    def by_text(self) -> Iterator[Match]:
        """Those above the floor that no trigger fired for. Sorts only as many as are read."""
        if self._totals is None:
            return
        lessons, totals = self.index.shelf.lessons, self._totals
        slots = np.flatnonzero(self.inside & self._passes(totals))
        if self._demoted:
            # After the floor, so that an ineffective lesson ranks lower but is never hidden.
            totals = totals.copy()
            totals[self._demoted] *= _INEFFECTIVE_SHARE
        seen = {lessons[slot].lesson_id for slot in self._fired}
        look = _FIRST_LOOK
        while len(slots):
            scores = totals[slots]
            bar = np.partition(scores, -look)[-look] if len(slots) > look else scores.min()
            best = zip(
                (-scores[scores >= bar]).tolist(), slots[scores >= bar].tolist(), strict=True
            )
            for negated, lesson_id, slot in sorted((s, lessons[n].lesson_id, n) for s, n in best):
                if lesson_id not in seen:
                    seen.add(lesson_id)
                    yield Match(lessons[slot], round(-negated, 4), ("text",))
            slots, look = slots[scores < bar], look * 8

    def text_score(self, lesson: Lesson) -> float:
        slots = self.index.slots_of(lesson.lesson_id)
        return 0.0 if self._totals is None else float(self._totals[slots.start : slots.stop].max())

    def parts(self, lesson: Lesson) -> ScoreParts:
        slots = self.index.slots_of(lesson.lesson_id)
        keywords = meaning = 0.0
        if self._parts is not None and self._totals is not None:
            best = slots.start + int(self._totals[slots.start : slots.stop].argmax())
            keywords, meaning = (round(float(part[best]), 4) for part in self._parts[:2])
        fired = self._fired.get(slots.start)
        return ScoreParts(keywords, meaning, _narrowness(fired) if fired else None, self.floor)

    def _default_floor(self) -> float:
        if self._parts is None or self._totals is None:
            return 0.0
        best = float(self._totals.max(initial=0, where=self.inside))
        return round(max(self._parts.floor, best * _SHARE_OF_BEST), 4)

    def _passes(self, score: Any) -> Any:
        return (score > 0) & (score >= self.floor)

    def _triggers(self) -> dict[int, list[Fired]]:
        query, shelf = self.query, self.index.shelf
        commands = [query.command] if query.command else []
        everything = [*filter(None, [query.text]), *commands, *query.files]
        subjects = {"files": query.files, "commands": commands, "keywords": everything}
        fired = defaultdict(list)
        for kind, texts in subjects.items():
            for slot, trigger in self.index.triggers(kind).fired(texts) if texts else ():
                if self.index.has(slot) and shelf.lessons[slot].path.startswith(query.path):
                    fired[slot].append(trigger)
        return fired


def _narrowness(fired: list[Fired]) -> float:
    letters = max(fired).letters
    return round(letters / (letters + _HALF_NARROW_LETTERS), 4)
