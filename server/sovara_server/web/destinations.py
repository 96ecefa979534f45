"""Where a form's edit goes: into a new proposal, or into one that is open."""

from sovara_server.access.call import ProjectCall
from sovara_server.lessons import reading
from sovara_server.proposals import lookup
from sovara_server.store import proposals, syncs
from sovara_server.store.database import Connection
from sovara_server.store.proposals import ProposalRow
from sovara_server.web.visit import Visit
from sovara_wire.errors import Invalid, NotFound
from sovara_wire.lessons import Lesson

_NEWEST_PROPOSALS = 1_000
_MOST_OFFERED = 20


def chosen(visit: Visit) -> str | None:
    """The proposal that the form names, or else the address. None means a new one."""
    return visit.form.get("proposal", visit.query("proposal")) or None


def editable(visit: Visit, typed: str | None) -> ProposalRow | None:
    """The proposal, if it would take an edit from this visitor."""
    if typed is None or not visit.can("create_lesson"):
        return None
    assert isinstance(visit.call, ProjectCall)
    with visit.call.read() as (connection, project):
        found = lookup.find_proposal(connection, project, typed)
        is_own = visit.call.caller.owns(found.author_id)
        return found if is_own and _takes_edits(connection, found) else None


def may_edit(visit: Visit, proposal_id: str) -> bool:
    return editable(visit, proposal_id) is not None


def require_editable(visit: Visit, proposal_id: str) -> None:
    if not may_edit(visit, proposal_id):
        raise Invalid(
            "That proposal can't be edited, because it is no longer open, belongs to another user "
            "or came from a sync."
        )


def offered(visit: Visit, lesson_id: str | None = None) -> list[ProposalRow]:
    """The person's own open proposals, newest first. With a lesson, only those that have it."""
    assert isinstance(visit.call, ProjectCall)
    found: list[ProposalRow] = []
    with visit.call.read() as (connection, project):
        for row in proposals.page(connection, project.project_id, "open", None, _NEWEST_PROPOSALS):
            if row.author_id != visit.call.caller.user_id or not _takes_edits(connection, row):
                continue
            if lesson_id is None or row.snapshot(connection).lessons([lesson_id]):
                found.append(row)
            if len(found) == _MOST_OFFERED:
                break
    return found


def offered_for_removal(visit: Visit, lesson_id: str) -> list[ProposalRow]:
    """Without those that have another version of the lesson, which a removal would discard."""
    published = read_lesson(visit, lesson_id, None)[1]
    return [
        row
        for row in offered(visit, lesson_id)
        if read_lesson(visit, lesson_id, row.proposal_id)[1] == published
    ]


def read_lesson(visit: Visit, lesson: str, proposal: str | None) -> tuple[str, Lesson]:
    """The lesson as a proposal or production has it, after the revision that guards an edit."""
    try:
        found = visit.ask(reading.get_lessons, lesson_ids=[lesson], proposal=proposal)
    except NotFound as error:
        if proposal is None:
            raise
        raise NotFound(
            "That proposal doesn't have this lesson. It removes the lesson, or is older than it."
        ) from error
    return found.revision_id, found.lessons[0]


def _takes_edits(connection: Connection, proposal: ProposalRow) -> bool:
    return proposal.status == "open" and not syncs.is_sync(connection, proposal.proposal_id)
