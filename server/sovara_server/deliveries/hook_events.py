"""Answering an event of a hook, and recording the answer before it is sent."""

import time

from sovara_server.corpus.ids import new_id
from sovara_server.corpus.validation import digest
from sovara_server.deliveries import effectiveness
from sovara_server.deliveries.asked import Asked, Draft
from sovara_server.deliveries.hook_reply import Event, Reply, reply_to
from sovara_server.deliveries.pausing import ToolCall
from sovara_server.deliveries.sessions import DISK_IS_FULL, AgentSession
from sovara_server.search import answering
from sovara_server.search.query import Query
from sovara_server.search.ranking import Ranking
from sovara_server.search.selection import Selection, as_hits
from sovara_server.store.projects import ProjectRow
from sovara_wire.errors import StorageFull
from sovara_wire.retrieval import AgentCall, Answer, Retrieve


def answer(asked: Asked, ranking: Ranking, keywords_only_because: str | None) -> Answer:
    request, project, session = asked.request, asked.project, asked.session
    event, notices = _event(asked, ranking), []
    if session is None:
        reply = reply_to(event, None, set(), [], asked.arrived_at)
    else:
        try:
            reply = _recorded_reply(event, session, project)
        except StorageFull:
            notices.append(DISK_IS_FULL)
            reply = reply_to(event, None, session.versions(), [], asked.arrived_at)
    selection = Selection(list(reply.hits), list(reply.withdrawn), list(reply.waiting), bool)
    revision_id = project.head_revision_id
    answer = answering.answer(
        ranking, request, selection, revision_id, keywords_only_because, notices, reply.footer
    )
    answer.refusal, answer.to_check = reply.refusal, list(reply.to_check)
    if answer.prompt:
        answer.prompt = reply.preface + answer.prompt
    return answer


def draft(asked: Asked, ranking: Ranking) -> Draft:
    assert asked.session is not None
    reply = _reply_now(_event(asked, ranking), asked.session, asked.project)
    waiting = frozenset(lesson.lesson_id for lesson in reply.waiting)
    paused_for = frozenset(version for each in reply.memory.refused for version in each.paused_for)
    return Draft(reply.hits, reply.withdrawn, reply.to_check, waiting, reply.refusal, paused_for)


def _event(asked: Asked, ranking: Ranking) -> Event:
    call = _tool_call(asked.request, ranking.query, asked.session, asked.arrived_at)
    return Event(ranking, asked.request, call, asked.project.settings.enforce, asked.other_side)


def _reply_now(event: Event, session: AgentSession, project: ProjectRow) -> Reply:
    withdrawn = session.withdrawn(event.ranking.index, project.head_seq)
    return reply_to(event, session.memory, session.versions(), withdrawn, time.time())


def _recorded_reply(event: Event, session: AgentSession, project: ProjectRow) -> Reply:
    ranking = event.ranking
    # Most events change nothing, and take no lock. For the others, this does the slow ranking.
    reply = _reply_now(event, session, project)
    if reply.to_check:
        return reply
    session.record_failure(ranking)
    if not (reply.hits or reply.withdrawn) and reply.memory == session.memory:
        return reply
    with session.write() as connection:
        if session.is_too_late():
            return Reply(session.memory)
        session.lock(connection)
        reply = _reply_now(event, session, project)
        lessons = [match.lesson for match in reply.delivered]
        sent = zip(lessons, as_hits(reply.delivered, ranking, event.request), strict=True)
        # A refused call never runs, so the failure of its repeat comes after the lesson: a miss.
        call_name = None if reply.refusal else session.call_name(ranking.query)
        session.record(connection, project, call_name, sent, reply.withdrawn)
        session.save(connection, reply.memory)
    session.reassess(lessons)
    return reply


def _tool_call(
    request: Retrieve, query: Query, session: AgentSession | None, arrived_at: float
) -> ToolCall:
    agent = request.call or AgentCall()
    doing = [agent.input_hash] if agent.input_hash else [text for _, text in query.written]
    # Enough to tell one session's calls apart, and too little to confirm a guess at their text.
    action = digest(request.session or "", query.command, *query.files, *doing)[:3].hex()
    return ToolCall(
        request_id=session.request_id if session else new_id(),
        name=effectiveness.call_name(query, agent.call_id),
        action=action,
        turn=agent.turn,
        began_at=arrived_at - agent.elapsed_ms / 1_000,
        can_refuse=agent.can_refuse and not agent.failed,
        is_prompt=bool(query.text) and not (agent.failed or agent.can_refuse or agent.call_id),
    )
