"""Verifying that history, replayed from the start, gives what is served now."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, select

from sovara_server.corpus import paths, validation
from sovara_server.store import history, overlays, projects, rows, tables, trials
from sovara_server.store.database import Database
from sovara_server.store.projects import ProjectRow
from sovara_wire.projects import Checked, Settings
from sovara_wire.protection import ProtectedFolder

_MOST_PROBLEMS = 100


class Version(NamedTuple):
    """Of a lesson, whose key is its ID, or of a folder, whose key is its path."""

    key: str
    content_hash: bytes
    from_seq: int
    to_seq: int


def check(database: Database) -> Checked:
    with database.read() as connection:
        problems = database.backend.damage(connection)
        every = projects.every(connection)
        for project in every:
            problems += (f"{project.name}: {found}" for found in _problems(connection, project))
    publications = sum(project.head_seq for project in every)
    return Checked(not problems, len(every), publications, problems[:_MOST_PROBLEMS])


def is_corruption(error: Exception) -> bool:
    """SQLite can't always list what is wrong: bad enough damage stops any query."""
    original = getattr(error.__cause__, "orig", None)
    return getattr(original, "sqlite_errorname", "").startswith("SQLITE_CORRUPT")


def _problems(connection: Connection, project: ProjectRow) -> Iterator[str]:
    yield from _unreadable(connection, project)
    yield from _trial_problems(connection, project)
    ours = tables.revisions.c.project_id == project.project_id
    line = connection.execute(select(tables.revisions).where(ours).order_by("seq")).all()
    if [revision.seq for revision in line] != list(range(project.head_seq + 1)):
        yield "its revisions are not one unbroken line up to its head"
        return
    if line[-1].revision_id != project.head_revision_id:
        yield "its head is not its last revision"

    table = tables.proposals
    applied = select(table.c.proposal_id, table.c.applied_seq).where(
        table.c.project_id == project.project_id,
        table.c.status == "applied",
        # One that changed nothing has no revision.
        table.c.applied_seq.is_not(None),
    )
    published = {(revision.proposal_id, revision.seq) for revision in line[1:]}
    for proposal_id, _ in published ^ set(map(tuple, connection.execute(applied))):
        yield f"proposal {proposal_id} and history disagree on whether it was applied"

    started, ended = defaultdict(list), defaultdict(list)
    for version in _versions(connection, project):
        if isinstance(version, str):
            yield version
        else:
            started[version.from_seq].append(version)
            ended[version.to_seq].append(version)
    state: dict[str, bytes] = {}
    for revision in line[1:]:
        leaving, arriving = ended.pop(revision.seq, []), started.pop(revision.seq, [])
        held = [state.pop(old.key, None) for old in leaving]
        orderly = held == [old.content_hash for old in leaving]
        if any(new.key in state for new in arriving):
            orderly = False
        state.update((new.key, new.content_hash) for new in arriving)
        digest = history.digest(
            (old.key for old in leaving), (new.content_hash for new in arriving)
        )
        if not orderly or digest != revision.digest:
            yield f"revision {revision.revision_id} no longer holds what it published"
    if started or ended.keys() - {tables.LIVE}:
        yield "it has changes that belong to no revision"
    else:
        yield from _differences(connection, project, state)


def _unreadable(connection: Connection, project: ProjectRow) -> Iterator[str]:
    """What history doesn't cover, but requests would fail on."""
    try:
        msgspec.json.decode(project.stored_settings, type=Settings)
    except msgspec.DecodeError:
        yield "its settings can't be read"
    try:
        msgspec.json.decode(project.stored_protection, type=list[ProtectedFolder])
    except msgspec.DecodeError:
        yield "its protected folders can't be read"
    table = tables.proposals
    unapplied = select(table.c.proposal_id).where(
        table.c.project_id == project.project_id, table.c.status != "applied"
    )
    for proposal_id in connection.execute(unapplied).scalars().all():
        try:
            overlays.load(connection, proposal_id)
        except msgspec.DecodeError:
            yield f"proposal {proposal_id} can't be read"


def _trial_problems(connection: Connection, project: ProjectRow) -> Iterator[str]:
    try:
        running = project.running_trial
        if running is None:
            return
        trial = trials.unended(connection, project.project_id)
        pinned = trials.pinned(connection, running.trial_id).lessons
        current = project.snapshot(connection).lessons(pinned)
    except msgspec.DecodeError:
        yield "its trial can't be read"
        return
    if trial is None or trial.trial_id != running.trial_id or not pinned:
        yield f"it serves trial {running.trial_id}, whose record is missing or has ended"
    elif any(edit.before != current.get(key) for key, edit in pinned.items()):
        yield f"trial {running.trial_id} no longer builds on production"


def _versions(connection: Connection, project: ProjectRow) -> Iterator[Version | str]:
    """Each stored version, and a message for each row that contradicts itself."""
    for table in (tables.lesson_versions, tables.folder_versions):
        statement = select(table).where(table.c.project_id == project.project_id)
        for row in connection.execute(statement.execution_options(yield_per=500)):
            if table is tables.folder_versions:
                key, text, expected = row.path, row.path, rows.folder_columns(row.path)
            else:
                key, text = row.lesson_id, row.document
                try:
                    expected = {**rows.lesson_columns(rows.lesson_from(text)), "document": text}
                except msgspec.DecodeError:
                    yield f"lesson {key} can't be read"
                    continue
            if any(getattr(row, name) != value for name, value in expected.items()):
                yield f"{key} is filed under the wrong keys"
            yield Version(key, validation.digest(text), row.from_seq, row.to_seq)


def _differences(
    connection: Connection, project: ProjectRow, replayed: dict[str, bytes]
) -> Iterator[str]:
    served = project.snapshot(connection)
    try:
        lessons, folders = served.lessons_under(""), set(served.folders_under(""))
    except msgspec.DecodeError:
        return
    for key in replayed.keys() ^ {*folders, *(lesson.lesson_id for lesson in lessons)}:
        yield f"history and production disagree on whether {key} exists"
    for path in paths.with_ancestors([*folders, *(lesson.path for lesson in lessons)]) - folders:
        yield f"the folder {path} has contents but doesn't exist"
    marks = Counter(mark for lesson in lessons for mark in validation.marks(lesson))
    if any(count > 1 for count in marks.values()):
        yield "two of its lessons are duplicates of each other"
