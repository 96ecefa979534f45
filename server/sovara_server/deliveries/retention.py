"""Deleting old records of deliveries. Reads ignore expired rows at once; this frees their space."""

from sovara_server.access.call import ProjectCall
from sovara_server.deliveries.copy_call import CopyCall
from sovara_server.indexing.engine import Engine
from sovara_server.store import (
    copy_limits,
    deliveries,
    followers,
    outcomes,
    receipts,
    session_memory,
    trial_sessions,
)
from sovara_server.store.database import Connection, Database
from sovara_server.store.projects import ProjectRow


def tidy_hourly(call: ProjectCall, engine: Engine) -> None:
    engine.run_hourly(_tidy_copy if isinstance(call, CopyCall) else _tidy_server, call.project)


def _tidy_server(database: Database, project: ProjectRow) -> None:
    with database.write(durable=False) as connection:
        _expire(connection, project)
        followers.expire(connection, project.project_id, project.deliveries_kept_for)
        # Writes delete old receipts too, but a server may go for months with few of those.
        receipts.expire(connection)


def _tidy_copy(database: Database, project: ProjectRow) -> None:
    with database.write(durable=False) as connection:
        _expire(connection, project)
        running_id = trial.trial_id if (trial := project.running_trial) else None
        trial_sessions.expire_in_copy(connection, running_id, project.deliveries_kept_for)
        copy_limits.keep_newest(connection)


def _expire(connection: Connection, project: ProjectRow) -> None:
    deliveries.expire(connection, project.project_id, project.deliveries_kept_for)
    session_memory.expire(connection, project.project_id, project.deliveries_kept_for)
    outcomes.expire(connection, project.project_id, project.deliveries_kept_for)
