"""Reading a corpus: production at one revision, with or without a proposal laid over it."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Integer,
    Table,
    and_,
    bindparam,
    exists,
    func,
    literal_column,
    or_,
    select,
    union_all,
)

from sovara_server.corpus import paths, validation
from sovara_server.store import rows, tables
from sovara_server.store.sql import chunks, equal, has_prefix, prefix_range
from sovara_wire.lessons import Lesson

Condition = Callable[[Table], ColumnElement[bool]]
_EVERYTHING = 2**31 - 1


def _held(table: Table) -> ColumnElement[bool]:
    # Adding zero keeps planners off the index by start, which nearly every row satisfies.
    started = table.c.from_seq + literal_column("0", Integer) <= bindparam("seq")
    return and_(equal(table, "project_id"), started, table.c.to_seq > bindparam("seq"))


class _Query:
    """One question, as a statement for production and another for a proposal."""

    def __init__(
        self, stored: Table, columns: list[str], where: Condition, order: tuple[str, ...] = ()
    ) -> None:
        if stored is tables.lesson_versions:
            overlay, key = tables.proposal_lessons, "lesson_id"
            present: ColumnElement[bool] = overlay.c.document.is_not(None)
        else:
            overlay, key = tables.proposal_folders, "path_mark"
            present = overlay.c.created
        ours = equal(overlay, "proposal_id")
        production = select(*stored.c[*columns]).where(_held(stored), where(stored))
        untouched = production.where(~exists().where(ours, overlay.c[key] == stored.c[key]))
        proposed = select(*overlay.c[*columns]).where(ours, present, where(overlay))
        self.statements: list[Executable] = [
            statement.order_by(*order).limit(bindparam("limit")) if order else statement
            for statement in (production, union_all(untouched, proposed))
        ]


def _among(column: str) -> Condition:
    return lambda table: table.c[column].in_(bindparam("keys", expanding=True))


def _in_range(table: Table) -> ColumnElement[bool]:
    return has_prefix(table.c.sort_key)


def _on_page(table: Table) -> ColumnElement[bool]:
    """In the folder, or below it where `length` cuts paths to the folder's, and past the cursor."""
    inside = func.substr(table.c.path, 1, bindparam("length", type_=Integer)) == bindparam("path")
    past = or_(table.c.sort_key > bindparam("low"), table.c.lesson_id > bindparam("after"))
    return and_(_in_range(table), past, inside)


_lessons, _folders = tables.lesson_versions, tables.folder_versions
_BY_ID = _Query(_lessons, ["document"], _among("lesson_id"))
_BY_MARK = [
    _Query(_lessons, [mark, "document"], _among(mark)) for mark in ("text_mark", "source_mark")
]
_BY_TITLE = _Query(_lessons, ["document"], _among("sort_key"))
# Unlike IS NOT NULL, a range is read from the index on both databases.
_WITH_KEYS = _Query(_lessons, ["document"], lambda table: table.c.source_mark >= b"")
_BY_PREFIX = _Query(
    _lessons, ["lesson_id", "document"], lambda table: has_prefix(table.c.lesson_id), ("lesson_id",)
)
_IDS_AFTER = _Query(
    _lessons, ["lesson_id"], lambda table: table.c.lesson_id > bindparam("after"), ("lesson_id",)
)
_PAGE = _Query(_lessons, ["sort_key", "lesson_id", "document"], _on_page, ("sort_key", "lesson_id"))
_FOLDERS = _Query(_folders, ["path"], _among("path_mark"))
_SUBFOLDERS = _Query(_folders, ["path"], _in_range)
_MOVED_TO = (
    select(_folders.c.moved_to)
    .where(equal(_folders, "project_id", "path_mark"), _folders.c.to_seq <= bindparam("seq"))
    .order_by(_folders.c.to_seq.desc())
    .limit(1)
)


@dataclass(frozen=True)
class StoredSnapshot:
    """Implements `corpus.overlay.Snapshot`."""

    connection: Connection
    project_id: str
    seq: int
    proposal_id: str | None = None

    def lessons(self, lesson_ids: Iterable[str]) -> dict[str, Lesson]:
        found = (rows.lesson_from(row[0]) for row in self._each(_BY_ID, lesson_ids))
        return {lesson.lesson_id: lesson for lesson in found}

    def lessons_starting(self, prefix: str) -> list[Lesson]:
        found = self._run(_BY_PREFIX, limit=5, **prefix_range(prefix))
        return [rows.lesson_from(row.document) for row in found]

    def lesson_ids_after(self, after: str, limit: int) -> list[str]:
        return [row[0] for row in self._run(_IDS_AFTER, after=after, limit=limit)]

    def lessons_marked(self, marks: Collection[bytes]) -> dict[bytes, Lesson]:
        found = (row for query in _BY_MARK for row in self._each(query, marks))
        return {mark: rows.lesson_from(stored) for mark, stored in found}

    def namesakes(self, lessons: Iterable[Lesson]) -> list[Lesson]:
        found = self._each(_BY_TITLE, {rows.lesson_sort_key(lesson) for lesson in lessons})
        return [rows.lesson_from(row[0]) for row in found]

    def lessons_with_keys(self) -> list[Lesson]:
        return [rows.lesson_from(row[0]) for row in self._run(_WITH_KEYS)]

    def lessons_under(self, path: str) -> list[Lesson]:
        return self.page(path, recursive=True, after=None, limit=_EVERYTHING)

    def page(self, path: str, *, recursive: bool, after: Lesson | None, limit: int) -> list[Lesson]:
        """Lessons in order of path and title."""
        bounds = rows.sort_range(path, recursive=recursive)
        if after is not None:
            bounds["low"] = max(bounds["low"], rows.lesson_sort_key(after))
        found = self._run(
            _PAGE,
            path=path,
            length=len(path) if recursive else len(path) + 1,
            after=after.lesson_id if after else "",
            limit=limit,
            **bounds,
        )
        return [rows.lesson_from(row[2]) for row in found]

    def folders(self, paths: Iterable[str]) -> set[str]:
        return {row[0] for row in self._each(_FOLDERS, map(validation.digest, paths))}

    def folders_under(self, path: str, *, recursive: bool = True) -> list[str]:
        near = (
            row[0] for row in self._run(_SUBFOLDERS, **rows.sort_range(path, recursive=recursive))
        )
        if recursive:
            return sorted(found for found in near if paths.parent(found).startswith(path))
        return sorted(found for found in near if paths.parent(found) == path)

    def moved_to(self, path: str) -> str | None:
        values = {
            "project_id": self.project_id,
            "seq": self.seq,
            "path_mark": validation.digest(path),
        }
        return self.connection.execute(_MOVED_TO, values).scalar()

    def count(self) -> int:
        """Lessons in production."""
        statement = select(func.count()).select_from(_lessons).where(_held(_lessons))
        values = {"project_id": self.project_id, "seq": self.seq}
        return self.connection.execute(statement, values).scalar_one()

    def _each(self, query: _Query, keys: Iterable[Any]) -> Iterator[Any]:
        for chunk in chunks(keys):
            yield from self._run(query, keys=chunk)

    def _run(self, query: _Query, **values: Any) -> Iterable[Any]:
        values.update(project_id=self.project_id, seq=self.seq, proposal_id=self.proposal_id)
        statement = query.statements[self.proposal_id is not None]
        return self.connection.execute(statement, values).all()
