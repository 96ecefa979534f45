"""Webhooks and their outbox.

The outbox points at events of proposals' timelines, so it holds no text of its own. Whoever
changes a webhook's outbox first updates the webhook's row, which makes writers take turns.
"""

from typing import Any, NamedTuple

from sqlalchemy import Connection, and_, bindparam, exists, func, select

from sovara_server.corpus.ids import new_id
from sovara_server.store.sql import equal
from sovara_server.store.tables import (
    projects,
    proposal_events,
    proposals,
    webhook_outbox,
    webhooks,
)
from sovara_wire.webhooks import PauseReason, WebhookFormat

ANNOUNCED = {
    "created": "opened",
    "reopened": "reopened",
    "approved": "approved",
    "applied": "applied",
    "closed": "closed",
    "trial_started": "trial_started",
    "trial_changed": "trial_changed",
    "trial_ended": "trial_ended",
}
"""The kinds of timeline event that are sent, each with the word that messages use for it."""
MOST_WAITING = 10_000
ANY_IN_PROJECT = exists().where(webhooks.c.project_id == bindparam("project"))


class WebhookRow(NamedTuple):
    webhook_id: str
    project_id: str
    url: str
    secret: str
    format: WebhookFormat
    public_url: str | None
    created_at: str
    paused: PauseReason | None = None
    last_place: int = 0
    dropped: int = 0
    failures: int = 0
    last_error: str | None = None
    last_sent_at: str | None = None
    lease_id: str | None = None
    due_at_ms: int = 0
    """No replica starts to send before this: the end of a lease, or of a wait after a failure."""


class WaitingEvent(NamedTuple):
    place: int
    message_id: str
    kind: str
    actor: str
    at: str
    revision_id: str
    proposal_id: str
    title: str | None
    author: str
    project_id: str
    project: str


_outbox, _events = webhook_outbox.c, proposal_events.c
_ALL = select(*webhooks.c[*WebhookRow._fields])
_DUE = select(webhooks.c.webhook_id).where(
    webhooks.c.paused.is_(None),
    webhooks.c.due_at_ms <= bindparam("now_ms"),
    exists().where(_outbox.webhook_id == webhooks.c.webhook_id),
)
_TAKE_PLACES = (
    webhooks.update()
    .where(webhooks.c.project_id == bindparam("project"))
    .values(last_place=webhooks.c.last_place + 1)
    .returning(webhooks.c.webhook_id, webhooks.c.last_place)
)
_ENQUEUE = webhook_outbox.insert()
_DROP_UP_TO = webhook_outbox.delete().where(
    equal(webhook_outbox, "webhook_id"), _outbox.place <= bindparam("place")
)
_WAITING = (
    select(
        *_outbox["place", "message_id"],
        *_events["kind", "author", "at", "revision_id"],
        *proposals.c["proposal_id", "title", "author"],
        *projects.c["project_id", "name"],
    )
    .where(
        equal(webhook_outbox, "webhook_id"),
        equal(projects, "project_id"),
        and_(_events.proposal_id == _outbox.proposal_id, _events.number == _outbox.event_number),
        proposals.c.project_id == projects.c.project_id,
        proposals.c.proposal_id == _outbox.proposal_id,
    )
    .order_by(_outbox.place)
)


def add(connection: Connection, webhook: WebhookRow) -> None:
    connection.execute(webhooks.insert(), webhook._asdict())


def of_project(connection: Connection, project_id: str) -> list[WebhookRow]:
    statement = _ALL.where(webhooks.c.project_id == project_id)
    ordered = statement.order_by(webhooks.c.created_at, webhooks.c.webhook_id)
    return [WebhookRow(*row) for row in connection.execute(ordered)]


def change(connection: Connection, webhook_id: str, **values: Any) -> None:
    connection.execute(webhooks.update().where(webhooks.c.webhook_id == webhook_id).values(values))


