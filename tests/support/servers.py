"""Real servers on loopback, each in a process group of its own."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import httpx

from sovara_cli import Client
from sovara_server.access.tokens import issue_admin
from sovara_server.process.serving import claim_port
from tests.support.databases import open_migrated
from tests.support.forking import ForkedCli

SOVARA = [sys.executable, "-m", "sovara_cli"]


def clean_environment(**extra):
    kept = {
        key: value
        for key, value in os.environ.items()
        if not key.startswith("SOVARA_") and key not in ("FORCE_COLOR", "NO_COLOR")
    }
    return kept | {key: str(value) for key, value in extra.items()}


def free_port():
    return claim_port("127.0.0.1", 0)[1]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


class Server:
    """`sovara server run`, with an admin token, and with no model unless one is named.

    In a test it is forked from a warm process, unless it is `cold`, which is how users start it.
    Elsewhere it is forked only if it is `warm`.
    One with flags is always cold, since `--workers` changes how metrics are imported.
    """

    def __init__(self, folder, database=None, *, flags=(), cold=False, warm=False, **environment):
        self._forks = (warm or "PYTEST_CURRENT_TEST" in os.environ) and not (cold or flags)
        self.database = database or f"sqlite:///{folder}/server.db"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder / f"server-{self.port}.log"
        self.flags = list(flags)
        environment.setdefault("SOVARA_EMBEDDING_MODEL", "none")
        self.environment = clean_environment(SOVARA_HOME=folder / "server-home", **environment)
        self.process = None
        opened = open_migrated(self.database)
        self.token = issue_admin(opened, "admin")
        opened.close()

    def arguments(self):
        return ["--database", self.database]

    def start(self, seconds=60):
        arguments = ["server", "run", "--port", str(self.port), *self.arguments()]
        self.process = self._launch([*arguments, *self.flags])
        with self.http() as http:
            wait_until(lambda: self._answers(http), seconds)
        return self

    def _launch(self, arguments):
        with self.log.open("ab") as log:
            if self._forks:
                return ForkedCli(arguments, self.environment, self.log)
            return subprocess.Popen(
                [*SOVARA, *arguments],
                env=self.environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _answers(self, http):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(httpx.TransportError):
            return http.get("/healthz").is_success
        return False

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        wait_until(self.port_is_free)

    def port_is_free(self):
        with suppress(Exception):
            return claim_port("127.0.0.1", self.port)
        return False

    def restart(self):
        self.kill()
        return self.start()

    def client(self, token=None):
        return Client(self.url, token or self.token)

    def http(self, token=None):
        headers = {"Authorization": f"Bearer {token or self.token}"}
        transport = httpx.HTTPTransport(verify=False)
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, transport=transport)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
