"""Retrieval as it would be once a proposal is applied."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sovara_server.access.call import ProjectCall
from sovara_server.corpus.changes import lesson_change
from sovara_server.corpus.merge import Merged
from sovara_server.indexing.engine import Engine
from sovara_server.proposals import guards, lookup, publishing
from sovara_server.search.index import Index
from sovara_server.search.query import read_query
from sovara_server.services import serves
from sovara_server.store import cases
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_server.store.proposals import ProposalRow
from sovara_wire import endpoints
from sovara_wire.cases import Case
from sovara_wire.errors import Invalid
from sovara_wire.lessons import Lesson
from sovara_wire.retrieval import Answer, Retrieve


@dataclass(frozen=True)
class MergedProposal:
    """A proposal, merged into one exact revision of production, and the index of the result."""

    call: ProjectCall
    engine: Engine
    project: ProjectRow
    proposal: ProposalRow
    merged: Merged
    production: Index
    index: Index

    def rewritten(self) -> list[Lesson]:
        """The lessons that the proposal adds, or changes in more than their place."""
        edits = self.merged.overlay.lessons.items()
        changes = (lesson_change(lesson_id, edit) for lesson_id, edit in edits)
        return [change.after for change in changes if change.after and change.kind != "moved"]

    @cached_property
    def cases(self) -> list[Case]:
        """Read after `project`, so any that are newer than its version make a result stale."""
        with self.call.database.glance() as connection:
            return cases.every(connection, self.project.project_id)

    def looked_at(self) -> dict[str, Any]:
        return {
            "revision_id": self.proposal.revision_id,
            "production_revision_id": self.project.head_revision_id,
            "cases_version": self.project.cases_version,
        }


def check_ready(call: ProjectCall, typed: str, expected: str | None) -> str:
    """The whole ID of a proposal that can be looked ahead from."""
    with call.read() as (connection, project):
        return _unapplied(connection, project, typed, expected).proposal_id


def merged_proposal(
    call: ProjectCall, engine: Engine, typed: str, expected: str | None = None
) -> MergedProposal:
    while True:
        project, index = engine.newest(call.project.project_id)
        with call.database.read() as connection:
            proposal = _unapplied(connection, project, typed, expected)
            # A proposal can move onto a newer revision between the two reads.
            if proposal.base_seq <= project.head_seq:
                merged = publishing.merged(connection, project, proposal)
                break
    ahead = index.changed(merged.overlay.lessons)
    return MergedProposal(call, engine, project, proposal, merged, index, ahead)


def _unapplied(
    connection: Connection, project: ProjectRow, typed: str, expected: str | None
) -> ProposalRow:
    proposal = lookup.find_proposal(connection, project, typed)
    guards.check_proposal(connection, project, proposal, expected)
    if proposal.status == "applied":
        guards.require_open(proposal)
    return proposal


@serves(endpoints.PREVIEW)
def preview(call: ProjectCall, engine: Engine, proposal: str, request: Retrieve) -> Answer:
    """Answer as `retrieve` would once a proposal is applied."""
    if request.session is not None:
        raise Invalid("A preview delivers nothing, so it takes no session.")
    query = read_query(request, call.project.settings)
    ahead = merged_proposal(call, engine, proposal)
    outcome = "there is nothing to preview yet"
    publishing.without_conflicts(ahead.merged, ahead.project, ahead.proposal, outcome)
    answer = engine.answer(ahead.index, request, query, ahead.project)
    answer.revision_id = ahead.proposal.revision_id
    return answer
