"""Threads that look at the database for as long as the server runs."""

import threading
from collections.abc import Callable

from sovara_server.store.database import Database

_STOP_SECONDS = 5


def start_loop(
    loop: Callable[[Database, threading.Event], None], database: Database
) -> Callable[[], None]:
    """`loop` runs until its event is set. Returns the function that stops it."""
    stopped = threading.Event()
    thread = threading.Thread(target=loop, args=(database, stopped), daemon=True)
    thread.start()

    def stop() -> None:
        stopped.set()
        # While it holds a connection, SQLite can't fold its log into the database's file.
        thread.join(_STOP_SECONDS)

    return stop
