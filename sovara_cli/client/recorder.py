"""Recording a run step by step, as `with client.trace(...)` does."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self, Unpack

from sovara_cli.client import reading, tracing
from sovara_cli.client.methods import HasMethods, TransportT, method
from sovara_cli.client.reading import RetrieveOptions
from sovara_cli.client.sending import Sender, new_key
from sovara_cli.client.tracing import BATCH_STEPS
from sovara_wire import codec, endpoints
from sovara_wire.errors import AlreadyDone, SovaraError, Unreachable
from sovara_wire.retrieval import Answer
from sovara_wire.traces import DEEPEST, NewStep, Recorded, RecordTrace, StepKind, cleaned


class Run:
    """The steps that the server has yet to store, and the operations on them."""

    def __init__(self, sender: Sender, project: str, trace_id: str) -> None:
        self.trace_id = trace_id
        self._sender, self._project = sender, project
        self._waiting: list[NewStep] = []
        self._sending: tuple[RecordTrace, str] | None = None
        self.depth = 0

    async def step(self, /, kind: StepKind, text: str = "", **fields: Any) -> None:
        """A tool's step also takes `name`, `output` and `error`."""
        # Checked now, since the server would refuse a whole batch for one bad step.
        given = {"kind": kind, "text": text, "depth": min(self.depth, DEEPEST), **fields}
        self._waiting.append(codec.convert(given, NewStep, "The step"))
        if len(self._waiting) % BATCH_STEPS == 0:
            # The steps wait for the next flush, and the run goes on.
            with suppress(Unreachable):
                await self.flush()

    async def retrieve(self, text: str | None = None, **options: Unpack[RetrieveOptions]) -> Answer:
        """All that fits, on every turn. Pass `repeat=False` for each lesson once in the run.

        With a `session` of your own, each lesson comes once unless you pass `repeat=True`.
        """
        if not options.get("session"):
            options["session"] = self.trace_id
            options.setdefault("repeat", True)
        answer = await reading.retrieve(self._sender, self._project, text, **options)
        titles = "\n".join(hit.title for hit in answer.lessons)
        keys = [hit.lesson_id for hit in answer.lessons][:200]
        await self.step("retrieval", text or "", output=titles, lesson_ids=keys)
        return answer

    async def annotate(self, /, **annotations: Any) -> None:
        """Takes what `Client.annotate` does. Feedback with no step is for the last one."""
        last = (await self.flush()).last_step
        if annotations.get("feedback"):
            annotations.setdefault("step", last)
        await tracing.annotate(self._sender, self._project, self.trace_id, **annotations)

    async def flush(self) -> Recorded:
        """Steps that could not be sent are kept."""
        while True:
            if self._sending is None:
                steps = list(map(cleaned, self._waiting[:BATCH_STEPS]))
                self._sending = RecordTrace(trace_id=self.trace_id, steps=steps), new_key()
            # A batch with no answer may be stored, so it goes again as it was, with its key.
            batch, key = self._sending
            try:
                recorded = await self._sender.send(
                    endpoints.RECORD_TRACE, batch, key, project=self._project
                )
            except AlreadyDone:
                recorded = None
            del self._waiting[: len(batch.steps)]
            self._sending = None
            if recorded is not None and not self._waiting:
                return recorded

    async def finish(self, error: BaseException | None) -> None:
        if error is None:
            await self.flush()
            return
        ended_well = isinstance(error, SystemExit) and not error.code
        # The run's own error matters more than a failure to record it.
        with suppress(SovaraError):
            if not ended_well:
                await self.step("system", f"{type(error).__name__}: {error}", error=True)
            await self.flush()


class Recorder(HasMethods[TransportT]):
    """One run's steps. Its `trace_id` is also the session that its retrievals use."""

    _subject: Run

    def __init__(self, run: Run, transport: TransportT) -> None:
        self._subject, self._transport = run, transport
        self.trace_id = run.trace_id

    step = method(Run.step)
    retrieve = method(Run.retrieve)
    annotate = method(Run.annotate)
    flush = method(Run.flush)

    @contextmanager
    def nested(self) -> Iterator[None]:
        """Steps in here are parts of the one before: 6.1, 6.2 and so on."""
        self._subject.depth += 1
        try:
            yield
        finally:
            self._subject.depth -= 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._transport.run(self._subject.finish(error))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        await self._subject.finish(error)
