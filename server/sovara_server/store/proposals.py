"""Proposals and their timelines."""

import time
from dataclasses import dataclass, fields

from sqlalchemy import ColumnElement, Connection, and_, bindparam, exists, func, or_, select

from sovara_server.corpus.ids import new_id
from sovara_server.store import webhooks
from sovara_server.store.projects import ProjectRow
from sovara_server.store.snapshot import StoredSnapshot
from sovara_server.store.sql import DriverQuery, equal, has_prefix, prefix_range, timestamp
from sovara_server.store.tables import proposal_events, proposals
from sovara_wire.proposals import Event, Status


@dataclass
class ProposalRow:
    """Change its fields, then `record` why."""

    project_id: str
    proposal_id: str
    number: int
    title: str | None
    status: Status
    author: str
    author_id: str
    base_seq: int
    revision_id: str
    applied_seq: int | None
    events: int
    created_at: str
    updated_at: str
    stored_editor_ids: str = ""

    @property
    def editor_ids(self) -> set[str]:
        """The users who opened it or made any of its revisions. They can't approve it."""
        return {self.author_id, *self.stored_editor_ids.split()}

    def revise(self, user_id: str) -> None:
        """Give it a new revision, since this user has changed what it proposes."""
        self.revision_id = new_id()
        if user_id not in self.editor_ids:
            self.stored_editor_ids += f" {user_id}"

    def snapshot(self, connection: Connection) -> StoredSnapshot:
        if self.applied_seq is not None:
            return StoredSnapshot(connection, self.project_id, self.applied_seq)
        return StoredSnapshot(connection, self.project_id, self.base_seq, self.proposal_id)


_ALL = select(*(proposals.c[field.name] for field in fields(ProposalRow))).where(
    equal(proposals, "project_id")
)
_BY_PREFIX = DriverQuery(_ALL.where(has_prefix(proposals.c.proposal_id)).suffix_with("LIMIT 5"))
_ADD_EVENT = proposal_events.insert()
_UPDATE = proposals.update().where(
    proposals.c.project_id == bindparam("project"), proposals.c.proposal_id == bindparam("proposal")
)
# Saving a proposal also asks about webhooks, so a project without any pays for no query.
_ADD = proposals.insert().returning(webhooks.ANY_IN_PROJECT)
_SAVE = _UPDATE.returning(webhooks.ANY_IN_PROJECT)
_RESULT_COLUMNS = ("review", "gate")
_SAVED_RESULTS = DriverQuery(
    select(*proposals.c[*_RESULT_COLUMNS]).where(equal(proposals, "project_id", "proposal_id"))
)
_CHANGING = (
    "title",
    "status",
    "base_seq",
    "revision_id",
    "applied_seq",
    "events",
    "updated_at",
    "stored_editor_ids",
)


def draft(project: ProjectRow, author: str, author_id: str) -> ProposalRow:
    """A new proposal. It is stored with its first event."""
    now = timestamp()
    return ProposalRow(
        project_id=project.project_id,
        proposal_id=new_id(),
        number=time.time_ns() // 1000,
        title=None,
        status="open",
        author=author,
        author_id=author_id,
        base_seq=project.head_seq,
        revision_id=new_id(),
        applied_seq=None,
        events=0,
        created_at=now,
        updated_at=now,
    )


