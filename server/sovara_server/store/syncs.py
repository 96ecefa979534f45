"""What each synced folder last published. CI keeps no state, so the server does."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, bindparam, func, select

from sovara_server.corpus import validation
from sovara_server.corpus.ids import new_id
from sovara_server.corpus.synced_files import BaseChanges, File
from sovara_server.store import rows
from sovara_server.store.sql import as_json, chunks, equal, execute_many
from sovara_server.store.tables import (
    lesson_versions,
    proposal_events,
    proposals,
    revisions,
    sync_files,
    sync_proposals,
    sync_scopes,
    sync_sources,
)
from sovara_wire.sync import Commit


class ScopeKey(NamedTuple):
    project_id: str
    scope: bytes

    @classmethod
    def of(cls, project_id: str, source: str, path: str) -> "ScopeKey":
        return cls(project_id, validation.digest(source, path))


class Pending(NamedTuple):
    """What applying a sync's proposal records, if the scope is still at `version`."""

    key: ScopeKey
    version: str | None
    commit: Commit | None
    changes: BaseChanges
    branch: str | None = None


class OpenProposal(NamedTuple):
    proposal_id: str
    commit: Commit | None
    branch: str | None


_FILES = equal(sync_files, *ScopeKey._fields)
_SCOPE = equal(sync_scopes, *ScopeKey._fields)
_PENDING = select(sync_proposals).where(equal(sync_proposals, "proposal_id"))
_DROP_FILES = (
    sync_files.delete()
    .where(
        equal(sync_files, "project_id"),
        sync_files.c.lesson_id.in_(bindparam("keys", expanding=True)),
    )
    .returning(sync_files.c.scope)
)


def head(connection: Connection, key: ScopeKey) -> tuple[str | None, Commit | None]:
    """The base's version, and the commit that it came from."""
    row = connection.execute(select(sync_scopes).where(_SCOPE), key._asdict()).first()
    return (None, None) if row is None else (row.version, _commit_from(row.git_commit))


def hashes(connection: Connection, key: ScopeKey) -> dict[str, str]:
    found = connection.execute(select(*sync_files.c["name", "hash"]).where(_FILES), key._asdict())
    return {row[0]: row[1] for row in found}


def names_and_hashes(connection: Connection, key: ScopeKey) -> dict[str, tuple[str, str]]:
    """Those of each lesson's file, by the lesson's ID."""
    statement = select(*sync_files.c["lesson_id", "name", "hash"]).where(_FILES)
    return {row[0]: (row[1], row[2]) for row in connection.execute(statement, key._asdict())}


def files(connection: Connection, key: ScopeKey) -> list[File]:
    statement = select(*sync_files.c["name", "hash", "given_id", "document"]).where(_FILES)
    found = connection.execute(statement, key._asdict())
    every = (File(row[0], row[1], row[2], rows.lesson_from(row[3])) for row in found)
    return sorted(every, key=lambda file: file.name)


def proposed_files(connection: Connection, key: ScopeKey) -> list[File]:
    """The new and changed files of the scope's newest open proposal, if it can still be applied."""
    newest = open_proposals(connection, key)[:1]
    pending = pending_of(connection, newest[0].proposal_id) if newest else None
    if pending is None or pending.version != head(connection, key)[0]:
        return []
    return [file for file in pending.changes.values() if file]


def others(connection: Connection, key: ScopeKey) -> dict[ScopeKey, Commit | None]:
    """The project's other scopes, each with the commit last published, or else proposed."""
    found: dict[ScopeKey, Commit | None] = {}
    waiting = (
        select(*sync_proposals.c["scope", "git_commit"])
        .join(proposals, proposals.c.proposal_id == sync_proposals.c.proposal_id)
        .order_by(proposals.c.number)
    )
    published = select(*sync_scopes.c["scope", "git_commit"])
    for table, statement in ((sync_proposals, waiting), (sync_scopes, published)):
        theirs = statement.where(table.c.project_id == key.project_id, table.c.scope != key.scope)
        for scope, commit in connection.execute(theirs):
            found[ScopeKey(key.project_id, scope)] = _commit_from(commit)
    return found


def names(connection: Connection, project_id: str) -> dict[ScopeKey, tuple[str, str]]:
    """Each scope's source and path. One that was last synced under schema 0001 has none."""
    found = connection.execute(select(sync_sources).where(sync_sources.c.project_id == project_id))
    return {ScopeKey(project_id, row.scope): (row.source, row.path) for row in found}


def keep_name(connection: Connection, key: ScopeKey, source: str, path: str) -> None:
    if key not in names(connection, key.project_id):
        connection.execute(sync_sources.insert(), {**key._asdict(), "source": source, "path": path})


def titles(connection: Connection, project_id: str) -> list[str]:
    """Every title that a sync has given a proposal."""
    statement = (
        select(proposal_events.c.body)
        .join(proposals, proposals.c.proposal_id == proposal_events.c.proposal_id)
        .where(proposals.c.project_id == project_id, proposal_events.c.kind == "synced")
    )
    return list(connection.scalars(statement.distinct()))


