"""Sending traces in the background, so that an agent never waits for a server that is away.

A few threads send them, in order within each trace. Callers wait only by polling through their
transport, which suits a thread and an event loop alike, and is safe to cancel.
"""

from __future__ import annotations

import atexit
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf

from sovara_cli.client.sending import Sender, is_outage, new_key
from sovara_cli.client.trace_batches import (
    Entry,
    Source,
    first_batch,
    log,
    log_loss,
    numbers,
    size_of,
    store,
)
from sovara_cli.client.tracing import BATCH_STEPS
from sovara_cli.client.transport import BlockingTransport, Transport
from sovara_wire.errors import AlreadyDone
from sovara_wire.plurals import counted
from sovara_wire.traces import Annotate, NewStep

MOST_CHARACTERS = 64_000_000
_THREADS = 4
# Steps wait this long for others, so that a run takes few requests.
_GATHER_SECONDS = 5
_REQUEST_SECONDS = 30
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 15
# The server forgets an idempotency key after a day, and might then store a batch twice.
_GIVE_UP_SECONDS = 12 * 3_600
# A server that works has usually stored a run by then, so another process can read it at once.
_END_OF_RUN_SECONDS = 0.25
# A server that has stored nothing for this long is not waited for any more.
_STALL_SECONDS = 3
_LONGEST_FLUSH_SECONDS = 30

_busy: set[Outbox] = set()
_has_exit_handler: set[int] = set()


@dataclass
class _Queue:
    """What one trace has yet to store."""

    due_at: float
    entries: deque[Entry] = field(default_factory=deque)
    batch: list[Entry] = field(default_factory=list)
    """The first entries. With no answer they may be stored, so they go again with the same key."""
    key: str = ""
    failures: int = 0
    pause: float = _FIRST_PAUSE_SECONDS
    first_tried_at: float = 0
    is_being_sent: bool = False

    def has_sent(self, number: int) -> bool:
        # Another thread may take the last entry off at any moment.
        with suppress(IndexError):
            return self.entries[0].number > number
        return True


