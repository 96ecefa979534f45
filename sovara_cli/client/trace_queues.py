"""What each trace has yet to store, and the threads that send it, in order within each trace."""

from __future__ import annotations

import os
import threading
import time
from collections import deque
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
from sovara_cli.client.transport import BlockingTransport
from sovara_wire.errors import AlreadyDone
from sovara_wire.plurals import counted
from sovara_wire.traces import Annotate, NewStep

MOST_CHARACTERS = 64_000_000
THREADS = 4
# Steps wait this long for others, so that a run takes few requests.
_GATHER_SECONDS = 5
_REQUEST_SECONDS = 30
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 15
# The server forgets an idempotency key after a day, and might then store a batch twice.
_GIVE_UP_SECONDS = 12 * 3_600
_NOTICEABLE_START_SECONDS = 0.25

busy: set[TraceQueues] = set()
"""Those of this process that have something to send."""


@dataclass
class Queue:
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


class TraceQueues:
    def __init__(self, transport: BlockingTransport, sender: Sender) -> None:
        """`sender` waits through `transport`, and is used only in the background."""
        self.transport, self.sender = transport, sender
        self._start_empty()

    def _start_empty(self) -> None:
        self._pid = os.getpid()
        self._changed = threading.Condition()
        self._queues: dict[tuple[str, str], Queue] = {}
        self._size = self._threads = self.starting_server = self.failures_in_a_row = 0
        self._paused_until = self.progress_at = self._failed_at = 0.0
        self._sending_since: dict[int, float] = {}
        self._last_error: Exception | None = None

    @property
    def _lock(self) -> threading.Condition:
        # After a fork, what was waiting is the parent's to send, and its threads are gone.
        if self._pid != os.getpid():
            self._start_empty()
        return self._changed

    # What callers do

    def put(self, source: Source, content: NewStep | Annotate) -> None:
        with self._lock:
            if self.has_room(size_of(content)):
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

    def send_now(self, source: Source) -> Queue | None:
        """None if the trace has nothing to send, or is waiting to be tried again."""
        with self._lock:
            queue = self._queues.get((source.project, source.trace_id))
            if queue is None or queue.failures:
                return None
            queue.due_at = 0
            self._changed.notify()
            return queue

    def holds(self, source: Source) -> bool:
        with self._lock:
            return (source.project, source.trace_id) in self._queues

    def has_room(self, size: int) -> bool:
        with self._lock:
            return not self._size or self._size + size <= MOST_CHARACTERS

    def seems_away(self, seconds: float) -> bool:
        with self._lock:
            oldest = min(self._sending_since.values(), default=inf)
            is_silent = time.monotonic() - max(oldest, self.progress_at) > seconds
            return is_silent or self.failures_in_a_row > 0

    def awaits_an_answer(self) -> bool:
        """Whether a request is under way, and none has failed since it began."""
        with self._lock:
            return any(began > self._failed_at for began in self._sending_since.values())

    def hurry(self) -> list[Queue]:
        with self._lock:
            self._paused_until = 0
            for queue in self._queues.values():
                queue.due_at, queue.pause = 0, _FIRST_PAUSE_SECONDS
            self._changed.notify_all()
            return list(self._queues.values())

    def _append(self, source: Source, content: NewStep | Annotate) -> None:
        due_at = time.monotonic() + _GATHER_SECONDS
        queue = self._queues.setdefault((source.project, source.trace_id), Queue(due_at))
        queue.entries.append(Entry(source, content, size_of(content)))
        self._size += size_of(content)
        busy.add(self)
        if self._threads < min(THREADS, len(self._queues)):
            # No thread can start while Python exits. What is left is then logged as lost.
            with suppress(RuntimeError):
                threading.Thread(target=self._work, name="sovara-traces", daemon=True).start()
                self._threads += 1
        if len(queue.entries) in (1, BATCH_STEPS):
            self._changed.notify()

    def discard(self) -> None:
        with self._lock:
            lost = [(list(queue.entries), queue.is_being_sent) for queue in self._queues.values()]
            for name, queue in list(self._queues.items()):
                self._remove(name, queue, len(queue.entries), is_lost=True)
            cause = self._last_error or "The server did not answer in time."
        for entries, is_being_sent in lost:
            doubt = " Those that were on their way may still be stored." if is_being_sent else ""
            log_loss(entries[0].source, len(entries), f"{cause}{doubt}")

    def _remove(self, name: tuple[str, str], queue: Queue, many: int, *, is_lost: bool) -> None:
        for _ in range(many):
            entry = queue.entries[0]
            if is_lost:
                entry.source.first_lost = min(entry.source.first_lost, entry.number)
            self._size -= queue.entries.popleft().size
        queue.batch, queue.failures = [], 0
        if not queue.entries:
            del self._queues[name]
        if not self._queues:
            busy.discard(self)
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
                    self.failures_in_a_row, self._last_error = 0, None
                    self.progress_at = time.monotonic()
                    if self._release(name, queue):
                        self._remove(name, queue, len(batch), is_lost=False)

    def _take(self) -> tuple[tuple[str, str], Queue, list[Entry]] | None:
        """Wait for a trace that is due. None means that this thread is no longer needed."""
        with self._lock:
            while self._threads <= len(self._queues):
                now, wake_at = time.monotonic(), inf
                if now < self._paused_until:
                    # Each new run wakes a thread, and a long outage leaves too many to look over.
                    self._changed.wait(self._paused_until - now)
                    continue
                for name, queue in self._queues.items():
                    if queue.is_being_sent:
                        continue
                    is_full = len(queue.entries) >= BATCH_STEPS and not queue.failures
                    due_at = 0 if is_full else queue.due_at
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

    def _release(self, name: tuple[str, str], queue: Queue) -> bool:
        """False if the trace was discarded meanwhile."""
        queue.is_being_sent = False
        del self._sending_since[threading.get_ident()]
        return self._queues.get(name) is queue

    def _note_failure(self, name: tuple[str, str], queue: Queue, error: Exception) -> None:
        now, batch = time.monotonic(), queue.batch
        is_final = not is_outage(error) or now - queue.first_tried_at > _GIVE_UP_SECONDS
        # Logged first, since the program may end as soon as the entries are gone.
        if batch and is_final:
            log_loss(batch[0].source, len(batch), error)
        elif batch and not self.failures_in_a_row:
            log.warning("Traces are waiting in memory, and will be sent later: %s", error)
        with self._lock:
            if not self._release(name, queue):
                return
            if is_final:
                self._remove(name, queue, len(batch), is_lost=True)
                return
            self._last_error, self._failed_at = error, now
            self.failures_in_a_row += 1
            queue.due_at = now + queue.pause
            queue.pause = min(2 * queue.pause, _LONGEST_PAUSE_SECONDS)
            queue.failures += 1
            self._paused_until = now + _FIRST_PAUSE_SECONDS
            # To the back, so that a trace which always fails doesn't hold up the others.
            self._queues[name] = self._queues.pop(name)

    def _send(self, batch: list[Entry], key: str) -> None:
        if self.sender.remote is None:
            self._start_server()
        seconds = min(self.sender.timeout, _REQUEST_SECONDS)
        with suppress(AlreadyDone):
            self.transport.run_for(seconds, store(self.sender, batch, key))

    def _start_server(self) -> None:
        """A local server that is starting is not away, so a flush waits for it."""
        with self._lock:
            self.starting_server += 1
        began = time.monotonic()
        try:
            self.sender.destination.server()
        finally:
            with self._lock:
                self.starting_server -= 1
        if time.monotonic() - began > _NOTICEABLE_START_SECONDS:
            self.progress_at = time.monotonic()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=busy.clear)
