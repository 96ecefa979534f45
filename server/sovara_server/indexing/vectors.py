"""Lessons' vectors: computed once, kept in the database, and laid out for search."""

import logging
import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np

from sovara_server.corpus.validation import digest
from sovara_server.search.embedder import Embedder, Vector
from sovara_server.store import vectors
from sovara_server.store.database import Database
from sovara_wire.errors import Unreachable

_THREADS = min(os.cpu_count() or 1, 8)
_BATCH = 500
_PATIENCE_SECONDS = 10
TextsOfSlots = Callable[[int, int], list[str]]


def vectors_of(
    database: Database, embedder: Embedder, texts: Sequence[str], *, on_one_core: bool = False
) -> Vector:
    hashes = [digest(text) for text in texts]
    with database.read() as connection:
        known = vectors.load(connection, embedder.model_id, hashes)
    missing = {key: text for key, text in zip(hashes, texts, strict=True) if key not in known}
    if missing:
        with ThreadPoolExecutor(_THREADS) as pool:
            each = map if on_one_core or len(missing) == 1 else pool.map
            # Rounded before use too, so that a restart gives the very same scores.
            made = [v.astype("<f2").tobytes() for v in each(embedder.embed, missing.values())]
        new = dict(zip(missing, made, strict=True))
        known |= new
        with suppress(Unreachable), database.write(durable=False) as connection:
            vectors.save(connection, embedder.model_id, new)
    stored = np.frombuffer(b"".join(known[key] for key in hashes), "<f2")
    return stored.reshape(len(texts), embedder.dimensions).astype(np.float32)


class Matrix:
    """A row for each slot of a shelf. It is filled in the background, when a search needs it."""

    def __init__(self) -> None:
        self.filled = 0
        self._rows: Vector = np.empty((0, 0), np.float32)
        self._filling: tuple[threading.Thread, float] | None = None
        self._starting = threading.Lock()

    @property
    def is_filling(self) -> bool:
        return self._filling is not None and self._filling[0].is_alive()

    def memory(self) -> int:
        return self._rows.nbytes

    def rows(
        self, database: Database, embedder: Embedder, texts: TextsOfSlots, wanted: int
    ) -> Vector | None:
        """None while so many are missing, as after a change of model, that waiting won't do."""
        for _ in range(2):  # A fill that was under way may end just short of `wanted`.
            if self.filled >= wanted:
                break
            with self._starting:
                if self._filling is None or not self._filling[0].is_alive():
                    arguments = database, embedder, texts, wanted
                    thread = threading.Thread(target=self._fill, args=arguments, daemon=True)
                    self._filling = thread, time.monotonic() + _PATIENCE_SECONDS
                    thread.start()
                thread, deadline = self._filling
            thread.join(max(deadline - time.monotonic(), 0))
        return self._rows[:wanted] if self.filled >= wanted else None

    def _fill(
        self, database: Database, embedder: Embedder, texts: TextsOfSlots, wanted: int
    ) -> None:
        try:
            while batch := texts(self.filled, min(self.filled + _BATCH, wanted)):
                end = self.filled + len(batch)
                if end > len(self._rows):
                    # Spare rows cost no memory until they are written.
                    larger = np.empty((2 * wanted, embedder.dimensions), np.float32)
                    if self.filled:
                        larger[: self.filled] = self._rows[: self.filled]
                    self._rows = larger
                self._rows[self.filled : end] = vectors_of(database, embedder, batch)
                self.filled = end
        except Unreachable as error:
            logging.getLogger("sovara").warning("Embedding paused: %s", error.message)