class Outbox:
    def __init__(self, transport: BlockingTransport, sender: Sender) -> None:
        """`sender` waits through `transport`, and is used only in the background."""
        self._transport, self._sender = transport, sender
        self.destination = sender.destination
        self._start_empty()

    def _start_empty(self) -> None:
        self._pid = os.getpid()
        self._changed = threading.Condition()
        self._queues: dict[tuple[str, str], _Queue] = {}
        self._size = self._threads = self._starting_server = self._failures_in_a_row = 0
        self._paused_until = self._progress_at = 0.0
        self._sending_since: dict[int, float] = {}
        self._last_error: Exception | None = None

    @property
    def _lock(self) -> threading.Condition:
        # After a fork, what was waiting is the parent's to send, and its threads are gone.
        if self._pid != os.getpid():
            self._start_empty()
        return self._changed

    # What callers do

    async def make_room(self, transport: Transport, content: NewStep | Annotate) -> None:
        """A program that outruns a working server waits for it, and so loses nothing."""
        size = size_of(content)
        if self._has_room(size) or self._seems_away(_STALL_SECONDS):
            return
        self._hurry()
        await _until(
            transport,
            lambda: self._has_room(size) or self._seems_away(_STALL_SECONDS),
            _LONGEST_FLUSH_SECONDS,
        )

    def put(self, source: Source, content: NewStep | Annotate) -> None:
        with self._lock:
            if self._has_room(size_of(content)):
                if source.unreported:
                    lost = f"{counted(source.unreported, 'step')} could not be recorded here."
                    self._append(source, NewStep(kind="system", text=lost))
                    source.unreported = 0
                self._append(source, content)
                return
            source.unreported += 1
            source.first_lost = min(source.first_lost, next(numbers))
            is_first = source.unreported == 1
        if is_first:
            log.warning("Trace %s is losing steps: too many wait for the server.", source.trace_id)

    async def end_run(self, transport: Transport, source: Source, *, wait: bool) -> None:
        if source.unreported:
            log_loss(source, source.unreported, "Too many were waiting for the server.")
        number = next(numbers)
        with self._lock:
            queue = self._queues.get((source.project, source.trace_id))
            if queue is None or queue.failures:
                return
            queue.due_at = 0
            self._changed.notify()
        if wait:
            await _until(
                transport,
                lambda: queue.has_sent(number) or self._seems_away(_END_OF_RUN_SECONDS),
                _END_OF_RUN_SECONDS,
            )

    async def flush(
        self, transport: Transport, timeout: float | None, began: float | None = None
    ) -> bool:
        """Whether all that was waiting has gone. With no `timeout`, a stall ends the wait."""
        longest = min(self._sender.timeout, _LONGEST_FLUSH_SECONDS) if timeout is None else timeout
        number, since = next(numbers), began or time.monotonic()
        waiting = self._hurry()

        def is_over() -> bool:
            while waiting and waiting[-1].has_sent(number):
                waiting.pop()
            is_stalled = time.monotonic() - max(since, self._progress_at) > _STALL_SECONDS
            return not waiting or (is_stalled and timeout is None and not self._starting_server)

        await _until(transport, is_over, since + longest - time.monotonic())
        return not waiting

    async def catch_up(self, transport: Transport, seconds: float) -> None:
        """Wait until each trace has been sent, or has failed once more."""
        number, failures_before = next(numbers), self._failures_in_a_row
        # An attempt that is under way may have begun before the server came back.
        waiting = [(queue, queue.failures + queue.is_being_sent) for queue in self._hurry()]

        def is_over() -> bool:
            while waiting:
                queue, failures = waiting[-1]
                if not queue.has_sent(number) and queue.failures <= failures:
                    break
                waiting.pop()
            return not waiting or self._failures_in_a_row > failures_before + _THREADS

        await _until(transport, is_over, seconds)

    async def close(self, transport: Transport, timeout: float | None) -> None:
        await self.flush(transport, timeout)
        self._discard()
        self._transport.close()

    def holds(self, source: Source) -> bool:
        with self._lock:
            return (source.project, source.trace_id) in self._queues

    def _has_room(self, size: int) -> bool:
        with self._lock:
            return not self._size or self._size + size <= MOST_CHARACTERS

    def _seems_away(self, seconds: float) -> bool:
        with self._lock:
            oldest = min(self._sending_since.values(), default=inf)
            is_silent = time.monotonic() - max(oldest, self._progress_at) > seconds
            return is_silent or self._failures_in_a_row > 0

    def _hurry(self) -> list[_Queue]:
        with self._lock:
            self._paused_until = 0
            for queue in self._queues.values():
                queue.due_at, queue.pause = 0, _FIRST_PAUSE_SECONDS
            self._changed.notify_all()
            return list(self._queues.values())

    def _append(self, source: Source, content: NewStep | Annotate) -> None:
        due_at = time.monotonic() + _GATHER_SECONDS
        queue = self._queues.setdefault((source.project, source.trace_id), _Queue(due_at))
        queue.entries.append(Entry(source, content, size_of(content)))
        self._size += size_of(content)
        _busy.add(self)
        _flush_at_exit()
        if self._threads < min(_THREADS, len(self._queues)):
            # No thread can start while Python exits. What is left is then logged as lost.
            with suppress(RuntimeError):
                threading.Thread(target=self._work, name="sovara-traces", daemon=True).start()
                self._threads += 1
        if len(queue.entries) in (1, BATCH_STEPS):
            self._changed.notify()

    def _discard(self) -> None:
        with self._lock:
            lost = [list(queue.entries) for queue in self._queues.values()]
            for name, queue in list(self._queues.items()):
                self._remove(name, queue, len(queue.entries), is_lost=True)
            cause = self._last_error or "The server did not answer in time."
        for entries in lost:
            log_loss(entries[0].source, len(entries), cause)

    def _remove(self, name: tuple[str, str], queue: _Queue, many: int, *, is_lost: bool) -> None:
        for _ in range(many):
            entry = queue.entries[0]
            if is_lost:
                entry.source.first_lost = min(entry.source.first_lost, entry.number)
            self._size -= queue.entries.popleft().size
        queue.batch, queue.failures = [], 0
        if not queue.entries:
            del self._queues[name]
        if not self._queues:
            _busy.discard(self)
            self._changed.notify_all()

    # What the threads do

    def _work(self) -> None:
        while taken := self._take():
            name, queue, batch = taken
            try:
                self._send(batch, queue.key)
            except Exception as error:
                self._note_failure(name, queue, error)
            else:
                with self._lock:
                    self._failures_in_a_row, self._last_error = 0, None
                    self._progress_at = time.monotonic()
                    if self._release(name, queue):
                        self._remove(name, queue, len(batch), is_lost=False)

    def _take(self) -> tuple[tuple[str, str], _Queue, list[Entry]] | None:
        """Wait for a trace that is due. None means that this thread is no longer needed."""
        with self._lock:
            while self._threads <= len(self._queues):
                now, wake_at = time.monotonic(), inf
                for name, queue in self._queues.items():
                    if queue.is_being_sent:
                        continue
                    is_full = len(queue.entries) >= BATCH_STEPS and not queue.failures
                    due_at = max(0 if is_full else queue.due_at, self._paused_until)
                    if due_at <= now:
                        if not queue.batch:
                            queue.batch, queue.key = first_batch(queue.entries), new_key()
                            queue.first_tried_at = now
                        queue.is_being_sent = True
                        self._sending_since[threading.get_ident()] = now
                        self._changed.notify()
                        return name, queue, queue.batch
                    wake_at = min(wake_at, due_at)
                self._changed.wait(min(wake_at - now, _GATHER_SECONDS))
            self._threads -= 1
            self._changed.notify()
            return None

    def _release(self, name: tuple[str, str], queue: _Queue) -> bool:
        """False if the trace was discarded meanwhile."""
        queue.is_being_sent = False
        del self._sending_since[threading.get_ident()]
        return self._queues.get(name) is queue

    def _note_failure(self, name: tuple[str, str], queue: _Queue, error: Exception) -> None:
        now, batch = time.monotonic(), queue.batch
        is_final = not is_outage(error) or now - queue.first_tried_at > _GIVE_UP_SECONDS
        # Logged first, since the program may end as soon as the entries are gone.
        if batch and is_final:
            log_loss(batch[0].source, len(batch), error)
        elif batch and not self._failures_in_a_row:
            log.warning("Traces are waiting in memory, and will be sent later: %s", error)
        with self._lock:
            if not self._release(name, queue):
                return
            if is_final:
                self._remove(name, queue, len(batch), is_lost=True)
                return
            self._last_error = error
            self._failures_in_a_row += 1
            queue.due_at = now + queue.pause
            queue.pause = min(2 * queue.pause, _LONGEST_PAUSE_SECONDS)
            queue.failures += 1
            self._paused_until = now + _FIRST_PAUSE_SECONDS
            # To the back, so that a trace which always fails doesn't hold up the others.
            self._queues[name] = self._queues.pop(name)

    def _send(self, batch: list[Entry], key: str) -> None:
        if self._sender.remote is None:
            self._start_server()
        seconds = min(self._sender.timeout, _REQUEST_SECONDS)
        with suppress(AlreadyDone):
            self._transport.run_for(seconds, store(self._sender, batch, key))

    def _start_server(self) -> None:
        """A local server that is starting is not away, so a flush waits for it."""
        with self._lock:
            self._starting_server += 1
        began = time.monotonic()
        try:
            self.destination.server()
        finally:
            with self._lock:
                self._starting_server -= 1
        if time.monotonic() - began > _END_OF_RUN_SECONDS:
            self._progress_at = time.monotonic()


async def wait_for_traces(sender: Sender) -> None:
    """So that a request sees what any client in this process has recorded before it."""
    for outbox in list(_busy):
        if outbox.destination.may_be(sender.destination):
            await outbox.catch_up(sender.transport, min(sender.timeout, _LONGEST_FLUSH_SECONDS))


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
    outboxes, began = list(_busy), time.monotonic()
    for outbox in outboxes:
        outbox._hurry()
    for outbox in outboxes:
        outbox._transport.run(outbox.flush(outbox._transport, None, began))
        outbox._discard()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_busy.clear)
