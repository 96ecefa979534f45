"""Recording, reading and annotating traces. Each is its uploader's and publishers' to see."""

import re
from datetime import timedelta
from typing import Any

from sovara_server.access.call import ProjectCall
from sovara_server.corpus import ids, validation
from sovara_server.learning import trace_writing, waiting_spans
from sovara_server.services import serves
from sovara_server.store import projects, traces
from sovara_server.store.database import Connection
from sovara_server.store.sql import timestamp
from sovara_server.store.traces import TraceRow
from sovara_wire import endpoints, limits
from sovara_wire.errors import Invalid, NotAllowed, NotFound
from sovara_wire.traces import (
    Annotate,
    ListTraces,
    OfTrace,
    Probe,
    Recorded,
    RecordTrace,
    Step,
    Trace,
    TraceHead,
    Traces,
    clean,
    cleaned,
)

_PAGE = 500
_SHORTEST_PREFIX = 4
_RANDOM_ID = re.compile(r"[0-9a-f]{16,}|[0-9a-f]{8}-[0-9a-f-]{27}")


@serves(endpoints.RECORD_TRACE)
def record_trace(call: ProjectCall, request: RecordTrace) -> Recorded:
    """Start a trace or add steps to it. Credentials are redacted, and long texts cut."""
    key = ids.new_id() if request.trace_id is None else _checked_id(request.trace_id)
    given, caller = list(map(cleaned, request.steps)), call.caller
    with call.write() as (connection, project):
        trace_writing.remove_expired(connection, project)
        found = traces.starting(
            connection, project.project_id, call.project.traces_kept_for, None, key
        )
        trace = next((row for row in found if row.trace_id == key), None)
        if trace is None:
            source = request.source and clean(request.source, limits.NAME)
            trace = TraceRow(project.project_id, key, caller.user_id, caller.user, True, source)
        elif not caller.owns(trace.author_id):
            raise NotAllowed("Another trace already has that ID.", hint="Choose another.")
        start = trace.step_count if request.start is None else request.start
        if start > trace.step_count:
            raise Invalid(
                f"The trace has {trace.step_count:,} steps, so none can follow {start:,}."
            )
        new = given[trace.step_count - start :]
        if new or not trace.step_count:
            trace_writing.append(connection, trace, new)
            trace.trusted = trace.trusted and caller.has("publisher")
            traces.save(connection, trace)
    return Recorded(**head(trace), added=len(new), last_step=trace.last_step)


@serves(endpoints.LIST_TRACES)
def list_traces(call: ProjectCall, request: ListTraces) -> Traces:
    """List traces, newest first."""
    expire(call)
    with call.database.read() as connection:
        after = find_by_whole_id(connection, call, request.cursor) if request.cursor else None
        found = traces.page(connection, *visibility(call), after, request.limit + 1)
    page = [TraceHead(**head(trace)) for trace in found[: request.limit]]
    return Traces(page, page[-1].trace_id if len(found) > len(page) else None)


@serves(endpoints.PROBE)
def probe(call: ProjectCall, request: Probe) -> Trace:
    """Show a page of a trace's numbered steps, or one step with those inside it."""
    expire(call)
    with call.database.read() as connection:
        trace = find_trace(connection, call, request.trace)
        start = request.cursor
        if request.step is not None:
            start = max(start, find_step(connection, trace, request.step)[0])
        page = list(traces.steps(connection, trace, start=start, limit=_PAGE).values())
    if request.step is not None:
        page = [step for step in page if f"{step.step}.".startswith(f"{request.step}.")]
    more = len(page) == _PAGE and start + _PAGE < trace.step_count
    return Trace(**head(trace), steps=page, next_cursor=start + _PAGE if more else None)


@serves(endpoints.ANNOTATE)
def annotate(call: ProjectCall, request: Annotate) -> TraceHead:
    """Say how a run went, what was true, or whether one step was good."""
    if (request.step is None) != (request.feedback is None):
        raise Invalid(
            "Feedback is about one step, so give both the step and the feedback.",
            hint="`sovara probe` numbers the steps. To judge the whole run, give it a label.",
        )
    if (request.label, request.groundtruth, request.feedback) == (None, None, None):
        raise Invalid(
            "There is nothing to record.", hint="Give a label, a ground truth or feedback."
        )
    truth = request.groundtruth
    if truth is not None:
        truth = clean(validation.check_text("groundtruth", truth, limits.STEP_TEXT))
    with call.write() as (connection, _):
        trace = find_trace(connection, call, request.trace)
        if request.step is not None:
            position = find_step(connection, trace, request.step)[0]
            traces.mark_step(connection, trace, position, feedback=request.feedback)
        trace.label, trace.groundtruth = request.label or trace.label, truth or trace.groundtruth
        trace.trusted, trace.updated_at = call.caller.has("publisher"), timestamp()
        traces.save(connection, trace)
    return TraceHead(**head(trace))


