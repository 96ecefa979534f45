"""What the database can say of a proposal's changes without reading its lessons."""

from sqlalchemy import Connection, Exists, bindparam, case, exists, func, or_, select

from sovara_server.store.proposals import ProposalRow
from sovara_server.store.sql import equal
from sovara_server.store.tables import (
    ENDED,
    LIVE,
    folder_versions,
    lesson_versions,
    proposal_folders,
    proposal_lessons,
)

_PROPOSED, _PUBLISHED = proposal_lessons.c, lesson_versions.c
_OURS = equal(proposal_lessons, "proposal_id")
_IN_PRODUCTION = equal(lesson_versions, "project_id") & (_PUBLISHED.to_seq == LIVE)
_KINDS = (
    select(
        case(
            (_PROPOSED.before.is_(None), "added"),
            (_PROPOSED.document.is_(None), "removed"),
            else_="updated",
        ).label("kind")
    )
    .where(_OURS)
    .subquery()
)
_COUNTS = select(_KINDS.c.kind, func.count()).group_by(_KINDS.c.kind).order_by(_KINDS.c.kind)
_FOLDERS = select(func.count()).where(equal(proposal_folders, "proposal_id"))


def _has_twin(mark: str) -> Exists:
    twin = select(_PUBLISHED.lesson_id).where(
        _IN_PRODUCTION,
        _PUBLISHED[mark] == _PROPOSED[mark],
        _PUBLISHED.lesson_id != _PROPOSED.lesson_id,
    )
    return twin.correlate(proposal_lessons).exists()


_PUBLISHED_NOW = (
    select(_PUBLISHED.document)
    .where(_IN_PRODUCTION, _PUBLISHED.lesson_id == _PROPOSED.lesson_id)
    .correlate(proposal_lessons)
    .scalar_subquery()
)
_LESSONS_MEET = select(_PROPOSED.lesson_id).where(
    _OURS,
    or_(
        _PROPOSED.before.is_distinct_from(_PUBLISHED_NOW),
        _has_twin("text_mark"),
        _has_twin("source_mark"),
    ),
)
_FOLDER_LEAVES = select(
    exists().where(equal(proposal_folders, "proposal_id"), ~proposal_folders.c.created)
    | exists().where(
        equal(folder_versions, "project_id"),
        ENDED,
        folder_versions.c.to_seq > bindparam("base_seq"),
    )
)


def lessons_by_kind(connection: Connection, proposal: ProposalRow) -> dict[str, int]:
    """A lesson that only moves counts as updated."""
    return {row[0]: row[1] for row in connection.execute(_COUNTS, _key(proposal))}


def count_folders(connection: Connection, proposal: ProposalRow) -> int:
    return connection.execute(_FOLDERS, _key(proposal)).scalar_one()


def may_conflict(connection: Connection, proposal: ProposalRow, head_seq: int) -> bool:
    """False only if a merge would find no conflict.

    A conflict needs a lesson that production has changed too, a twin in production, or a folder
    that one side has moved or removed.
    """
    key = _key(proposal)
    if proposal.base_seq != head_seq and connection.scalar(_FOLDER_LEAVES, key):
        return True
    return connection.execute(_LESSONS_MEET.limit(1), key).first() is not None


def _key(proposal: ProposalRow) -> dict[str, object]:
    return {name: getattr(proposal, name) for name in ("project_id", "proposal_id", "base_seq")}
