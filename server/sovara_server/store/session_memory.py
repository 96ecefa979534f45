"""One document for each session of a hook: its pauses, and the lessons that wait for it."""

from datetime import timedelta

from sqlalchemy import Connection, bindparam, select

from sovara_server.store.deliveries import SessionKey
from sovara_server.store.sql import DriverQuery, InsertUnlessPresent, equal, timestamp
from sovara_server.store.tables import session_memory

_EMPTY = "{}"
_OF_SESSION = equal(session_memory, *SessionKey._fields)
_DOCUMENT = select(session_memory.c.document).where(_OF_SESSION)
_READ = DriverQuery(_DOCUMENT)
_LOCK = _DOCUMENT.with_for_update()
_CREATE = InsertUnlessPresent(session_memory)
_SAVE = session_memory.update().where(
    session_memory.c.project_id == bindparam("project"),
    session_memory.c.session == bindparam("name"),
)


def read(connection: Connection, key: SessionKey) -> str:
    rows = _READ.rows(connection, **key._asdict())
    return rows[0][0] if rows else _EMPTY


def lock(connection: Connection, key: SessionKey) -> str:
    """Read it, and make the session's other requests wait until this transaction ends."""
    row = {**key._asdict(), "document": _EMPTY, "changed_at": timestamp()}
    connection.execute(_CREATE.on(connection), row)
    return connection.scalar(_LOCK, key._asdict()) or _EMPTY


def save(connection: Connection, key: SessionKey, document: str) -> None:
    """After `lock`."""
    values = {"document": document, "changed_at": timestamp()}
    connection.execute(_SAVE, {"project": key.project_id, "name": key.session, **values})


def expire(connection: Connection, project_id: str, kept_for: timedelta) -> None:
    table = session_memory.c
    old = table.changed_at < timestamp(-kept_for)
    connection.execute(session_memory.delete().where(table.project_id == project_id, old))
