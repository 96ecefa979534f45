"""Waiting for the server's long work."""

import time
from collections.abc import Callable
from typing import TypeVar

from sovara_cli.client.transport import Transport, project_route
from sovara_wire import codec
from sovara_wire.errors import Unreachable, error_from_json
from sovara_wire.jobs import Job

T = TypeVar("T")
OnProgress = Callable[[int, int], None]
_RESTART_SECONDS = 30


class Waiting(Transport):
    def _run_job(
        self,
        project: str,
        route: str,
        request: object,
        result: type[T],
        on_progress: OnProgress | None = None,
    ) -> T:
        """Start a job and wait for it, through a restart of the server if need be."""
        job = self._send("POST", route, Job, request)
        started = heard_at = time.monotonic()
        while job.status == "running":
            time.sleep(min(0.005 + (time.monotonic() - started) / 20, 0.5))
            try:
                job = self._send("GET", project_route(project, "jobs", job.job_id), Job)
                heard_at = time.monotonic()
            except Unreachable:
                if time.monotonic() - heard_at > _RESTART_SECONDS:
                    raise
            if on_progress is not None:
                on_progress(job.done, job.total)
        if job.error is not None:
            raise error_from_json(job.error)
        return codec.decode_reply(codec.encode(job.result), result)
