"""Pieces that many queries share.

Statements on hot paths are built once, with named parameters: building one costs more
than running it.
"""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from importlib import import_module
from itertools import islice
from typing import Any, TypeVar

import msgspec
from sqlalchemy import ClauseElement, ColumnElement, Connection, Executable, Table, and_, bindparam
from sqlalchemy.exc import DBAPIError
from sqlalchemy.sql.compiler import SQLCompiler

from sovara_wire import expiry

T = TypeVar("T")
_CHUNK_SIZE = 500


def equal(table: Table, *names: str) -> ColumnElement[bool]:
    """Each column equals the parameter of the same name."""
    return and_(*(table.c[name] == bindparam(name) for name in names))


def has_prefix(column: ColumnElement[Any]) -> ColumnElement[bool]:
    """Takes the parameters that `prefix_range` gives."""
    return and_(column >= bindparam("low"), column < bindparam("high"))


def prefix_range(prefix: str) -> dict[str, str]:
    return {"low": prefix, "high": prefix + "g"}


def chunks(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, _CHUNK_SIZE)):
        yield chunk


def execute_many(
    connection: Connection, statement: Any, shared: dict[str, Any], rows: Iterable[dict[str, Any]]
) -> None:
    written = 0
    for chunk in chunks(rows):
        connection.execute(statement, [shared | row for row in chunk])
        written += len(chunk)
    refresh_statistics(connection, statement.table, written)


def refresh_statistics(connection: Connection, table: Table, written: int) -> None:
    """PostgreSQL would plan for the table's old size until autovacuum next came by."""
    if written >= 1_000 and connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {table.name}")


class InsertUnlessPresent:
    """An insert that skips the rows which a unique index refuses."""

    def __init__(self, table: Table, returning: str | None = None) -> None:
        self._table, self._returning = table, returning
        self._statements: dict[str, Executable] = {}

    def on(self, connection: Connection) -> Executable:
        name = connection.dialect.name
        if name not in self._statements:
            insert = import_module(f"sqlalchemy.dialects.{name}").insert(self._table)
            statement = insert.on_conflict_do_nothing()
            if self._returning:
                statement = statement.returning(self._table.c[self._returning])
            self._statements[name] = statement
        return self._statements[name]


class DriverQuery:
    """A query that every request runs. The driver alone takes a tenth of SQLAlchemy's time.

    Its parameters and columns must be text, integers or bytes, since nothing converts them.
    """

    def __init__(self, statement: ClauseElement) -> None:
        self._statement = statement
        self._compiled: dict[str, SQLCompiler] = {}

    def rows(self, connection: Connection, **values: Any) -> list[tuple[Any, ...]]:
        dialect, driver = connection.dialect, connection.connection.driver_connection
        assert driver is not None
        if dialect.name not in self._compiled:
            self._compiled[dialect.name] = dialect.statement_compiler(dialect, self._statement)
        compiled = self._compiled[dialect.name]
        names = compiled.positiontup
        parameters = values if names is None else [values[name] for name in names]
        try:
            return list(driver.execute(compiled.string, parameters).fetchall())
        except dialect.loaded_dbapi.Error as error:
            if dialect.is_disconnect(error, connection.connection, None):
                # Otherwise the pool would try to roll it back, and log a traceback.
                connection.invalidate(error)
            kind = dialect.loaded_dbapi.Error
            raise DBAPIError.instance(compiled.string, None, error, kind) from error


def timestamp(offset: timedelta = timedelta()) -> str:
    """UTC, in a form whose text order is its time order."""
    return expiry.as_text(datetime.now(UTC) + offset)


def as_json(value: object) -> str:
    """For a text column."""
    return msgspec.json.encode(value).decode()
