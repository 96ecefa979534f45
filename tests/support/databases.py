"""Copying databases, which is quicker than migrating or filling them again."""

import secrets
import shutil
import tempfile
from functools import cache
from pathlib import Path

from sqlalchemy import make_url

from sovara_server.process.foreground import open_database


def open_migrated(location):
    """As `open_database`, but an SQLite file that is not there yet is a copy of a migrated one."""
    file = Path(location.removeprefix("sqlite:///"))
    if location.startswith("sqlite:///") and not file.exists():
        file.touch(mode=0o600)
        file.write_bytes(_migrated_sqlite())
    return open_database(location)


@cache
def _migrated_sqlite():
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "migrated.db")
        open_database(str(file)).close()
        return file.read_bytes()


def copy_of(location, folder):
    """A new database with all that is in this one, which nothing may have open."""
    url = make_url(location)
    if url.drivername == "sqlite":
        return f"sqlite:///{shutil.copy(url.database, folder / 'copy.db')}"
    import psycopg

    name = f"test_{secrets.token_hex(4)}"
    with psycopg.connect(location, dbname="postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {url.database}")
    return url.set(database=name).render_as_string(hide_password=False)
