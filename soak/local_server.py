"""A user's real local server, asked as a hook asks it for a team's project."""

import os
import signal
import subprocess
import sys

import httpx

from soak.journal import PATIENCE_SECONDS
from sovara_wire import following
from sovara_wire.home import Home
from tests.support.servers import clean_environment, wait_until


class FollowingServer:
    """It runs in a process group of its own, with no embedding model."""

    def __init__(self, folder, team_url, token, project):
        self.home, self.process = Home(folder), None
        self.home.create()
        self.home.settings.write_text('embedding_model = "none"\n')
        self._follow = following.encode(following.Upstream(team_url, token, {}))
        self._path = f"/v1/projects/{project}/retrieve"
        self._http = httpx.Client(trust_env=False, verify=False, timeout=PATIENCE_SECONDS)

    def start(self):
        self.home.state.unlink(missing_ok=True)
        with self.home.log.open("ab") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "sovara_server.process.local", str(self.home.path)],
                env=clean_environment(),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        wait_until(self._started, PATIENCE_SECONDS)
        return self

    def kill(self):
        # Once a process has been waited for, its ID may be someone else's.
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        wait_until(lambda: not self.home.server_is_alive())

    def retrieve(self, **request):
        """The HTTP response. While the server is down, it raises `httpx.TransportError`."""
        return self._send("POST", self._path, {following.HEADER: self._follow}, request)

    def queued(self):
        copies = self._send("GET", "/v1/copies", {}).raise_for_status().json()["copies"]
        return sum(copy["queued"] for copy in copies)

    def _send(self, method, path, headers, body=None):
        # Its old port may by now be another program's.
        if (state := self.home.running_server()) is None:
            raise httpx.ConnectError("The local server is not running.")
        headers = headers | {"Authorization": f"Bearer {state.token}"}
        return self._http.request(method, state.url + path, headers=headers, json=body)

    def _started(self):
        assert self.process.poll() is None, self.home.log.read_text()
        try:
            return self._send("GET", "/healthz", {}).is_success
        except httpx.TransportError:
            return False

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
        self._http.close()
