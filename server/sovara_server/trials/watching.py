"""Ending the trials that no request to their project ends.

An end date comes, an approver's token expires or is revoked, or a parent project changes.
"""

import threading

from sovara_server.access.call import Caller
from sovara_server.background.failures import for_caller
from sovara_server.protection.trial_clearance import end_uncleared_trial, is_cleared
from sovara_server.store import projects, trials
from sovara_server.store.database import Database
from sovara_wire.errors import StorageFull, Unreachable

_EVERY_SECONDS = 2
_SERVER = Caller(token_id="", name=trials.SERVER, role="reader")


def start_watching(database: Database) -> threading.Event:
    """For the life of the process, or until the returned event is set."""
    stopped = threading.Event()
    threading.Thread(target=_watch, args=(database, stopped), daemon=True).start()
    return stopped


def _watch(database: Database, stopped: threading.Event) -> None:
    while not stopped.wait(_EVERY_SECONDS):
        try:
            end_lapsed_trials(database)
        except (Unreachable, StorageFull):
            # Requests already report these, and the next round tries again.
            pass
        except Exception as error:
            for_caller(error, "the watching of trials")


def end_lapsed_trials(database: Database) -> None:
    with database.read() as connection:
        lapsed = [
            trial.project_id
            for trial in trials.every_unended(connection)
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
