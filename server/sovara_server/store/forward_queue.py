"""What a local copy has yet to tell the team server.

An entry only names a delivery, a failure or a trial's session that changed. A batch carries those
rows as they stand when it is read, so sending one twice changes nothing.
"""

from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Select,
    Table,
    and_,
    bindparam,
    false,
    func,
    select,
)

from sovara_server.store import followers
from sovara_server.store.deliveries import SessionKey
from sovara_server.store.sql import DriverQuery, chunks, equal
from sovara_server.store.tables import deliveries, forward_queue, outcomes, trial_sessions
from sovara_wire.forwarding import AffectedSession, DeliveryKey, ForwardedDelivery, ForwardedFailure

MOST_ENTRIES = 100_000

_QUEUED, _DELIVERED = forward_queue.c, deliveries.c
_DELIVERY_KEY = ("project_id", "session", "lesson_id", "number")
_FAILURE_KEY = ("project_id", "session", "call_id")
_AFFECTED_KEY = ("trial_id", "session")


def _queueing(*which: ColumnElement[bool], taken_back: ColumnElement[bool]) -> Executable:
    rows = select(*_DELIVERED[*_DELIVERY_KEY], taken_back).where(
        equal(deliveries, *SessionKey._fields), *which
    )
    return forward_queue.insert().from_select([*_DELIVERY_KEY, "taken_back"], rows)


_OF_REQUEST = _DELIVERED.request_id == bindparam("request")
_ADD_TOLD = _queueing(_OF_REQUEST, taken_back=false())
_ADD_ABANDONED = _queueing(
    _DELIVERED.request_id.in_(bindparam("requests", expanding=True)),
    taken_back=_DELIVERED.held == 1,
)
_ADD_MISSED = _queueing(
    _DELIVERED.lesson_id.in_(bindparam("lessons", expanding=True)),
    _DELIVERED.missed_at.is_not(None),
    taken_back=false(),
)
# Entries leave from the front alone, so their places have no gaps.
_FIRST, _LAST = (select(end(_QUEUED.place)).scalar_subquery() for end in (func.min, func.max))
_ENDS = DriverQuery(select(_FIRST, _LAST))


class Batch(NamedTuple):
    last_place: int
    deliveries: list[ForwardedDelivery]
    taken_back: list[DeliveryKey]
    failures: list[ForwardedFailure]
    affected: list[AffectedSession]


def add_told(connection: Connection, key: SessionKey, request_id: str) -> None:
    """After a request has recorded its deliveries and withdrawals."""
    connection.execute(_ADD_TOLD, {**key._asdict(), "request": request_id})
    _drop_overflow(connection, key.project_id)


def add_abandoned(connection: Connection, key: SessionKey, request_ids: list[str]) -> None:
    """Before `deliveries.take_back`, which deletes the rows that are still held."""
    connection.execute(_ADD_ABANDONED, {**key._asdict(), "requests": request_ids})
    _drop_overflow(connection, key.project_id)


def add_failure(
    connection: Connection, key: SessionKey, call_id: str, missed: Collection[str]
) -> None:
    """With the deliveries of the `missed` lessons."""
    row = {**key._asdict(), "call_id": call_id, "taken_back": False}
    connection.execute(forward_queue.insert(), row)
    for chunk in chunks(missed):
        connection.execute(_ADD_MISSED, {**key._asdict(), "lessons": chunk})
    _drop_overflow(connection, key.project_id)


def add_affected(connection: Connection, key: SessionKey, trial_id: str) -> None:
    row = {**key._asdict(), "trial_id": trial_id, "taken_back": False}
    connection.execute(forward_queue.insert(), row)
    _drop_overflow(connection, key.project_id)


def places(connection: Connection) -> range:
    ((first, last),) = _ENDS.rows(connection)
    return range(0) if first is None else range(first, last + 1)


def oldest(connection: Connection, project_id: str, most: int) -> Batch:
    """The first entries. A row that has expired since it was queued is left out."""
    last_place = max(places(connection)[:most], default=0)
    chosen = and_(_QUEUED.place <= last_place, _QUEUED.project_id == project_id)
    delivered = (
        select(*_DELIVERED["lesson_id", "session", "number", "matched", "tokens"])
        .add_columns(*_DELIVERED["delivered_at", "withdrawn_at", "missed_at", "trial_id"])
        .add_columns(_DELIVERED.followed_revision_id.label("revision_id"))
        .add_columns(_DELIVERED.text_mark.label("wording"))
        .join_from(forward_queue, deliveries, _same(deliveries, _DELIVERY_KEY))
    )
    taken_back = select(*_QUEUED["lesson_id", "session", "number"]).where(_QUEUED.taken_back)
    failed = select(*outcomes.c[*ForwardedFailure.__struct_fields__]).join_from(
        forward_queue, outcomes, _same(outcomes, _FAILURE_KEY)
    )
    affected = select(*trial_sessions.c[*AffectedSession.__struct_fields__]).join_from(
        forward_queue, trial_sessions, _same(trial_sessions, _AFFECTED_KEY)
    )

    def rows(statement: Select[Any]) -> list[dict[str, Any]]:
        return [row._asdict() for row in connection.execute(statement.where(chosen).distinct())]

    return Batch(
        last_place,
        [ForwardedDelivery(**row) for row in rows(delivered)],
        [DeliveryKey(**row) for row in rows(taken_back)],
        [ForwardedFailure(**row) for row in rows(failed)],
        [AffectedSession(**row) for row in rows(affected)],
    )


def remove_up_to(connection: Connection, last_place: int) -> None:
    connection.execute(forward_queue.delete().where(_QUEUED.place <= last_place))


def _drop_overflow(connection: Connection, project_id: str) -> None:
    if oldest_places := places(connection)[:-MOST_ENTRIES]:
        remove_up_to(connection, oldest_places[-1])
        follower = followers.own(connection, project_id)
        followers.count_dropped(connection, follower, len(oldest_places))


def _same(table: Table, names: tuple[str, ...]) -> ColumnElement[bool]:
    return and_(*(_QUEUED[name] == table.c[name] for name in names))
