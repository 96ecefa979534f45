"""A person's own lessons, joined to those of whichever project they work in.

Their deliveries are recorded in the personal project, and never in the project that they join.
So a team's local copy has nothing about them to forward.
"""

import time
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from typing import NamedTuple
from weakref import WeakKeyDictionary, ref

from msgspec.structs import replace

from sovara_server.access.call import ProjectCall
from sovara_server.corpus.hashes import wording_hash
from sovara_server.deliveries import retention
from sovara_server.deliveries.sessions import AgentSession
from sovara_server.indexing.engine import Engine
from sovara_server.search.index import Index
from sovara_server.search.query import Query
from sovara_server.search.ranking import Ranking
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_wire.lessons import Enforce, Lesson
from sovara_wire.retrieval import Hit, Retrieve, Withdrawn


class _Joined(NamedTuple):
    made_from: tuple[ref[Index], str, Enforce]
    joined: Index


# By the other project's index, so that an entry goes when that index is dropped.
_joined: WeakKeyDictionary[Index, _Joined] = WeakKeyDictionary()


class PersonalProject:
    """As it is for one request."""

    def __init__(self, call: ProjectCall, engine: Engine) -> None:
        """Both are the local server's own."""
        stack, self.index = engine.current_stack(call.project)
        self.call, self.project, self._engine = call, stack.project, engine

    def joined_to(self, project: ProjectRow, index: Index) -> Index:
        made_from = ref(self.index), self.project.name, self.project.settings.enforce
        known = _joined.get(index)
        if known is None or known.made_from != made_from:
            lessons = self.index.lessons()
            if project.project_id != self.project.project_id:
                lessons = _new_to(index, lessons)
            marked = {each.lesson_id: self._marked(each) for each in lessons}
            known = _joined[index] = _Joined(made_from, index.with_lessons(marked))
        return known.joined

    def session(self, call: ProjectCall, name: str, request: Retrieve) -> AgentSession:
        if call.project.project_id == self.project.project_id:
            return AgentSession(call, name, request)
        retention.tidy_hourly(self.call, self._engine)
        return _JoinedSession(call, name, request, self)

    def _marked(self, lesson: Lesson) -> Lesson:
        return replace(
            lesson,
            project=lesson.project or self.project.name,
            personal=True,
            enforce=lesson.enforce or self.project.settings.enforce,
        )


def _new_to(index: Index, lessons: list[Lesson]) -> list[Lesson]:
    """To a session, one ID or one wording is one lesson. A personal one must not stand for it."""
    titles = {lesson.title for lesson in lessons}
    taken = {wording_hash(other) for other in index.lessons() if other.title in titles}
    return [
        lesson
        for lesson in lessons
        if not index.slots_of(lesson.lesson_id) and wording_hash(lesson) not in taken
    ]


class _JoinedSession(AgentSession):
    """One session with one memory of its pauses, whose deliveries are kept in two projects."""

    def __init__(
        self, call: ProjectCall, name: str, request: Retrieve, personal: PersonalProject
    ) -> None:
        self._personal_project, self._personal_index = personal.project, personal.index
        self._personal = AgentSession(personal.call, name, request)
        self._personal_database = personal.call.database
        self._shares_database = self._personal_database is call.database
        super().__init__(call, name, request)

    def lock(self, connection: Connection) -> None:
        super().lock(connection)
        database = self._personal_database
        with nullcontext(connection) if self._shares_database else database.connect() as own:
            self._personal.read_held(own)

    def reassess_taken_back(self, index: Index) -> None:
        super().reassess_taken_back(index)
        self._personal.reassess_taken_back(self._personal_index)

    def withholds(self, lesson: Lesson) -> bool:
        return self._personal.withholds(lesson) if lesson.personal else super().withholds(lesson)

    def versions(self) -> set[str]:
        return super().versions() | self._personal.versions()

    def withdrawn(self, index: Index, seq: int) -> list[Withdrawn]:
        current = self._personal_index.unexpired(time.time())
        own = self._personal.withdrawn(current, self._personal_project.head_seq)
        return super().withdrawn(index, seq) + own

    def record_failure(self, ranking: Ranking) -> None:
        self.record_failure_among(ranking, lambda lesson: not lesson.personal)
        if self.call_failed and any(match.lesson.personal for match in ranking.triggered()):
            self._personal.memory = self.memory
            self._personal.record_failure_among(ranking, lambda lesson: bool(lesson.personal))

    def deliver(
        self,
        index: Index,
        project: ProjectRow,
        query: Query,
        hits: list[Hit],
        gone: list[Withdrawn],
    ) -> tuple[list[Hit], list[Withdrawn]]:
        own_gone, other_gone = self._parted(gone)
        others = [hit for hit in hits if not hit.personal]
        sent, told = super().deliver(index, project, query, others, other_gone)
        own = [hit for hit in hits if hit.personal]
        own_sent, own_told = self._personal.deliver(
            index, self._personal_project, query, own, own_gone
        )
        return [hit for hit in hits if hit in sent or hit in own_sent], told + own_told

    def record(
        self,
        connection: Connection,
        project: ProjectRow,
        call_name: str | None,
        sent: Iterable[tuple[Lesson, Hit]],
        gone: Sequence[Withdrawn],
    ) -> None:
        listed = list(sent)
        own_gone, other_gone = self._parted(gone)
        others = [(lesson, hit) for lesson, hit in listed if not lesson.personal]
        super().record(connection, project, call_name, others, other_gone)
        own = [(lesson, hit) for lesson, hit in listed if lesson.personal]
        if own or own_gone:
            with nullcontext(connection) if self._shares_database else self._personal.write() as to:
                self._personal.record(to, self._personal_project, call_name, own, own_gone)

    def reassess(self, delivered: Iterable[Lesson]) -> None:
        listed = list(delivered)
        super().reassess(lesson for lesson in listed if not lesson.personal)
        self._personal.reassess(lesson for lesson in listed if lesson.personal)

    def _parted(self, gone: Sequence[Withdrawn]) -> tuple[list[Withdrawn], list[Withdrawn]]:
        """The personal lessons, and the others."""
        own = [lesson for lesson in gone if not self.has_received(lesson.lesson_id)]
        return own, [lesson for lesson in gone if self.has_received(lesson.lesson_id)]
