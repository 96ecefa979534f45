"""Adding steps to a trace and removing traces, in a transaction that holds the project's head."""

from collections.abc import Iterator
from typing import Any

from msgspec import structs

from sovara_server.corpus import ids
from sovara_server.store import candidates, jobs, traces, trial_outcomes
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_server.store.sql import timestamp
from sovara_server.store.traces import TraceRow
from sovara_wire import limits
from sovara_wire.errors import over_limit
from sovara_wire.short_text import one_line
from sovara_wire.traces import NewStep, Step


def append(connection: Connection, trace: TraceRow, steps: list[NewStep]) -> list[Step]:
    """Numbers the steps and stores them. The caller then saves the trace."""
    if trace.step_count + len(steps) > limits.STEPS:
        raise over_limit("The trace", trace.step_count + len(steps), limits.STEPS, "steps")
    new = list(_numbered(steps, trace.last_step))
    traces.add_steps(connection, trace, new)
    _update_totals(trace, new)
    return new


def remove_expired(connection: Connection, project: ProjectRow) -> None:
    for old in traces.expired(connection, project.project_id, project.traces_kept_for):
        remove(connection, project.project_id, old)


def remove(connection: Connection, project_id: str, trace_id: str) -> None:
    candidates.forget_trace(connection, project_id, trace_id, wholly=True)
    jobs.forget_trace(connection, project_id, trace_id)
    trial_outcomes.keep_outcome(connection, project_id, trace_id)
    traces.remove(connection, project_id, trace_id)


def _numbered(steps: list[NewStep], last: str) -> Iterator[Step]:
    numbers = [int(part) for part in last.split(".") if part]
    for step in steps:
        depth = min(step.depth, len(numbers))
        previous = numbers[depth] if depth < len(numbers) else 0
        numbers = [*numbers[:depth], previous + 1]
        known = list(filter(ids.is_whole, step.lesson_ids))
        fields: dict[str, Any] = structs.asdict(step) | {"depth": depth, "lesson_ids": known}
        yield Step(**fields, step=".".join(map(str, numbers)))


def _update_totals(trace: TraceRow, new: list[Step]) -> None:
    asked = (step.text for step in new if step.kind == "user" and step.text.strip())
    trace.title = trace.title or one_line(next(asked, "")[:400])[:100]
    trace.step_count += len(new)
    trace.errors += sum(step.error for step in new)
    trace.updated_at = timestamp()
    if new:
        trace.last_step = new[-1].step
