"""What dropping a change needs to know of its origin, and which changes were dropped.

Those are changes that an import or a reflection offered, and would otherwise offer again.
"""

from collections.abc import Iterable

import msgspec
from sqlalchemy import Connection, bindparam, select

from sovara_server.store.sql import InsertUnlessPresent, as_json, chunks
from sovara_server.store.tables import dropped_imports, proposal_origins


class SourceMark(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Two hashes that stand for a change which an import or a reflection offered."""

    source: bytes
    """Of the rule file, or the key, that it came from."""
    change: bytes
    """Of what that source said."""


class Origins(msgspec.Struct):
    """What a proposal's changes don't show by themselves. Both are keyed by lesson ID."""

    imported: dict[str, SourceMark] = {}
    merged_into: dict[str, str] = {}


_ADD_DROPPED = InsertUnlessPresent(dropped_imports)


def origins(connection: Connection, proposal_id: str) -> Origins:
    stored = connection.scalar(
        select(proposal_origins.c.document).filter_by(proposal_id=proposal_id)
    )
    return Origins() if stored is None else msgspec.json.decode(stored, type=Origins)


def add_origins(connection: Connection, proposal_id: str | None, more: Origins) -> None:
    """The ID is None for an edit that had nothing to save."""
    if proposal_id is not None:
        known = origins(connection, proposal_id)
        known.imported |= more.imported
        known.merged_into |= more.merged_into
        save_origins(connection, proposal_id, known)


def save_origins(connection: Connection, proposal_id: str, found: Origins) -> None:
    connection.execute(proposal_origins.delete().filter_by(proposal_id=proposal_id))
    document = as_json(found)
    connection.execute(proposal_origins.insert().values(proposal_id=proposal_id, document=document))


def dropped(connection: Connection, project_id: str) -> dict[SourceMark, str]:
    """With the proposal that each was dropped from."""
    columns = dropped_imports.c["source_mark", "change_mark", "proposal_id"]
    found = connection.execute(select(*columns).filter_by(project_id=project_id))
    return {SourceMark(bytes(source), bytes(change)): key for source, change, key in found}


def remember(
    connection: Connection, project_id: str, proposal_id: str, marks: Iterable[SourceMark]
) -> None:
    shared = {"project_id": project_id, "proposal_id": proposal_id}
    for chunk in chunks(marks):
        rows = [shared | {"source_mark": each.source, "change_mark": each.change} for each in chunk]
        connection.execute(_ADD_DROPPED.on(connection), rows)


def forget(connection: Connection, project_id: str, marks: Iterable[SourceMark]) -> None:
    among = dropped_imports.c.change_mark.in_(bindparam("marks", expanding=True))
    statement = dropped_imports.delete().filter_by(project_id=project_id).where(among)
    for chunk in chunks(marks):
        connection.execute(statement, {"marks": [each.change for each in chunk]})
