"""Running one of the standard library's servers beside a test."""

import threading
from contextlib import contextmanager

_POLL_SECONDS = 0.01


def _start(server):
    threading.Thread(target=server.serve_forever, args=[_POLL_SECONDS], daemon=True).start()


@contextmanager
def in_background(server):
    with server:
        _start(server)
        try:
            yield server
        finally:
            server.shutdown()


class ServesInBackground:
    """For a subclass of such a server, which then serves inside its `with` block."""

    def __enter__(self):
        _start(self)
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
