"""Looking for webhooks that have events to send. Every server process does it."""

import threading
import time
from collections.abc import Callable

from sovara_server.background.failures import for_caller
from sovara_server.background.repeating import start_loop
from sovara_server.store import webhooks
from sovara_server.store.database import Database
from sovara_wire.errors import StorageFull, Unreachable

_POLL_SECONDS = 0.5


def start_sending(database: Database) -> Callable[[], None]:
    """For the life of the process, or until the returned function is called."""
    return start_loop(_poll, database)


def _poll(database: Database, stopped: threading.Event) -> None:
    # A thread for each webhook, so that one that hangs delays no other.
    threads: dict[str, threading.Thread] = {}
    while not stopped.wait(_POLL_SECONDS):
        threads = {key: thread for key, thread in threads.items() if thread.is_alive()}
        try:
            with database.connect() as connection:
                due = webhooks.due(connection, ms_from_now(0))
            for key in set(due) - threads.keys():
                # Only now, so that a server without webhooks starts without an HTTP client.
                from sovara_server.webhooks.sending import send_waiting

                arguments = (database, key)
                threads[key] = threading.Thread(target=send_waiting, args=arguments, daemon=True)
                threads[key].start()
        except Exception as error:
            log_unexpected(error)


def ms_from_now(seconds: float) -> int:
    return int((time.time() + seconds) * 1000)


def log_unexpected(error: Exception) -> None:
    """Requests already report a database that is away or full, and the next poll tries again."""
    if not isinstance(error, Unreachable | StorageFull):
        for_caller(error, "the sending of webhooks")
