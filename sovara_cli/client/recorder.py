"""Recording a run step by step, as `with client.trace(...)` does."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf
from typing import TYPE_CHECKING, TypedDict, Unpack

from sovara_cli.client import reading
from sovara_cli.client.methods import HasMethods, TransportT, method
from sovara_cli.client.outbox import Outbox
from sovara_cli.client.reading import RetrieveOptions
from sovara_cli.client.sending import Sender
from sovara_cli.client.trace_batches import Source
from sovara_cli.client.transport import BlockingTransport
from sovara_wire import codec, limits
from sovara_wire.conversation import Message, recent_turns, searchable
from sovara_wire.errors import Usage, over_limit
from sovara_wire.retrieval import Answer
from sovara_wire.traces import DEEPEST, Annotate, Label, NewStep, StepKind, Thumb

if TYPE_CHECKING:
    from sovara_cli.client.async_transport import AsyncTransport

# A run appears once for each `nested` block that the current task is in.
_nested_in: ContextVar[tuple[Run, ...]] = ContextVar("nested_in", default=())


class StepFields(TypedDict, total=False):
    name: str | None
    output: str | None
    error: bool
    depth: int
    lesson_ids: list[str]


class Annotations(TypedDict, total=False):
    label: Label | None
    groundtruth: str | None
    step: str | None
    feedback: Thumb | None


class Run:
    """The operations on one run. Its steps go to the outbox."""

    def __init__(self, sender: Sender, outbox: Outbox, project: str, trace_id: str) -> None:
        # Checked now, since the server would refuse every step in the background.
        if len(trace_id) > limits.SESSION:
            raise over_limit("trace_id", len(trace_id), limits.SESSION)
        self.trace_id = trace_id
        self._sender, self._outbox = sender, outbox
        self._source = Source(project, trace_id)
        self._is_empty = True
        self.shared_depth = 0
        # By depth, so that a nested agent's talk never passes for the outer conversation.
        self._turns: dict[int, list[Message]] = {}

    async def step(
        self, /, kind: StepKind, text: str | None = "", **fields: Unpack[StepFields]
    ) -> None:
        """Record a step. A tool's step also takes `name`, `output` and `error`."""
        # Checked now, since the server would refuse a whole batch for one bad step.
        given = {"kind": kind, "text": text, "depth": self._depth(), **fields}
        # A model's message has no text when it only calls a tool, and a tool may return nothing.
        for name in ("text", "output"):
            if given.get(name) is None:
                given[name] = ""
        step = codec.convert(given, NewStep, "The step")
        self._note_turn(step)
        await self._record(step)

    async def retrieve(
        self,
        text: str | None = None,
        *,
        timeout: float | None = None,
        required: bool = True,
        **options: Unpack[RetrieveOptions],
    ) -> Answer:
        """Retrieve all the lessons that fit. With `repeat=False`, each comes once in the run.

        With no `text` or `messages`, it reads the user's and the assistant's steps so far.
        With a `session` of your own, each lesson comes once unless you pass `repeat=True`.
        `timeout` and `required` are as for the client's `retrieve`.
        """
        if not options.get("session"):
            options["session"] = self.trace_id
            options.setdefault("repeat", True)
        if text is None and options.get("messages") is None:
            options["messages"] = self._conversation()
        answer = await reading.retrieve(
            self._sender, self._source.project, text, timeout=timeout, required=required, **options
        )
        if answer.unavailable:
            await self.step("system", answer.notices[0])
            return answer
        titles = "\n".join(hit.title for hit in answer.lessons)
        keys = [hit.lesson_id for hit in answer.lessons][:200]
        turns = recent_turns(options.get("messages") or [], lenient=True)
        by_user = [turn.content for turn in turns if turn.role == "user"] or [""]
        await self.step("retrieval", text or by_user[-1], output=titles, lesson_ids=keys)
        return answer

    async def annotate(self, /, **annotations: Unpack[Annotations]) -> None:
        """Annotate this run, as `Client.annotate` does. Feedback defaults to the last step."""
        given = {"trace": self.trace_id, **annotations}
        await self._record(codec.convert(given, Annotate, "The annotation"))

    async def flush(self, timeout: float | None = None) -> bool:
        """Wait for recorded steps to be sent, and say whether all of this run is stored."""
        is_sent = await self._outbox.flush(self._sender.transport, self._source, timeout)
        return is_sent and self._source.first_lost == inf

    async def finish(self, error: BaseException | None) -> None:
        ended_well = error is None or (isinstance(error, SystemExit) and not error.code)
        if not ended_well:
            text = f"{type(error).__name__}: {error}"
            step = NewStep(kind="system", text=text, error=True, depth=self._depth())
            self._outbox.put(self._source, step)
        elif self._is_empty:
            # Even a run with no steps is a trace, which can be annotated or added to later.
            self._outbox.put(self._source, Annotate(trace=self.trace_id))
        # What is being cancelled or interrupted should end at once.
        wait = ended_well or isinstance(error, Exception)
        await self._outbox.end_run(self._sender.transport, self._source, wait=wait)

    def _note_turn(self, step: NewStep) -> None:
        if step.kind in ("user", "assistant"):
            outer = {depth: turns for depth, turns in self._turns.items() if depth <= step.depth}
            turn = Message(step.kind, searchable(step.text))
            self._turns = outer | {step.depth: recent_turns([*outer.get(step.depth, []), turn])}

    def _conversation(self) -> list[Message]:
        by_depth, deepest = sorted(self._turns.items()), self._depth()
        return [turn for depth, turns in by_depth if depth <= deepest for turn in turns]

    def _depth(self) -> int:
        return min(self.shared_depth + _nested_in.get().count(self), DEEPEST)

    async def _record(self, content: NewStep | Annotate) -> None:
        await self._outbox.make_room(self._sender.transport, content)
        self._outbox.put(self._source, content)
        self._is_empty = False


class Recorder(HasMethods[TransportT]):
    """One run's steps. Its `trace_id` is also the session that its retrievals use."""

    _subject: Run

    def __init__(self, run: Run, transport: TransportT) -> None:
        self._subject, self._transport = run, transport
        self._is_blocking = isinstance(transport, BlockingTransport)
        self.trace_id = run.trace_id

    step = method(Run.step)
    retrieve = method(Run.retrieve)
    annotate = method(Run.annotate)
    flush = method(Run.flush)

    @contextmanager
    def nested(self) -> Iterator[None]:
        """Record the steps in this `with` block as parts of the one before: 6.1, 6.2 and so on."""
        run, outer = self._subject, _nested_in.get()
        # A task inherits its maker's context, but a thread does not, so threads share one depth.
        if self._is_blocking:
            run.shared_depth += 1
        else:
            _nested_in.set((*outer, run))
        try:
            yield
        finally:
            if self._is_blocking:
                run.shared_depth -= 1
            else:
                _nested_in.set(outer)

    def __enter__(self: Recorder[BlockingTransport]) -> Recorder[BlockingTransport]:
        if not self._is_blocking:
            raise Usage("An AsyncClient's trace needs `async with`.")
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._transport.run(self._subject.finish(error))

    async def __aenter__(self: Recorder[AsyncTransport]) -> Recorder[AsyncTransport]:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        await self._subject.finish(error)
