"""Which proposal reverts which publication."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from sovara_server.store.sql import equal
from sovara_server.store.tables import proposals, revisions

_REVERTED = (revisions.c.project_id == proposals.c.project_id) & (
    revisions.c.seq == proposals.c.reverts_seq
)
_NEWEST_FIRST = (
    select(*revisions.c["revision_id", "seq"], *proposals.c["proposal_id", "status", "applied_seq"])
    .join_from(proposals, revisions, _REVERTED)
    .where(equal(proposals, "project_id"), proposals.c.status != "closed")
    .order_by(revisions.c.seq.desc(), proposals.c.number.desc())
)


class Revert(NamedTuple):
    proposal_id: str
    is_applied: bool


def record(connection: Connection, project_id: str, proposal_id: str, seq: int) -> None:
    ours = (proposals.c.project_id == project_id) & (proposals.c.proposal_id == proposal_id)
    connection.execute(proposals.update().where(ours).values(reverts_seq=seq))


def in_force(connection: Connection, project_id: str) -> dict[str, Revert]:
    """By the ID of the reverted revision. A revert that was itself reverted is left out."""
    found: dict[str, Revert] = {}
    undone: set[int] = set()
    for row in connection.execute(_NEWEST_FIRST, {"project_id": project_id}):
        if row.status == "open":
            found.setdefault(row.revision_id, Revert(row.proposal_id, is_applied=False))
        elif row.applied_seq is not None and row.applied_seq not in undone:
            found[row.revision_id] = Revert(row.proposal_id, is_applied=True)
            undone.add(row.seq)
    return found
