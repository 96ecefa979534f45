"""The list of proposals, each with its size, its conflicts and what it waits for."""

from typing import NamedTuple

from sovara_server.access.call import ProjectCall
from sovara_server.proposals import lifecycle, lookup, saved_results
from sovara_server.proposals.merging import merged
from sovara_server.proposals.recent import Recent
from sovara_server.store import history, proposal_sizes
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_server.store.proposals import ProposalRow
from sovara_server.web.visit import Visit
from sovara_wire.proposals import ProposalHead
from sovara_wire.reviews import ProposalTest, Review

_PAGE_SIZE = 25
_CONFLICT_COUNTS: Recent[int] = Recent(10_000)


class Entry(NamedTuple):
    proposal: ProposalHead
    lessons: dict[str, int]
    folders: int
    published: int
    conflicts: int
    review: Review | None
    test: ProposalTest | None


def show(visit: Visit) -> None:
    assert isinstance(visit.call, ProjectCall)
    tab = visit.query("status") or "open"
    which = {"waiting_for_me": True} if tab == "waiting" else {"status": tab}
    heads: list[ProposalHead] = []
    cursor = visit.query("cursor") or None
    # A page of what waits for someone can be short, or empty, though more follows.
    while len(heads) < _PAGE_SIZE:
        found = visit.ask(lifecycle.list_proposals, **which, cursor=cursor, limit=_PAGE_SIZE)
        heads, cursor = heads + found.proposals, found.next_cursor
        if cursor is None:
            break
    with visit.call.read() as (connection, project):
        entries = [_entry(connection, project, head) for head in heads]
    visit.render("inbox", tab=tab, entries=entries, cursor=cursor)


def _entry(connection: Connection, project: ProjectRow, head: ProposalHead) -> Entry:
    row = lookup.find_proposal(connection, project, head.proposal_id)
    publication = None
    if row.applied_seq is not None:
        publication = history.revision(connection, project.project_id, row.applied_seq)
    return Entry(
        proposal=head,
        lessons=proposal_sizes.lessons_by_kind(connection, row),
        folders=proposal_sizes.count_folders(connection, row),
        published=publication.changes if publication else 0,
        conflicts=_count_conflicts(connection, project, row) if row.status == "open" else 0,
        review=saved_results.saved(connection, project, row, Review),
        test=saved_results.saved(connection, project, row, ProposalTest),
    )


def _count_conflicts(connection: Connection, project: ProjectRow, proposal: ProposalRow) -> int:
    """A merge reads the whole proposal, so it is done only when needed, and only once."""

    def count() -> int:
        if not proposal_sizes.may_conflict(connection, proposal, project.head_seq):
            return 0
        return len(merged(connection, project, proposal).conflicts)

    key = proposal.revision_id, project.head_revision_id, project.last_erasure_id
    return _CONFLICT_COUNTS.get(key, count)
