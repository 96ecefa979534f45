"""Failures, kept as fingerprints, and the deliveries that didn't prevent them."""

from collections.abc import Collection
from datetime import timedelta

from sqlalchemy import Connection, func, or_, select

from sovara_server.store.deliveries import SessionKey
from sovara_server.store.sql import InsertUnlessPresent, chunks, equal, timestamp
from sovara_server.store.tables import deliveries, outcomes

_ADD = InsertUnlessPresent(outcomes, returning="call_id")


def add(
    connection: Connection, key: SessionKey, call_id: str, fingerprint: str, *, covered: bool
) -> bool:
    """False if this call's failure was reported before."""
    row = {"call_id": call_id, "fingerprint": fingerprint, "covered": covered, "at": timestamp()}
    return connection.execute(_ADD.on(connection), key._asdict() | row).first() is not None


def mark_missed(
    connection: Connection,
    key: SessionKey,
    lesson_ids: Collection[str],
    call_id: str,
    within: timedelta,
) -> set[str]:
    """Mark the session's recent deliveries, but for those that the failing call itself made."""
    table = deliveries.c
    missed: set[str] = set()
    recent = deliveries.update().where(
        table.project_id == key.project_id,
        table.session == key.session,
        table.delivered_at >= timestamp(-within),
        table.missed_at.is_(None),
        table.trial_id.is_(None),
    )
    for chunk in chunks(lesson_ids):
        chosen = recent.where(table.lesson_id.in_(chunk))
        earlier = chosen.where(or_(table.call_id.is_(None), table.call_id != call_id))
        missed.update(
            connection.scalars(earlier.values(missed_at=timestamp()).returning(table.lesson_id))
        )
        # That call is over now, and another of the same action may get the same name.
        connection.execute(chosen.values(call_id=None))
    return missed


def tally(
    connection: Connection, project_id: str, lesson_id: str, text_mark: bytes, kept_for: timedelta
) -> tuple[int, int]:
    """Deliveries and misses of one wording of a lesson, outside trials."""
    statement = select(func.count(), func.count(deliveries.c.missed_at)).where(
        equal(deliveries, "project_id", "lesson_id", "text_mark"),
        deliveries.c.delivered_at >= timestamp(-kept_for),
        deliveries.c.trial_id.is_(None),
    )
    values = {"project_id": project_id, "lesson_id": lesson_id, "text_mark": text_mark}
    delivered, missed = connection.execute(statement, values).one()
    return delivered, missed


def expire(connection: Connection, project_id: str, kept_for: timedelta) -> None:
    old = outcomes.c.at < timestamp(-kept_for)
    connection.execute(outcomes.delete().where(outcomes.c.project_id == project_id, old))
