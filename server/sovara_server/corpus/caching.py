"""Remembering results that differ too much in size to be limited by their number."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class SizedCache(Generic[T]):
    """As `lru_cache`, within a number of bytes. Nothing is computed under its lock."""

    def __init__(
        self, compute: Callable[[str], T], size_of: Callable[[T], int], most_bytes: int
    ) -> None:
        self._compute, self._size_of, self._room = compute, size_of, most_bytes
        self._known: OrderedDict[str, tuple[T, int]] = OrderedDict()
        self._lock = threading.Lock()

    def __call__(self, key: str) -> T:
        with self._lock:
            if key in self._known:
                self._known.move_to_end(key)
                return self._known[key][0]
        value = self._compute(key)
        size = len(key) + self._size_of(value)
        with self._lock:
            if key not in self._known:
                self._known[key] = value, size
                self._room -= size
            while self._room < 0:
                _, (_, freed) = self._known.popitem(last=False)
                self._room += freed
        return value
