"""Recording traces, and reading them back."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any, Unpack

from sovara_cli.client.editing import CreateOptions
from sovara_cli.client.reading import Reading, RetrieveOptions
from sovara_cli.client.transport import new_key, project_route
from sovara_wire import codec
from sovara_wire.credentials import REDACTED
from sovara_wire.edits import Saved
from sovara_wire.errors import AlreadyDone, Invalid, SovaraError, Unreachable
from sovara_wire.retrieval import Answer
from sovara_wire.traces import (
    DEEPEST,
    Annotate,
    Label,
    ListTraces,
    NewStep,
    OfTrace,
    Probe,
    Recorded,
    RecordTrace,
    StepKind,
    Teach,
    Thumb,
    Trace,
    TraceHead,
    Traces,
    clean,
    cleaned,
)

_BATCH = 100


class Tracing(Reading):
    @contextmanager
    def trace(self, project: str, trace_id: str | None = None) -> Iterator["Recorder"]:
        """Record a run. An exception becomes its last step, and is raised again."""
        recorder = Recorder(self, project, trace_id or os.urandom(8).hex())
        try:
            yield recorder
        except BaseException as error:
            ended_well = isinstance(error, SystemExit) and not error.code
            # The run's own error matters more than a failure to record it.
            with suppress(SovaraError):
                if not ended_well:
                    recorder.step("system", f"{type(error).__name__}: {error}", error=True)
                recorder.flush()
            raise
        recorder.flush()

    def record_trace(
        self,
        project: str,
        steps: Iterable[NewStep],
        *,
        trace_id: str | None = None,
        source: str | None = None,
        from_start: bool = False,
    ) -> Recorded:
        """Add steps, redacted, in batches. With `from_start`, those already stored are skipped."""
        route, request = (
            project_route(project, "traces"),
            RecordTrace(trace_id=trace_id, source=source),
        )
        remaining, added = iter(steps), 0
        if from_start:
            known = self._send("POST", route, Recorded, request)
            request.trace_id, request.start = known.trace_id, known.step_count
            for position, step in deque(enumerate(islice(remaining, known.step_count)), maxlen=1):
                self._require_stored(project, known.trace_id, position, step)

        def send(batch: list[NewStep]) -> Recorded:
            nonlocal added
            request.steps = batch
            recorded = self._send("POST", route, Recorded, request)
            recorded.added = added = added + recorded.added
            request.trace_id = recorded.trace_id
            request.start = None if request.start is None else request.start + len(batch)
            return recorded

        batches = iter(lambda: list(map(cleaned, islice(remaining, _BATCH))), [])
        first, sending = send(next(batches, [])), None
        # The next batch is read and redacted while the server stores the one before.
        with ThreadPoolExecutor(1) as sender:
            for batch in batches:
                if sending is not None:
                    sending.result()
                sending = sender.submit(send, batch)
        return first if sending is None else sending.result()

    def _require_stored(self, project: str, trace: str, position: int, step: NewStep) -> None:
        """Skipping by count would otherwise drop another run's steps, and splice in its rest."""
        route, request = (
            project_route(project, "traces", "steps"),
            Probe(trace=trace, cursor=position),
        )
        stored = self._send("GET", route, Trace, request).steps[0]
        if not _are_alike(stored, cleaned(step)):
            raise Invalid(
                f"Step {stored.step} is not the one stored under that trace ID.",
                hint="Give this run its own --trace-id, or `sovara traces rm` the other.",
                trace_id=trace,
            )

    def traces(self, project: str) -> Traces:
        return self._get_all(project_route(project, "traces"), Traces, ListTraces(), "traces")

    def probe(self, project: str, trace: str, *, step: str | None = None) -> Trace:
        route, request = project_route(project, "traces", "steps"), Probe(trace=trace, step=step)
        return self._get_all(route, Trace, request, "steps")

    def annotate(
        self,
        project: str,
        trace: str,
        *,
        label: Label | None = None,
        groundtruth: str | None = None,
        step: str | None = None,
        feedback: Thumb | None = None,
    ) -> TraceHead:
        truth = groundtruth and clean(groundtruth)
        request = Annotate(
            trace=trace, label=label, groundtruth=truth, step=step, feedback=feedback
        )
        return self._send("POST", project_route(project, "traces", "annotate"), TraceHead, request)

    def remove_trace(self, project: str, trace: str) -> TraceHead:
        route = project_route(project, "traces", "remove")
        return self._send("POST", route, TraceHead, OfTrace(trace=trace))

    def teach(
        self,
        project: str,
        trace: str,
        step: str,
        content: str,
        *,
        title: str | None = None,
        when_to_use: str | None = None,
        **options: Unpack[CreateOptions],
    ) -> Saved:
        """Propose a lesson tied to a step. A missing title or hint comes from the step."""
        request = Teach(
            trace=trace, step=step, content=content, title=title, when_to_use=when_to_use, **options
        )
        return self._send("POST", project_route(project, "teach"), Saved, request)


