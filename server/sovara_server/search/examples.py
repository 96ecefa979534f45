"""How a lesson's examples, which are requests that should find it, count in a search."""

from collections.abc import Sequence

import numpy as np

from sovara_server.search import passages
from sovara_server.search.embeddings import Vector
from sovara_server.search.words import fold
from sovara_wire.lessons import Lesson
from sovara_wire.short_text import one_line

# Beside a passage's own vector, which weighs 1. Many examples must not drown what it says.
_EACH_WEIGHT, _MOST_WEIGHT = 0.35, 2.0
# The close comparison is slow, and a long text weakens it.
_CLOSELY_READ_CHARACTERS = 600


def joined(lesson: Lesson) -> str:
    return "\n".join(lesson.examples)


def with_head(lesson: Lesson) -> str:
    """What the close comparison reads of a lesson."""
    head = passages.head(lesson)
    return f"{head}\n{joined(lesson)[:_CLOSELY_READ_CHARACTERS]}" if lesson.examples else head


def request_key(text: str) -> int:
    """The same for texts that differ only in case, accents, spacing or closing punctuation.

    It differs from process to process, so it is never stored or sent, and it orders nothing.
    """
    return hash(one_line(fold(text)).rstrip(" .?!。？！"))


def blended(own: Vector, examples: Sequence[Vector]) -> Vector:
    """A passage's vector, drawn towards those of its lesson's examples."""
    if not examples:
        return own
    weight = min(_EACH_WEIGHT * len(examples), _MOST_WEIGHT)
    mean = (own + weight / len(examples) * sum(examples)) / (1 + weight)
    # At length 1 a mean is nearer to every text, so the lesson would come for unrelated requests.
    # At its own length it is farther from them all. Halfway between, it is neither.
    vector: Vector = mean / np.sqrt(np.linalg.norm(mean) + np.float32(1e-9))
    return vector
