"""Which open proposal a sync continues. Each branch has its own."""

from sovara_server.access.call import ProjectCall
from sovara_server.corpus.synced_files import BaseChanges
from sovara_server.proposals import lookup
from sovara_server.store import syncs
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_server.store.proposals import ProposalRow
from sovara_server.store.syncs import OpenProposal, ScopeKey
from sovara_wire.sync import Sync


def earlier_proposal(
    call: ProjectCall, connection: Connection, project: ProjectRow, key: ScopeKey, request: Sync
) -> ProposalRow | None:
    """Never a newer commit's, which its own job may be testing.

    A sync that publishes prefers the proposal that brings exactly its files. That is the merged
    branch's, whose review, test and approvals then count. A check looks for it too, whoever wrote
    it, so that the plan isn't taken for a duplicate of itself.
    """
    candidates = [
        each
        for each in syncs.open_proposals(connection, key)
        if not (each.commit and request.commit and each.commit.follows(request.commit))
    ]
    chosen = [each for each in candidates if _is_same_branch(each, request)]
    if request.mode != "propose" and len(chosen) < len(candidates):
        base = syncs.names_and_hashes(connection, key)
        in_order = chosen + [each for each in candidates if each not in chosen]
        same_files = [
            each
            for each in in_order
            if _files_after(base, syncs.changes_of(connection, each)) == request.files
        ]
        chosen = same_files + chosen
    for each in chosen:
        proposal = lookup.find_proposal(connection, project, each.proposal_id)
        if request.dry_run or call.caller.owns(proposal.author_id):
            return proposal
    return None


def _is_same_branch(earlier: OpenProposal, request: Sync) -> bool:
    """Where a proposal's branch is unknown, only a later commit on top of it continues it."""
    if earlier.branch is not None:
        return earlier.branch == request.branch
    if earlier.commit is None or request.commit is None:
        return request.branch is None
    return earlier.commit.id == request.commit.id or request.commit.follows(earlier.commit)


def _files_after(base: dict[str, tuple[str, str]], changes: BaseChanges) -> dict[str, str]:
    kept = dict(file for lesson_id, file in base.items() if lesson_id not in changes)
    return kept | {file.name: file.hash for file in changes.values() if file}
