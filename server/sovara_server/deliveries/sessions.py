"""Recording what an agent's session received, and withholding what it has already."""

import time

from sovara_server.access.call import ProjectCall
from sovara_server.corpus.hashes import wording_hash
from sovara_server.corpus.ids import new_id
from sovara_server.deliveries import effectiveness
from sovara_server.search import budget
from sovara_server.search.index import Index
from sovara_server.search.query import Query
from sovara_server.search.ranking import Ranking
from sovara_server.store import deliveries
from sovara_server.store.deliveries import Claim, SessionKey
from sovara_wire.lessons import Lesson
from sovara_wire.retrieval import AgentCall, Hit, Retrieve, Withdrawn

# More are told in later answers, so that they never crowd out the lessons.
_MOST_WITHDRAWALS = 10
_QUEUES = 8


class AgentSession:
    def __init__(self, call: ProjectCall, name: str, request: Retrieve) -> None:
        agent, reset = request.call or AgentCall(), request.reset_session
        self._call, self._agent, self._repeats = call, agent, request.repeat
        # What an earlier attempt of this same request recorded is this one's to deliver.
        self._request_id = agent.request_id or call.request_id or new_id()
        self._gives_up_at = time.monotonic() + agent.wait_ms / 1_000
        self._key = SessionKey(call.project.project_id, name)
        self._kept_for = call.project.deliveries_kept_for
        self._scope = f"sessions-{hash(name) % _QUEUES}"
        if reset or agent.abandoned:
            with call.database.write(self._scope, durable=False) as connection:
                deliveries.take_back(connection, self._key, agent.abandoned)
                if reset:
                    deliveries.release_all(connection, self._key, self._request_id)
        with call.database.connect() as connection:
            self._held = deliveries.held(connection, self._key, self._kept_for, self._request_id)

    def withholds(self, lesson: Lesson) -> bool:
        return not self._repeats and self._has(lesson)

    def _has(self, lesson: Lesson) -> bool:
        held = self._held.get(lesson.lesson_id)
        return held is not None and held.text_mark == wording_hash(lesson)

    def withdrawn(self, index: Index, seq: int) -> list[Withdrawn]:
        """Lessons that it received, and that production has since removed."""
        return [
            Withdrawn(lesson_id, held.title)
            for lesson_id, held in self._held.items()
            if held.seq <= seq and not index.slots_of(lesson_id)
        ][:_MOST_WITHDRAWALS]

    def record_failure(self, ranking: Ranking) -> None:
        """If the agent's call failed, record that, and the misses of lessons that it had."""
        if not (self._agent.failed and self._call.project.settings.outcomes):
            return
        triggered = [match.lesson for match in ranking.triggered()]
        covered = bool(triggered or next(ranking.by_text(), None))
        effectiveness.record_failure(
            self._call, self._key, ranking.query, self._agent.call_id, triggered, covered=covered
        )

    def deliver(
        self, index: Index, seq: int, query: Query, hits: list[Hit], gone: list[Withdrawn]
    ) -> tuple[list[Hit], list[Withdrawn]]:
        """Record the answer, and return what no parallel request has delivered first."""
        if not (hits or gone) or not self._agent.shown:
            return hits, gone
        lessons = [index.table.lessons[index.slots_of(hit.lesson_id).start] for hit in hits]
        agent, key = self._agent, self._key
        # A failure's own call is over, so the next failure of that action is a miss.
        call_name = None if agent.failed else effectiveness.call_name(query, agent.call_id)
        origin = self._call.caller.name, call_name, self._request_id
        claims = sorted(
            Claim(
                hit.lesson_id,
                wording_hash(new),
                new.title,
                hit.matched[0],
                budget.tokens(hit),
                *origin,
            )
            for hit, new in zip(hits, lessons, strict=True)
            if not self._has(new)
        )
        if not claims and not gone:
            return hits, gone
        with self._call.database.write(self._scope, durable=False) as connection:
            if time.monotonic() > self._gives_up_at:
                return [], []
            if claims:
                deliveries.supersede(connection, key, seq, claims, self._kept_for)
                deliveries.claim(connection, key, seq, claims)
            removed = sorted(lesson.lesson_id for lesson in gone)
            deliveries.withdraw(connection, key, seq, removed, self._request_id)
            told = deliveries.told_by(connection, key, self._request_id)
        doubted = self._call.project.ineffective
        effectiveness.reassess(self._call, (new for new in lessons if new.lesson_id in doubted))
        return (
            [hit for hit in hits if self._repeats or hit.lesson_id in told],
            [lesson for lesson in gone if lesson.lesson_id in told],
        )
