"""Lessons' vectors: computed once, kept in the database, and loaded for search."""

import logging
import os
import threading
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from sovara_server.corpus.validation import digest
from sovara_server.indexing.embedder import Embedder
from sovara_server.search import passages
from sovara_server.search.embeddings import Vector
from sovara_server.search.passage_table import PassageTable
from sovara_server.store import vectors
from sovara_server.store.database import Database
from sovara_wire.errors import Unreachable
from sovara_wire.lessons import Lesson

_THREADS = min(os.cpu_count() or 1, 8)
_BATCH = 500
_LONGEST_WAIT_SECONDS = 10


def embedded_texts(lessons: Iterable[Lesson]) -> list[str]:
    """An example has a vector of its own, so adding one costs little however long its lesson is."""
    texts: list[str] = []
    for lesson in lessons:
        texts += (passages.embedded_text(lesson, passage) for passage in passages.passages(lesson))
        texts += lesson.examples
    return texts


def text_hashes(lessons: Iterable[Lesson]) -> set[bytes]:
    """The keys under which their vectors are stored. It holds one lesson's texts at a time."""
    return {digest(text) for lesson in lessons for text in embedded_texts([lesson])}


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


class _Load(NamedTuple):
    thread: threading.Thread
    awaited_until: float


class VectorLoader:
    """Gives a passage table its vectors, in the background, when a search first needs them."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._loads: WeakKeyDictionary[PassageTable, _Load] = WeakKeyDictionary()
        self._starting = threading.Lock()

    def is_loading(self, table: PassageTable) -> bool:
        load = self._loads.get(table)
        return load is not None and load.thread.is_alive()

    def rows(
        self, table: PassageTable, embedder: Embedder, wanted: int, until: float
    ) -> Vector | None:
        """None while so many are missing, as after a change of model, that waiting won't do."""
        for _ in range(2):  # A load that was under way may end just short of `wanted`.
            if table.vectors.count >= wanted:
                break
            with self._starting:
                if not self.is_loading(table):
                    arguments = table, embedder, wanted
                    thread = threading.Thread(target=self._load, args=arguments, daemon=True)
                    self._loads[table] = _Load(thread, time.monotonic() + _LONGEST_WAIT_SECONDS)
                    thread.start()
                load = self._loads[table]
            load.thread.join(max(min(load.awaited_until, until) - time.monotonic(), 0))
        return table.vectors.first(wanted)

    def _load(self, table: PassageTable, embedder: Embedder, wanted: int) -> None:
        embed = partial(vectors_of, self._database, embedder)
        try:
            for start in range(table.vectors.count, wanted, _BATCH):
                rows = table.vector_rows(start, min(start + _BATCH, wanted), embed)
                table.vectors.append(rows, wanted)
        except Unreachable as error:
            logging.getLogger("sovara").warning("Embedding paused: %s", error.message)
