"""Giving a test's home a local server that already runs, since starting one takes a second."""

import json
import os
from contextlib import contextmanager

from sovara_wire import __version__
from sovara_wire.home import LocalState, take_lock


@contextmanager
def borrowing(home):
    """Yields a function that makes the server on a port the home's local server."""
    home.create()
    lock = take_lock(home.server_lock, 0)

    def borrow(port, token):
        state = LocalState(port, token, __version__, os.getpid())
        home.state.write_text(json.dumps(state._asdict()))

    try:
        yield borrow
    finally:
        os.close(lock)
        home.state.unlink(missing_ok=True)


def without_a_model(home):
    home.create()
    home.settings.write_text('embedding_model = "none"\n')
    return home
