"""All that differs between SQLite and PostgreSQL.

Both drivers run in autocommit mode, and transactions are begun by hand: a lone read then
costs one statement, and each transaction can say what kind it is.
"""

import sqlite3
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

from sqlalchemy import URL, Connection, Engine, create_engine, event

from sovara_wire.errors import Invalid, Usage

_WAIT_SECONDS = 300
_READ_ONLY = "25006"
# PostgreSQL's advisory locks. Every write shares the second, and a migration holds it alone.
_WHOLE_DATABASE_LOCK = int.from_bytes(b"sovara")
_SCHEMA_LOCK = _WHOLE_DATABASE_LOCK + 1


class Backend(Protocol):
    engine: Engine
    non_durable_engine: Engine
    begin_read: str
    has_one_writer: bool

    def exists(self) -> bool:
        """False where connecting would create the database."""

    def begin_write(self, connection: Connection, *, durable: bool, alone: bool) -> None: ...

    def damage(self, connection: Connection) -> list[str]:
        """What the database itself finds wrong with its files."""

    def drop_deleted_data(self, connection: Connection) -> bool:
        """Rid the files of what rows once held, as far as sovara can. False if it was held up."""


class Sqlite:
    begin_read = "BEGIN"
    has_one_writer = True

    def __init__(self, url: URL) -> None:
        self._file = Path(url.database or "")
        self.engine = self._engine(url, synchronous="FULL")
        self.non_durable_engine = self._engine(url, synchronous="NORMAL")

    def exists(self) -> bool:
        return self._file.exists()

    def begin_write(self, connection: Connection, *, durable: bool, alone: bool) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def damage(self, connection: Connection) -> list[str]:
        return [
            row for (row,) in connection.exec_driver_sql("PRAGMA integrity_check") if row != "ok"
        ]

    def drop_deleted_data(self, connection: Connection) -> bool:
        # Free pages, and free space within pages, keep whatever was deleted at any time.
        connection.exec_driver_sql("VACUUM")
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy

    def _engine(self, url: URL, *, synchronous: str) -> Engine:
        engine = create_engine(
            url,
            pool_size=32,
            pool_use_lifo=True,
            hide_parameters=True,
            connect_args={"isolation_level": None, "timeout": _WAIT_SECONDS},
        )

        @event.listens_for(engine, "do_connect")
        def create_privately(*_: Any) -> None:
            if self._file.parent.is_dir() and not self.exists():
                self._file.touch(mode=0o600)

        @event.listens_for(engine, "connect")
        def configure(connection: sqlite3.Connection, _: Any) -> None:
            _use_wal(connection)
            connection.execute(f"PRAGMA synchronous={synchronous}")
            connection.execute("PRAGMA journal_size_limit=67108864")

        return engine


def _use_wal(connection: sqlite3.Connection) -> None:
    """SQLite doesn't wait for this lock itself, and servers may start together on a new file."""
    deadline = time.monotonic() + 30
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
        else:
            return


class Postgres:
    # Set for each transaction, since a pooler may run each in a different session. The timeout
    # keeps a frozen replica from holding a project's lock for ever.
    _SETTINGS = (
        f"SET LOCAL jit = off; SET LOCAL idle_in_transaction_session_timeout = '{_WAIT_SECONDS}s'"
    )
    _WAIT_FOR_DISK = (
        "SELECT set_config('synchronous_commit', 'on', true)"
        " WHERE current_setting('synchronous_commit') = 'off'"
    )
    begin_read = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_SETTINGS}"
    has_one_writer = False
    CONNECTIONS = 8

    def __init__(self, url: URL) -> None:
        if find_spec("psycopg") is None:
            raise Usage(
                "PostgreSQL support is not installed.",
                hint="Install sovara with its extra: `uv tool install '.[postgres]'`.",
            )
        # Without these, a database host that vanishes would hold requests for many minutes.
        timeouts = {"connect_timeout": "5", "keepalives_idle": "15", "tcp_user_timeout": "30000"}
        self.engine = self.non_durable_engine = create_engine(
            url.set(drivername="postgresql+psycopg", query=timeouts | dict(url.query)),
            pool_size=self.CONNECTIONS,
            max_overflow=0,
            pool_timeout=60,
            pool_pre_ping=True,
            hide_parameters=True,
            use_native_hstore=False,
            connect_args={"autocommit": True, "client_encoding": "utf8"},
        )
        event.listen(self.engine, "connect", self._configure)

        @event.listens_for(self.engine, "handle_error")
        def reconnect_after_a_failover(context: Any) -> None:
            if getattr(context.original_exception, "sqlstate", None) == _READ_ONLY:
                context.is_disconnect = True

    def exists(self) -> bool:
        return True

    def begin_write(self, connection: Connection, *, durable: bool, alone: bool) -> None:
        statements = ["BEGIN ISOLATION LEVEL READ COMMITTED", self._SETTINGS]
        statements.append(self._WAIT_FOR_DISK if durable else "SET LOCAL synchronous_commit = off")
        if alone:
            statements.append(f"SELECT pg_advisory_xact_lock({_WHOLE_DATABASE_LOCK})")
        statements.append(f"SELECT pg_advisory_xact_lock_shared({_SCHEMA_LOCK})")
        connection.exec_driver_sql("; ".join(statements))

    def damage(self, connection: Connection) -> list[str]:
        return []

    def drop_deleted_data(self, connection: Connection) -> bool:
        """`VACUUM FULL` would stop every project's readers, so it is left to the operator."""
        return True

    @staticmethod
    def _configure(connection: Any, _: Any) -> None:
        if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
            raise Invalid(
                f"The database's encoding is {encoding}; sovara needs UTF8.",
                hint="Create it with `createdb --encoding UTF8 --template template0 NAME`.",
            )
        # A pooler announces a process ID of its own making.
        (session_pid,) = connection.execute("SELECT pg_backend_pid()").fetchone()
        if session_pid == connection.info.backend_pid:
            connection.execute("SET jit = off")  # For reads outside a transaction.
        else:
            # A prepared statement would stay behind in whichever session prepared it.
            connection.prepare_threshold = None


def exclude_other_writers(connection: Connection) -> None:
    """Wait for the writes under way, and hold up new ones until this transaction ends.

    On SQLite, every write transaction does so already.
    """
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_SCHEMA_LOCK})")
