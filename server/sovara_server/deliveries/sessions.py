"""Recording what an agent's session received, and withholding what it has already."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager

import msgspec

from sovara_server.access.call import ProjectCall
from sovara_server.corpus.hashes import wording_hash
from sovara_server.corpus.ids import new_id
from sovara_server.deliveries import effectiveness
from sovara_server.deliveries.copy_call import CopyCall
from sovara_server.deliveries.memory import Memory
from sovara_server.search import budget
from sovara_server.search.index import Index
from sovara_server.search.query import Query
from sovara_server.search.ranking import Ranking
from sovara_server.store import deliveries, forward_queue, session_memory
from sovara_server.store.database import Connection
from sovara_server.store.deliveries import Claim, SessionKey
from sovara_server.store.projects import ProjectRow
from sovara_wire.lessons import Lesson
from sovara_wire.retrieval import AgentCall, Hit, Retrieve, Withdrawn

DISK_IS_FULL = "The server's disk is full, so this delivery was not recorded."
# More are told in later answers, so that they never crowd out the lessons.
_MOST_WITHDRAWALS = 10
_QUEUES = 8
_memory_from = msgspec.json.Decoder(Memory).decode


class AgentSession:
    def __init__(self, call: ProjectCall, name: str, request: Retrieve) -> None:
        agent, reset = request.call or AgentCall(), request.reset_session
        self._call, self._agent, self._repeats = call, agent, request.repeat
        # What an earlier attempt of this same request recorded is this one's to deliver.
        self.request_id = agent.request_id or call.request_id or new_id()
        self._gives_up_at = time.monotonic() + agent.wait_ms / 1_000
        self.key = SessionKey(call.project.project_id, name)
        self._kept_for = call.project.deliveries_kept_for
        self._scope = f"sessions-{hash(name) % _QUEUES}"
        self.call_failed = agent.failed
        self.memory = Memory()
        self.trial_of: Mapping[str, str] = {}
        """For each lesson that it gets from a trial and not from production, the trial's ID."""
        self.has_failed = False
        """Whether this request has recorded a failure that was not known before."""
        self._taken_back: set[str] = set()
        if reset or agent.abandoned:
            with self.write() as connection:
                stored = _memory_from(session_memory.lock(connection, self.key))
                self.save(connection, Memory() if reset else stored.without(agent.abandoned))
                if isinstance(call, CopyCall):
                    forward_queue.add_abandoned(connection, self.key, agent.abandoned)
                self._taken_back = deliveries.take_back(connection, self.key, agent.abandoned)
                if reset:
                    deliveries.release_all(connection, self.key, self.request_id)
        with call.database.connect() as connection:
            self.read_held(connection)
            self._held_on_arrival = self._held
            if request.is_from_hook:
                self.memory = _memory_from(session_memory.read(connection, self.key))

    def write(self) -> AbstractContextManager[Connection]:
        return self._call.database.write(self._scope, durable=False)

    def lock(self, connection: Connection) -> None:
        """Wait for the session's parallel requests, and catch up with what they recorded."""
        self.memory = _memory_from(session_memory.lock(connection, self.key))
        self.read_held(connection)

    def save(self, connection: Connection, memory: Memory) -> None:
        session_memory.save(connection, self.key, msgspec.json.encode(memory).decode())

    def read_held(self, connection: Connection) -> None:
        self._held = deliveries.held(connection, self.key, self._kept_for, self.request_id)

    def reassess_taken_back(self, index: Index) -> None:
        effectiveness.reassess(self._call, filter(None, map(index.lesson, self._taken_back)))

    def is_too_late(self) -> bool:
        """Whether the asker has stopped waiting for the answer."""
        return time.monotonic() > self._gives_up_at

    def withholds(self, lesson: Lesson) -> bool:
        return not self._repeats and self._has(lesson)

    def has_received(self, lesson_id: str) -> bool:
        """In any wording."""
        return lesson_id in self._held

    def _has(self, lesson: Lesson) -> bool:
        held = self._held.get(lesson.lesson_id)
        return held is not None and held.text_mark == wording_hash(lesson)

    def versions(self) -> set[str]:
        return {held.text_mark.hex() for held in self._held.values()}

    def withdrawn(self, index: Index, seq: int) -> list[Withdrawn]:
        """Lessons that it received, and that have since been removed or have expired."""
        gone = [
            Withdrawn(lesson_id, held.title)
            for lesson_id, held in self._held.items()
            if not index.slots_of(lesson_id) and self._came_before(lesson_id, index, seq)
        ]
        return sorted(gone, key=lambda lesson: lesson.title)[:_MOST_WITHDRAWALS]

    def _came_before(self, lesson_id: str, index: Index, seq: int) -> bool:
        """False for a lesson that a parallel request may have had from a newer index."""
        delivered_in = self._held[lesson_id].seq
        if delivered_in != seq:
            return delivered_in < seq
        # A parent's publication, like the clock, leaves the project's revision as it was.
        return lesson_id in self._held_on_arrival or lesson_id in index.expired

    def record_failure(self, ranking: Ranking) -> None:
        """If the agent's call failed, record that, and the misses of lessons that it had."""
        self.record_failure_among(ranking, lambda _: True)

    def record_failure_among(self, ranking: Ranking, counts: Callable[[Lesson], bool]) -> None:
        """Only the lessons that `counts` accepts can cover the failure, or miss."""
        if not (self.call_failed and self._call.project.settings.outcomes):
            return
        name = effectiveness.call_name(ranking.query, self._agent.call_id)
        # Some hosts report a refused call as a failure. Where they don't name their calls, a
        # failure that comes once the refusal was read is the repeated call's.
        for refused in self.memory.refused:
            if refused.call_name == name and (self._agent.call_id or not refused.shown):
                return
        # A search that finds nothing breaks no rule about its files.
        fired = (match.lesson for match in ranking.triggered() if match.causes != {"read"})
        triggered = list(filter(counts, fired))
        covered = bool(triggered) or any(counts(match.lesson) for match in ranking.by_text())
        published = [lesson for lesson in triggered if lesson.lesson_id not in self.trial_of]
        self.has_failed = effectiveness.record_failure(
            self._call, self.key, ranking.query, self._agent.call_id, published, covered=covered
        )

    def call_name(self, query: Query) -> str | None:
        """A failure's own call is over, so the next failure of that action is a miss."""
        return None if self.call_failed else effectiveness.call_name(query, self._agent.call_id)

    def deliver(
        self,
        index: Index,
        project: ProjectRow,
        query: Query,
        hits: list[Hit],
        gone: list[Withdrawn],
    ) -> tuple[list[Hit], list[Withdrawn]]:
        """Record the answer, and return what no parallel request has delivered first."""
        if not (hits or gone) or not self._agent.shown:
            return hits, gone
        lessons = [index.table.lessons[index.slots_of(hit.lesson_id).start] for hit in hits]
        new = [
            (lesson, hit)
            for lesson, hit in zip(lessons, hits, strict=True)
            if not self._has(lesson)
        ]
        if not new and not gone:
            return hits, gone
        with self.write() as connection:
            if self.is_too_late():
                return [], []
            self.record(connection, project, self.call_name(query), new, gone)
            told = deliveries.told_by(connection, self.key, self.request_id)
        self.reassess(lessons)
        return (
            [hit for hit in hits if self._repeats or hit.lesson_id in told],
            [lesson for lesson in gone if lesson.lesson_id in told],
        )

    def record(
        self,
        connection: Connection,
        project: ProjectRow,
        call_name: str | None,
        sent: Iterable[tuple[Lesson, Hit]],
        gone: Sequence[Withdrawn],
    ) -> None:
        seq = project.head_seq
        origin = self._call.caller.name, call_name, self.request_id
        claims = sorted(
            Claim(
                hit.lesson_id,
                wording_hash(lesson),
                lesson.title,
                hit.matched[0],
                budget.tokens(hit),
                *origin,
                project.head_revision_id if isinstance(self._call, CopyCall) else None,
                self.trial_of.get(hit.lesson_id),
            )
            for lesson, hit in sent
        )
        if claims:
            deliveries.claim(connection, self.key, seq, claims, self._kept_for)
        if removed := sorted(lesson.lesson_id for lesson in gone):
            deliveries.withdraw(connection, self.key, seq, removed, self.request_id)
        if isinstance(self._call, CopyCall) and (claims or removed):
            forward_queue.add_told(connection, self.key, self.request_id)

    def reassess(self, delivered: Iterable[Lesson]) -> None:
        doubted = self._call.project.ineffective
        published = (new for new in delivered if new.lesson_id not in self.trial_of)
        effectiveness.reassess(self._call, (new for new in published if new.lesson_id in doubted))
