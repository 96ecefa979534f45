"""Golden cases. Each change gives the project's cases a new version."""

from collections.abc import Collection

import msgspec
from sqlalchemy import Connection, func, select

from sovara_server.corpus.ids import new_id
from sovara_server.store import projects
from sovara_server.store.sql import as_json, chunks, execute_many
from sovara_server.store.tables import cases
from sovara_wire.cases import Case

_case_from = msgspec.json.Decoder(Case).decode


def every(connection: Connection, project_id: str) -> list[Case]:
    statement = select(cases.c.document).where(cases.c.project_id == project_id)
    return [_case_from(stored) for stored in connection.scalars(statement.order_by("number"))]


def add(connection: Connection, project_id: str, new: Collection[Case]) -> None:
    last = select(func.coalesce(func.max(cases.c.number), 0)).where(
        cases.c.project_id == project_id
    )
    rows = (
        {"case_id": case.case_id, "number": number, "document": as_json(case)}
        for number, case in enumerate(new, connection.execute(last).scalar_one() + 1)
    )
    execute_many(connection, cases.insert(), {"project_id": project_id}, rows)
    _renew_version(connection, project_id)


def remove(connection: Connection, project_id: str, case_ids: Collection[str]) -> None:
    ours = cases.delete().where(cases.c.project_id == project_id)
    for chunk in chunks(case_ids):
        connection.execute(ours.where(cases.c.case_id.in_(chunk)))
    _renew_version(connection, project_id)


def _renew_version(connection: Connection, project_id: str) -> None:
    projects.set_columns(connection, project_id, cases_version=new_id())
