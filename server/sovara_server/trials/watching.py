"""Ending the trials that no request to their project ends.

An end date comes, an approver's token expires or is revoked, or a parent project changes.
A process looks once as it starts, and from then on only while it knows of a trial.
"""

import threading
from collections.abc import Callable

from sovara_server.access.call import Caller
from sovara_server.background.failures import for_caller
from sovara_server.background.repeating import start_loop
from sovara_server.protection.trial_clearance import end_uncleared_trial, is_cleared
from sovara_server.store import projects, trials
from sovara_server.store.database import Database
from sovara_wire.errors import StorageFull, Unreachable

_EVERY_SECONDS = 2
_SERVER = Caller(token_id="", name=trials.SERVER, role="reader")
_may_be_running = threading.Event()


def notice_trial() -> None:
    """For a request that starts a trial, or finds one that another replica may have started."""
    _may_be_running.set()


def start_watching(database: Database) -> Callable[[], None]:
    """For the life of the process, or until the returned function is called."""
    _may_be_running.set()
    return start_loop(_watch, database)


def _watch(database: Database, stopped: threading.Event) -> None:
    while not stopped.wait(_EVERY_SECONDS):
        try:
            look_if_needed(database)
        except (Unreachable, StorageFull):
            # Requests already report these, and the next round tries again.
            pass
        except Exception as error:
            for_caller(error, "the watching of trials")


def look_if_needed(database: Database) -> None:
    if not _may_be_running.is_set():
        return
    # Cleared before the look, so that a trial which starts meanwhile is not missed.
    _may_be_running.clear()
    look_again = True
    try:
        look_again = end_lapsed_trials(database)
    finally:
        if look_again:
            _may_be_running.set()


def end_lapsed_trials(database: Database) -> bool:
    """Returns whether there was any trial to look at."""
    with database.read() as connection:
        unended = trials.every_unended(connection)
        lapsed = [
            trial.project_id
            for trial in unended
            if trial.is_past_its_end or not is_cleared(connection, _SERVER, trial)
        ]
    for project_id in lapsed:
        # Judged again under the lock, since another replica may have come first.
        with database.write(project_id) as connection:
            projects.get(connection, project_id, lock=True)
            trial = trials.unended(connection, project_id)
            if trial is not None and trial.is_past_its_end:
                trials.end(connection, trial, "expired", trials.SERVER)
            end_uncleared_trial(connection, _SERVER, project_id)
    return bool(unended)