def record(
    connection: Connection, proposal: ProposalRow, kind: str, author: str, body: str | None = None
) -> None:
    """Save the proposal, and add an event to its timeline and to the webhooks' outbox."""
    is_new = proposal.events == 0
    events: list[tuple[str, str | None]] = (
        [("created", None)] if is_new and kind != "created" else []
    )
    events.append((kind, body))
    first, proposal.updated_at = proposal.events, timestamp()
    proposal.events += len(events)
    if is_new:
        has_webhooks = connection.scalar(_ADD, vars(proposal) | {"project": proposal.project_id})
    else:
        changing = {name: getattr(proposal, name) for name in _CHANGING}
        has_webhooks = connection.scalar(_SAVE, _key(proposal) | changing)
    shared = {
        "proposal_id": proposal.proposal_id,
        "author": author,
        "at": proposal.updated_at,
        "revision_id": proposal.revision_id,
    }
    connection.execute(
        _ADD_EVENT,
        [
            {**shared, "number": number, "kind": name, "body": text}
            for number, (name, text) in enumerate(events, first)
        ],
    )
    for number, (name, _) in enumerate(events, first):
        if has_webhooks and name in webhooks.ANNOUNCED:
            webhooks.enqueue(connection, proposal.project_id, proposal.proposal_id, number)


def starting(connection: Connection, project_id: str, prefix: str) -> list[ProposalRow]:
    found = _BY_PREFIX.rows(connection, project_id=project_id, **prefix_range(prefix))
    return [ProposalRow(*row) for row in found]


def page(
    connection: Connection, project_id: str, status: str, after: ProposalRow | None, limit: int
) -> list[ProposalRow]:
    """Newest first."""
    number, key = proposals.c.number, proposals.c.proposal_id
    statement = _ALL.order_by(number.desc(), key.desc()).limit(limit)
    if status != "all":
        statement = statement.where(proposals.c.status == status)
    if after is not None:
        tied = and_(number == after.number, key < after.proposal_id)
        statement = statement.where(or_(number < after.number, tied))
    return [ProposalRow(*row) for row in connection.execute(statement, {"project_id": project_id})]


def _has_event(kind: str) -> ColumnElement[bool]:
    events = proposal_events.c
    return exists().where(events.proposal_id == proposals.c.proposal_id, events.kind == kind)


def unapplied_with_event(
    connection: Connection, project_id: str, kind: str, limit: int
) -> list[ProposalRow]:
    """Newest first."""
    statement = _ALL.where(proposals.c.status.in_(("open", "closed")), _has_event(kind))
    newest = statement.order_by(proposals.c.number.desc()).limit(limit)
    return [ProposalRow(*row) for row in connection.execute(newest, {"project_id": project_id})]


def drops_from(connection: Connection, project_id: str, kind: str, limit: int) -> list[str]:
    """What each drop says, of the proposals that have an event of this kind. Newest first."""
    drop = proposal_events.alias().c
    statement = select(drop.body).where(
        proposals.c.project_id == project_id,
        _has_event(kind),
        drop.proposal_id == proposals.c.proposal_id,
        drop.kind == "dropped",
    )
    return list(connection.scalars(statement.order_by(drop.at.desc()).limit(limit)))


def count_open(connection: Connection, project_id: str) -> int:
    statement = select(func.count()).where(equal(proposals, "project_id", "status"))
    return connection.execute(statement, {"project_id": project_id, "status": "open"}).scalar_one()


def timeline(connection: Connection, proposal_id: str) -> list[Event]:
    statement = (
        select(*proposal_events.c[*Event.__struct_fields__])
        .where(proposal_events.c.proposal_id == proposal_id)
        .order_by(proposal_events.c.number)
    )
    return [Event(*row) for row in connection.execute(statement)]


def saved_results(connection: Connection, proposal: ProposalRow) -> dict[str, str]:
    """Its saved `review` and `gate`, where it has them."""
    (row,) = _SAVED_RESULTS.rows(
        connection, project_id=proposal.project_id, proposal_id=proposal.proposal_id
    )
    by_column = zip(_RESULT_COLUMNS, row, strict=True)
    return {column: stored for column, stored in by_column if stored is not None}


def save_result(connection: Connection, proposal: ProposalRow, column: str, stored: str) -> None:
    connection.execute(_UPDATE, _key(proposal) | {column: stored})


def _key(proposal: ProposalRow) -> dict[str, str]:
    return {"project": proposal.project_id, "proposal": proposal.proposal_id}
