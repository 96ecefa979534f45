"""Capture: a trace's summary and candidate lessons, from the agent itself or from the model."""

from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from sovara_server.access.call import ProjectCall
from sovara_server.background.jobs import Jobs, Progress
from sovara_server.corpus import ids
from sovara_server.indexing.engine import Engine
from sovara_server.language_model.gateway import Gateway
from sovara_server.language_model.schemas import schema_of
from sovara_server.learning import candidates as shown
from sovara_server.learning.capture_findings import (
    EVIDENCE_CHARACTERS,
    RunReader,
    capture_instructions,
)
from sovara_server.learning.known_lessons import KnownLessons
from sovara_server.learning.resemblance import Matcher, with_text
from sovara_server.learning.runs import retrievals
from sovara_server.learning.traces import expire, find_by_whole_id, find_trace
from sovara_server.services import serves
from sovara_server.store import candidates, traces
from sovara_server.store.candidates import CandidateRow
from sovara_server.store.traces import TraceRow
from sovara_wire import endpoints
from sovara_wire.errors import Invalid, Locked, NotFound, StaleRevision
from sovara_wire.jobs import Job
from sovara_wire.learning import Brief, Capture, Captured, Dropped, Suggestion, TraceFindings
from sovara_wire.traces import OfTrace, ends


class _CapturedRule(NamedTuple):
    """A rule that one trace gave."""

    trace_id: str
    candidate: CandidateRow
    """As it is stored if there is none with its text yet."""


@serves(endpoints.CAPTURE_BRIEF)
def capture_brief(call: ProjectCall, engine: Engine, request: OfTrace) -> Brief:
    """Say what to ask an agent about its own trace."""
    with call.database.read() as connection:
        trace = find_trace(connection, call, request.trace)
    return Brief(
        trace.trace_id,
        trace.source,
        trace.step_count,
        is_captured=trace.captured_steps == trace.step_count,
        instructions=capture_instructions(),
        trace=RunReader(call, KnownLessons(call, engine), trace).brief(),
        schema=schema_of(TraceFindings),
    )


@serves(endpoints.CAPTURE)
def capture(
    call: ProjectCall, engine: Engine, gateway: Gateway, jobs: Jobs, request: Capture
) -> Job:
    """Start capturing traces. One that has not grown since its last capture is left as it is."""
    if request.findings is not None and len(request.traces) > 1:
        raise Invalid("Findings can be handed in for one trace at a time.")
    expire(call)
    return jobs.start(call, "capture", partial(_capture, call, engine, gateway, jobs, request))


def _capture(
    call: ProjectCall,
    engine: Engine,
    gateway: Gateway,
    jobs: Jobs,
    request: Capture,
    progress: Progress,
) -> Captured:
    every = _lock_traces(call, jobs, request, progress.job_id)
    grown = [trace for trace in every if trace.captured_steps != trace.step_count]
    dropped: list[Dropped] = []
    use = gateway.meter() if grown and request.findings is None else None

    def read(trace: TraceRow) -> TraceFindings:
        reader = RunReader(call, KnownLessons(call, engine), trace)
        found = reader.handed_in(request) if use is None else reader.from_the_model(gateway, use)
        dropped.extend(reader.dropped)
        return found

    findings = progress.each(read, grown, parallel=True)
    if grown:
        results = list(zip(grown, findings, strict=True))
        rules = _match_with_known(call, Matcher(call, engine), results, dropped)
        _store(call, results, rules, dropped)
    with call.database.read() as connection:
        keys = {trace.trace_id for trace in every}
        rows = candidates.every(connection, call.project.project_id)
    ours = [row for row in rows if any(each.trace_id in keys for each in row.evidence)]
    waiting = shown.visible(call, (row for row in ours if row.state != "dismissed"))
    return Captured(
        trace_ids=[trace.trace_id for trace in every],
        summary="\n".join(trace.summary or "" for trace in every),
        candidates=waiting,
        dropped=dropped,
        unchanged=[trace.trace_id for trace in every if trace not in grown],
        model=use,
    )


