"""Projects, each with the head of its line of revisions."""

from collections.abc import Mapping
from datetime import timedelta
from functools import lru_cache
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, select

from sovara_server.corpus.ids import new_id
from sovara_server.store.snapshot import StoredSnapshot
from sovara_server.store.sql import DriverQuery, as_json, equal, has_prefix, prefix_range, timestamp
from sovara_server.store.tables import projects, revisions
from sovara_wire.projects import Settings
from sovara_wire.protection import ProtectedFolder
from sovara_wire.trials import RunningTrial


class ProjectRow(NamedTuple):
    project_id: str
    name: str
    head_seq: int
    head_revision_id: str
    stored_settings: str = "{}"
    stored_ineffective_lessons: str = "{}"
    cases_version: str = ""
    stored_parents: str = "[]"
    archived_at: str | None = None
    stored_protection: str = "[]"
    last_erasure_id: str | None = None
    stored_trial: str | None = None

    @property
    def running_trial(self) -> RunningTrial | None:
        """None from its end date on, even before that end is recorded."""
        if self.stored_trial is None:
            return None
        trial = _trial_from(self.stored_trial)
        return trial if timestamp() < trial.ends_at else None

    @property
    def parent_ids(self) -> tuple[str, ...]:
        return _parents_from(self.stored_parents)

    @property
    def protected_folders(self) -> tuple[ProtectedFolder, ...]:
        return _protected_from(self.stored_protection)

    @property
    def deliveries_kept_for(self) -> timedelta:
        return timedelta(days=self.settings.delivery_days)

    @property
    def traces_kept_for(self) -> timedelta:
        return timedelta(days=self.settings.trace_days)

    @property
    def ineffective(self) -> Mapping[str, bytes]:
        """For each lesson that ranks lower, the wording that earned it."""
        return _ineffective_from(self.stored_ineffective_lessons)

    @property
    def settings(self) -> Settings:
        return _settings_from(self.stored_settings)

    def snapshot(self, connection: Connection, seq: int | None = None) -> StoredSnapshot:
        return StoredSnapshot(connection, self.project_id, self.head_seq if seq is None else seq)


_settings_from = lru_cache(maxsize=256)(msgspec.json.Decoder(Settings).decode)
_ineffective_from = lru_cache(maxsize=256)(msgspec.json.Decoder(dict[str, bytes]).decode)
_parents_from = lru_cache(maxsize=256)(msgspec.json.Decoder(tuple[str, ...]).decode)
_protected_from = lru_cache(maxsize=256)(msgspec.json.Decoder(tuple[ProtectedFolder, ...]).decode)
_trial_from = lru_cache(maxsize=256)(msgspec.json.Decoder(RunningTrial).decode)
_ALL = select(*projects.c[*ProjectRow._fields])
_BY_ID = DriverQuery(_ALL.where(equal(projects, "project_id")))
_LOCKED = DriverQuery(_ALL.where(equal(projects, "project_id")).with_for_update())
_BY_NAME = DriverQuery(_ALL.where(equal(projects, "name")))
_BY_PREFIX = _ALL.where(has_prefix(projects.c.project_id)).limit(5)


def create(connection: Connection, name: str, author: str) -> ProjectRow:
    project, now = ProjectRow(new_id(), name, 0, new_id()), timestamp()
    connection.execute(projects.insert(), {**project._asdict(), "created_at": now})
    empty_revision = revisions.insert().values(
        project_id=project.project_id,
        seq=0,
        revision_id=project.head_revision_id,
        title="Create the project",
        author=author,
        published_at=now,
        changes=0,
        proposed_by=author,
        digest=b"",
    )
    connection.execute(empty_revision)
    return project


def set_columns(connection: Connection, project_id: str, **values: str | None) -> None:
    connection.execute(projects.update().where(projects.c.project_id == project_id).values(values))


def save_settings(connection: Connection, project_id: str, stored: str) -> None:
    set_columns(connection, project_id, stored_settings=stored)


def save_ineffective(connection: Connection, project_id: str, listed: dict[str, bytes]) -> None:
    stored = as_json(listed)
    set_columns(connection, project_id, stored_ineffective_lessons=stored)


def save_parents(connection: Connection, project_id: str, parent_ids: list[str]) -> None:
    set_columns(connection, project_id, stored_parents=as_json(parent_ids))


def rename(connection: Connection, project_id: str, name: str) -> None:
    set_columns(connection, project_id, name=name)


def save_archived_at(connection: Connection, project_id: str, archived_at: str | None) -> None:
    set_columns(connection, project_id, archived_at=archived_at)


def every(connection: Connection) -> list[ProjectRow]:
    found = (ProjectRow(*row) for row in connection.execute(_ALL))
    return sorted(found, key=lambda project: project.name)


def get(connection: Connection, project_id: str, *, lock: bool = False) -> ProjectRow:
    """With `lock`, other writers to the project wait until this transaction ends."""
    query = _LOCKED if lock else _BY_ID
    return ProjectRow(*query.rows(connection, project_id=project_id)[0])


def named(connection: Connection, name: str) -> ProjectRow | None:
    rows = _BY_NAME.rows(connection, name=name)
    return ProjectRow(*rows[0]) if rows else None


def starting(connection: Connection, prefix: str) -> list[ProjectRow]:
    return [ProjectRow(*row) for row in connection.execute(_BY_PREFIX, prefix_range(prefix))]
