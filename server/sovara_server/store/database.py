"""Connections and transactions, alike on SQLite and PostgreSQL."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

from sqlalchemy import URL, Connection, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from sovara_server.store.backends import Backend, Postgres, Sqlite
from sovara_server.store.sql import DriverQuery
from sovara_wire.errors import StorageFull, Unreachable, Usage

__all__ = ["Connection", "Database"]

_NO_SPACE = (
    "SQLITE_FULL",
    "SQLITE_IOERR_WRITE",
    "SQLITE_IOERR_SHMOPEN",
    "SQLITE_IOERR_SHMSIZE",
    "53100",
)
_DAMAGED = ("SQLITE_NOTADB", "SQLITE_CORRUPT")
_SCHEMA_VERSION = DriverQuery(text("SELECT version_num FROM alembic_version"))
WHOLE_DATABASE = "*"


class Database:
    def __init__(self, location: str, schema: str | None = None) -> None:
        """`location` is a URL, or the path of an SQLite file.

        Given a `schema`, every read and write is refused once the database has another.
        """
        self.backend = _backend(location)
        self._schema = schema
        # A scope's lock lasts only while a writer holds it or waits for it.
        self._write_locks: WeakValueDictionary[str | None, threading.Lock] = WeakValueDictionary()
        self._finding_lock = threading.Lock()

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """For reads that needn't agree with each other."""
        with _explained(), self.backend.engine.connect() as connection:
            self._require_schema(connection)
            yield connection

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A transaction that sees one moment throughout."""
        with _explained(), self.backend.engine.connect() as connection:
            connection.exec_driver_sql(self.backend.begin_read)
            self._require_schema(connection)
            yield connection

    @contextmanager
    def write(self, scope: str | None = None, *, durable: bool = True) -> Iterator[Connection]:
        """A transaction that is on disk once the block ends, or not at all.

        Writers with one `scope` queue here instead of each holding a connection while they
        wait. Those for `WHOLE_DATABASE` also take turns across processes. One that is not
        `durable` skips the wait for the disk, so a power cut may undo it.
        """
        backend = self.backend
        engine = backend.engine if durable else backend.non_durable_engine
        with self._finding_lock:
            lock = self._write_locks.setdefault(
                None if backend.has_one_writer else scope, threading.Lock()
            )
        with lock, _explained(), engine.connect() as connection:
            backend.begin_write(connection, durable=durable, alone=scope == WHOLE_DATABASE)
            # No migration can start from here until the commit, so the answer stays true.
            self._require_schema(connection)
            yield connection
            connection.commit()

    def drop_deleted_data(self) -> None:
        with self.connect() as connection:
            if not self.backend.drop_deleted_data(connection):
                raise Unreachable(
                    "The database's log can't be emptied while a long read is running."
                )

    def close(self) -> None:
        self.backend.engine.dispose()
        self.backend.non_durable_engine.dispose()

    def _require_schema(self, connection: Connection) -> None:
        if self._schema is None:
            return
        ((stored,),) = _SCHEMA_VERSION.rows(connection)
        if stored != self._schema:
            raise Unreachable(
                f"The database now has schema {stored}, and this server needs {self._schema}.",
                hint="Upgrade this server to the release that migrated the database.",
            )


def _backend(location: str) -> Backend:
    if "://" not in location:
        return Sqlite(URL.create("sqlite", database=location))
    try:
        url = make_url(location)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
        return Postgres(url)
    if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
        return Sqlite(url)
    raise Usage(
        "The database URL is not understood.",
        hint="Use sqlite:///PATH or postgresql://USER@HOST/NAME.",
    )


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except PoolTimeout as error:
        raise Unreachable("The server has no free connection to its database.") from error
    except DBAPIError as error:
        code = getattr(error.orig, "sqlite_errorname", None) or getattr(error.orig, "sqlstate", "")
        if code in _NO_SPACE:
            raise StorageFull(
                "The database's disk is full or can't be written; nothing was saved.",
                hint="Free some space, then retry.",
            ) from error
        lost = error.connection_invalidated or isinstance(error, OperationalError | InterfaceError)
        if lost or code in (*_DAMAGED, "42501") or error.statement is None:
            cause = str(error.orig).splitlines()[0].rstrip(".")
            raise Unreachable(f"The server can't use its database: {cause}.") from error
        raise
