"""Backups: every row of one moment, in a file that either kind of database can load.

The file is gzipped JSON Lines: a header, batches of rows, and a closing count.
"""

import gzip
import os
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict
from sqlalchemy import Connection, MetaData, Table, select
from sqlalchemy.exc import DBAPIError

from sovara_server.store import schema, tables, tokens, trials, webhooks
from sovara_server.store.database import WHOLE_DATABASE, Database
from sovara_server.store.sql import InsertUnlessPresent, refresh_statistics
from sovara_wire.atomic_write import replacing
from sovara_wire.errors import Invalid, NotFound

FORMAT = "sovara-backup"
_NOT_KEPT = (
    "alembic_version",
    "upload_batches",
    "jobs",
    "browser_sessions",
    "receipts",
    "webhook_outbox",
)
_BATCH = 200
_UNREADABLE = (OSError, EOFError, ValueError, LookupError, OverflowError, zlib.error, DBAPIError)


class Header(msgspec.Struct):
    format: str
    schema: str


class Batch(msgspec.Struct):
    table: str
    rows: list[dict[str, Any]]


class Trailer(msgspec.Struct):
    rows: int


def back_up(database: Database, file: Path) -> Counter[str]:
    """Returns the rows of each table. An older schema is saved as it is, unmigrated."""
    if file.exists() and not _is_backup(file):
        raise Invalid(f"{file} exists and is not a sovara backup.", hint="Choose another name.")
    if not file.parent.is_dir():
        raise NotFound(f"There is no folder {file.parent}.")
    counts: Counter[str] = Counter()
    with database.read() as connection, _writing_durably(file.resolve()) as out:
        out.write(msgspec.json.encode(Header(FORMAT, schema.known_version(connection))) + b"\n")
        for table in _stored_tables(connection).values():
            for rows in _batches(connection, table):
                out.write(msgspec.json.encode(Batch(str(table.name), rows)) + b"\n")
                counts[table.name] += len(rows)
        out.write(msgspec.json.encode(Trailer(counts.total())) + b"\n")
    return counts


@contextmanager
def unpacked(file: Path) -> Iterator[Database]:
    """The backup as a scratch database, migrated to this release's schema."""
    if not file.exists():
        raise NotFound(f"There is no file {file}.")
    with (
        gzip.open(file) as lines,
        tempfile.TemporaryDirectory(prefix="sovara-restore-") as folder,
        closing(Database(str(Path(folder, "restore.db")))) as scratch,
    ):
        try:
            _load(lines, scratch)
        except _UNREADABLE as error:
            raise Invalid(
                f"{file} is damaged, cut short or not a sovara backup; nothing was restored."
            ) from error
        schema.migrate(scratch)
        with scratch.write(durable=False) as connection:
            webhooks.pause_restored(connection)
            # A trial may have been stopped, for good reason, since the backup was made.
            for trial in trials.every_unended(connection):
                trials.end(connection, trial, "restored", trials.SERVER)
        yield scratch


def copy_into_empty(source: Database, target: Database) -> Counter[str]:
    """In one transaction. Tokens that the target already has are kept."""
    counts: Counter[str] = Counter()
    with source.read() as reading, target.write(WHOLE_DATABASE) as writing:
        if writing.execute(select(tables.projects).limit(1)).first():
            raise Invalid(
                "The database already has projects; nothing was restored.",
                hint="Restore into a new database, and name it with --database.",
            )
        tokens.make_room_for(writing, tokens.every(reading))
        for table in tables.metadata.tables.values():
            insert = InsertUnlessPresent(table).on(writing)
            for rows in _batches(reading, table):
                writing.execute(insert, rows)
                counts[table.name] += len(rows)
            refresh_statistics(writing, table, counts[table.name])
    return counts


def _load(lines: gzip.GzipFile, scratch: Database) -> None:
    schema.migrate(scratch, _header(lines).schema)
    with scratch.write(durable=False) as connection:
        stored, loaded, line = _stored_tables(connection), 0, lines.readline()
        shapes = {name: _row_type(table) for name, table in stored.items()}
        # Each line is loaded once the next is in hand, since the last is the trailer.
        for following in lines:
            batch = msgspec.json.decode(line, type=Batch)
            rows = [asdict(msgspec.convert(row, shapes[batch.table])) for row in batch.rows]
            connection.execute(stored[batch.table].insert(), rows)
            loaded, line = loaded + len(rows), following
        if msgspec.json.decode(line, type=Trailer).rows != loaded:
            raise ValueError("rows are missing")


def _row_type(table: Table) -> type[msgspec.Struct]:
    """SQLite would store a value of any type. This also turns base64 back into bytes."""
    fields: list[tuple[str, Any]] = [
        (str(column.name), column.type.python_type | None) for column in table.c
    ]
    return msgspec.defstruct("Row", fields, forbid_unknown_fields=True)


def _header(lines: gzip.GzipFile) -> Header:
    header = msgspec.json.decode(lines.readline(1_000), type=Header)
    if header.format != FORMAT:
        raise ValueError("another format")
    return header


def _is_backup(file: Path) -> bool:
    """A device or a pipe is not one, though its size is 0 too."""
    if not file.is_file():
        return False
    try:
        with gzip.open(file) as lines:
            return file.stat().st_size == 0 or bool(_header(lines))
    except (OSError, EOFError, ValueError, zlib.error):
        return False


def _stored_tables(connection: Connection) -> dict[str, Table]:
    """As this database has them. It may also hold other programs' tables."""
    found = MetaData()
    found.reflect(connection, only=lambda name, _: name in tables.metadata.tables)
    return {name: table for name, table in found.tables.items() if name not in _NOT_KEPT}


def _batches(connection: Connection, table: Table) -> Iterator[list[dict[str, Any]]]:
    result = connection.execute(select(table).execution_options(yield_per=_BATCH))
    for rows in result.mappings().partitions():
        yield [{str(key): value for key, value in row.items()} for row in rows]


@contextmanager
def _writing_durably(file: Path) -> Iterator[gzip.GzipFile]:
    """The file appears whole and on disk, readable by its owner alone, or not at all."""
    try:
        with replacing(file, private=True) as raw:
            with gzip.GzipFile("", "wb", 3, raw, mtime=0) as out:
                yield out
            raw.flush()
            os.fsync(raw.fileno())
        _sync_folder(file.parent)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(file)) from error


def _sync_folder(folder: Path) -> None:
    """Or a power cut could undo the rename. Windows and some file systems can't do it."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
