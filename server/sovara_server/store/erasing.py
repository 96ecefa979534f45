"""Rewriting a project's rows as `erasure_rules` says."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Protocol

import msgspec
from sqlalchemy import ColumnElement, Connection, Table, and_, bindparam, select, true

from sovara_server.corpus import validation
from sovara_server.corpus.ids import new_id
from sovara_server.corpus.synced_files import BaseChanges, File
from sovara_server.store import drops, history, rows, tables
from sovara_server.store.erasure_rules import RULES, Rule
from sovara_server.store.sql import chunks
from sovara_wire.lessons import Lesson

_VERSIONS = (tables.lesson_versions, tables.folder_versions)
_PROPOSED = (tables.proposal_lessons, tables.proposal_folders)
_LESSON_COLUMNS = (
    tables.lesson_versions.c.document,
    *tables.proposal_lessons.c["document", "before"],
    *tables.trial_lessons.c["document", "before"],
)


class Replacing(Protocol):
    def text(self, stored: str) -> str: ...
    def json(self, stored: str) -> str: ...
    def hash(self, stored: Any) -> Any: ...


class Change(NamedTuple):
    key: dict[str, Any]
    """The row's primary key."""
    values: dict[str, Any]


class Plan(NamedTuple):
    project_id: str
    changes: dict[Table, list[Change]]

    def records(self) -> dict[str, int]:
        return {RULES[table].label: len(found) for table, found in self.changes.items() if found}

    def lesson_ids(self) -> list[str]:
        return sorted({each.key["lesson_id"] for each in self.changes[tables.lesson_versions]})

    def edited_proposal_ids(self) -> set[str]:
        """Those whose title or changes are no longer what a reviewer read."""
        edited = [each for each in self.changes[tables.proposals] if "title" in each.values]
        edited += (each for table in _PROPOSED for each in self.changes[table])
        return {each.key["proposal_id"] for each in edited}


def plan(connection: Connection, project_id: str, replacing: Replacing) -> Plan:
    """Reads each row once, and keeps only what changes."""
    changes = {table: list(_changes(connection, project_id, table, replacing)) for table in RULES}
    return Plan(project_id, changes)


def write(connection: Connection, planned: Plan) -> None:
    for table, changes in planned.changes.items():
        if column := RULES[table].deleted_by:
            for chunk in chunks({change.key[column] for change in changes}):
                connection.execute(table.delete().where(table.c[column].in_(chunk)))
        else:
            _update(connection, table, changes)
    if planned.changes[tables.cases]:
        project = Change({"project_id": planned.project_id}, {"cases_version": new_id()})
        _update(connection, tables.projects, [project])
    _drop_origins(connection, planned)
    _seal_again(connection, planned)


def stored_lessons(connection: Connection, project_id: str | None) -> Iterator[Lesson]:
    """Every version, proposed or published. With None, of every project."""
    for column in _LESSON_COLUMNS:
        for row in _rows(connection, project_id, column.table, column.name):
            if row[column.name] is not None:
                yield rows.lesson_from(row[column.name])
    if project_id is not None:
        yield from (file.lesson for file in synced_files(connection, project_id))


def synced_files(connection: Connection, project_id: str) -> Iterator[File]:
    for row in _rows(connection, project_id, tables.sync_files):
        yield File(row["name"], row["hash"], row["given_id"], rows.lesson_from(row["document"]))
    for row in _rows(connection, project_id, tables.sync_proposals, "changes"):
        yield from filter(None, msgspec.json.decode(row["changes"], type=BaseChanges).values())


def _rows(
    connection: Connection, project_id: str | None, table: Table, *columns: str
) -> Iterator[Mapping[Any, Any]]:
    statement = select(*table.c[*columns]) if columns else select(table)
    ours = statement.where(_belongs(table, project_id))
    yield from connection.execute(ours.execution_options(yield_per=100)).mappings()


def _belongs(table: Table, project_id: str | None) -> ColumnElement[bool]:
    if project_id is None:
        return true()
    if "project_id" in table.c:
        return table.c.project_id == project_id
    proposals = tables.proposals.c
    ours = select(proposals.proposal_id).where(proposals.project_id == project_id)
    return table.c.proposal_id.in_(ours)


def _changes(
    connection: Connection, project_id: str, table: Table, replacing: Replacing
) -> Iterator[Change]:
    rule = RULES[table]
    ways = ((rule.text, replacing.text), (rule.json, replacing.json), (rule.hashes, replacing.hash))
    columns = [(name, replace) for names, replace in ways for name in names.split()]
    if not columns:
        return
    for row in _rows(connection, project_id, table):
        values = {}
        for name, replace in columns:
            old = row[name]
            if isinstance(old, bytes) and name in rule.json.split():
                old = old.decode()
            if old is not None and (new := replace(old)) != old:
                values[name] = new.encode() if type(new) is not type(row[name]) else new
        if values:
            key = {column.name: row[column.name] for column in table.primary_key}
            yield Change(key, values | _derived(rule, values))


def _derived(rule: Rule, values: dict[str, Any]) -> dict[str, Any]:
    if "text_mark" in rule.derived and "document" in values:
        # The document stays as it is, since an older one lacks the newer fields.
        return rows.lesson_columns(rows.lesson_from(values["document"])) | values
    if "path_mark" in rule.derived and "path" in values:
        return rows.folder_columns(values["path"])
    return {}


def _update(connection: Connection, table: Table, changes: list[Change]) -> None:
    by_key = and_(*(column == bindparam(f"old_{column.name}") for column in table.primary_key))
    # One statement can set only the same columns of each row.
    batches = defaultdict(list)
    for key, values in changes:
        batches[tuple(values)].append({f"old_{name}": old for name, old in key.items()} | values)
    for batch in batches.values():
        for chunk in chunks(batch):
            connection.execute(table.update().where(by_key), chunk)


def _drop_origins(connection: Connection, planned: Plan) -> None:
    """An import leaves a hash of each lesson's source, in case its change is dropped."""
    proposed = (each.key["lesson_id"] for each in planned.changes[tables.proposal_lessons])
    changed = {*planned.lesson_ids(), *proposed}
    for row in list(_rows(connection, planned.project_id, tables.proposal_origins, "proposal_id")):
        origins = drops.origins(connection, row["proposal_id"])
        if stale := changed.intersection(origins.imported):
            origins.imported = {key: x for key, x in origins.imported.items() if key not in stale}
            drops.save_origins(connection, row["proposal_id"], origins)


def _seal_again(connection: Connection, planned: Plan) -> None:
    """Only the revisions whose rows changed, so that a check still finds damage to any other."""
    if not any(planned.changes[table] for table in _VERSIONS):
        return
    touched: set[int] = set()
    ended, started = defaultdict(list), defaultdict(list)
    for table in _VERSIONS:
        is_lesson = table is tables.lesson_versions
        key, text = ("lesson_id", "document") if is_lesson else ("path", "path")
        changed = {
            (each.values.get(key, each.key.get(key)), each.key["to_seq"])
            for each in planned.changes[table]
            if text in each.values
        }
        for row in _rows(connection, planned.project_id, table):
            ended[row["to_seq"]].append(row[key])
            started[row["from_seq"]].append(validation.digest(row[text]))
            if (row[key], row["to_seq"]) in changed:
                touched.update((row["from_seq"], row["to_seq"]))
    seals = [
        Change(
            {"project_id": planned.project_id, "seq": seq},
            {"digest": history.digest(ended[seq], started[seq])},
        )
        for seq in touched - {tables.LIVE}
    ]
    _update(connection, tables.revisions, seals)
