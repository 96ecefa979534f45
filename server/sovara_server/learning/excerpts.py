"""As much of a trace as a model should read, and the steps that it cites in its reply."""

import re
from collections.abc import Iterable
from typing import Any

from sovara_server.language_model.context_window import shortened
from sovara_server.store import traces
from sovara_server.store.database import Connection
from sovara_server.store.traces import TraceRow
from sovara_wire.traces import Step, ends

_STEP_CHARACTERS = 2_000
_CORRECTION_CHARACTERS = 24_000
_MOST_STEPS = 400
_STEP_FIELDS = ("step", "kind", "name", "text", "output", "error", "feedback")

MOST_CITED_STEPS = 50
_NUMBER = re.compile(r"\d+(?:\.\d+)*")


def excerpt(
    connection: Connection, trace: TraceRow, *, length: int = 60_000, room: int | None = None
) -> dict[str, Any]:
    """The start and the most recent part, plus what people said, newest first.

    The steps have about `length` characters of text, or fewer if the whole must fit a `room`.
    """
    first = traces.steps(connection, trace, limit=_MOST_STEPS)
    latest = traces.steps(connection, trace, limit=_MOST_STEPS, last=True)
    said = traces.steps(connection, trace, kind="user", limit=_MOST_STEPS, last=True)
    said |= traces.steps(connection, trace, marked=True, limit=_MOST_STEPS, last=True)
    corrections = [said[position] for position in sorted(said, reverse=True)]

    def build(length: int) -> dict[str, Any]:
        longest = min(_STEP_CHARACTERS, length // 4)
        start = _within(first.values(), length // 4, longest)
        later = (step for position, step in latest.items() if position >= len(start))
        end = _within(later, length - length // 4, longest)
        truth = trace.groundtruth and ends(trace.groundtruth, longest)
        for_corrections = min(length, _CORRECTION_CHARACTERS) - len(truth or "")
        return {
            "trace_id": trace.trace_id,
            "label": trace.label,
            "groundtruth": truth,
            "steps": [*start, *reversed(end)],
            "steps_left_out": trace.step_count - len(start) - len(end),
            "corrections": _within(corrections, for_corrections, longest),
        }

    return build(length) if room is None else shortened(build, min(length, room), room)


def _within(steps: Iterable[Step], room: int, longest: int) -> list[dict[str, Any]]:
    kept = []
    for step in steps:
        text = ends(step.text, longest // (2 if step.output else 1))
        output = ends(step.output, longest - len(text))
        # A step without text still takes room, or no length would be short enough.
        room -= max(len(text) + len(output), 1)
        if room < 0:
            break
        fields = {name: getattr(step, name) for name in _STEP_FIELDS}
        fields |= {"text": text, "output": output}
        kept.append({key: value for key, value in fields.items() if value})
    return kept


def real_steps(connection: Connection, trace: TraceRow, cited: Iterable[str]) -> list[str]:
    """Those that the trace has. "Step 3" cites 3, and "30-42" cites its two ends."""
    numbers = list(dict.fromkeys(_NUMBER.findall(" ".join(cited))))[:MOST_CITED_STEPS]
    real = traces.positions(connection, trace, numbers)
    return [number for number in numbers if number in real]