def remove(connection: Connection, webhook_id: str) -> None:
    connection.execute(webhooks.delete().where(webhooks.c.webhook_id == webhook_id))
    connection.execute(webhook_outbox.delete().where(_outbox.webhook_id == webhook_id))


def pause_restored(connection: Connection) -> None:
    """A restored database may be a rehearsal, which must not speak for the real one."""
    connection.execute(webhooks.update().values(paused="restored", lease_id=None))


def enqueue(connection: Connection, project_id: str, proposal_id: str, event_number: int) -> None:
    """Add an event to the outbox of each of the project's webhooks. A full one loses its oldest."""
    event = {"message_id": f"msg_{new_id()}", "proposal_id": proposal_id}
    for webhook_id, place in connection.execute(_TAKE_PLACES, {"project": project_id}).all():
        key = {"webhook_id": webhook_id, "place": place}
        connection.execute(_ENQUEUE, {**key, **event, "event_number": event_number})
        if place > MOST_WAITING:
            oldest = {"webhook_id": webhook_id, "place": place - MOST_WAITING}
            _count_dropped(connection, webhook_id, connection.execute(_DROP_UP_TO, oldest).rowcount)


def count_waiting(connection: Connection, webhook_id: str) -> int:
    statement = select(func.count()).where(_outbox.webhook_id == webhook_id)
    return connection.execute(statement).scalar_one()


def due(connection: Connection, now_ms: int) -> list[str]:
    """The IDs of the webhooks that have something to send, and that nobody is sending."""
    return list(connection.scalars(_DUE, {"now_ms": now_ms}))


def take_lease(
    connection: Connection, webhook_id: str, now_ms: int, until_ms: int
) -> WebhookRow | None:
    """None if another replica was first."""
    statement = (
        webhooks.update()
        .where(webhooks.c.webhook_id == webhook_id, webhooks.c.paused.is_(None))
        .where(webhooks.c.due_at_ms <= now_ms)
        .values(lease_id=new_id(), due_at_ms=until_ms)
        .returning(*webhooks.c[*WebhookRow._fields])
    )
    row = connection.execute(statement).first()
    return None if row is None else WebhookRow(*row)


def change_leased(connection: Connection, webhook: WebhookRow, **values: Any) -> bool:
    """False, with nothing changed, if the webhook is gone or its lease is now another's."""
    statement = webhooks.update().where(
        webhooks.c.webhook_id == webhook.webhook_id, webhooks.c.lease_id == webhook.lease_id
    )
    return connection.execute(statement.values(values)).rowcount == 1


def waiting(connection: Connection, webhook: WebhookRow, limit: int) -> list[WaitingEvent]:
    key = {"webhook_id": webhook.webhook_id, "project_id": webhook.project_id}
    return [WaitingEvent(*row) for row in connection.execute(_WAITING.limit(limit), key)]


def dequeue(connection: Connection, webhook_id: str, sent: list[int], expired: list[int]) -> None:
    """Each list has places in the outbox."""
    own = webhook_outbox.delete().where(_outbox.webhook_id == webhook_id)
    if sent:
        connection.execute(own.where(_outbox.place.in_(sent)))
    if expired:
        deleted = connection.execute(own.where(_outbox.place.in_(expired))).rowcount
        _count_dropped(connection, webhook_id, deleted)


def move_to_back(connection: Connection, webhook_id: str, place: int) -> None:
    take_place = (
        webhooks.update()
        .where(webhooks.c.webhook_id == webhook_id)
        .values(last_place=webhooks.c.last_place + 1)
        .returning(webhooks.c.last_place)
    )
    last = connection.execute(take_place).scalar_one()
    event = webhook_outbox.update().where(_outbox.webhook_id == webhook_id, _outbox.place == place)
    connection.execute(event.values(place=last))


def _count_dropped(connection: Connection, webhook_id: str, count: int) -> None:
    if count:
        change(connection, webhook_id, dropped=webhooks.c.dropped + count)
