"""The names that projects had before they were renamed."""

from sqlalchemy import Connection, select

from sovara_server.store.sql import DriverQuery, equal
from sovara_server.store.tables import former_names

_OWNER = DriverQuery(select(former_names.c.project_id).where(equal(former_names, "name")))


def owner_id(connection: Connection, name: str) -> str | None:
    rows = _OWNER.rows(connection, name=name)
    return rows[0][0] if rows else None


def by_project(connection: Connection) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name, project_id in sorted(connection.execute(select(former_names))):
        found.setdefault(project_id, []).append(name)
    return found


def add(connection: Connection, name: str, project_id: str) -> None:
    connection.execute(former_names.insert(), {"name": name, "project_id": project_id})


def remove(connection: Connection, name: str) -> None:
    connection.execute(former_names.delete().where(former_names.c.name == name))
