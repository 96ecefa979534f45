"""The steps and annotations that wait in the outbox, and the requests that store them."""

from __future__ import annotations

import logging
from collections import deque
from dataclasses import dataclass, field
from itertools import count, islice, takewhile
from math import inf

from msgspec.structs import replace

from sovara_cli.client.sending import Sender
from sovara_cli.client.tracing import BATCH_STEPS
from sovara_wire import endpoints
from sovara_wire.traces import Annotate, NewStep, RecordTrace, clean, cleaned

log = logging.getLogger("sovara")
# Each entry takes the next, so a caller can wait for all that came before a moment.
numbers = count()
# Roughly the memory that a step takes beside its text.
_STEP_OVERHEAD = 500


@dataclass
class Source:
    """One run, and what it has lost."""

    project: str
    trace_id: str
    first_lost: float = inf
    """The number of the first entry that was lost."""
    unreported: int = 0
    """How many entries found no room since the last one that did."""


@dataclass
class Entry:
    source: Source
    content: NewStep | Annotate
    size: int
    number: int = field(default_factory=numbers.__next__)


async def store(sender: Sender, batch: list[Entry], key: str) -> None:
    first = batch[0]
    project, request = first.source.project, RecordTrace(trace_id=first.source.trace_id)
    if isinstance(first.content, NewStep):
        steps = [entry.content for entry in batch if isinstance(entry.content, NewStep)]
        request.steps = list(map(cleaned, steps))
        await sender.send(endpoints.RECORD_TRACE, request, key, project=project)
        return
    note = first.content
    if note.feedback and first.source.first_lost < first.number:
        log.error("Trace %s lost feedback, which might now land on the wrong step.", note.trace)
        note = replace(note, feedback=None, step=None)
    # With no steps, this starts the trace if need be, and says which step is its last.
    recorded = await sender.send(endpoints.RECORD_TRACE, request, project=project)
    if note == Annotate(trace=note.trace):
        return
    if note.feedback and note.step is None:
        note = replace(note, step=recorded.last_step)
    note = replace(note, groundtruth=note.groundtruth and clean(note.groundtruth))
    await sender.send(endpoints.ANNOTATE, note, key, project=project)


def first_batch(entries: deque[Entry]) -> list[Entry]:
    """Steps up to the next annotation, or else that annotation."""
    steps = takewhile(lambda entry: isinstance(entry.content, NewStep), entries)
    return list(islice(steps, BATCH_STEPS)) or [entries[0]]


def size_of(content: NewStep | Annotate) -> int:
    if isinstance(content, Annotate):
        return _STEP_OVERHEAD + len(content.groundtruth or "")
    texts = [content.text, content.output, content.name or "", *content.lesson_ids]
    return _STEP_OVERHEAD + sum(map(len, texts))


def log_loss(source: Source, many: int, cause: object) -> None:
    lost = "1 step or annotation" if many == 1 else f"{many:,} steps or annotations"
    log.error("Trace %s in %s lost %s: %s", source.trace_id, source.project, lost, cause)
