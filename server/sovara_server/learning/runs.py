"""A trace as capture and reflection read it: its steps, and the lessons that reached it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from sovara_server.learning.shortening import shorten
from sovara_server.store import traces
from sovara_server.store.database import Connection
from sovara_server.store.traces import TraceRow
from sovara_wire.lessons import Lesson
from sovara_wire.short_text import one_line
from sovara_wire.traces import Step

MOST_CITED_STEPS = 50
# Of a longer run, these are read: half at its ends, and half around what went wrong between them.
_MOST_STEPS = 1_000
_MOST_TROUBLES = 50
_STEPS_BEFORE_TROUBLE = 4
_MOST_RETRIEVALS = 1_000
_MOST_CHARACTERS = 2_000_000
# A shorter text may be in a step by chance.
_LEAST_RECOGNISED_CHARACTERS = 40
_NUMBER = re.compile(r"\d+(?:\.\d+)*")
_NAMED_STEPS = re.compile(r"\bsteps? #?(\d[\d.]*(?:(?:, ?| and | to |[-–])\d[\d.]*)*)", re.I)


@dataclass
class Run:
    trace: TraceRow
    steps: dict[int, Step]
    """By position, in order."""
    retrieved_at: dict[str, list[str]]
    """By lesson ID, the retrieval steps that gave it. Empty if only its session's record did."""

    def __post_init__(self) -> None:
        self._read_by_agent = {
            step.step: one_line(f"{step.text} {step.output}")
            for step in self.steps.values()
            if step.kind != "assistant"
        }

    def delivered_at(self, lesson: Lesson) -> list[str] | None:
        """The steps, as far as they are known. None if the agent never got the lesson.

        An agent also has a lesson whose text is in its system prompt, or in a tool's result.
        """
        recorded = self.retrieved_at.get(lesson.lesson_id)
        text = one_line(lesson.content)
        signs = [text] if len(text) >= _LEAST_RECOGNISED_CHARACTERS else []
        if recorded is None:
            return self._steps_with(signs, self._read_by_agent) or None
        # A session's record names no step, but a system prompt shows when the lesson came.
        # A tool's result doesn't, since it may repeat a lesson that came earlier.
        prompts = (step.step for step in self.steps.values() if step.kind == "system")
        return recorded or self._steps_with([*signs, f'<lesson id="{lesson.lesson_id}"'], prompts)

    def _steps_with(self, signs: list[str], numbers: Iterable[str]) -> list[str]:
        read = self._read_by_agent
        return [number for number in numbers if any(sign in read[number] for sign in signs)]

    def texts(self) -> Iterator[str]:
        """All that it holds which may be private."""
        yield self.trace.groundtruth or ""
        for step in self.steps.values():
            yield from (step.text, step.output)


def read_run(connection: Connection, trace: TraceRow) -> Run:
    found = _steps_to_read(connection, trace)
    longest = _MOST_CHARACTERS // max(2 * len(found), 1)
    steps = {
        position: replace(
            step, text=shorten(step.text, longest), output=shorten(step.output, longest)
        )
        for position, step in sorted(found.items())
    }
    return Run(trace, steps, retrievals(connection, trace))


def retrievals(connection: Connection, trace: TraceRow) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {key: [] for key in traces.delivered_lessons(connection, trace)}
    for step in traces.steps(connection, trace, kind="retrieval", limit=_MOST_RETRIEVALS).values():
        for key in step.lesson_ids:
            found.setdefault(key, []).append(step.step)
    return found


def _steps_to_read(connection: Connection, trace: TraceRow) -> dict[int, Step]:
    if trace.step_count <= _MOST_STEPS:
        return traces.steps(connection, trace, limit=_MOST_STEPS)
    found = traces.steps(connection, trace, limit=_MOST_STEPS // 10)
    found |= traces.steps(connection, trace, limit=_MOST_STEPS * 4 // 10, last=True)
    found |= traces.steps(connection, trace, kind="user", limit=_MOST_STEPS // 5, last=True)
    troubles = {
        *traces.steps(connection, trace, marked=True, limit=_MOST_TROUBLES, last=True),
        *traces.steps(connection, trace, failed=True, limit=_MOST_TROUBLES, last=True),
        *traces.positions(connection, trace, named_steps(trace.groundtruth or "")).values(),
    }
    for position in troubles:
        start, end = position - _STEPS_BEFORE_TROUBLE, position + 2
        found |= traces.steps(connection, trace, start=start, end=end, limit=end - start)
    return found


def named_steps(annotation: str) -> list[str]:
    """The numbers in "step 12" and "steps 3 and 7"."""
    return _numbers(_NAMED_STEPS.findall(annotation))


def real_steps(connection: Connection, trace: TraceRow, cited: Iterable[str]) -> list[str]:
    """Those that the trace has. "Step 3" cites 3, and "30-42" cites its two ends."""
    numbers = _numbers(cited)
    real = traces.positions(connection, trace, numbers)
    return [number for number in numbers if number in real]


def in_order(number: str) -> tuple[int, ...]:
    """A key by which 3.2 comes before 3.10."""
    return tuple(map(int, number.split(".")))


def _numbers(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(_NUMBER.findall(" ".join(texts))))[:MOST_CITED_STEPS]
