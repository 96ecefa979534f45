"""Backup, restore and check, which work on a database while servers use it."""

from collections import Counter
from contextlib import closing
from pathlib import Path

from sovara_server.process.foreground import open_database
from sovara_server.store import backups, integrity, schema
from sovara_server.store.database import Database
from sovara_wire.errors import Invalid, NotFound, Unreachable
from sovara_wire.projects import Archived, Checked


def back_up(location: str, file: Path) -> Archived:
    with closing(_existing(location)) as database:
        return _archived(file, backups.back_up(database, file))


def restore(location: str, file: Path) -> Archived:
    with backups.unpacked(file) as backup:
        if problems := integrity.check(backup).problems:
            raise Invalid(f"{file} fails its check, so nothing was restored: {problems[0]}.")
        with closing(open_database(location)) as database:
            return _archived(file, backups.copy_into_empty(backup, database))


def check(location: str) -> Checked:
    with closing(_existing(location)) as database:
        try:
            _require_current(database)
            return integrity.check(database)
        except Unreachable as error:
            if not integrity.is_corruption(error):
                raise
            return Checked(False, 0, 0, ["the database's files are damaged"])


def _require_current(database: Database) -> None:
    with database.read() as connection:
        if schema.known_version(connection) != schema.VERSIONS[-1]:
            raise Invalid(
                "The database is from an earlier release.",
                hint="Back it up, and start this release's server once to migrate it.",
            )


def _existing(location: str) -> Database:
    database = Database(location)
    if not database.backend.exists():
        raise NotFound(
            f"There is no database at {location}.", hint="Name the database with --database."
        )
    return database


def _archived(file: Path, rows: Counter[str]) -> Archived:
    publications = rows["revisions"] - rows["projects"]
    return Archived(str(file), rows["projects"], publications, rows["webhooks"])
