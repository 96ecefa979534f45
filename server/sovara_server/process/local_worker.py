"""The local server's one worker, which announces itself once it answers, and stops when idle."""

import atexit
import getpass
import json
import os
import signal
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from http.client import HTTPConnection
from typing import Any

import falcon

from sovara_server.access import tokens
from sovara_server.access.call import Call, Caller
from sovara_server.access.users import LOCAL_OWNER
from sovara_server.api.app import Api
from sovara_server.api.routes import Route
from sovara_server.following.routes import list_copies, remove_copies
from sovara_server.process import memory
from sovara_server.process.foreground import open_database
from sovara_server.process.local_exit import exit_on_failure
from sovara_server.trials.watching import start_watching
from sovara_server.webhooks.polling import start_sending
from sovara_wire import __version__
from sovara_wire.copies import LIST_COPIES, REMOVE_COPIES
from sovara_wire.endpoints import Endpoint, NoRequest
from sovara_wire.home import Home, LocalState, write_private
from sovara_wire.projects import Health
from sovara_wire.server_settings import ServerSettings

IDLE_SECONDS = 30 * 60
# Not in the table of endpoints, since no team server has it.
_STOP = Endpoint("POST", "/v1/stop", "admin", NoRequest, Health)


class LocalWorker:
    """The API, counting requests so that it can stop once it has been idle."""

    def __init__(self, home: Home, port: int) -> None:
        self._home = home
        settings = ServerSettings.from_file(home.settings)
        self._database = database = open_database(str(home.database))
        self._state = LocalState(port, tokens.new_secret(), __version__, os.getpid())
        owner = {tokens.secret_hash(self._state.token): Caller(LOCAL_OWNER, _user_name(), "admin")}
        routes = (
            Route("stop", _STOP, self.stop),
            Route("list_copies", LIST_COPIES, list_copies),
            Route("remove_copies", REMOVE_COPIES, remove_copies),
        )
        api = Api(
            database,
            settings,
            owners=owner,
            extra_routes=routes,
            copies_folder=home.copies,
            personal_project=home.personal_project,
        )
        self._api, self._jobs, self._copies = api, api.jobs, api.copies
        self._without_pages = api.wsgi()
        self._serving: set[int] = set()
        self._last_served: float | None = None
        self._stopping = threading.Event()
        self._closing, self._is_closed = threading.Lock(), False
        self._stop_sending = start_sending(database)
        self._stop_watching = start_watching(database)
        atexit.register(self._close)
        threading.Thread(target=self._supervise, daemon=True).start()

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        self._serving.add(threading.get_ident())
        try:
            is_for_api = environ["PATH_INFO"].startswith(("/v1/", "/healthz"))
            app = self._without_pages if is_for_api else self._with_pages
            return app(environ, start_response)
        finally:
            self._last_served = time.monotonic()
            self._serving.discard(threading.get_ident())

    @cached_property
    def _with_pages(self) -> falcon.App[falcon.Request, falcon.Response]:
        """Made for the first page, since a hook may be waiting for the start."""
        from sovara_server.web.site import with_pages

        return with_pages(self._api)

    def stop(self, call: Call) -> Health:
        """Stop the local server."""
        call.caller.require_server_wide("stop the server")
        self._stopping.set()
        return Health("stopping")

    def _supervise(self) -> None:
        with exit_on_failure(self._home):
            self._announce()
            tidied_after = None
            while not self._stopping.wait(1) and self._home.state.exists() and not self._is_idle():
                if not (self._serving or self._jobs.busy):
                    memory.release_unused(has_worked=self._last_served != tidied_after)
                    tidied_after = self._last_served
            # Not left to the exit, since on Windows this signal ends the process at once.
            self._close()
            os.kill(os.getpid(), signal.SIGTERM)

    def _close(self) -> None:
        with self._closing:
            if self._is_closed:
                return
            self._is_closed = True
            self._home.state.unlink(missing_ok=True)
            if self._copies:
                self._copies.close()
            self._stop_sending()
            self._stop_watching()
            # So that SQLite folds its log into the database's one file, which people may copy.
            self._database.close()

    def _announce(self) -> None:
        # The port is announced only once this very process has answered on it.
        while self._last_served is None:
            with suppress(OSError):
                probe = HTTPConnection("127.0.0.1", self._state.port, timeout=1)
                probe.request("GET", "/healthz")
                probe.getresponse().close()
                probe.close()
            time.sleep(0.005)
        write_private(self._home.state, json.dumps(self._state._asdict()))

    def _is_idle(self) -> bool:
        if self._jobs.busy:
            self._last_served = time.monotonic()
        return not self._serving and time.monotonic() - (self._last_served or 0) > IDLE_SECONDS


def _user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "local"
