"""Production's line of revisions: publishing one, and reading what past ones did."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, Executable, Table, bindparam, func, select, union

from sovara_server.corpus import changes, validation
from sovara_server.corpus.ids import new_id
from sovara_server.corpus.overlay import CREATED, FolderEdit, LessonEdit, Overlay
from sovara_server.store import rows
from sovara_server.store.projects import ProjectRow
from sovara_server.store.sql import chunks, equal, execute_many, has_prefix, prefix_range, timestamp
from sovara_server.store.tables import (
    ENDED,
    LIVE,
    folder_versions,
    lesson_versions,
    projects,
    revisions,
)
from sovara_wire.lessons import Lesson


class Revision(NamedTuple):
    seq: int
    revision_id: str
    proposal_id: str | None
    title: str
    author: str
    published_at: str
    changes: int
    proposed_by: str
    digest: bytes
    git_commit: str | None


def _ending(table: Table, key: str) -> Executable:
    live = (table.c.project_id == bindparam("project")) & (table.c.to_seq == LIVE)
    return table.update().where(live, table.c[key] == bindparam("key"))


_REVISIONS = select(*revisions.c[*Revision._fields]).where(equal(revisions, "project_id"))
_BY_SEQ = _REVISIONS.where(equal(revisions, "seq"))
_BY_PREFIX = _REVISIONS.where(has_prefix(revisions.c.revision_id)).limit(5)
_END_LESSON = _ending(lesson_versions, "lesson_id")
_END_FOLDER = _ending(folder_versions, "path_mark")
_ADD_LESSON, _ADD_FOLDER = lesson_versions.insert(), folder_versions.insert()
_ADD_REVISION = revisions.insert()
_MOVE_HEAD = projects.update().where(projects.c.project_id == bindparam("project"))


def publish(
    connection: Connection,
    project: ProjectRow,
    overlay: Overlay,
    *,
    proposal_id: str,
    title: str,
    author: str,
    proposed_by: str,
    git_commit: str | None,
) -> Revision:
    """Write the next revision. The caller holds the project's lock."""
    seq = project.head_seq + 1
    ending = {"project": project.project_id, "to_seq": seq}
    starting = {"project_id": project.project_id, "from_seq": seq, "to_seq": LIVE}
    ended_lessons = ({"key": key} for key, edit in overlay.lessons.items() if edit.before)
    ended_folders = (
        {"key": validation.digest(path), "moved_to": overlay.folders[path].moved_to}
        for path in overlay.removed_folders()
    )
    new_lessons = (
        {"lesson_id": lesson.lesson_id, **rows.lesson_columns(lesson)}
        for lesson in overlay.results()
    )
    execute_many(connection, _END_LESSON, ending, ended_lessons)
    execute_many(connection, _END_FOLDER, ending, ended_folders)
    execute_many(connection, _ADD_LESSON, starting, new_lessons)
    new_folders = map(rows.folder_columns, overlay.created_folders())
    execute_many(connection, _ADD_FOLDER, starting, new_folders)
    size = changes.count(overlay)
    texts = [*map(rows.document, overlay.results()), *overlay.created_folders()]
    seal = digest(
        [
            *(key for key, edit in overlay.lessons.items() if edit.before),
            *overlay.removed_folders(),
        ],
        (validation.digest(str(text)) for text in texts),
    )
    revision = Revision(
        seq, new_id(), proposal_id, title, author, timestamp(), size, proposed_by, seal, git_commit
    )
    of_project = {"project_id": project.project_id, "stored_settings": project.stored_settings}
    connection.execute(_ADD_REVISION, of_project | revision._asdict())
    head = {"head_seq": seq, "head_revision_id": revision.revision_id}
    connection.execute(_MOVE_HEAD, {"project": project.project_id, **head})
    return revision


def digest(ended_keys: Iterable[str], started_hashes: Iterable[bytes]) -> bytes:
    """Seals what a revision did, so that a check can tell if its rows ever change."""
    return validation.digest(
        *sorted(ended_keys), "", *sorted(each.hex() for each in started_hashes)
    )


def revision(connection: Connection, project_id: str, seq: int) -> Revision | None:
    row = connection.execute(_BY_SEQ, {"project_id": project_id, "seq": seq}).first()
    return None if row is None else Revision(*row)


def settings_at(connection: Connection, project_id: str, seq: int) -> str:
    """The project's stored settings when it published that revision."""
    statement = select(revisions.c.stored_settings).where(equal(revisions, "project_id", "seq"))
    return str(connection.scalar(statement, {"project_id": project_id, "seq": seq}))


def revisions_starting(connection: Connection, project_id: str, prefix: str) -> list[Revision]:
    found = connection.execute(_BY_PREFIX, {"project_id": project_id, **prefix_range(prefix)})
    return [Revision(*row) for row in found]


