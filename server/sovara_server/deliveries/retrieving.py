"""Retrieval from production, and the record of what it delivered to a session."""

import dataclasses
import time

from msgspec.structs import replace

from sovara_server.access.call import ProjectCall
from sovara_server.deliveries import retention
from sovara_server.deliveries.hook_events import answer_event
from sovara_server.deliveries.memory import Memory
from sovara_server.deliveries.past_retrieval import retrieve_at
from sovara_server.deliveries.personal import PersonalProject
from sovara_server.deliveries.rule_files import RuleFiles
from sovara_server.deliveries.sessions import DISK_IS_FULL, AgentSession
from sovara_server.indexing.engine import Engine
from sovara_server.search import answering
from sovara_server.search.index import Index
from sovara_server.search.query import Query, read_query
from sovara_server.search.selection import Selection, select
from sovara_server.services import serves
from sovara_server.store.projects import ProjectRow
from sovara_wire import endpoints
from sovara_wire.errors import StorageFull
from sovara_wire.lessons import Lesson
from sovara_wire.retrieval import Answer, Retrieve


@serves(endpoints.RETRIEVE)
def retrieve(
    call: ProjectCall, engine: Engine, request: Retrieve, personal: PersonalProject | None = None
) -> Answer:
    """Find the published lessons that fit a text, some files or a command."""
    if request.at is not None:
        return retrieve_at(call, engine, request)
    arrived_at = time.time()
    query, session = read_query(request, call.project.settings), None
    if request.call and not request.is_from_hook:
        # An answer by keywords is better than one that comes after the caller's deadline.
        waits_until = time.monotonic() + request.call.wait_ms / 1_000 / 2
        query = dataclasses.replace(query, waits_until=waits_until)
    if request.session is not None:
        retention.tidy_hourly(call, engine)
        open_session = AgentSession if personal is None else personal.session
        session = open_session(call, request.session, request)
    stack, index = engine.current_stack(call.project)
    if personal is not None:
        index = personal.joined_to(stack.project, index)
    answer = _answer(engine, index, request, query, stack.project, session, arrived_at)
    answer.inherited_from = stack.inherited_from
    return answer


def _answer(
    engine: Engine,
    index: Index,
    request: Retrieve,
    query: Query,
    project: ProjectRow,
    session: AgentSession | None,
    arrived_at: float,
) -> Answer:
    if session is not None:
        session.reassess_taken_back(index)
    ranking, cause = engine.rank(index, query, project)
    index = ranking.index  # Without the lessons that have expired.
    if request.is_from_hook:
        return answer_event(request, ranking, project, session, arrived_at, cause)

    # The question "why not?" is about production, whatever the checkout holds.
    files = RuleFiles(None if request.why_not else request.checkout, Memory())

    def is_withheld(lesson: Lesson) -> bool:
        return not files.applies(lesson) or (session is not None and session.withholds(lesson))

    # An answer without content delivers nothing, and one that asks why only looks.
    delivers = not request.compact and request.why_not is None
    withdrawn = session.withdrawn(index, project.head_seq) if session and delivers else []
    selection = select(ranking, request, is_withheld, withdrawn)
    selected = filter(None, (index.lesson(hit.lesson_id) for hit in selection.hits))
    if to_check := files.unchecked(selected):
        nothing = Selection([], [], [], is_withheld)
        answer = answering.answer(ranking, request, nothing, project.head_revision_id)
        return replace(answer, to_check=to_check)
    notices = []
    if session and delivers:
        try:
            session.record_failure(ranking)
            hits, withdrawn = session.deliver(index, project, query, selection.hits, withdrawn)
            selection = selection._replace(hits=hits, withdrawn=withdrawn)
        except StorageFull:
            notices.append(DISK_IS_FULL)
    return answering.answer(ranking, request, selection, project.head_revision_id, cause, notices)
