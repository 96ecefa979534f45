"""The bound on what a local copy remembers of its sessions, however busy it is."""

from sqlalchemy import Connection, select

from sovara_server.store.forward_queue import MOST_ENTRIES
from sovara_server.store.tables import deliveries, outcomes, session_memory, trial_sessions

# More than the queue can name, so that a row is forwarded before it goes.
MOST_ROWS = 2 * MOST_ENTRIES


def keep_newest(connection: Connection) -> None:
    for age in (
        deliveries.c.number,
        outcomes.c.at,
        session_memory.c.changed_at,
        trial_sessions.c.affected_at,
    ):
        oldest_kept = select(age).order_by(age.desc()).offset(MOST_ROWS - 1).limit(1)
        if (cut := connection.scalar(oldest_kept)) is not None:
            connection.execute(age.table.delete().where(age < cut))
