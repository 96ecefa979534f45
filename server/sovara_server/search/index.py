"""The searchable form of one revision.

Each passage of each version of a lesson gets a slot on a shelf that only grows, and an index
is a mask over it. So a publication or a preview costs what it changes, and leaves the index
that other requests are reading as it was.

Keywords and triggers are indexed when a search first needs them, by that search and for its own
slots alone. It never waits for what another request is indexing.
"""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from operator import attrgetter

import msgspec
import numpy as np

from sovara_server.corpus.overlay import LessonEdit
from sovara_server.indexing.vectors import Matrix
from sovara_server.search import passages
from sovara_server.search.keywords import KeywordScorer, Mask, Postings
from sovara_server.search.triggers import TriggerIndex
from sovara_wire.lessons import Lesson, Triggers

_SPARE_SLOTS = 256
# What Python's objects take, beside their text.
_SHELF_BYTES, _LESSON_BYTES = 10_000, 1_200


class Shelf:
    def __init__(self) -> None:
        self.lessons: list[Lesson] = []
        self.passages: list[str] = []
        self.versions: defaultdict[str, list[range]] = defaultdict(list)
        self.by_folder: defaultdict[str, list[int]] = defaultdict(list)
        self.always: list[int] = []
        self.matrix = Matrix()
        self._triggers = {kind: TriggerIndex(kind) for kind in Triggers.__struct_fields__}
        self._postings = Postings()
        # For the postings and each kind of trigger, a byte a slot says whether it is indexed.
        self._indexed = {part: bytearray() for part in ("postings", *self._triggers)}
        self._lesson_bytes = 0
        self._adding = threading.Lock()

    def slots(self, lesson: Lesson) -> range:
        pieces = passages.passages(lesson)
        size = _LESSON_BYTES + len(msgspec.json.encode(lesson))
        if len(pieces) > 1:
            size += len(lesson.content)
        with self._adding:
            for known in reversed(self.versions[lesson.lesson_id]):
                if self.lessons[known.start] == lesson:
                    return known
            slots = range(len(self.lessons), len(self.lessons) + len(pieces))
            for indexed in self._indexed.values():
                indexed.extend(bytes(len(pieces)))
            self._lesson_bytes += size
            self.passages += pieces
            self.lessons += [lesson] * len(pieces)
            self.versions[lesson.lesson_id].append(slots)
            self.by_folder[lesson.path] += slots
            if lesson.always:
                self.always.append(slots.start)
            return slots

    def postings(self, wanted: Mask | None = None) -> Postings:
        """With at least the wanted slots in it; by default, all."""
        if wanted is None:
            wanted = np.ones(len(self.lessons), np.bool_)
        for slot in self._unindexed("postings", wanted):
            self._postings.add(slot, passages.head(self.lessons[slot]), self.passages[slot])
        return self._postings

    def triggers(self, kind: str, wanted: Mask) -> TriggerIndex:
        """A lesson's triggers are filed under its first slot."""
        for slot in self._unindexed(kind, wanted):
            lesson = self.lessons[slot]
            if slot == 0 or lesson is not self.lessons[slot - 1]:
                self._triggers[kind].add(slot, getattr(lesson.triggers, kind))
        return self._triggers[kind]

    def _unindexed(self, part: str, wanted: Mask) -> Iterator[int]:
        """Each is marked once the caller has dealt with it, so parallel callers share the work."""
        indexed = self._indexed[part]
        done = np.frombuffer(indexed[: len(wanted)], np.bool_)
        for slot in np.flatnonzero(wanted & ~done).tolist():
            if not indexed[slot]:
                yield slot
                indexed[slot] = True

    def memory(self) -> int:
        """An estimate, in bytes."""
        triggers = sum(index.memory for index in self._triggers.values())
        searched = self._postings.memory() + self.matrix.memory() + triggers
        return _SHELF_BYTES + self._lesson_bytes + searched

    def embedded_texts(self, start: int, end: int) -> list[str]:
        pairs = zip(self.lessons[start:end], self.passages[start:end], strict=False)
        return [passages.embedded_text(*pair) for pair in pairs]


class Index:
    def __init__(self, shelf: Shelf, alive: Mask) -> None:
        self.shelf, self.alive = shelf, alive
        self.size = int(np.count_nonzero(alive))
        # Not `cached_property`: before Python 3.12, all of a class's instances share its lock.
        self._always: list[Lesson] | None = None
        self._keywords: KeywordScorer | None = None
        self._triggers: dict[str, TriggerIndex] = {}

    @classmethod
    def of(cls, lessons: Iterable[Lesson]) -> "Index":
        shelf = Shelf()
        for lesson in lessons:
            shelf.slots(lesson)
        return cls(shelf, np.ones(len(shelf.lessons), np.bool_))

    def changed(self, edits: Mapping[str, LessonEdit]) -> "Index":
        leaving = [slot for lesson_id in edits for slot in self.slots_of(lesson_id)]
        arriving = [slot for _, new in edits.values() if new for slot in self.shelf.slots(new)]
        alive = np.zeros(max(len(self.alive), max(arriving, default=-1) + 1), np.bool_)
        alive[: len(self.alive)] = self.alive
        alive[leaving] = False
        alive[arriving] = True
        return Index(self.shelf, alive)

    def compacted(self) -> "Index":
        """On a new shelf, once most of this one's slots are dead."""
        if len(self.shelf.lessons) <= 3 * self.size + _SPARE_SLOTS:
            return self
        return Index.of(self.shelf.lessons[slot] for slot in np.flatnonzero(self.alive))

    def has(self, slot: int) -> bool:
        return slot < len(self.alive) and bool(self.alive[slot])

    def slots_of(self, lesson_id: str) -> range:
        """Empty when this revision lacks the lesson."""
        versions = reversed(self.shelf.versions.get(lesson_id, []))
        return next((slots for slots in versions if self.has(slots.start)), range(0))

    def lesson(self, lesson_id: str) -> Lesson | None:
        slots = self.slots_of(lesson_id)
        return self.shelf.lessons[slots.start] if slots else None

    @property
    def always(self) -> list[Lesson]:
        """In order of path and title."""
        if self._always is None:
            found = (self.shelf.lessons[slot] for slot in self.shelf.always[:] if self.has(slot))
            self._always = sorted(found, key=attrgetter("path", "title", "lesson_id"))
        return self._always

    @property
    def keywords(self) -> KeywordScorer:
        if self._keywords is None:
            self._keywords = KeywordScorer(self.shelf.postings(self.alive), self.alive)
        return self._keywords

    def triggers(self, kind: str) -> TriggerIndex:
        """It may also hold slots that this revision lacks."""
        if kind not in self._triggers:
            self._triggers[kind] = self.shelf.triggers(kind, self.alive)
        return self._triggers[kind]

    def within(self, path: str) -> Mask:
        """The live slots at or below a folder."""
        if not path:
            return self.alive
        inside = np.zeros(len(self.alive), np.bool_)
        for folder, slots in list(self.shelf.by_folder.items()):
            if folder.startswith(path):
                held = np.array(slots[:], np.intp)
                inside[held[held < len(inside)]] = True
        return inside & self.alive
