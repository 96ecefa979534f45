"""Operations that store traces, read them back and teach from them."""

from collections import deque
from collections.abc import Iterable
from itertools import islice
from typing import Unpack

from sovara_cli.client.editing import CreateOptions
from sovara_cli.client.sending import Sender
from sovara_wire import endpoints
from sovara_wire.credentials import REDACTED
from sovara_wire.edits import Saved
from sovara_wire.errors import Invalid
from sovara_wire.traces import (
    Annotate,
    Label,
    ListTraces,
    NewStep,
    OfTrace,
    Probe,
    Recorded,
    RecordTrace,
    Teach,
    Thumb,
    Trace,
    TraceHead,
    Traces,
    clean,
    cleaned,
)

BATCH_STEPS = 100


async def record_trace(
    sender: Sender,
    project: str,
    steps: Iterable[NewStep],
    *,
    trace_id: str | None = None,
    source: str | None = None,
    from_start: bool = False,
) -> Recorded:
    """Add steps, redacted, in batches. With `from_start`, those already stored are skipped."""
    request = RecordTrace(trace_id=trace_id, source=source)
    remaining, added = iter(steps), 0
    transport = sender.transport
    if from_start:
        known = await sender.send(endpoints.RECORD_TRACE, request, project=project)
        request.trace_id, request.start = known.trace_id, known.step_count
        skipped = enumerate(islice(remaining, known.step_count))
        last_skipped = await transport.work(lambda: deque(skipped, maxlen=1))
        if last_skipped:
            position, step = last_skipped[0]
            await _require_stored(sender, project, known.trace_id, position, step)

    def next_batch() -> list[NewStep]:
        return [cleaned(step) for step in islice(remaining, BATCH_STEPS)]

    async def send(batch: list[NewStep]) -> Recorded:
        nonlocal added
        request.steps = batch
        recorded = await sender.send(endpoints.RECORD_TRACE, request, project=project)
        added += recorded.added
        recorded.added = added
        request.trace_id = recorded.trace_id
        if request.start is not None:
            request.start += len(batch)
        return recorded

    recorded = await send(await transport.work(next_batch))
    batch = await transport.work(next_batch)
    while batch:
        # The next batch is read and redacted while the server stores the one before.
        recorded, batch = await transport.work_during(send(batch), next_batch)
    return recorded


async def _require_stored(
    sender: Sender, project: str, trace: str, position: int, step: NewStep
) -> None:
    """Skipping by count would otherwise drop another run's steps, and splice in its rest."""
    request = Probe(trace=trace, cursor=position)
    page = await sender.send(endpoints.PROBE, request, project=project)
    stored = page.steps[0]
    if not _are_alike(stored, cleaned(step)):
        raise Invalid(
            f"Step {stored.step} differs from the step that is already stored under that trace ID.",
            hint="Give this run its own --trace-id, or remove the stored trace with `sovara "
            "traces rm`.",
            trace_id=trace,
        )


async def traces(sender: Sender, project: str) -> Traces:
    """List traces, newest first."""
    return await sender.all_pages(endpoints.LIST_TRACES, ListTraces(), "traces", project=project)


async def probe(sender: Sender, project: str, trace: str, *, step: str | None = None) -> Trace:
    """Read a trace's numbered steps, or one step with the steps inside it."""
    request = Probe(trace=trace, step=step)
    return await sender.all_pages(endpoints.PROBE, request, "steps", project=project)


async def annotate(
    sender: Sender,
    project: str,
    trace: str,
    *,
    label: Label | None = None,
    groundtruth: str | None = None,
    step: str | None = None,
    feedback: Thumb | None = None,
) -> TraceHead:
    """Record how a run went, what was true, or whether one step was good."""
    truth = None if groundtruth is None else clean(groundtruth)
    request = Annotate(trace=trace, label=label, groundtruth=truth, step=step, feedback=feedback)
    return await sender.send(endpoints.ANNOTATE, request, project=project)


async def remove_trace(sender: Sender, project: str, trace: str) -> TraceHead:
    """Delete a trace, with the evidence that it gave to candidates."""
    return await sender.send(endpoints.REMOVE_TRACE, OfTrace(trace=trace), project=project)


async def teach(
    sender: Sender,
    project: str,
    trace: str,
    step: str,
    content: str,
    *,
    title: str | None = None,
    when_to_use: str | None = None,
    **options: Unpack[CreateOptions],
) -> Saved:
    """Propose a lesson tied to a step. A missing title or when_to_use is from the content."""
    request = Teach(
        trace=trace, step=step, content=content, title=title, when_to_use=when_to_use, **options
    )
    return await sender.send(endpoints.TEACH, request, project=project)


def _are_alike(stored: NewStep, given: NewStep) -> bool:
    """As far as the first redaction, since another release may redact otherwise."""
    for texts in ((stored.text, given.text), (stored.output, given.output)):
        redacted = [text.index(REDACTED) for text in texts if REDACTED in text]
        if len({text[: min(redacted, default=None)] for text in texts}) > 1:
            return False
    return stored.kind == given.kind
