"""The lessons that a model must see beside a run: those it was given, and those it needed."""

import time
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, islice, zip_longest
from typing import Any

from msgspec import to_builtins

from sovara_server.access.call import ProjectCall
from sovara_server.corpus import ids
from sovara_server.indexing.engine import Engine
from sovara_server.learning.excerpts import Excerpt, size_of
from sovara_server.learning.shortening import shorten
from sovara_server.learning.step_ranking import said_in
from sovara_server.search.query import read_query
from sovara_server.store import history
from sovara_wire import limits
from sovara_wire.errors import Invalid
from sovara_wire.lessons import Lesson
from sovara_wire.retrieval import Retrieve

_STEPS_SEARCHED_FOR = 8
_QUERY_CHARACTERS = 300
_LESSONS_A_QUERY = 10
_MOST_RELATED = 25
# The nearest few come even before those that were delivered, which may be about something else.
_NEAREST = 3
_SEARCH_SECONDS = 10
_EXAMPLES_SHOWN = 5
_LEAST_SHORTENED_CONTENT = 300


class KnownLessons:
    """Bound to one revision of production, without what has expired."""

    def __init__(self, call: ProjectCall, engine: Engine) -> None:
        self._database, self._engine = call.database, engine
        stack, index = engine.newest(call.project.project_id)
        self._project_ids = [layer.project_id for layer in (stack.project, *stack.ancestors)]
        self.project, self.index = stack.project, index.unexpired(time.time())
        # After this, a search goes by keywords alone rather than wait for the embedding model.
        self._waits_until = time.monotonic() + _SEARCH_SECONDS

    def for_run(self, excerpt: Excerpt) -> list[Lesson]:
        """The most telling first."""
        run = excerpt.run
        steps = (run.steps[at] for at in excerpt.key_positions[:_STEPS_SEARCHED_FOR])
        texts = [run.trace.groundtruth or ""]
        texts += (f"{said_in(step)} {step.output if step.error else ''}" for step in steps)
        related = in_turns(self._search(text) for text in texts if text.strip())[:_MOST_RELATED]
        delivered = filter(None, map(self.index.lesson, run.retrieved_at))
        return in_turns([[*related[:_NEAREST], *delivered, *related, *self.index.always]])

    def named(self, typed: str) -> Lesson:
        lesson = self.index.lesson(typed) or ids.find_by_prefix(
            {each.lesson_id: each for each in self.index.lessons()}, typed, "lesson"
        )
        if lesson is None:
            raise Invalid(f"Agents get no lesson with the ID {ids.quoted(typed)}.")
        return lesson

    def first_published_at(self, lesson: Lesson) -> str | None:
        with self._database.connect() as connection:
            return history.first_published_at(connection, self._project_ids, lesson.lesson_id)

    def _search(self, text: str) -> list[Lesson]:
        words = text.replace("_", " ").strip()[:_QUERY_CHARACTERS]
        query = read_query(Retrieve(text=words, min_score=0), self.project.settings)
        query = replace(query, waits_until=self._waits_until)
        ranking, _ = self._engine.rank(self.index, query, self.project)
        matches = chain(ranking.triggered(), ranking.by_text())
        return [match.lesson for match in islice(matches, _LESSONS_A_QUERY)]


def in_turns(lists: Iterable[list[Lesson]]) -> list[Lesson]:
    """The first of each list, then the second of each, and so on. Each lesson comes once."""
    lessons = filter(None, chain.from_iterable(zip_longest(*lists)))
    return list({lesson.lesson_id: lesson for lesson in lessons}.values())


def shown_within(lessons: list[Lesson], room: int) -> list[dict[str, Any]]:
    """Whole, as far as they fit. Then the first that didn't is shortened into what is left."""
    shown: dict[str, dict[str, Any]] = {}
    for lesson in lessons:
        entry = _entry(lesson)
        if size_of(entry) < room:
            shown[lesson.lesson_id] = entry
            room -= size_of(entry) + len(",")
    for lesson in [lesson for lesson in lessons if lesson.lesson_id not in shown][:1]:
        entry = _entry(lesson) | {"content": "", "examples": []}
        # Half, since quotes and other scripts take more room than they have characters.
        length = (room - size_of(entry)) // 2
        entry["content"] = shorten(lesson.content, length)
        if length >= _LEAST_SHORTENED_CONTENT and size_of(entry) < room:
            shown[lesson.lesson_id] = entry
    return [shown[lesson.lesson_id] for lesson in lessons if lesson.lesson_id in shown]


def _entry(lesson: Lesson) -> dict[str, Any]:
    triggers = {kind: found for kind, found in to_builtins(lesson.triggers).items() if found}
    fields = {
        "lesson_id": lesson.lesson_id,
        "title": lesson.title,
        "when_to_use": lesson.when_to_use,
        "content": lesson.content,
        "examples": lesson.examples[-_EXAMPLES_SHOWN:],
        "triggers": triggers,
        "enforce": lesson.enforce,
        "always": lesson.always,
        "learned": lesson.path.startswith(limits.LEARNED_FOLDER),
    }
    return {name: value for name, value in fields.items() if value}
