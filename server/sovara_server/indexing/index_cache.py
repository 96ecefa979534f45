"""Which projects' indexes a process keeps in memory."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakValueDictionary

from sovara_server.layers.stack import Stack
from sovara_server.search.index import Index
from sovara_wire.limits import MIB

MOST_BYTES = 128 * MIB
IDLE_SECONDS = 3_600
# An index counts as in use for longer the longer it takes to build. Without this, two large
# projects that don't fit together would each be rebuilt for every request.
IN_USE_SECONDS_PER_MIB = 1
_TRIM_INTERVAL_SECONDS = 5


@dataclass(slots=True)
class _Entry:
    stack: Stack
    index: Index
    used_at: float


class IndexCache:
    """Dropping an index loses nothing: its readers keep it, and the next request builds another."""

    def __init__(
        self, most_bytes: int = MOST_BYTES, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._most_bytes, self._clock = most_bytes, clock
        self._entries: dict[str, _Entry] = {}
        self._updating: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._is_trimming = False
        self._lock = threading.Lock()

    def get(self, key: str) -> tuple[Stack, Index] | None:
        entry = self._entries.get(key)
        if entry is None:
            return None
        entry.used_at = self._clock()
        return entry.stack, entry.index

    def put(self, stack: Stack, index: Index, key: str | None = None) -> None:
        """By default under its project's ID, in place of that project's earlier index."""
        key = key or stack.project.project_id
        with self._lock:
            replaced = self._entries.get(key)
            self._entries[key] = _Entry(stack, index, self._clock())
            if not self._is_trimming:
                self._is_trimming = True
                threading.Thread(target=self._trim_until_empty, daemon=True).start()
        if replaced is None:
            self.trim()

    def updating(self, key: str) -> threading.Lock:
        """The key's own lock, which lasts only while someone holds it or waits for it."""
        with self._lock:
            return self._updating.setdefault(key, threading.Lock())

    def trim(self) -> None:
        """Drop idle indexes, and then the least recently used until the rest fit."""
        with self._lock:
            # This list also puts off freeing them until the lock is released.
            entries = sorted(self._entries.items(), key=lambda item: item[1].used_at)
            sizes = [entry.index.table.memory() for _, entry in entries]
            total, now = sum(sizes), self._clock()
            for (key, entry), size in zip(entries, sizes, strict=True):
                unused_for = now - entry.used_at
                is_crowding = total > self._most_bytes
                is_in_use = unused_for <= IN_USE_SECONDS_PER_MIB * size / MIB
                if unused_for > IDLE_SECONDS or (is_crowding and not is_in_use):
                    del self._entries[key]
                    total -= size

    def _trim_until_empty(self) -> None:
        """Indexes grow as they are searched, and go idle when no request comes to notice."""
        while True:
            time.sleep(_TRIM_INTERVAL_SECONDS)
            self.trim()
            with self._lock:
                if not self._entries:
                    self._is_trimming = False
                    return
