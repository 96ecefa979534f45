"""The entry point of the local server, which the first command starts in the background."""

import gc
import sys
from functools import partial
from typing import Any

from sovara_server.process.local_exit import exit_on_failure
from sovara_wire.home import Home, take_lock


def main(home: Home) -> None:
    with exit_on_failure(home):
        # Taken before the slow imports, so that other commands see that a server is starting.
        if take_lock(home.server_lock, timeout=2) is None:
            sys.exit("Another local server is running.")
        from sovara_server.process import memory, serving

        memory.share_one_heap()
        host, port = serving.claim_port("127.0.0.1", 0)
        serving.serve(partial(_application, home, port), host, port)


def _application(home: Home, port: int) -> Any:
    # Only now, since `serve` has settings to make before NumPy loads.
    from sovara_server.process.local_worker import LocalWorker

    return LocalWorker(home, port)


if __name__ == "__main__":
    # `serve` turns it on again, once the imports are done.
    gc.disable()
    # The real stdout is kept for `exit_on_failure`.
    sys.stdout = sys.stderr
    # httpx would load its own command line, and with it Click, Rich and Pygments.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    main(Home(sys.argv[1]))
