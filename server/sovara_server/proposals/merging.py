"""A stored proposal, merged into production."""

from sovara_server.corpus.merge import Merged, merge
from sovara_server.corpus.overlay import Overlay
from sovara_server.corpus.settlement import Settlement
from sovara_server.store import history, overlays
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_server.store.proposals import ProposalRow


def merged(
    connection: Connection,
    project: ProjectRow,
    proposal: ProposalRow,
    settlement: Settlement | None = None,
    *,
    stored: Overlay | None = None,
) -> Merged:
    """The proposal as an overlay on production's head; once applied, on the revision before.

    `stored` is for a caller that has loaded the proposal's changes already.
    """
    if proposal.applied_seq is not None:
        did = history.published_overlay(connection, project.project_id, proposal.applied_seq)
        return Merged(did, [])
    return merge(
        overlays.load(connection, proposal.proposal_id) if stored is None else stored,
        base=project.snapshot(connection, proposal.base_seq),
        production=project.snapshot(connection),
        settlement=settlement,
    )
