"""Waiting for the server's long work."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TypeVar

from sovara_cli.client.sending import Sender
from sovara_wire import codec
from sovara_wire.endpoints import SHOW_JOB, Endpoint, RequestT
from sovara_wire.errors import Unreachable, error_from_json
from sovara_wire.jobs import Job

T = TypeVar("T")
OnProgress = Callable[[int, int], None]
_RESTART_SECONDS = 30


async def run_job(
    sender: Sender,
    endpoint: Endpoint[RequestT, Job],
    request: RequestT | None,
    result: type[T],
    on_progress: OnProgress | None = None,
    /,
    **names: str,
) -> T:
    """Start a job and wait for it, through a restart of the server if need be."""
    job = await sender.send(endpoint, request, **names)
    return await result_of(sender, names["project"], job, result, on_progress)


async def result_of(
    sender: Sender, project: str, job: Job, result: type[T], on_progress: OnProgress | None = None
) -> T:
    started = heard_at = time.monotonic()
    while job.status == "running":
        await sender.transport.sleep(min(0.005 + (time.monotonic() - started) / 20, 0.5))
        try:
            job = await sender.send(SHOW_JOB, project=project, job=job.job_id)
            heard_at = time.monotonic()
        except Unreachable:
            if time.monotonic() - heard_at > _RESTART_SECONDS:
                raise
        if on_progress is not None:
            on_progress(job.done, job.total)
    if job.error is not None:
        raise error_from_json(job.error)
    return codec.decode_reply(codec.encode(job.result), result)
