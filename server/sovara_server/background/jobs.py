"""Long work, on threads of its own, so that it never holds one that serves requests."""

import json
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from typing import TypeVar

from sovara_server.access.call import ProjectCall
from sovara_server.background.failures import for_caller
from sovara_server.corpus import ids
from sovara_server.services import serves
from sovara_server.store import jobs
from sovara_server.store.database import Connection, Database
from sovara_server.store.jobs import JobRow
from sovara_server.store.sql import timestamp
from sovara_wire import codec, endpoints
from sovara_wire.errors import Interrupted, NotFound, SovaraError, Unreachable
from sovara_wire.jobs import Job

T = TypeVar("T")
R = TypeVar("R")
_HEARTBEAT_SECONDS = 1
HEARTBEAT_TIMEOUT = timedelta(seconds=10)
_MOST_PER_PROJECT = 32
# Readers' tokens are many, and must not be able to keep a publisher's test from starting.
_MOST_FOR_READERS = 16
SYNC_CHECK = "check"
"""The only kind of job that a reader may see. Others can quote a trace."""
_PARALLEL_CALLS = 4


class Progress:
    def __init__(self, job_id: str) -> None:
        self.job_id, self.done, self.total = job_id, 0, 0

    def each(
        self, work: Callable[[T], R], items: Iterable[T], *, parallel: bool = False
    ) -> list[R]:
        """`map`, counted. The first failure ends it."""
        pending = list(items)
        self.total += len(pending)

        def counted(item: T) -> R:
            result = work(item)
            self.done += 1
            return result

        if not parallel:
            return list(map(counted, pending))
        pool = ThreadPoolExecutor(_PARALLEL_CALLS)
        try:
            return list(pool.map(counted, pending))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._running: dict[str, tuple[str, Progress]] = {}
        self._heartbeat_started = threading.Lock()

    @property
    def busy(self) -> bool:
        return bool(self._running)

    def start(self, call: ProjectCall, kind: str, work: Callable[[Progress], object]) -> Job:
        project_id = call.project.project_id
        load = Counter(project for project, _ in list(self._running.values()))
        most = _MOST_PER_PROJECT if call.caller.has("proposer") else _MOST_FOR_READERS
        if load[project_id] >= most:
            raise Unreachable(
                f"The project has {most} jobs running, which is the limit.",
                hint="Try again when one of them has finished.",
            )
        job = JobRow(ids.new_id(), project_id, kind, call.caller.user_id, "running", timestamp())
        with call.transaction(durable=False) as connection:
            jobs.add(connection, job)
        self._running[job.job_id] = project_id, Progress(job.job_id)
        threading.Thread(target=self._run, args=(job, work), daemon=True).start()
        if self._heartbeat_started.acquire(blocking=False):
            threading.Thread(target=self._send_heartbeats, daemon=True).start()
        return _shown(job)

    def find(self, connection: Connection, project_id: str, job_id: str) -> JobRow | None:
        """A job whose process has gone silent is reported as failed."""
        # Read first: a job leaves this table only after its end is stored.
        here = self._running.get(job_id)
        job = jobs.get(connection, project_id, job_id)
        if job is None or job.status != "running":
            return job
        if here is not None:
            return job._replace(done=here[1].done, total=here[1].total)
        if job.beat_at >= timestamp(-HEARTBEAT_TIMEOUT):
            return job
        cut_off = Interrupted(
            f"The {job.kind} was interrupted because the server restarted.", hint="Run it again."
        )
        return job._replace(status="failed", outcome=json.dumps(cut_off.to_json()["error"]))

    def is_running(self, connection: Connection, project_id: str, job_id: str | None) -> bool:
        job = None if job_id is None else self.find(connection, project_id, job_id)
        return job is not None and job.status == "running"

    def any_running(self, connection: Connection, project_id: str) -> bool:
        started = jobs.running_ids(connection, project_id)
        return any(self.is_running(connection, project_id, job_id) for job_id in started)

    def _run(self, job: JobRow, work: Callable[[Progress], object]) -> None:
        progress = self._running[job.job_id][1]
        try:
            status, outcome = "done", codec.encode(work(progress))
        except Exception as error:
            status, outcome = "failed", codec.encode(for_caller(error, job.kind).to_json()["error"])
        try:
            with suppress(SovaraError), self._database.write(durable=False) as connection:
                counts = {"done": progress.done, "total": progress.total}
                jobs.update(
                    connection, job.job_id, status=status, outcome=outcome.decode(), **counts
                )
        finally:
            del self._running[job.job_id]

    def _send_heartbeats(self) -> None:
        while True:
            time.sleep(_HEARTBEAT_SECONDS)
            for job_id, (_, progress) in list(self._running.items()):
                with suppress(SovaraError), self._database.write(durable=False) as connection:
                    jobs.update(connection, job_id, done=progress.done, total=progress.total)


@serves(endpoints.SHOW_JOB)
def show_job(call: ProjectCall, jobs: Jobs, job: str) -> Job:
    """Show a job's progress and, once it has ended, its result or error."""
    with call.database.connect() as connection:
        found = jobs.find(connection, call.project.project_id, job) if ids.is_whole(job) else None
    if found is None or not call.caller.owns(found.author_id):
        raise NotFound(f"There is no job {ids.quoted(job)}.")
    if found.kind != SYNC_CHECK:
        call.caller.require("proposer")
    return _shown(found)


def _shown(job: JobRow) -> Job:
    outcome = None if job.outcome is None else json.loads(job.outcome)
    return Job(
        job_id=job.job_id,
        kind=job.kind,
        status=job.status,
        done=job.done,
        total=job.total,
        result=outcome if job.status == "done" else None,
        error=outcome if job.status == "failed" else None,
    )
