"""Answering an event of a hook, and recording the answer before it is sent."""

import time

from sovara_server.corpus.ids import new_id
from sovara_server.corpus.validation import digest
from sovara_server.deliveries import effectiveness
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


def answer_event(
    request: Retrieve,
    ranking: Ranking,
    project: ProjectRow,
    session: AgentSession | None,
    arrived_at: float,
    keywords_only_because: str | None,
) -> Answer:
    call = _tool_call(request, ranking.query, session, arrived_at)
    event, notices = Event(ranking, request, call, project.settings.enforce), []
    if session is None:
        reply = reply_to(event, None, set(), [], arrived_at)
    else:
        try:
            reply = _recorded_reply(event, session, project)
        except StorageFull:
            notices.append(DISK_IS_FULL)
            reply = reply_to(event, None, session.versions(), [], arrived_at)
    selection = Selection(list(reply.hits), list(reply.withdrawn), list(reply.waiting), bool)
    revision_id = project.head_revision_id
    answer = answering.answer(
        ranking, request, selection, revision_id, keywords_only_because, notices, reply.footer
    )
    answer.refusal, answer.to_check = reply.refusal, list(reply.to_check)
    if answer.prompt:
        answer.prompt = reply.preface + answer.prompt
    return answer


def _recorded_reply(event: Event, session: AgentSession, project: ProjectRow) -> Reply:
    ranking = event.ranking

    def reply_now() -> Reply:
        withdrawn = session.withdrawn(ranking.index, project.head_seq)
        return reply_to(event, session.memory, session.versions(), withdrawn, time.time())

    # Most events change nothing, and take no lock. For the others, this does the slow ranking.
    reply = reply_now()
    if reply.to_check:
        return reply
    session.record_failure(ranking)
    if not (reply.hits or reply.withdrawn) and reply.memory == session.memory:
        return reply
    with session.write() as connection:
        if session.is_too_late():
            return Reply(session.memory)
        session.lock(connection)
        reply = reply_now()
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