@serves(endpoints.REMOVE_TRACE)
def remove_trace(call: ProjectCall, request: OfTrace) -> TraceHead:
    """Delete a trace, with the evidence that it gave to candidates."""
    with call.write() as (connection, project):
        trace = find_trace(connection, call, request.trace)
        waiting_spans.forget_trace(connection, trace)
        trace_writing.remove(connection, project.project_id, trace.trace_id)
    return TraceHead(**head(trace))


def find_trace(connection: Connection, call: ProjectCall, typed: str) -> TraceRow:
    """The trace that a person means. Only a random ID may be shortened, and not by too much.

    Once ticket-7 is gone, it must not come to mean ticket-71, nor 7 any ID that starts so.
    """
    matches = _with_prefix(connection, call, typed)
    keys = [match.trace_id for match in matches]
    is_shortened = len(typed) >= _SHORTEST_PREFIX and not _RANDOM_ID.fullmatch(typed)
    if typed in keys or (is_shortened and any(map(_RANDOM_ID.fullmatch, keys))):
        ids.require_one(keys, typed, "trace")
        return matches[0]
    raise _missing(
        typed,
        hint="Give the whole ID, as `sovara traces` lists it. If the run has only just ended, "
        "flush its trace or its OpenTelemetry exporter first.",
    )


def find_by_whole_id(connection: Connection, call: ProjectCall, trace_id: str) -> TraceRow:
    """The trace that a stored reference names, such as a lesson's evidence."""
    for match in _with_prefix(connection, call, trace_id):
        if match.trace_id == trace_id:
            return match
    raise _missing(trace_id)


def expire(call: ProjectCall) -> None:
    """Candidates quote their traces, so what shows them deletes the expired ones first.

    It also places the OpenTelemetry spans that have waited long enough for their parents.
    """
    project_id = call.project.project_id
    with call.database.read() as connection:
        due = traces.expired(connection, project_id, call.project.traces_kept_for)
        has_waited = waiting_spans.are_overdue(connection, call.project)
    if due or has_waited:
        # Not `call.write`, whose receipt would tell a retry that the request has been carried out.
        with call.database.write(project_id) as connection:
            project = projects.get(connection, project_id, lock=True)
            trace_writing.remove_expired(connection, project)
            waiting_spans.place_overdue(connection, project)


def find_step(connection: Connection, trace: TraceRow, number: str) -> tuple[int, Step]:
    position = traces.positions(connection, trace, [number]).get(number)
    if position is None:
        raise NotFound(
            f"The trace has no step {ids.quoted(number)}.", hint="`sovara probe` shows its steps."
        )
    return position, traces.steps(connection, trace, start=position, limit=1)[position]


def visibility(call: ProjectCall) -> tuple[str, timedelta, str | None]:
    """The project, how long its traces live, and whose the caller may see; None is everyone's."""
    author_id = None if call.caller.has("publisher") else call.caller.user_id
    return call.project.project_id, call.project.traces_kept_for, author_id


def head(trace: TraceRow) -> dict[str, Any]:
    return {name: getattr(trace, name) for name in TraceHead.__struct_fields__}


def _with_prefix(connection: Connection, call: ProjectCall, typed: str) -> list[TraceRow]:
    validation.check_text("The trace ID", typed, limits.SESSION)
    return traces.starting(connection, *visibility(call), typed)


def _missing(trace_id: str, hint: str | None = None) -> NotFound:
    return NotFound(
        f"There is no trace {ids.quoted(trace_id)}. It was removed, has expired, was never "
        "recorded, or is one that you may not see.",
        hint=hint,
    )


def _checked_id(typed: str) -> str:
    if clean(validation.check_text("trace_id", typed, limits.SESSION)) != typed:
        raise Invalid("trace_id seems to hold a credential.", field="trace_id")
    return typed
