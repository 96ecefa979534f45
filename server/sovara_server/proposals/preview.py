"""Retrieval as it would be once a proposal is applied."""

from sovara_server.access.call import ProjectCall
from sovara_server.indexing.engine import Engine
from sovara_server.proposals import publishing
from sovara_server.proposals.merged_proposal import merge_into_production
from sovara_server.search.query import read_query
from sovara_server.services import serves
from sovara_wire import endpoints
from sovara_wire.errors import Invalid
from sovara_wire.retrieval import Answer, Retrieve


@serves(endpoints.PREVIEW)
def preview(call: ProjectCall, engine: Engine, proposal: str, request: Retrieve) -> Answer:
    """Answer as `retrieve` would once a proposal is applied."""
    if request.session is not None:
        raise Invalid("A preview delivers nothing, so it can't be given a session.")
    if request.at is not None:
        raise Invalid(
            "A preview always builds on current production, so it can't be given a revision."
        )
    query = read_query(request, call.project.settings)
    merged = merge_into_production(call, engine, proposal)
    outcome = "there is nothing to preview yet"
    publishing.without_conflicts(merged.merge, merged.project, merged.proposal, outcome)
    answer = engine.answer(merged.index, request, query, merged.project)
    answer.revision_id = merged.proposal.revision_id
    answer.inherited_from = merged.stack.inherited_from
    return answer
