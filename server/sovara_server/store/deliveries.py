"""Which session received which lesson. A row holds no prompt or command text."""

import time
from collections.abc import Collection
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import Connection, and_, bindparam, exists, not_, or_, select

from sovara_server.store.sql import (
    DriverQuery,
    InsertUnlessPresent,
    equal,
    has_prefix,
    prefix_range,
    timestamp,
)
from sovara_server.store.tables import HELD, deliveries, revisions
from sovara_wire.retrieval import Delivery


class SessionKey(NamedTuple):
    project_id: str
    session: str


class Held(NamedTuple):
    """A lesson that a session still has in its context."""

    text_mark: bytes
    seq: int
    title: str


class Claim(NamedTuple):
    lesson_id: str
    text_mark: bytes
    title: str
    matched: str
    tokens: int
    receiver: str
    call_id: str | None
    request_id: str
    followed_revision_id: str | None
    """In a local copy, the team's revision at the time."""
    trial_id: str | None


_IN_SESSION = equal(deliveries, *SessionKey._fields)
# A withdrawal takes over its row's request ID, so this finds both kinds of news.
_OF_REQUEST = deliveries.c.request_id == bindparam("request")
_OF_OTHER_REQUESTS = or_(deliveries.c.request_id.is_(None), not_(_OF_REQUEST))
_HELD = DriverQuery(
    select(*deliveries.c["lesson_id", *Held._fields]).where(
        _IN_SESSION,
        or_(
            and_(HELD, _OF_OTHER_REQUESTS),
            and_(_OF_REQUEST, deliveries.c.withdrawn_at.is_not(None)),
        ),
        deliveries.c.delivered_at >= bindparam("since"),
    )
)
_TOLD = DriverQuery(select(deliveries.c.lesson_id).where(_IN_SESSION, _OF_REQUEST))
_RELEASE = (
    deliveries.update()
    .where(deliveries.c.project_id == bindparam("project"), HELD)
    .where(deliveries.c.session == bindparam("name"))
    .values(held=0)
)
_THAT_LESSON = deliveries.c.lesson_id == bindparam("lesson")
_NOT_NEWER = deliveries.c.seq <= bindparam("as_of")
_OUTDATED = and_(deliveries.c.text_mark != bindparam("wording_hash"), _NOT_NEWER)
_SUPERSEDE = _RELEASE.where(
    _THAT_LESSON, or_(_OUTDATED, deliveries.c.delivered_at < bindparam("since"))
)
_WITHDRAW = _RELEASE.where(_THAT_LESSON, _NOT_NEWER)
_CLAIM = InsertUnlessPresent(deliveries)


def held(
    connection: Connection, key: SessionKey, kept_for: timedelta, request_id: str
) -> dict[str, Held]:
    """What the session had before this request, whose first attempt may have been recorded."""
    values = {**key._asdict(), "since": timestamp(-kept_for), "request": request_id}
    return {row[0]: Held._make(row[1:]) for row in _HELD.rows(connection, **values)}


def told_by(connection: Connection, key: SessionKey, request_id: str) -> set[str]:
    """The lessons that any attempt of this request delivered or withdrew."""
    return {row[0] for row in _TOLD.rows(connection, **key._asdict(), request=request_id)}


def release_all(connection: Connection, key: SessionKey, request_id: str) -> None:
    statement = _RELEASE.where(_OF_OTHER_REQUESTS)
    connection.execute(statement, {**_session(key), "request": request_id})


def take_back(connection: Connection, key: SessionKey, request_ids: list[str]) -> set[str]:
    """Forget answers that never reached the session: its deliveries, and its withdrawals.

    Returns the lessons that lost a delivery.
    """
    table, other = deliveries.c, deliveries.alias().c
    unseen = and_(
        table.project_id == key.project_id,
        table.session == key.session,
        table.request_id.in_(request_ids),
    )
    deleted = deliveries.delete().where(unseen, HELD).returning(table.lesson_id)
    lesson_ids = set(connection.scalars(deleted))
    delivered_since = exists().where(
        other.project_id == key.project_id,
        other.session == key.session,
        other.lesson_id == table.lesson_id,
        other.number > table.number,
    )
    withdrawals = deliveries.update().where(unseen, table.withdrawn_at.is_not(None))
    connection.execute(
        withdrawals.where(~delivered_since).values(held=1, withdrawn_at=None, request_id=None)
    )
    return lesson_ids