class Recorder:
    """One run's steps. Its `trace_id` is also the session that its retrievals use."""

    def __init__(self, client: Tracing, project: str, trace_id: str) -> None:
        self.trace_id = trace_id
        self._client, self._project = client, project
        self._waiting: list[NewStep] = []
        self._sending: tuple[RecordTrace, str] | None = None
        self._depth = 0

    def step(self, kind: StepKind, text: str = "", **fields: Any) -> None:
        """A tool's step also takes `name`, `output` and `error`."""
        # Checked now, since the server would refuse a whole batch for one bad step.
        given = {"kind": kind, "text": text, "depth": min(self._depth, DEEPEST), **fields}
        self._waiting.append(codec.convert(given, NewStep, "The step"))
        if len(self._waiting) % _BATCH == 0:
            # The steps wait for the next flush, and the run goes on.
            with suppress(Unreachable):
                self.flush()

    @contextmanager
    def nested(self) -> Iterator[None]:
        """Steps in here are parts of the one before: 6.1, 6.2 and so on."""
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def retrieve(self, text: str | None = None, **options: Unpack[RetrieveOptions]) -> Answer:
        """All that fits, on every turn. Pass `repeat=False` for each lesson once in the run.

        With a `session` of your own, each lesson comes once unless you pass `repeat=True`.
        """
        if not options.get("session"):
            options["session"] = self.trace_id
            options.setdefault("repeat", True)
        answer = self._client.retrieve(self._project, text, **options)
        titles = "\n".join(hit.title for hit in answer.lessons)
        keys = [hit.lesson_id for hit in answer.lessons][:200]
        self.step("retrieval", text or "", output=titles, lesson_ids=keys)
        return answer

    def annotate(self, **annotations: Any) -> None:
        """Takes what `Client.annotate` does. Feedback with no step is for the last one."""
        last = self.flush().last_step
        if annotations.get("feedback"):
            annotations.setdefault("step", last)
        self._client.annotate(self._project, self.trace_id, **annotations)

    def flush(self) -> Recorded:
        """Steps that could not be sent are kept."""
        route = project_route(self._project, "traces")
        while True:
            if self._sending is None:
                steps = list(map(cleaned, self._waiting[:_BATCH]))
                self._sending = RecordTrace(trace_id=self.trace_id, steps=steps), new_key()
            # A batch with no answer may be stored, so it goes again as it was, with its key.
            batch, key = self._sending
            try:
                recorded = self._client._send("POST", route, Recorded, batch, key)
            except AlreadyDone:
                recorded = None
            del self._waiting[: len(batch.steps)]
            self._sending = None
            if recorded is not None and not self._waiting:
                return recorded


def _are_alike(stored: NewStep, given: NewStep) -> bool:
    """As far as the first redaction, since another release may redact otherwise."""
    for texts in ((stored.text, given.text), (stored.output, given.output)):
        redacted = [text.index(REDACTED) for text in texts if REDACTED in text]
        if len({text[: min(redacted, default=None)] for text in texts}) > 1:
            return False
    return stored.kind == given.kind
