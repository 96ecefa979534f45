"""Sessions on a chosen side of a trial, and what the server has counted of them."""

from contextlib import closing
from itertools import count

from sqlalchemy import select

from sovara_server.corpus.ids import new_id
from sovara_server.corpus.trial_sides import side_of
from sovara_server.process.foreground import open_database
from sovara_server.store.sql import timestamp
from sovara_server.store.tables import trial_sessions, trials

_numbers = count()


def session_on(side, trial):
    """A name that no other test has."""
    names = (f"session-{number}" for number in _numbers)
    return next(name for name in names if side_of(trial.trial_id, name, trial.share) == side)


def pair(trial):
    return session_on("production", trial), session_on("proposal", trial)


def counted(database, trial):
    """Each affected session's row, by its name."""
    chosen = trial_sessions.select().where(trial_sessions.c.trial_id == trial.trial_id)
    with database.connect() as connection:
        return {row.session: row for row in connection.execute(chosen)}


def add_outcomes(server, trial, **successes_and_failures):
    """Store sessions whose traces are gone, which is far quicker than running them."""
    rows = [
        {"session": new_id(), "side": side, "kept_success": success}
        for side, (successes, failures) in successes_and_failures.items()
        for success in [1] * successes + [0] * failures
    ]
    owner = select(trials.c.project_id).where(trials.c.trial_id == trial.trial_id)
    with closing(open_database(server.database)) as database, database.write() as connection:
        insert = trial_sessions.insert().values(
            project_id=connection.scalar(owner),
            trial_id=trial.trial_id,
            share=trial.share,
            affected_at=timestamp(),
        )
        connection.execute(insert, rows)