def claim(
    connection: Connection, key: SessionKey, seq: int, claims: list[Claim], kept_for: timedelta
) -> None:
    """A unique index lets only one of parallel requests win each lesson."""
    shared = {
        **key._asdict(),
        "seq": seq,
        "held": 1,
        "number": time.time_ns() // 1000,
        "delivered_at": timestamp(),
    }
    insert, rows = _CLAIM.on(connection), [shared | claim._asdict() for claim in claims]
    inserted = connection.execute(insert, rows, execution_options={"preserve_rowcount": True})
    if inserted.rowcount != len(rows):
        # This is rare: the session holds one of them already, perhaps in an older version.
        _supersede(connection, key, seq, claims, kept_for)
        connection.execute(insert, rows)


def _supersede(
    connection: Connection, key: SessionKey, seq: int, claims: list[Claim], kept_for: timedelta
) -> None:
    """Let go of other versions of these lessons, and of expired rows."""
    shared = {**_session(key), "as_of": seq, "since": timestamp(-kept_for)}
    rows = [
        {**shared, "lesson": claim.lesson_id, "wording_hash": claim.text_mark} for claim in claims
    ]
    connection.execute(_SUPERSEDE, rows)


def withdraw(
    connection: Connection, key: SessionKey, seq: int, lesson_ids: Collection[str], request_id: str
) -> None:
    """Only the first of parallel requests finds each lesson still held."""
    shared = {**_session(key), "as_of": seq, "withdrawn_at": timestamp(), "request_id": request_id}
    for lesson_id in lesson_ids:
        connection.execute(_WITHDRAW, {**shared, "lesson": lesson_id})


def of_lesson(
    connection: Connection,
    project_id: str,
    lesson_id: str,
    kept_for: timedelta,
    after: tuple[int, str] | None,
    limit: int,
) -> list[tuple[int, Delivery]]:
    """Newest first, each with the number that a cursor needs."""
    table = deliveries.c
    published = and_(revisions.c.project_id == table.project_id, revisions.c.seq == table.seq)
    statement = (
        select(table.number, table.session, table.receiver, revisions.c.revision_id)
        .add_columns(table.matched, table.delivered_at, table.withdrawn_at, table.missed_at)
        .add_columns(table.trial_id)
        .join_from(deliveries, revisions, published)
        .where(table.project_id == project_id, table.lesson_id == lesson_id)
        .where(table.delivered_at >= timestamp(-kept_for))
        .order_by(table.number.desc(), table.session.desc())
        .limit(limit)
    )
    if after is not None:
        tied = and_(table.number == after[0], table.session < after[1])
        statement = statement.where(or_(table.number < after[0], tied))
    return [(number, Delivery(*rest)) for number, *rest in connection.execute(statement)]


def ids_in_trials(connection: Connection, project_id: str, prefix: str) -> list[str]:
    """A few IDs that start so, of lessons that a trial delivered."""
    table = deliveries.c
    statement = select(table.lesson_id).where(
        table.project_id == project_id, has_prefix(table.lesson_id), table.trial_id.is_not(None)
    )
    return list(connection.scalars(statement.distinct().limit(5), prefix_range(prefix)))


def expire(connection: Connection, project_id: str, kept_for: timedelta) -> None:
    old = deliveries.c.delivered_at < timestamp(-kept_for)
    connection.execute(deliveries.delete().where(deliveries.c.project_id == project_id, old))


def _session(key: SessionKey) -> dict[str, str]:
    return {"project": key.project_id, "name": key.session}
