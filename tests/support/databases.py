"""Copying databases, which is quicker than migrating or filling them again."""

import tempfile
from functools import cache
from pathlib import Path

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