def _lock_traces(call: ProjectCall, jobs: Jobs, request: Capture, job_id: str) -> list[TraceRow]:
    """Decisions on a trace's candidates are locked for as long as this job runs."""
    with call.write() as (connection, project):
        found = (find_trace(connection, call, typed) for typed in request.traces)
        every = list({trace.trace_id: trace for trace in found}.values())
        for trace in every:
            if not trace.step_count:
                raise Invalid(f"The trace {ids.quoted(trace.trace_id)} has no steps.")
            if jobs.is_running(connection, project.project_id, trace.capture_job):
                raise Locked(
                    "The trace is already being captured.",
                    hint="Try again when that capture has finished.",
                )
            if request.step_count not in (None, trace.step_count):
                raise _grew_error()
            trace.capture_job = job_id
            traces.save(connection, trace)
    return every


def _match_with_known(
    call: ProjectCall,
    matcher: Matcher,
    results: list[tuple[TraceRow, TraceFindings]],
    dropped: list[Dropped],
) -> list[_CapturedRule]:
    """One for each rule of each trace. Comparing is slow, so it is done outside any transaction."""
    with call.database.read() as connection:
        known = {
            row.rule_hash: row for row in candidates.every(connection, call.project.project_id)
        }
        given = {trace.trace_id: retrievals(connection, trace) for trace, _ in results}
    rules = []
    for trace, findings in results:
        lessons = list(filter(None, map(matcher.index.lesson, given[trace.trace_id])))
        kept: dict[str, Suggestion] = {}
        for suggestion in findings.candidates:
            rule = suggestion.rule
            key = candidates.hash_of(rule, suggestion.when_to_use)
            if suggestion.scope != "general":
                dropped.append(Dropped(rule, f"It is {suggestion.scope.replace('_', '-')}."))
            elif suggestion.diagnosis is None and with_text(rule, lessons):
                dropped.append(Dropped(rule, "It repeats a lesson that the run was given."))
            else:
                kept[key] = _combine_evidence(kept[key], suggestion) if key in kept else suggestion
        for key, suggestion in kept.items():
            if key not in known:
                group = matcher.group_for(suggestion.rule, list(known.values()))
                known[key] = CandidateRow(ids.new_id(), suggestion, group or ids.new_id(), key)
            diagnosis = suggestion.diagnosis
            related = diagnosis.lesson_id if diagnosis else matcher.related_lesson(suggestion)
            row = known[key]
            new = CandidateRow(row.candidate_id, suggestion, row.group_id, key, lesson_id=related)
            rules.append(_CapturedRule(trace.trace_id, new))
    return rules


def _store(
    call: ProjectCall,
    results: list[tuple[TraceRow, TraceFindings]],
    rules: list[_CapturedRule],
    dropped: list[Dropped],
) -> None:
    """All or nothing. A rule with the same text as a stored candidate adds to its evidence."""
    project_id = call.project.project_id
    with call.write() as (connection, _):
        for trace, findings in results:
            now = find_by_whole_id(connection, call, trace.trace_id)
            if now.number != trace.number:
                raise NotFound("The trace was removed during the capture.")
            if now.step_count != trace.step_count:
                raise _grew_error()
            now.summary = trace.summary = findings.summary
            now.captured_steps = now.step_count
            traces.save(connection, now)
            candidates.forget_trace(connection, project_id, trace.trace_id, wholly=False)
        stored = {row.rule_hash: row for row in candidates.every(connection, project_id)}
        for trace_id, new in rules:
            row = stored.setdefault(new.rule_hash, new)
            candidates.add_unless_present(connection, project_id, row)
            candidates.save_evidence(
                connection, project_id, row.candidate_id, trace_id, new.wording
            )
            if row.state == "dismissed":
                dropped.append(Dropped(new.wording.rule, "It was dismissed before."))
            if not row.wording.rule:
                row.wording = new.wording
                candidates.save(connection, project_id, row)


def _combine_evidence(first: Suggestion, second: Suggestion) -> Suggestion:
    """A trace has one piece of evidence for a candidate, however often it gave the rule."""
    evidence = "\n".join(dict.fromkeys([first.evidence, second.evidence]))
    steps = list(dict.fromkeys(first.steps + second.steps))
    return replace(
        first,
        evidence=ends(evidence, EVIDENCE_CHARACTERS),
        steps=steps,
        examples=first.examples or second.examples,
        diagnosis=first.diagnosis or second.diagnosis,
    )


def _grew_error() -> StaleRevision:
    return StaleRevision(
        "The trace gained new steps during the capture, so the result was discarded.",
        hint="Capture it again.",
    )
