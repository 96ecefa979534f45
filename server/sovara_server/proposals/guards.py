"""Revision guards. A stale one changes nothing, and is never retried."""

from collections.abc import Iterator
from contextlib import contextmanager

from sovara_server.access.call import Caller, ProjectCall
from sovara_server.corpus import ids
from sovara_server.corpus.overlay import Overlay, Snapshot
from sovara_server.proposals import lookup
from sovara_server.store import proposals
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_server.store.proposals import ProposalRow
from sovara_wire.errors import NotAllowed, NotOpen, StaleProduction, StaleRevision


@contextmanager
def changing(
    call: ProjectCall, typed: str, expected_revision: str | None, *, own_only: bool = True
) -> Iterator[tuple[Connection, ProjectRow, ProposalRow]]:
    """A write transaction on a proposal that is at the expected revision."""
    with call.write() as (connection, project):
        proposal = lookup.find_proposal(connection, project, typed)
        if own_only:
            require_own(call.caller, proposal)
        check_proposal(connection, project, proposal, expected_revision)
        yield connection, project, proposal


def check_proposal(
    connection: Connection, project: ProjectRow, proposal: ProposalRow, expected: str | None
) -> None:
    if expected is None or expected == proposal.revision_id:
        return
    prefix = ids.parse_prefix(expected, "revision")
    if prefix and proposal.revision_id.startswith(prefix):
        past = {event.revision_id for event in proposals.timeline(connection, proposal.proposal_id)}
        ids.require_one([key for key in past if key.startswith(prefix)], expected, "revision")
        return
    raise StaleRevision(
        f"The proposal is at revision {proposal.revision_id}, not {ids.quoted(expected)}; "
        "nothing was changed.",
        hint=_read_again(proposal),
        **current_revisions(project, proposal),
    )


def check_production(
    connection: Connection, project: ProjectRow, proposal: ProposalRow, expected: str | None
) -> None:
    if expected is None or expected == project.head_revision_id:
        return
    revision = lookup.revision_or_none(connection, project, expected)
    if revision is None or revision.seq != project.head_seq:
        raise StaleProduction(
            f"Production is at revision {project.head_revision_id}, not {ids.quoted(expected)}; "
            "nothing was changed.",
            hint=_read_again(proposal),
            **current_revisions(project, proposal),
        )


def require_own(caller: Caller, proposal: ProposalRow) -> None:
    if not caller.owns(proposal.author_id):
        raise NotAllowed(
            f"Proposal {proposal.proposal_id} was opened by another user, and a proposer "
            "can change only its own.",
            hint="Comment on it, or make the edit in a new proposal.",
        )


def require_open(proposal: ProposalRow) -> None:
    if proposal.status == "closed":
        hint = f"Reopen it with `sovara lessons proposals reopen {proposal.proposal_id}`."
    elif proposal.status == "applied":
        hint = "Make further edits in a new proposal, or undo it with `sovara lessons revert`."
    else:
        return
    raise NotOpen(f"Proposal {proposal.proposal_id} is {proposal.status}.", hint=hint)


def moved_since(edit: Overlay, then: Snapshot, now: Snapshot) -> bool:
    """Whether anything that an edit touches differs between two revisions."""
    if then.lessons(edit.lessons) != now.lessons(edit.lessons):
        return True
    folders_then, folders_now = then.folders(edit.folders), now.folders(edit.folders)
    return bool(folders_then - folders_now) or not folders_then.issuperset(edit.removed_folders())


def stale_read(project: ProjectRow, cause: str) -> StaleRevision:
    return StaleRevision(
        f"{cause}; nothing was saved.",
        hint=f"Production is now at {project.head_revision_id}. Read it again, then redo the edit.",
        revision_id=project.head_revision_id,
        production_revision_id=project.head_revision_id,
    )


def current_revisions(project: ProjectRow, proposal: ProposalRow) -> dict[str, str]:
    return {
        "proposal_id": proposal.proposal_id,
        "revision_id": proposal.revision_id,
        "production_revision_id": project.head_revision_id,
    }


def _read_again(proposal: ProposalRow) -> str:
    return f"Read `sovara lessons proposals diff {proposal.proposal_id}` again, then retry."
