"""The searchable form of one revision.

An index is a mask over a passage table, which only grows. So a publication or a preview costs
what it changes, and leaves the index that other requests are reading as it was.
"""

from bisect import bisect_right
from collections.abc import Iterable, Mapping
from operator import itemgetter

import numpy as np

from sovara_server.corpus.hashes import wording_hash
from sovara_server.corpus.overlay import LessonEdit
from sovara_server.search.examples import request_key
from sovara_server.search.keywords import KeywordScorer, Mask
from sovara_server.search.order import reading_order
from sovara_server.search.passage_table import PassageTable
from sovara_server.search.triggers import TriggerIndex
from sovara_wire.lessons import Lesson

_SPARE_SLOTS = 256


class Index:
    def __init__(self, table: PassageTable, alive: Mask) -> None:
        self.table, self.alive = table, alive
        self.size = int(np.count_nonzero(alive))
        # Not `cached_property`: before Python 3.12, all of a class's instances share its lock.
        self._always: list[Lesson] | None = None
        self._always_wordings: list[str] | None = None
        self._keywords: KeywordScorer | None = None
        self._triggers: dict[str, TriggerIndex] = {}
        self._expiring: list[tuple[float, int]] | None = None
        self._unexpired: Index | None = None
        self.expired: dict[str, Lesson] = {}
        """By ID, the lessons that `unexpired` left out of this index."""

    @classmethod
    def of(cls, lessons: Iterable[Lesson]) -> "Index":
        table = PassageTable()
        for lesson in lessons:
            table.add(lesson)
        return cls(table, np.ones(len(table.lessons), np.bool_))

    def changed(self, edits: Mapping[str, LessonEdit]) -> "Index":
        return self.with_lessons({lesson_id: edit.after for lesson_id, edit in edits.items()})

    def with_lessons(self, lessons: Mapping[str, Lesson | None]) -> "Index":
        """Each takes the place of the lesson with its ID. None removes that lesson."""
        leaving = [slot for lesson_id in lessons for slot in self.slots_of(lesson_id)]
        arriving = [slot for new in lessons.values() if new for slot in self.table.add(new)]
        alive = np.zeros(max(len(self.alive), max(arriving, default=-1) + 1), np.bool_)
        alive[: len(self.alive)] = self.alive
        alive[leaving] = False
        alive[arriving] = True
        return Index(self.table, alive)

    def compacted(self) -> "Index":
        """In a new table, once most of this one's slots are dead."""
        if len(self.table.lessons) <= 3 * self.size + _SPARE_SLOTS:
            return self
        return Index.of(self.lessons())

    def unexpired(self, now: float) -> "Index":
        """As if the lessons that have expired by then were removed. Kept until another expires."""
        count = bisect_right(self.expiring, now, key=itemgetter(0))
        if not count:
            return self
        index = self._unexpired
        if index is None or len(index.expired) != count:
            lessons = (self.table.lessons[slot] for _, slot in self.expiring[:count])
            expired = {lesson.lesson_id: lesson for lesson in lessons}
            index = self.with_lessons(dict.fromkeys(expired))
            index.expired = expired
            self._unexpired = index
        return index

    @property
    def expiring(self) -> list[tuple[float, int]]:
        """When each lesson that expires does so, and its first slot. The earliest comes first."""
        if self._expiring is None:
            self._expiring = sorted(each for each in self.table.expiring[:] if self.has(each[1]))
        return self._expiring

    def has(self, slot: int) -> bool:
        return slot < len(self.alive) and bool(self.alive[slot])

    def slots_of(self, lesson_id: str) -> range:
        """Empty when this revision lacks the lesson."""
        for slots in reversed(self.table.versions.get(lesson_id, ())):
            if self.has(slots.start):
                return slots
        return range(0)

    def lesson(self, lesson_id: str) -> Lesson | None:
        slots = self.slots_of(lesson_id)
        return self.table.lessons[slots.start] if slots else None

    def lessons(self) -> list[Lesson]:
        found = (self.table.lessons[slot] for slot in np.flatnonzero(self.alive).tolist())
        # A long lesson has several slots.
        return list({lesson.lesson_id: lesson for lesson in found}.values())

    @property
    def always(self) -> list[Lesson]:
        """In reading order."""
        if self._always is None:
            found = (self.table.lessons[slot] for slot in self.table.always[:] if self.has(slot))
            self._always = sorted(found, key=reading_order)
        return self._always

    @property
    def always_wordings(self) -> list[str]:
        """Each always-on lesson's wording hash, in hex. A hook asks after them at every event."""
        if self._always_wordings is None:
            self._always_wordings = [wording_hash(lesson).hex() for lesson in self.always]
        return self._always_wordings

    @property
    def keywords(self) -> KeywordScorer:
        if self._keywords is None:
            self._keywords = KeywordScorer(self.table.postings(self.alive), self.alive)
        return self._keywords

    def triggers(self, kind: str) -> TriggerIndex:
        """It may also hold slots that this revision lacks."""
        if kind not in self._triggers:
            self._triggers[kind] = self.table.triggers(kind, self.alive)
        return self._triggers[kind]

    def with_example(self, text: str, paths: tuple[str, ...]) -> list[int]:
        """The first slot of each lesson in these folders that has this very text as an example."""
        known = self.table.by_example
        slots = known.get(request_key(text), [])[:] if known else []
        lessons = self.table.lessons
        return [slot for slot in slots if self.has(slot) and lessons[slot].path.startswith(paths)]

    def within(self, paths: tuple[str, ...]) -> Mask:
        """The live slots at or below any of these folders."""
        if "" in paths:
            return self.alive
        inside = np.zeros(len(self.alive), np.bool_)
        for folder, slots in list(self.table.by_folder.items()):
            if folder.startswith(paths):
                held = np.array(slots[:], np.intp)
                inside[held[held < len(inside)]] = True
        return inside & self.alive

    def without_lessons(self, paths: tuple[str, ...]) -> list[str]:
        """Those of the folders, other than the root, that have no lesson at or below them."""
        empty = tuple(filter(None, paths))
        for folder, slots in list(self.table.by_folder.items()) if empty else []:
            if folder.startswith(empty) and any(map(self.has, slots)):
                empty = tuple(path for path in empty if not folder.startswith(path))
        return list(empty)
