"""What a search needs of an embedding model: the passages' vectors, and one for the query."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]


class TextEmbedder(Protocol):
    @property
    def baseline(self) -> float:
        """The cosine of unrelated texts, which differs widely from model to model."""

    def embed(self, text: str) -> Vector:
        """A vector of length 1."""

    def fluency(self, text: str) -> float:
        """From 0 to 1, how well the model reads this text's language."""


class Embeddings(NamedTuple):
    embedder: TextEmbedder
    rows: Vector
    """The vector of the passage in each slot of an index, blended with its lesson's examples."""


class PassageVectors:
    """The vectors of a passage table's first `count` slots. One thread at a time may append."""

    def __init__(self) -> None:
        self.count = 0
        self._rows: Vector = np.empty((0, 0), np.float32)

    def first(self, count: int) -> Vector | None:
        """None while some of them are missing."""
        return self._rows[:count] if self.count >= count else None

    def append(self, rows: Vector, expected: int) -> None:
        """`expected` is how many there will be once the caller has appended all that it has."""
        end = self.count + len(rows)
        if end > len(self._rows):
            # Spare rows cost no memory until they are written.
            larger = np.empty((2 * expected, rows.shape[1]), np.float32)
            if self.count:
                larger[: self.count] = self._rows[: self.count]
            self._rows = larger
        self._rows[self.count : end] = rows
        self.count = end

    def memory(self) -> int:
        return self._rows.nbytes
