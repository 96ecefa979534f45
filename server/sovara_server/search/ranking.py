"""Every lesson that a query reaches, best first: by trigger, then by text."""

import re
from collections.abc import Callable, Container, Iterator, Mapping
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from sovara_server.corpus.hashes import wording_hash
from sovara_server.search.calibration import FITTED, Calibration
from sovara_server.search.embeddings import Embeddings
from sovara_server.search.firing import Cause, Firing, firings
from sovara_server.search.index import Index
from sovara_server.search.order import best_first, reading_order
from sovara_server.search.query import Query
from sovara_server.search.relevance import Estimate, estimate, read_signals
from sovara_server.search.text_match import TextMatch, match_text
from sovara_server.search.words import is_bare_reply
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
        self._fired = firings(index, query)
        self._match: TextMatch | None = None
        self._estimate: Estimate | None = None
        if query.text and index.size:
            self._match = match_text(index, query.text, embeddings)
            if signals := read_signals(index, self._match, index.within(query.paths)):
                self._estimate = estimate(signals, self._match.fluency, calibration)
        self.floor = self._default_floor() if query.min_score is None else query.min_score
        if query.text and query.exact_examples:
            self._trust_examples(index.with_example(query.text, query.paths))

    def _trust_examples(self, slots: list[int]) -> None:
        """Their authors said that this very text should find them."""
        if slots:
            if self._estimate is None:
                self._estimate = Estimate(0.0, np.zeros(len(self.index.alive), np.float32))
            self._estimate.lessons[slots] = 1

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
            if self._passes(text_score):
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
        if self._estimate is None:
            return
        lessons, scores = self.index.table.lessons, self._estimate.lessons
        slots = np.flatnonzero(self._passes(scores))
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
        words = (word.rstrip(".").removeprefix("./") for word in _PATH.findall(self.query.text))
        paths = dict.fromkeys(
            "/" + word.lstrip("/") + ("_" if word.endswith("/") else "")
            for word in words
            if ("/" in word or "." in word) and len(word) <= limits.FILE_PATH
        )
        fired = self.index.triggers("files").fired(list(paths)[: limits.FILES]) if paths else []
        return {slot for slot, _ in fired}

    def text_score(self, lesson: Lesson) -> float:
        if self._estimate is None:
            return 0.0
        slots = self.index.slots_of(lesson.lesson_id)
        return float(self._estimate.lessons[slots.start : slots.stop].max())

    def reaches_floor(self, lesson: Lesson) -> bool:
        return bool(self._passes(self.text_score(lesson)))

    def parts(self, lesson: Lesson) -> ScoreParts:
        slots = self.index.slots_of(lesson.lesson_id)
        keywords = meaning = 0.0
        if self._match is not None:
            match = self._match
            best = max(slots, key=lambda slot: match.keywords[slot] + match.meaning[slot])
            keywords = round(float(self._match.keywords[best]), 4)
            meaning = round(float(self._match.meaning[best]), 4)
        fired = self._fired.get(slots.start)
        return ScoreParts(
            keywords,
            meaning,
            narrowness=_narrowness(fired) if fired else None,
            floor=self.floor,
            subject=_shown(self._estimate.subject) if self._estimate else 0.0,
            relevance=_shown(self.text_score(lesson)),
        )

    def _default_floor(self) -> float:
        if self._estimate is None:
            return 0.0
        return 1.0 if is_bare_reply(self.query.text) else round(self._estimate.floor, 4)

    def _passes(self, score: Any) -> Any:
        return (score > 0) & (score >= self.floor)


def _shown(probability: float | np.float32) -> float:
    """To four places, and never rounded to certainty or to nothing."""
    return min(max(round(float(probability), 4), 0.0001), 0.9999) if probability else 0.0


def _labels(fired: list[Firing]) -> tuple[str, ...]:
    """The narrowest first."""
    return tuple(dict.fromkeys(each.trigger.label for each in sorted(fired, reverse=True)))


def _narrowness(fired: list[Firing]) -> float:
    letters = max(fired).trigger.letters
    return round(letters / (letters + _HALF_NARROW_LETTERS), 4)
