"""Jobs. One that is running proves it by a heartbeat, since any replica may be asked."""

from datetime import timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from sovara_server.store.sql import equal, timestamp
from sovara_server.store.tables import jobs
from sovara_wire import codec
from sovara_wire.jobs import JobStatus

_KEPT_FOR = timedelta(days=7)


class JobRow(NamedTuple):
    job_id: str
    project_id: str
    kind: str
    author_id: str
    status: JobStatus
    beat_at: str
    done: int = 0
    total: int = 0
    outcome: str | None = None


_BY_ID = select(*jobs.c[*JobRow._fields]).where(equal(jobs, "project_id", "job_id"))


def add(connection: Connection, job: JobRow) -> None:
    connection.execute(jobs.delete().where(jobs.c.beat_at < timestamp(-_KEPT_FOR)))
    connection.execute(jobs.insert(), job._asdict())


def get(connection: Connection, project_id: str, job_id: str) -> JobRow | None:
    row = connection.execute(_BY_ID, {"project_id": project_id, "job_id": job_id}).first()
    return None if row is None else JobRow(*row)


def running_ids(connection: Connection, project_id: str) -> list[str]:
    statement = select(jobs.c.job_id).filter_by(project_id=project_id, status="running")
    return list(connection.scalars(statement))


def update(connection: Connection, job_id: str, **values: Any) -> None:
    chosen = jobs.update().where(jobs.c.job_id == job_id)
    connection.execute(chosen.values(beat_at=timestamp(), **values))


def forget_trace(connection: Connection, project_id: str, trace_id: str) -> None:
    """Delete the results that retell a trace. Each of them names the traces that it read."""
    named = jobs.c.outcome.contains(codec.encode(trace_id).decode(), autoescape=True)
    retelling = jobs.c.kind.in_(("capture", "placing", "reflection"))
    connection.execute(jobs.delete().where(jobs.c.project_id == project_id, retelling, named))
