"""Traces, candidates, reflections and gaps."""

import shlex
from collections.abc import Sequence

from sovara_cli.terminal.candidates import candidates, placement
from sovara_cli.terminal.text import (
    bold,
    coloured,
    dim,
    indent,
    line,
    next_step,
    room,
    safe,
    short,
    table,
    when,
)
from sovara_wire.learning import (
    Captured,
    Dropped,
    Flagged,
    Gaps,
    ProposedCandidates,
    Reflected,
)
from sovara_wire.plurals import counted
from sovara_wire.traces import Recorded, Step, Trace, TraceHead


def traces(found: Sequence[TraceHead]) -> str:
    rows = [
        (
            line(t.trace_id, 40),
            when(t.updated_at),
            f"{t.step_count:,}",
            t.label or "",
            line(t.title, room(75)),
        )
        for t in found
    ]
    headers = ("Trace", "Updated", "Steps", "Label", "Title")
    return (
        table(headers, rows)
        if rows
        else "There are no traces. To learn how to import one, run `sovara traces import -h`."
    )


def imported(recorded: list[Recorded], skipped: dict[str, int], scope: str) -> str:
    first, added = recorded[0], counted(sum(trace.added for trace in recorded), "step")
    key = safe(shlex.quote(first.trace_id))
    causes = ", ".join(f"{count:,} {cause}" for cause, count in skipped.items())
    if len(recorded) == 1:
        summary = f"Added {added} to trace {key}, which has {first.step_count:,}."
        following = next_step("See its steps", f"sovara probe {key}{scope}")
    else:
        summary = f"Added {added} to {len(recorded):,} traces."
        following = next_step("List them", f"sovara traces{scope}")
    left_out = causes and f"Skipped {counted(sum(skipped.values()), 'line')}: {causes}."
    return "\n".join(filter(None, [summary, left_out, following]))


def steps(trace: Trace, *, in_full: bool) -> str:
    truth = [f"Ground truth: {safe(trace.groundtruth)}"] if trace.groundtruth else []
    head = f"{bold(line(trace.title or trace.trace_id))}  {dim(trace.label or '')}"
    return "\n".join([head, *truth, *(_step(step, in_full) for step in trace.steps)])


def captured(result: Captured, scope: str) -> str:
    parts = [
        safe(result.summary),
        candidates(result.candidates) or "No lessons.",
        _dropped(result.dropped),
    ]
    if result.unchanged:
        parts.append(
            f"{counted(len(result.unchanged), 'trace')} had not grown since the last capture, "
            "so this is the earlier result."
        )
    if any(candidate.state == "undecided" for candidate in result.candidates):
        parts.append(next_step("Choose those to keep", f"sovara candidates use ID{scope}"))
    return "\n\n".join(filter(None, parts))


def proposed_candidates(result: ProposedCandidates, scope: str) -> str:
    rows = list(map(placement, result.placements))
    if any(each.plan and each.plan.action == "covered" for each in result.placements):
        rows.append(next_step("To add a covered one anyway", f"sovara candidates add ID{scope}"))
    return "\n".join([*rows, _diff_command(result.proposal_id, scope) or "No proposal was needed."])


def flagged(found: Flagged) -> str:
    if found.mode == "off":
        return next_step(
            "Learning is off, so nothing is flagged. Turn it on", "sovara learn mode suggest"
        )
    rows = [
        (line(run.trace_id, 40), run.step or "", ", ".join(run.reasons), line(run.title, room(70)))
        for run in found.runs
    ]
    return table(("Trace", "Step", "Why", "Title"), rows) if rows else "No run is flagged."


def reflected(result: Reflected, scope: str) -> str:
    parts = [
        safe(result.summary),
        *(indent(safe(change)) for change in result.changes),
        _dropped(result.dropped),
        result.test.summary if result.test else "",
        safe(result.outcome),
        "" if result.applied else _diff_command(result.proposal_id, scope),
    ]
    return "\n".join(filter(None, parts))


def gaps(found: Gaps) -> str:
    """Each answer in full, since drafting it copies all of it."""
    shown = [
        f"{short(gap.gap_id)}  {bold(line(gap.question, room(10)))}\n{indent(safe(gap.answer))}"
        for gap in found.gaps
    ]
    return "\n\n".join(shown) or "No gaps."


def _step(step: Step, in_full: bool) -> str:
    words = [bold(step.step), dim(line(step.name or step.kind, 30))]
    if step.error:
        words.append(coloured("error"))
    if step.feedback:
        words.append(f"marked {step.feedback}")
    head = " ".join(words)
    if in_full:
        return "\n".join([head, *(indent(safe(text)) for text in (step.text, step.output) if text)])
    failure = (
        f"\n{indent(dim(line(step.output, room(8))), '    ')}" if step.error and step.output else ""
    )
    return indent(f"{head}  {line(step.text, room(30))}{failure}", "  " * step.depth)


def _dropped(dropped: list[Dropped]) -> str:
    return "\n".join(
        dim(f"Left out: {line(each.rule, 80)} {safe(each.reason)}") for each in dropped
    )


def _diff_command(proposal_id: str | None, scope: str) -> str:
    if proposal_id is None:
        return ""
    command = f"sovara lessons proposals diff {proposal_id[:8]}{scope}"
    return next_step("Production is unchanged. Read the diff", command)
