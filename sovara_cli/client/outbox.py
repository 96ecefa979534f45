"""Sending traces in the background, so that an agent never waits for a server that is away.

This says how long callers wait for the threads of `trace_queues`. They wait only by polling
through their transport, which suits a thread and an event loop alike, and is safe to cancel.
"""

import atexit
import os
import sys
import time
from collections.abc import Callable

from sovara_cli.client.sending import Sender
from sovara_cli.client.trace_batches import Source, log_loss, numbers, size_of
from sovara_cli.client.trace_queues import THREADS, TraceQueues, busy
from sovara_cli.client.transport import BlockingTransport, Transport
from sovara_wire.traces import Annotate, NewStep

# A server that works has usually stored a run by then, so another process can read it at once.
_END_OF_RUN_SECONDS = 0.25
# A server that has stored nothing for this long is not waited for any more.
_STALL_SECONDS = 3
# One that has yet to answer may only be slow, so a flush gives it longer. This leaves a process
# time to end within the 30 seconds that Kubernetes allows after SIGTERM.
_SILENCE_SECONDS = 15
_LONGEST_FLUSH_SECONDS = 30

_has_exit_handler: set[int] = set()


class Outbox:
    def __init__(self, transport: BlockingTransport, sender: Sender) -> None:
        """`sender` waits through `transport`, and is used only in the background."""
        self._queues = TraceQueues(transport, sender)

    async def make_room(self, transport: Transport, content: NewStep | Annotate) -> None:
        """A program that outruns a working server waits for it, and so loses nothing."""
        size = size_of(content)

        def is_over() -> bool:
            return self._queues.has_room(size) or self._queues.seems_away(_STALL_SECONDS)

        if not is_over():
            self._queues.hurry()
            await _until(transport, is_over, _LONGEST_FLUSH_SECONDS)

    def put(self, source: Source, content: NewStep | Annotate) -> None:
        _flush_at_exit()
        self._queues.put(source, content)

    async def end_run(self, transport: Transport, source: Source, *, wait: bool) -> None:
        if source.unreported:
            log_loss(
                source,
                source.unreported,
                "Too many steps were already waiting to be sent to the server.",
            )
        number, queue = next(numbers), self._queues.send_now(source)
        if wait and queue:
            await _until(
                transport,
                lambda: queue.has_sent(number) or self._queues.seems_away(_END_OF_RUN_SECONDS),
                _END_OF_RUN_SECONDS,
            )

    async def flush(self, transport: Transport, source: Source, timeout: float | None) -> bool:
        """Whether the run has nothing left to send."""
        await _flush(self._queues, transport, timeout, time.monotonic())
        return not self._queues.holds(source)

    async def close(self, transport: Transport, timeout: float | None) -> None:
        await _flush(self._queues, transport, timeout, time.monotonic())
        self._queues.discard()
        self._queues.transport.close()


async def wait_for_traces(sender: Sender) -> None:
    """So that a request sees what any client in this process has recorded before it."""
    for queues in list(busy):
        if queues.sender.destination.may_be(sender.destination):
            await _catch_up(queues, sender.transport, min(sender.timeout, _LONGEST_FLUSH_SECONDS))


async def _catch_up(queues: TraceQueues, transport: Transport, seconds: float) -> None:
    """Wait until each trace has been sent, or has failed once more."""
    number, failures_before = next(numbers), queues.failures_in_a_row
    # An attempt that is under way may have begun before the server came back.
    waiting = [(queue, queue.failures + queue.is_being_sent) for queue in queues.hurry()]

    def is_over() -> bool:
        while waiting:
            queue, failures = waiting[-1]
            if not queue.has_sent(number) and queue.failures <= failures:
                break
            waiting.pop()
        return not waiting or queues.failures_in_a_row > failures_before + THREADS

    await _until(transport, is_over, seconds)


async def _flush(
    queues: TraceQueues, transport: Transport, timeout: float | None, since: float
) -> None:
    """Wait until all that was waiting has gone. With no `timeout`, a stall ends the wait."""
    longest = min(queues.sender.timeout, _LONGEST_FLUSH_SECONDS) if timeout is None else timeout
    number, waiting = next(numbers), queues.hurry()

    def is_over() -> bool:
        while waiting and waiting[-1].has_sent(number):
            waiting.pop()
        patience = _SILENCE_SECONDS if queues.awaits_an_answer() else _STALL_SECONDS
        is_stalled = time.monotonic() - max(since, queues.progress_at) > patience
        return not waiting or (is_stalled and timeout is None and not queues.starting_server)

    await _until(transport, is_over, since + longest - time.monotonic())


async def _until(transport: Transport, is_over: Callable[[], bool], seconds: float) -> None:
    began = time.monotonic()
    while not is_over() and (waited := time.monotonic() - began) < seconds:
        await transport.sleep(min(0.001 + waited / 10, 0.05))


def _flush_at_exit() -> None:
    if os.getpid() in _has_exit_handler:
        return
    _has_exit_handler.add(os.getpid())
    atexit.register(_flush_all)
    # A child of `multiprocessing` may end without running `atexit`'s handlers.
    if util := sys.modules.get("multiprocessing.util"):
        util.Finalize(None, _flush_all, exitpriority=0)


def _flush_all() -> None:
    """All outboxes share one wait, however many clients were left open."""
    left, began = list(busy), time.monotonic()
    for queues in left:
        queues.hurry()
    for queues in left:
        queues.transport.run(_flush(queues, queues.transport, None, began))
        queues.discard()
