"""The log of erasures, which says who erased and when, but not what."""

import msgspec
from sqlalchemy import Connection, func, select

from sovara_server.store import projects
from sovara_server.store.sql import as_json, timestamp
from sovara_server.store.tables import erasures
from sovara_wire.erasure import Erased, Erasure


def add(
    connection: Connection, project_id: str, author: str, request_id: str | None, reply: Erased
) -> None:
    """The project's new `last_erasure_id` tells every replica that its indexes are out of date."""
    number = connection.scalar(select(func.count()).where(erasures.c.project_id == project_id))
    row = erasures.insert().values(
        project_id=project_id,
        number=number,
        erasure_id=reply.erasure_id,
        author=author,
        erased_at=timestamp(),
        request_id=request_id,
        reply=as_json(reply),
    )
    connection.execute(row)
    projects.set_columns(connection, project_id, last_erasure_id=reply.erasure_id)


def every(connection: Connection, project_id: str) -> list[Erasure]:
    """Newest first."""
    statement = select(*erasures.c[*Erasure.__struct_fields__]).filter_by(project_id=project_id)
    return [
        Erasure(*row) for row in connection.execute(statement.order_by(erasures.c.number.desc()))
    ]


def reply_to(connection: Connection, project_id: str, request_id: str) -> Erased | None:
    statement = select(erasures.c.reply).filter_by(project_id=project_id, request_id=request_id)
    stored = connection.scalar(statement.order_by(erasures.c.number.desc()).limit(1))
    return None if stored is None else msgspec.json.decode(stored, type=Erased)
