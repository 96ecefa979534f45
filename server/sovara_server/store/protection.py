"""Protected folders, the log of their changes, and approvals."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, func, select

from sovara_server.store import projects
from sovara_server.store.sql import as_json, equal
from sovara_server.store.tables import approvals, policy_changes, proposals
from sovara_wire.protection import PolicyChange, ProtectedFolder

_MARK_BYTES = 16
_change_from = msgspec.json.Decoder(PolicyChange).decode


class Approval(NamedTuple):
    """A user's latest approval of a proposal."""

    user_id: str
    user_name: str
    revision_id: str
    token_id: str
    change_marks: frozenset[bytes]
    """A hash of each change that applying the proposal would have made at that moment."""


_APPROVALS = select(*approvals.c[*Approval._fields]).where(equal(approvals, "proposal_id"))


def save_policy(
    connection: Connection,
    project_id: str,
    folders: Iterable[ProtectedFolder],
    change: PolicyChange,
) -> None:
    stored = as_json(sorted(folders, key=lambda folder: folder.path))
    projects.set_columns(connection, project_id, stored_protection=stored)
    logged = select(func.count()).where(policy_changes.c.project_id == project_id)
    connection.execute(
        policy_changes.insert().values(
            project_id=project_id,
            number=connection.execute(logged).scalar_one(),
            document=as_json(change),
        )
    )


def policy_log(connection: Connection, project_id: str) -> list[PolicyChange]:
    """Newest first."""
    ours = select(policy_changes.c.document).where(policy_changes.c.project_id == project_id)
    newest_first = ours.order_by(policy_changes.c.number.desc())
    return [_change_from(stored) for stored in connection.scalars(newest_first)]


def approvals_of(connection: Connection, proposal_id: str) -> list[Approval]:
    found = []
    for row in connection.execute(_APPROVALS, {"proposal_id": proposal_id}):
        joined = row.change_marks
        starts = range(0, len(joined), _MARK_BYTES)
        marks = frozenset(bytes(joined[start : start + _MARK_BYTES]) for start in starts)
        found.append(Approval(*row)._replace(change_marks=marks))
    return sorted(found, key=lambda approval: approval.user_name)


def approved_proposal_ids(connection: Connection, project_id: str) -> list[str]:
    ours = select(proposals.c.proposal_id).where(proposals.c.project_id == project_id)
    approved = proposals.c.proposal_id.in_(select(approvals.c.proposal_id))
    return list(connection.scalars(ours.where(approved)))


def clear_approvals(connection: Connection, proposal_id: str) -> None:
    connection.execute(approvals.delete().where(approvals.c.proposal_id == proposal_id))


def save_approval(connection: Connection, proposal_id: str, approval: Approval) -> None:
    """It takes the place of the user's earlier one."""
    row = approval._asdict() | {
        "proposal_id": proposal_id,
        "change_marks": b"".join(sorted(approval.change_marks)),
    }
    connection.execute(approvals.delete().where(equal(approvals, "proposal_id", "user_id")), row)
    connection.execute(approvals.insert(), row)
