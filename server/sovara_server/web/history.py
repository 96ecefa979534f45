"""Publications, newest first, each with the proposal that reverts it."""

from sovara_server.access.call import ProjectCall
from sovara_server.lessons import editing, reading
from sovara_server.store import reverts
from sovara_server.store.reverts import Revert
from sovara_server.web.visit import PAGE_SIZE, Visit


def show(visit: Visit) -> None:
    found = visit.ask(reading.list_history, before=visit.query("before") or None, limit=PAGE_SIZE)
    visit.render("history", history=found, reverts=_reverts(visit))


def revert(visit: Visit) -> None:
    """If a revert has been proposed since the page was shown, this leads to that one."""
    visit.require(editing.revert)
    publication = visit.field("publication")
    pending = _reverts(visit).get(publication)
    if pending is not None:
        visit.go(visit.url("proposals", pending.proposal_id))
    else:
        visit.go_to_proposal(visit.ask(editing.revert, revision=publication))


def _reverts(visit: Visit) -> dict[str, Revert]:
    assert isinstance(visit.call, ProjectCall)
    with visit.call.read() as (connection, project):
        return reverts.in_force(connection, project.project_id)
