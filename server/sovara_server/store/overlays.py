"""The changes that a proposal holds."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, Connection, Table, bindparam, select

from sovara_server.corpus import validation
from sovara_server.corpus.overlay import FolderEdit, LessonEdit, Overlay
from sovara_server.store import rows
from sovara_server.store.proposals import ProposalRow, page
from sovara_server.store.sql import chunks, equal, execute_many, has_prefix, prefix_range
from sovara_server.store.tables import proposal_folders, proposal_lessons, proposals
from sovara_wire.lessons import Lesson

_OURS = equal(proposal_lessons, "proposal_id")
_AMONG = proposal_lessons.c.lesson_id.in_(bindparam("keys", expanding=True))
_LESSONS = select(*proposal_lessons.c["lesson_id", "before", "document"]).where(_OURS)
_SOME_LESSONS = _LESSONS.where(_AMONG)
_WRITTEN = (
    select(proposal_lessons.c.document)
    .where(_OURS, proposal_lessons.c.document.is_not(None))
    .order_by(proposal_lessons.c.lesson_id)
    .limit(bindparam("most"))
)
_NEWEST_PROPOSALS = 200
_FOLDERS = select(*proposal_folders.c["path", "created", "moved_to"]).where(
    equal(proposal_folders, "proposal_id")
)
_DROP_LESSONS = proposal_lessons.delete().where(_OURS)
_DROP_SOME_LESSONS = _DROP_LESSONS.where(_AMONG)
_DROP_FOLDERS = proposal_folders.delete().where(equal(proposal_folders, "proposal_id"))
_ADD_LESSON, _ADD_FOLDER = proposal_lessons.insert(), proposal_folders.insert()


def load(connection: Connection, proposal_id: str) -> Overlay:
    found = connection.execute(_LESSONS, {"proposal_id": proposal_id})
    return Overlay(rows.edits_from(found), _folders(connection, proposal_id))


def touched(
    connection: Connection, proposal_id: str, lesson_ids: Iterable[str]
) -> dict[str, LessonEdit]:
    return rows.edits_from(
        row
        for chunk in chunks(lesson_ids)
        for row in connection.execute(_SOME_LESSONS, {"proposal_id": proposal_id, "keys": chunk})
    )


def insert(connection: Connection, proposal_id: str, overlay: Overlay) -> None:
    """Store entries that the proposal doesn't have yet."""
    lessons = (
        {"lesson_id": key, "before": rows.document(before), **rows.lesson_columns(after)}
        for key, (before, after) in overlay.lessons.items()
    )
    folders = (
        {"created": edit.after, "moved_to": edit.moved_to, **rows.folder_columns(path)}
        for path, edit in overlay.folders.items()
    )
    execute_many(connection, _ADD_LESSON, {"proposal_id": proposal_id}, lessons)
    execute_many(connection, _ADD_FOLDER, {"proposal_id": proposal_id}, folders)


def extend(connection: Connection, proposal_id: str, edit: Overlay) -> None:
    """Add an edit, reading and writing only the lessons that it touches."""
    earlier = Overlay(touched(connection, proposal_id, edit.lessons))
    for chunk in chunks(earlier.lessons):
        connection.execute(_DROP_SOME_LESSONS, {"proposal_id": proposal_id, "keys": chunk})
    if edit.folders:
        earlier.folders = _folders(connection, proposal_id)
        connection.execute(_DROP_FOLDERS, {"proposal_id": proposal_id})
    insert(connection, proposal_id, earlier.then(edit))


def clear(connection: Connection, proposal_id: str) -> None:
    for statement in (_DROP_LESSONS, _DROP_FOLDERS):
        connection.execute(statement, {"proposal_id": proposal_id})


def in_other_proposals(
    connection: Connection, ours: ProposalRow, most: int, most_of_one: int
) -> list[tuple[str, Lesson]]:
    """Lessons as the other open proposals have them, with the proposal's ID, newest first."""
    found: list[tuple[str, Lesson]] = []
    for other in page(connection, ours.project_id, "open", None, _NEWEST_PROPOSALS):
        if other.proposal_id != ours.proposal_id and (room := min(most - len(found), most_of_one)):
            stored = connection.scalars(_WRITTEN, {"proposal_id": other.proposal_id, "most": room})
            found += [(other.proposal_id, rows.lesson_from(document)) for document in stored]
    return found


def proposed_with_evidence(connection: Connection, project_id: str) -> list[tuple[str, Lesson]]:
    """The open proposals' lessons that may cite a trace, each after its proposal's ID."""
    cites = proposal_lessons.c.document.contains('"trace_id"', autoescape=True)
    return _proposed(connection, project_id, cites)


def added_from_rule_files(connection: Connection, project_id: str) -> list[tuple[str, Lesson]]:
    """The open proposals' new lessons that may be from rule files, each after its proposal's ID."""
    is_imported = proposal_lessons.c.document.contains('"imported_from":{', autoescape=True)
    return _proposed(connection, project_id, is_imported & proposal_lessons.c.before.is_(None))


def _proposed(
    connection: Connection, project_id: str, wanted: ColumnElement[bool]
) -> list[tuple[str, Lesson]]:
    table = proposal_lessons.c
    statement = select(table.proposal_id, table.document).where(
        proposals.c.project_id == project_id,
        proposals.c.status == "open",
        table.proposal_id == proposals.c.proposal_id,
        wanted,
    )
    return [(key, rows.lesson_from(document)) for key, document in connection.execute(statement)]


def proposal_with_lesson(connection: Connection, project_id: str, prefix: str) -> str | None:
    """An open proposal in which such a lesson exists."""
    table = proposal_lessons
    held = has_prefix(table.c.lesson_id) & table.c.document.is_not(None)
    return _open_with(connection, project_id, table, held, **prefix_range(prefix))


def proposal_with_folder(connection: Connection, project_id: str, path: str) -> str | None:
    held = (proposal_folders.c.path_mark == validation.digest(path)) & proposal_folders.c.created
    return _open_with(connection, project_id, proposal_folders, held)


def _open_with(
    connection: Connection,
    project_id: str,
    table: Table,
    held: ColumnElement[bool],
    **parameters: str,
) -> str | None:
    holds = select(table).where(table.c.proposal_id == proposals.c.proposal_id, held).exists()
    statement = (
        select(proposals.c.proposal_id)
        .where(proposals.c.project_id == project_id, proposals.c.status == "open", holds)
        .order_by(proposals.c.number.desc())
    )
    return connection.execute(statement.limit(1), parameters).scalar()


def _folders(connection: Connection, proposal_id: str) -> dict[str, FolderEdit]:
    found = connection.execute(_FOLDERS, {"proposal_id": proposal_id})
    return {path: FolderEdit(not created, created, moved_to) for path, created, moved_to in found}
