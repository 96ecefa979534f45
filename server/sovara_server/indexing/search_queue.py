"""More searches at once than there are cores only fight over the interpreter."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

LONGEST_WAIT_SECONDS = 0.1


class SearchQueue:
    """Lets `count` searches run at once. A slow one runs on, but soon stops counting."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._ends: dict[object, float] = {}
        self._freed = threading.Condition()

    @contextmanager
    def admitted(self) -> Iterator[None]:
        search, latest_start = object(), time.monotonic() + LONGEST_WAIT_SECONDS
        with self._freed:
            while (wait := min(self._next_free(), latest_start) - time.monotonic()) > 0:
                self._freed.wait(wait)
            self._ends[search] = time.monotonic() + LONGEST_WAIT_SECONDS
        try:
            yield
        finally:
            with self._freed:
                del self._ends[search]
                self._freed.notify()

    def _next_free(self) -> float:
        if len(self._ends) < self._count:
            return 0
        return sorted(self._ends.values())[-self._count]
