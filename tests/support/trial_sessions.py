"""Sessions on a chosen side of a trial, and what the server has counted of them."""

from itertools import count

from sovara_server.corpus.trial_sides import side_of
from sovara_server.store.tables import trial_sessions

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
