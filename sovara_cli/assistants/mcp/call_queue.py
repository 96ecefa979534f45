"""Running tool calls in order, off the thread that reads, so that each can be cancelled."""

import threading
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(eq=False)
class _Call:
    request_id: object
    run: Callable[[], object]


class CallQueue:
    """A cancelled call gets no reply. If it has begun it runs on, but holds up no other."""

    def __init__(self, send: Callable[[object], None]) -> None:
        self._send = send
        self._changed = threading.Condition()
        self._calls: list[_Call] = []
        """The first is running."""

    def add(self, request_id: object, run: Callable[[], object]) -> None:
        with self._changed:
            self._calls.append(_Call(request_id, run))
            if len(self._calls) == 1:
                self._start_first()

    def cancel(self, request_id: object) -> None:
        with self._changed:
            for call in [call for call in self._calls if call.request_id == request_id]:
                self._remove(call)

    def wait_until_empty(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._calls)

    def _start_first(self) -> None:
        threading.Thread(target=self._run, args=(self._calls[0],), daemon=True).start()

    def _run(self, call: _Call) -> None:
        try:
            reply = call.run()
            if call in self._calls:
                self._send(reply)
        finally:
            with self._changed:
                if call in self._calls:
                    self._remove(call)

    def _remove(self, call: _Call) -> None:
        was_running = call is self._calls[0]
        self._calls.remove(call)
        if was_running and self._calls:
            self._start_first()
        self._changed.notify_all()
