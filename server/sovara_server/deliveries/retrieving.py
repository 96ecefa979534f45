"""Retrieval from production, and the record of what it delivered to a session."""

import dataclasses
import time

from sovara_server.access.call import ProjectCall
from sovara_server.deliveries import hook_events, plain_answers, retention
from sovara_server.deliveries.asked import Asked
from sovara_server.deliveries.past_retrieval import retrieve_at
from sovara_server.deliveries.personal import PersonalProject
from sovara_server.deliveries.sessions import AgentSession
from sovara_server.indexing.engine import Engine
from sovara_server.search.index import Index
from sovara_server.search.query import read_query
from sovara_server.search.ranking import Ranking
from sovara_server.services import serves
from sovara_wire import endpoints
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
    stack, production = engine.current_stack(call.project)
    asked = Asked(request, stack.project, session, arrived_at)
    if session is not None:
        session.reassess_taken_back(production)

    def rank(index: Index) -> tuple[Ranking, str | None]:
        if personal is not None:
            index = personal.joined_to(stack.project, index)
        return engine.rank(index, query, stack.project)

    if session is not None and (trial := stack.project.running_trial):
        # Imported here, so that a server without a trial doesn't load it.
        from sovara_server.deliveries.trial_serving import SessionInTrial

        answer = SessionInTrial(call, session, trial).answer(asked, stack, production, rank)
    else:
        answers = hook_events if request.is_from_hook else plain_answers
        answer = answers.answer(asked, *rank(production))
    answer.inherited_from = stack.inherited_from
    return answer
