"""The sessions that a trial has affected, on both of its sides."""

from datetime import timedelta
from typing import NamedTuple

from msgspec.structs import asdict
from sqlalchemy import Connection, and_, or_, select

from sovara_server.corpus.trial_sides import side_of
from sovara_server.store.sql import DriverQuery, InsertUnlessPresent, equal, timestamp
from sovara_server.store.tables import trial_sessions
from sovara_wire.forwarding import AffectedSession
from sovara_wire.trials import Side


class Counted(NamedTuple):
    side: Side
    hook_seen_at: str | None


_TABLE = trial_sessions.c
_ADD = InsertUnlessPresent(trial_sessions)
_FIND = DriverQuery(
    select(*_TABLE[*Counted._fields]).where(equal(trial_sessions, "trial_id", "session"))
)


def find(connection: Connection, trial_id: str, session: str) -> Counted | None:
    rows = _FIND.rows(connection, trial_id=trial_id, session=session)
    return Counted(*rows[0]) if rows else None


def save(connection: Connection, project_id: str, affected: AffectedSession) -> None:
    """The first report of a session fixes its side. Later ones add only what its hook did."""
    side = side_of(affected.trial_id, affected.session, affected.share)
    row = asdict(affected) | {"project_id": project_id, "side": side}
    connection.execute(_ADD.on(connection), row)
    its_row = and_(_TABLE.trial_id == affected.trial_id, _TABLE.session == affected.session)
    update = trial_sessions.update().where(its_row)
    if seen_at := affected.hook_seen_at:
        is_older = or_(_TABLE.hook_seen_at.is_(None), _TABLE.hook_seen_at < seen_at)
        connection.execute(update.where(is_older).values(hook_seen_at=seen_at))
    if affected.hook_failed:
        connection.execute(update.values(hook_failed=True))


def expire_in_copy(connection: Connection, running_id: str | None, kept_for: timedelta) -> None:
    """The team server keeps its own rows, since a trial's result is read from them."""
    old = _TABLE.affected_at < timestamp(-kept_for)
    connection.execute(trial_sessions.delete().where(_TABLE.trial_id != running_id, old))
