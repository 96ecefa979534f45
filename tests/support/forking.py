"""Forking servers from one process that has done the imports, which are most of a start."""

import multiprocessing
import os
import subprocess
import threading
from functools import cache
from multiprocessing import forkserver
from pathlib import Path
from unittest.mock import patch

_starting = threading.Lock()


@cache
def _warm_context():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.support.warm_server"])
    with patch.dict(os.environ, PYTHONPATH=str(Path(__file__).parents[2])):
        forkserver.ensure_running()
    return context


def _run_cli(*arguments):
    from tests.support import warm_server

    warm_server.run_cli(*arguments)


class ForkedCli:
    """The CLI in a session of its own, with as much of `subprocess.Popen` as tests use."""

    def __init__(self, arguments, environment, log):
        with _starting:
            self._process = _warm_context().Process(
                target=_run_cli, args=(arguments, environment, log), daemon=True
            )
            self._process.start()
        self.pid = self._process.pid

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("sovara", timeout)
        return self.poll()

    def send_signal(self, number):
        os.kill(self.pid, number)
