"""Every passage of every version of a project's lessons, each in a numbered slot. It only grows.

Keywords and triggers are indexed when a search first needs them, by that search and for its own
slots alone. One that lacks only a few never waits while another request reads the rest.
"""

import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext

import msgspec
import numpy as np

from sovara_server.search import examples, passages, words
from sovara_server.search.embeddings import PassageVectors, Vector
from sovara_server.search.keywords import Mask
from sovara_server.search.postings import Passage, Postings
from sovara_server.search.triggers import KINDS, TriggerIndex
from sovara_wire import expiry
from sovara_wire.lessons import Lesson

# What Python's objects take, beside their text.
_TABLE_BYTES, _LESSON_BYTES, _EXAMPLE_BYTES, _HEAD_BYTES = 10_000, 1_200, 220, 120
_BATCH, _FEW_SLOTS = 2_000, 100


class PassageTable:
    def __init__(self) -> None:
        self.lessons: list[Lesson] = []
        self.passages: list[str] = []
        self.versions: defaultdict[str, list[range]] = defaultdict(list)
        self.by_folder: defaultdict[str, list[int]] = defaultdict(list)
        self.always: list[int] = []
        self.expiring: list[tuple[float, int]] = []
        """When each lesson that expires does so, and its first slot."""
        self.by_example: defaultdict[int, list[int]] = defaultdict(list)
        """By an example's `request_key`, the first slot of each lesson that has it."""
        self.head_terms: dict[int, str] = {}
        """For each slot in the postings, the terms of `examples.with_head`, with spaces between.

        To read ten heads again took a quarter of a search, and sets would take far more memory.
        """
        self.vectors = PassageVectors()
        self._triggers = {kind: TriggerIndex(kind) for kind in KINDS}
        self._postings = Postings()
        # For the postings and each kind of trigger, a byte a slot says whether it is indexed.
        self._indexed = {part: bytearray() for part in ("postings", *self._triggers)}
        self._lesson_bytes = self._head_bytes = 0
        self._adding = threading.Lock()
        self._reading_many = threading.Lock()

    def add(self, lesson: Lesson) -> range:
        """The slots of its passages. A version that is here already keeps those that it has."""
        pieces = passages.passages(lesson)
        size = _LESSON_BYTES + len(msgspec.json.encode(lesson))
        size += _EXAMPLE_BYTES * len(lesson.examples)
        requests = set(map(examples.request_key, lesson.examples))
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
            for key in requests:
                self.by_example[key].append(slots.start)
            if lesson.always:
                self.always.append(slots.start)
            if lesson.expires_at:
                self.expiring.append((expiry.moment(lesson.expires_at), slots.start))
            return slots

    def postings(self, wanted: Mask | None = None) -> Postings:
        """With at least the wanted slots in it; by default, all."""
        if wanted is None:
            wanted = np.ones(len(self.lessons), np.bool_)
        missing = self._unindexed("postings", wanted)
        # Searches that lack a great many take turns, so that they don't all read the same ones.
        turn = self._reading_many if len(missing) > _FEW_SLOTS else nullcontext()
        indexed = self._indexed["postings"]
        for start in range(0, len(missing), _BATCH):
            with turn:
                slots = [slot for slot in missing[start : start + _BATCH] if not indexed[slot]]
                self._postings.add([self._read(slot) for slot in slots])
                for slot in slots:
                    indexed[slot] = True
        return self._postings

    def _read(self, slot: int) -> Passage:
        lesson = self.lessons[slot]
        self.head_terms[slot] = " ".join(set(words.terms(examples.with_head(lesson))))
        self._head_bytes += _HEAD_BYTES + len(self.head_terms[slot])
        text = f"{self.passages[slot]}\n{examples.joined(lesson)}"
        return Passage(slot, passages.head(lesson), text)

    def triggers(self, kind: str, wanted: Mask) -> TriggerIndex:
        """A lesson's triggers are filed under its first slot."""
        indexed = self._indexed[kind]
        field = "files" if kind == "folders" else kind
        for slot in self._unindexed(kind, wanted):
            lesson = self.lessons[slot]
            # Asked again, so that searches at the same time share the work.
            if not indexed[slot] and (slot == 0 or lesson is not self.lessons[slot - 1]):
                self._triggers[kind].add(slot, getattr(lesson.triggers, field))
            indexed[slot] = True
        return self._triggers[kind]

    def _unindexed(self, part: str, wanted: Mask) -> list[int]:
        done = np.frombuffer(self._indexed[part][: len(wanted)], np.bool_)
        slots: list[int] = np.flatnonzero(wanted & ~done).tolist()
        return slots

    def memory(self) -> int:
        """An estimate, in bytes."""
        triggers = sum(index.memory for index in self._triggers.values())
        searched = self._postings.memory() + self.vectors.memory() + triggers
        return _TABLE_BYTES + self._lesson_bytes + self._head_bytes + searched

    def embedded_texts(self, start: int, end: int) -> list[str]:
        pairs = zip(self.lessons[start:end], self.passages[start:end], strict=False)
        return [passages.embedded_text(*pair) for pair in pairs]

    def vector_rows(self, start: int, end: int, embed: Callable[[list[str]], Vector]) -> Vector:
        """A row for each of these slots. `embed` gives a row for each text."""
        lessons = self.lessons[start:end]
        rows = embed(self.embedded_texts(start, end))
        if texts := list({text for lesson in lessons for text in lesson.examples}):
            known = dict(zip(texts, embed(texts), strict=True))
            for number, lesson in enumerate(lessons):
                of_examples = [known[text] for text in lesson.examples]
                rows[number] = examples.blended(rows[number], of_examples)
        return rows
