"""Closing the proposals of syncs that have nothing left to publish."""

from sovara_server.access.call import ProjectCall
from sovara_server.proposals import lookup
from sovara_server.store import proposals, syncs, trials
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_server.store.proposals import ProposalRow
from sovara_server.store.syncs import ScopeKey


def close(call: ProjectCall, connection: Connection, proposal: ProposalRow, reason: str) -> None:
    trials.end_with(connection, proposal, "closed", call.caller.user)
    proposal.status = "closed"
    proposals.record(connection, proposal, "closed", call.caller.user, reason)


def close_merged(
    call: ProjectCall, connection: Connection, project: ProjectRow, key: ScopeKey
) -> None:
    """Close the proposals whose files have all been published by another."""
    waiting = syncs.open_proposals(connection, key)
    base = syncs.names_and_hashes(connection, key) if waiting else {}
    published = set(base.values())
    for each in waiting:
        if all(
            (file.name, file.hash) in published if file else lesson_id not in base
            for lesson_id, file in syncs.changes_of(connection, each).items()
        ):
            proposal = lookup.find_proposal(connection, project, each.proposal_id)
            close(call, connection, proposal, "Another sync has published these files")
