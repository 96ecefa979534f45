"""Bringing a database up to this release's schema."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, inspect, text

from sovara_server.store import tables
from sovara_server.store.database import WHOLE_DATABASE, Database
from sovara_wire.errors import Invalid

if TYPE_CHECKING:
    from alembic.config import Config

# Stated here so that a start with nothing to migrate needn't import Alembic.
VERSIONS = ("0001", "0002", "0003", "0004")


def migrate(database: Database, target: str = VERSIONS[-1]) -> None:
    """Upgrade in one transaction. Servers that start together take turns."""
    _refuse_newer(target)
    with database.read() as connection:
        if stored_version(connection) == target:
            return
    from alembic import command

    with database.write(WHOLE_DATABASE) as connection:
        version = stored_version(connection)
        _refuse_newer(version)
        if version is None:
            taken = tables.metadata.tables.keys() & inspect(connection).get_table_names()
            if taken:
                raise _anothers(min(taken))
        command.upgrade(alembic_config(connection), target)
    if database.backend.has_one_writer:
        # Until SQLite's log is written back, its file still holds what a migration redacted.
        with database.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def known_version(connection: Connection) -> str:
    version = stored_version(connection)
    if version is None:
        raise Invalid("The database holds no sovara data.", hint="Check --database.")
    _refuse_newer(version)
    return version


def _refuse_newer(version: str | None) -> None:
    if version is not None and not re.fullmatch("[0-9]{4}", version):
        raise _anothers("alembic_version")
    if version not in (None, *VERSIONS):
        raise Invalid(
            f"The data was written by a newer release of sovara (schema {version}).",
            hint="Upgrade sovara. Nothing has been changed.",
        )


def _anothers(table: str) -> Invalid:
    return Invalid(
        f"The database's table {table} belongs to another program.",
        hint="Give sovara a database of its own. Nothing has been changed.",
    )


def stored_version(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.execute(text("SELECT version_num FROM alembic_version")).scalar()


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    location = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", location.replace("%", "%%"))
    return config