def removed_by_a_sync(connection: Connection, project_id: str, keys: Iterable[str]) -> set[str]:
    """Those of the lessons that are gone because their files were deleted."""
    found: set[str] = set()
    for chunk in chunks(keys):
        last = (
            select(lesson_versions.c.lesson_id, func.max(lesson_versions.c.to_seq).label("seq"))
            .where(equal(lesson_versions, "project_id"), lesson_versions.c.lesson_id.in_(chunk))
            .group_by(lesson_versions.c.lesson_id)
            .subquery()
        )
        statement = (
            select(last.c.lesson_id)
            .join(revisions, (revisions.c.seq == last.c.seq) & equal(revisions, "project_id"))
            .join(proposal_events, proposal_events.c.proposal_id == revisions.c.proposal_id)
            .where(proposal_events.c.kind == "synced")
        )
        found.update(connection.scalars(statement, {"project_id": project_id}))
    return found


def removed_with_text(
    connection: Connection, project_id: str, marks: Iterable[bytes]
) -> dict[bytes, str]:
    """For each text, the last lesson that had it, of those that went with their files."""
    table = lesson_versions
    statement = select(*table.c["text_mark", "lesson_id"]).where(table.c.project_id == project_id)
    found: list[tuple[bytes, str]] = []
    for chunk in chunks(marks):
        chosen = statement.where(table.c.text_mark.in_(chunk)).order_by(table.c.to_seq)
        found += ((row[0], row[1]) for row in connection.execute(chosen))
    removed = removed_by_a_sync(connection, project_id, {key for _, key in found})
    return {mark: key for mark, key in found if key in removed}


def record(connection: Connection, pending: Pending) -> None:
    """A lesson has one file, so a scope that adopts it takes it from any other."""
    key = pending.key._asdict()
    losers: set[bytes] = set()
    for chunk in chunks(pending.changes):
        dropped = {"project_id": pending.key.project_id, "keys": chunk}
        losers.update(connection.scalars(_DROP_FILES, dropped))
    for scope in losers - {pending.key.scope}:
        _retire_if_empty(connection, ScopeKey(pending.key.project_id, scope), pending.commit)
    new_rows = (
        {
            "lesson_id": lesson_id,
            "name": file.name,
            "hash": file.hash,
            "given_id": file.given_id,
            "document": rows.document(file.lesson),
        }
        for lesson_id, file in pending.changes.items()
        if file is not None
    )
    execute_many(connection, sync_files.insert(), key, new_rows)
    _advance(connection, pending.key, pending.commit or head(connection, pending.key)[1])


def _retire_if_empty(connection: Connection, key: ScopeKey, commit: Commit | None) -> None:
    """Neither an old proposal nor a late job may bring back a source that another took over."""
    if not hashes(connection, key):
        last = head(connection, key)[1]
        _advance(connection, key, commit if commit and last and commit.follows(last) else last)


def _advance(connection: Connection, key: ScopeKey, commit: Commit | None) -> None:
    connection.execute(sync_scopes.delete().where(_SCOPE), key._asdict())
    row = {**key._asdict(), "version": new_id(), "git_commit": as_json(commit)}
    connection.execute(sync_scopes.insert(), row)


def save_pending(connection: Connection, proposal_id: str, pending: Pending) -> None:
    delete_pending(connection, proposal_id)
    row = {
        "proposal_id": proposal_id,
        **pending.key._asdict(),
        "version": pending.version,
        "git_commit": as_json(pending.commit),
        "changes": as_json(pending.changes),
        "branch": pending.branch,
    }
    connection.execute(sync_proposals.insert(), row)


def delete_pending(connection: Connection, proposal_id: str) -> None:
    connection.execute(sync_proposals.delete().where(sync_proposals.c.proposal_id == proposal_id))


def pending_of(connection: Connection, proposal_id: str) -> Pending | None:
    row = connection.execute(_PENDING, {"proposal_id": proposal_id}).first()
    if row is None:
        return None
    changes = msgspec.json.decode(row.changes, type=BaseChanges)
    key = ScopeKey(row.project_id, row.scope)
    return Pending(key, row.version, _commit_from(row.git_commit), changes, row.branch)


def changes_of(connection: Connection, proposal: OpenProposal) -> BaseChanges:
    pending = pending_of(connection, proposal.proposal_id)
    assert pending is not None
    return pending.changes


def is_sync(connection: Connection, proposal_id: str) -> bool:
    statement = select(sync_proposals.c.scope).where(sync_proposals.c.proposal_id == proposal_id)
    return connection.execute(statement).first() is not None


def open_proposals(connection: Connection, key: ScopeKey) -> list[OpenProposal]:
    """Newest first."""
    table = sync_proposals
    same = (proposals.c.proposal_id == table.c.proposal_id) & equal(proposals, "project_id")
    statement = (
        select(table.c.proposal_id, table.c.git_commit, table.c.branch)
        .join_from(table, proposals, same)
        .where(equal(table, *ScopeKey._fields), proposals.c.status == "open")
        .order_by(proposals.c.number.desc())
    )
    found = connection.execute(statement, key._asdict())
    return [OpenProposal(row[0], _commit_from(row[1]), row[2]) for row in found]


def _commit_from(stored: str) -> Commit | None:
    commit: Commit | None = msgspec.json.decode(stored, type=Commit | None)
    return commit
