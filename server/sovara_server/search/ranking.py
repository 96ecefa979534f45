"""Every lesson that a query reaches, best first: by trigger, then by text."""

import re
from collections.abc import Callable, Container, Iterator, Mapping
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from sovara_server.corpus.hashes import wording_hash
from sovara_server.search.calibration import FITTED, Calibration
from sovara_server.search.embeddings import Embeddings
from sovara_server.search.firing import Cause, Firing, firings
from sovara_server.search.index import Index
from sovara_server.search.order import best_first, reading_order
from sovara_server.search.query import Query
from sovara_server.search.readings import Reader, Reading
from sovara_wire import limits
from sovara_wire.lessons import Lesson
from sovara_wire.retrieval import ScoreParts

ALWAYS_SCORE = 2.0
# A trigger with this many literal letters scores halfway between the broadest and the narrowest.
_HALF_NARROW_LETTERS = 10
_PATH = re.compile(r"[\w./-]+")
# What is left of the text score of a lesson that was missed every time that it was delivered.
_INEFFECTIVE_SHARE = 0.2


class Match(NamedTuple):
    lesson: Lesson
    score: float
    matched: tuple[str, ...]
    causes: frozenset[Cause] = frozenset()


class Ranking:
    """A text score is a probability. A trigger scores from 1 to 2: the narrower, the higher."""

    def __init__(
        self,
        index: Index,
        query: Query,
        embeddings: Embeddings | None,
        ineffective: Mapping[str, bytes],
        rank_task: "Callable[[], Ranking] | None" = None,
        calibration: Calibration = FITTED,
    ) -> None:
        """`ineffective` has, by lesson ID, the hash of each wording that ranks lower.

        `rank_task` ranks the query's task as a text. That is slow, so it waits until it is needed.
        """
        self._rank_task = rank_task
        self._task_ranking: Ranking | None = None
        if query.now is not None:
            index = index.unexpired(query.now)
        self.index, self.query = index, query
        self._demoted: list[int] = []
        for lesson_id, wording in ineffective.items():
            lesson = index.lesson(lesson_id)
            if lesson and wording_hash(lesson) == wording:
                self._demoted += index.slots_of(lesson_id)
        self._readings: list[Reading] = []
        self._said: list[str] = []
        if query.text and index.size:
            self._said, self._readings = Reader(index, query, embeddings, calibration).read()
        self._fired = firings(index, query, self._said)
        self._scores = np.zeros(len(index.alive), np.float32)
        self._passing = np.zeros(len(index.alive), bool)
        for reading in self._readings:
            np.maximum(self._scores, reading.scores, out=self._scores)
            self._passing |= reading.reaching(self._floor_of(reading))
        self.floor = self._floor_of(self._readings[0] if self._readings else None)

    @property
    def request(self) -> str:
        """The text, or the message that began a conversation's present subject."""
        return self._readings[0].text if self._readings else self.query.text

    def always(self, but_for: Container[str] = ()) -> list[Match]:
        """`but_for` has the wordings to leave out, as `Index.always_wordings` gives them."""
        lessons = self.index.table.lessons
        also_fired = {
            lessons[slot].lesson_id: _labels(fired)
            for slot, fired in self._fired.items()
            if lessons[slot].always
        }
        return [
            Match(lesson, ALWAYS_SCORE, ("always", *also_fired.get(lesson.lesson_id, ())))
            for lesson, wording in zip(self.index.always, self.index.always_wordings, strict=True)
            if wording not in but_for and lesson.path.startswith(self.query.paths)
        ]

    def triggered(self) -> list[Match]:
        ranked = []
        for slot, fired in self._fired.items():
            lesson = self.index.table.lessons[slot]
            text_score = self.text_score(lesson)
            matched = _labels(fired)
            if self.reaches_floor(lesson):
                matched += ("text",)
            demoted = slot in self._demoted
            score = 1.0 if demoted else 1 + _narrowness(fired)
            match = Match(lesson, score, matched, frozenset(each.cause for each in fired))
            ranked.append(((-score, demoted, -text_score, reading_order(lesson)), match))
        return [match for _, match in sorted(ranked, key=itemgetter(0))]

    def by_task(self, matches: list[Match]) -> list[Match]:
        """The most relevant to the task first. Without a task, they keep their order."""
        if self._rank_task is None or len(matches) < 2:
            return matches
        task = self._task_ranking = self._task_ranking or self._rank_task()
        return sorted(matches, key=lambda match: -task.text_score(match.lesson))

    def by_text(self) -> Iterator[Match]:
        """Those that reach the floor, and that no trigger fired for."""
        lessons, scores = self.index.table.lessons, self._scores
        slots = np.flatnonzero(self._passing)
        if self._demoted:
            # After the floor, so that an ineffective lesson ranks lower but is never hidden.
            scores = scores.copy()
            scores[self._demoted] *= _INEFFECTIVE_SHARE
        fired = {lessons[slot].lesson_id for slot in self._fired}
        for slot in best_first(lessons, scores, slots):
            if lessons[slot].lesson_id not in fired:
                yield Match(lessons[slot], _shown(scores[slot]), ("text",))

    def names_file_of(self, lesson: Lesson) -> bool:
        """Whether the text mentions a path that the lesson's file triggers cover."""
        return not self._covering_named_paths.isdisjoint(self.index.slots_of(lesson.lesson_id))

    @cached_property
    def _covering_named_paths(self) -> set[int]:
        found = _PATH.findall("\n".join(self._said))
        words = (word.rstrip(".").removeprefix("./") for word in found)
        paths = dict.fromkeys(
            "/" + word.lstrip("/") + ("_" if word.endswith("/") else "")
            for word in words
            if ("/" in word or "." in word) and len(word) <= limits.FILE_PATH
        )
        fired = self.index.triggers("files").fired(list(paths)[: limits.FILES]) if paths else []
        return {slot for slot, _ in fired}

    def text_score(self, lesson: Lesson) -> float:
        return float(self._scores[self._slots(lesson)].max(initial=0))

    def reaches_floor(self, lesson: Lesson) -> bool:
        return bool(self._passing[self._slots(lesson)].any())

    def parts(self, lesson: Lesson) -> ScoreParts:
        """By the text that speaks most for the lesson."""
        slots = self._slots(lesson)
        fired = self._fired.get(slots.start)
        narrowness = _narrowness(fired) if fired else None
        if not self._readings:
            return ScoreParts(0.0, 0.0, narrowness, self.floor)

        def strength(reading: Reading) -> tuple[bool, float]:
            score = float(reading.scores[slots].max())
            return score > 0 and score >= self._floor_of(reading), score

        reading = max(self._readings, key=strength)
        keywords, meaning = reading.match.keywords[slots], reading.match.meaning[slots]
        best = np.argmax(keywords + meaning)
        return ScoreParts(
            round(float(keywords[best]), 4),
            round(float(meaning[best]), 4),
            narrowness,
            floor=self._floor_of(reading),
            subject=_shown(reading.subject),
            relevance=_shown(self.text_score(lesson)),
        )

    def _slots(self, lesson: Lesson) -> slice:
        slots = self.index.slots_of(lesson.lesson_id)
        return slice(slots.start, slots.stop)

    def _floor_of(self, reading: Reading | None) -> float:
        if self.query.min_score is not None:
            return self.query.min_score
        return reading.floor if reading else 0.0


def _shown(probability: float | np.float32) -> float:
    """To four places, and never rounded to certainty or to nothing."""
    return min(max(round(float(probability), 4), 0.0001), 0.9999) if probability else 0.0


def _labels(fired: list[Firing]) -> tuple[str, ...]:
    """The narrowest first."""
    return tuple(dict.fromkeys(each.trigger.label for each in sorted(fired, reverse=True)))


def _narrowness(fired: list[Firing]) -> float:
    letters = max(fired).trigger.letters
    return round(letters / (letters + _HALF_NARROW_LETTERS), 4)
