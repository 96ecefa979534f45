"""One document for each session of a hook: its pauses, and the lessons that wait for it."""

from datetime import timedelta

from sqlalchemy import Connection, bindparam, select

from sovara_server.store.deliveries import SessionKey
from sovara_server.store.sql import InsertUnlessPresent, equal, timestamp
from sovara_server.store.tables import session_memory

EMPTY = "{}"
_OF_SESSION = equal(session_memory, *SessionKey._fields)
_READ = select(session_memory.c.document).where(_OF_SESSION)
_LOCK = _READ.with_for_update()
_CREATE = InsertUnlessPresent(session_memory)
_SAVE = session_memory.update().where(
    session_memory.c.project_id == bindparam("project"),
    session_memory.c.session == bindparam("name"),
)


def read(connection: Connection, key: SessionKey) -> str:
    return connection.scalar(_READ, key._asdict()) or EMPTY


def lock(connection: Connection, key: SessionKey) -> str:
    """Read it, and make the session's other requests wait until this transaction ends."""
    row = {**key._asdict(), "document": EMPTY, "changed_at": timestamp()}
    connection.execute(_CREATE.on(connection), row)
    return connection.scalar(_LOCK, key._asdict()) or EMPTY


def save(connection: Connection, key: SessionKey, document: str) -> None:
    """After `lock`."""
    values = {"document": document, "changed_at": timestamp()}
    connection.execute(_SAVE, {"project": key.project_id, "name": key.session, **values})


def expire(connection: Connection, project_id: str, kept_for: timedelta) -> None:
    table = session_memory.c
    old = table.changed_at < timestamp(-kept_for)
    connection.execute(session_memory.delete().where(table.project_id == project_id, old))
