"""The number of each local copy's last batch. A copy's own database has one row: itself."""

from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, select

from sovara_server.corpus.ids import new_id
from sovara_server.store.sql import InsertUnlessPresent, timestamp
from sovara_server.store.tables import followers

_ADD = InsertUnlessPresent(followers)


class Follower(NamedTuple):
    project_id: str
    follower_id: str


def own(connection: Connection, project_id: str) -> Follower:
    """In a copy's database, the copy itself. Its first use gives it an ID."""
    found = connection.scalar(
        select(followers.c.follower_id).where(followers.c.project_id == project_id)
    )
    follower = Follower(project_id, found or new_id())
    if found is None:
        _add(connection, follower)
    return follower


def last_batch(connection: Connection, follower: Follower) -> int:
    """Also makes the follower's other batches wait until this transaction ends."""
    _add(connection, follower)
    locked = select(followers.c.last_batch).where(_is(follower)).with_for_update()
    return int(connection.execute(locked).scalar_one())


def save_last_batch(connection: Connection, follower: Follower, batch: int) -> None:
    chosen = followers.update().where(_is(follower))
    connection.execute(chosen.values(last_batch=batch, changed_at=timestamp()))


def count_dropped(connection: Connection, follower: Follower, more: int) -> None:
    chosen = followers.update().where(_is(follower))
    connection.execute(chosen.values(dropped=followers.c.dropped + more))


def dropped(connection: Connection) -> int:
    return sum(connection.scalars(select(followers.c.dropped)))


def expire(connection: Connection, project_id: str, kept_for: timedelta) -> None:
    old = followers.c.changed_at < timestamp(-kept_for)
    connection.execute(followers.delete().where(followers.c.project_id == project_id, old))


def _add(connection: Connection, follower: Follower) -> None:
    row = {"last_batch": 0, "dropped": 0, "changed_at": timestamp()}
    connection.execute(_ADD.on(connection), follower._asdict() | row)


def _is(follower: Follower) -> ColumnElement[bool]:
    table = followers.c
    return and_(table.project_id == follower.project_id, table.follower_id == follower.follower_id)
