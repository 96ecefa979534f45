"""The tables that only a local copy has. They hold its current lessons, and no history.

They need no migration: a copy that can't be read is fetched again.
"""

from collections.abc import Collection, Mapping

from sqlalchemy import (
    Column,
    Connection,
    Index,
    LargeBinary,
    MetaData,
    Table,
    Text,
    bindparam,
    exists,
    select,
)

from sovara_server.store import rows
from sovara_server.store.sql import chunks, execute_many
from sovara_server.store.tables import vectors
from sovara_wire.lessons import Lesson

_metadata = MetaData()
_state = Table("copy_state", _metadata, Column("document", LargeBinary, nullable=False))
_lessons = Table(
    "copy_lessons",
    _metadata,
    Column("lesson_id", Text, primary_key=True),
    Column("document", Text, nullable=False),
)
_passages = Table(
    "copy_passages",
    _metadata,
    Column("lesson_id", Text, primary_key=True),
    Column("text_hash", LargeBinary, primary_key=True),
    Index("copy_passages_by_hash", "text_hash"),
    sqlite_with_rowid=False,
)
# A search also embeds the past versions that are still in its passage table.
_ONLY_CURRENT_VECTORS = """
CREATE TRIGGER IF NOT EXISTS only_current_vectors BEFORE INSERT ON vectors
WHEN NOT EXISTS (SELECT 1 FROM copy_passages WHERE text_hash = NEW.text_hash)
BEGIN SELECT RAISE(IGNORE); END
"""
_VECTORS_BY_HASH = "CREATE INDEX IF NOT EXISTS vectors_by_hash ON vectors (text_hash)"
# Kept in the header of the file, so that it outlasts a crash.
_NEEDS_SCRUBBING = 1
_TRIAL_PREFIX = "trial:"

_KEYS = bindparam("keys", expanding=True, type_=Text)
_DELETE_LESSONS = _lessons.delete().where(_lessons.c.lesson_id.in_(_KEYS))
_DELETE_PASSAGES = (
    _passages.delete().where(_passages.c.lesson_id.in_(_KEYS)).returning(_passages.c.text_hash)
)
_DELETE_UNUSED_VECTORS = vectors.delete().where(
    vectors.c.text_hash.in_(bindparam("hashes", expanding=True)),
    ~exists().where(_passages.c.text_hash == vectors.c.text_hash),
)


def create_tables(connection: Connection) -> None:
    _metadata.create_all(connection)
    connection.exec_driver_sql(_VECTORS_BY_HASH)
    connection.exec_driver_sql(_ONLY_CURRENT_VECTORS)


def state(connection: Connection) -> bytes | None:
    document: bytes | None = connection.scalar(select(_state.c.document))
    return document


def save_state(connection: Connection, document: bytes) -> None:
    connection.execute(_state.delete())
    connection.execute(_state.insert(), {"document": document})


def lessons(connection: Connection, *, of_trial: bool = False) -> list[Lesson]:
    is_of_trial = _lessons.c.lesson_id.startswith(_TRIAL_PREFIX)
    chosen = select(_lessons.c.document).where(is_of_trial if of_trial else ~is_of_trial)
    return [rows.lesson_from(stored) for stored in connection.scalars(chosen)]


def trial_key(lesson_id: str) -> str:
    """The key under which to save a trial's version of a lesson, beside production's."""
    return _TRIAL_PREFIX + lesson_id


def save_lessons(
    connection: Connection,
    changes: Mapping[str, Lesson | None],
    text_hashes: Mapping[str, Collection[bytes]],
) -> None:
    """`text_hashes` are those of each new lesson's passages. Vectors left unused are deleted."""
    connection.exec_driver_sql("PRAGMA secure_delete = ON")
    old_hashes: list[bytes] = []
    for chunk in chunks(changes):
        connection.execute(_DELETE_LESSONS, {"keys": chunk})
        old_hashes += connection.scalars(_DELETE_PASSAGES, {"keys": chunk})
    documents = (
        {"lesson_id": key, "document": rows.document(new)} for key, new in changes.items() if new
    )
    execute_many(connection, _lessons.insert(), {}, documents)
    passages = (
        {"lesson_id": key, "text_hash": each} for key in text_hashes for each in text_hashes[key]
    )
    execute_many(connection, _passages.insert(), {}, passages)
    if old_hashes:
        connection.exec_driver_sql(f"PRAGMA user_version = {_NEEDS_SCRUBBING}")
    for hashes in chunks(old_hashes):
        connection.execute(_DELETE_UNUSED_VECTORS, {"hashes": hashes})


def empty_log(connection: Connection) -> None:
    """Until SQLite's log is written back, the files still hold what was deleted."""
    connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def scrub(connection: Connection) -> None:
    """Rewrite the file if a lesson has left it. That is too slow to do at every change.

    A deleted row is overwritten at once, but now and then a page that it was once moved from
    still has its bytes.
    """
    if connection.exec_driver_sql("PRAGMA user_version").scalar() == _NEEDS_SCRUBBING:
        connection.exec_driver_sql("VACUUM")
        connection.exec_driver_sql("PRAGMA user_version = 0")
        empty_log(connection)