def publications(
    connection: Connection, project_id: str, *, before: int, limit: int, lesson_id: str | None
) -> list[Revision]:
    """Newest first; with a lesson, only those that changed it."""
    statement = _REVISIONS.where(revisions.c.seq > 0, revisions.c.seq < before)
    if lesson_id is not None:
        its = equal(lesson_versions, "project_id") & (lesson_versions.c.lesson_id == lesson_id)
        bounds = (select(bound).where(its) for bound in lesson_versions.c["from_seq", "to_seq"])
        statement = statement.where(revisions.c.seq.in_(union(*bounds)))
    statement = statement.order_by(revisions.c.seq.desc()).limit(limit)
    return [Revision(*row) for row in connection.execute(statement, {"project_id": project_id})]


def first_published_at(
    connection: Connection, project_ids: Iterable[str], lesson_id: str
) -> str | None:
    """In whichever of these projects has the lesson."""
    table = lesson_versions.c
    its_revision = (revisions.c.project_id == table.project_id) & (
        revisions.c.seq == table.from_seq
    )
    statement = (
        select(func.min(revisions.c.published_at))
        .join_from(lesson_versions, revisions, its_revision)
        .where(table.project_id.in_(project_ids), table.lesson_id == lesson_id)
    )
    earliest: str | None = connection.scalar(statement)
    return earliest


def lesson_ids_ever(connection: Connection, project_id: str, prefix: str) -> list[str]:
    """IDs of lessons that production has or once had."""
    column = lesson_versions.c.lesson_id
    statement = select(column).where(equal(lesson_versions, "project_id"), has_prefix(column))
    values = {"project_id": project_id, **prefix_range(prefix)}
    return list(connection.scalars(statement.distinct().limit(5), values))


def versions(
    connection: Connection, project_id: str, lesson_ids: Iterable[str]
) -> dict[str, list[Lesson]]:
    """Every version that each lesson has had, oldest first."""
    table, found = lesson_versions, defaultdict(list)
    statement = select(table.c.document).where(table.c.project_id == project_id)
    for chunk in chunks(lesson_ids):
        chosen = statement.where(table.c.lesson_id.in_(chunk)).order_by("lesson_id", "to_seq")
        for lesson in map(rows.lesson_from, connection.scalars(chosen)):
            found[lesson.lesson_id].append(lesson)
    return found


def lesson_edits(
    connection: Connection, project_id: str, lesson_id: str, first: int, last: int
) -> dict[int, LessonEdit]:
    """What each revision from `first` to `last` did to one lesson."""
    table = lesson_versions
    statement = select(*table.c["from_seq", "to_seq", "document"]).where(
        equal(table, "project_id", "lesson_id"),
        table.c.to_seq >= first,
        table.c.from_seq + 0 <= last,
    )
    started: dict[int, Lesson] = {}
    ended: dict[int, Lesson] = {}
    values = {"project_id": project_id, "lesson_id": lesson_id}
    for from_seq, to_seq, stored in connection.execute(statement, values):
        started[from_seq] = ended[to_seq] = rows.lesson_from(stored)
    return {seq: LessonEdit(ended.get(seq), started.get(seq)) for seq in started | ended}


def _turnover(table: Table, *columns: str) -> tuple[Executable, Executable]:
    """Versions that held at `old` and not at `new`, and those that held at `new` and not `old`."""
    old, new = (
        bindparam("old", type_=table.c.to_seq.type),
        bindparam("new", type_=table.c.to_seq.type),
    )
    versions = select(*table.c[*columns]).where(equal(table, "project_id"))
    start, end = table.c.from_seq, table.c.to_seq
    return (
        versions.where(ENDED, end > old, end <= new, start + 0 <= old),
        versions.where(start > old, start <= new, end > new),
    )


_LESSON_TURNOVER = _turnover(lesson_versions, "lesson_id", "document")
_FOLDER_TURNOVER = _turnover(folder_versions, "path", "moved_to")


def lessons_between(
    connection: Connection, project_id: str, old: int, new: int
) -> dict[str, LessonEdit]:
    values = {"project_id": project_id, "old": old, "new": new}
    before, after = (
        {key: rows.lesson_from(stored) for key, stored in connection.execute(statement, values)}
        for statement in _LESSON_TURNOVER
    )
    return {key: LessonEdit(before.get(key), after.get(key)) for key in before | after}


def published_overlay(connection: Connection, project_id: str, seq: int) -> Overlay:
    """What one publication did."""
    values = {"project_id": project_id, "old": seq - 1, "new": seq}
    ended, started = (connection.execute(query, values).all() for query in _FOLDER_TURNOVER)
    folders = {path: FolderEdit(True, False, moved_to) for path, moved_to in ended}
    folders.update((path, CREATED) for path, _ in started)
    return Overlay(lessons_between(connection, project_id, seq - 1, seq), folders)
