"""Results of merging open proposals, remembered so that a list of them stays quick."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class Recent(Generic[T]):
    """Keys must name the revisions that a result depends on. It starts afresh when it is full."""

    def __init__(self, capacity: int, size_of: Callable[[T], int] = lambda _: 0) -> None:
        self._capacity, self._size_of = capacity, size_of
        self._results: dict[Hashable, T] = {}
        self._used = 0
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._lock:
            if key in self._results:
                return self._results[key]
        result = compute()
        size = 1 + self._size_of(result)
        with self._lock:
            if self._used + size > self._capacity:
                self._results, self._used = {}, 0
            if size <= self._capacity:
                self._results[key] = result
                self._used += size
        return result
