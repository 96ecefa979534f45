"""The ways to find a secret in text. Use them through `sovara_wire.credentials`.

Each yields spans, and takes time linear in the text: a pattern either reads a bounded stretch
around a keyword, or reads the text once.
"""

from collections.abc import Iterator
from typing import NamedTuple

# The text is searched as ASCII of the same length, in which this stands for "…".
ELLIPSIS = "\x1a"
# A quotation mark, which nested JSON may have escaped several times.
QUOTE = r"""(?:\\{0,7}["'])"""


class Span(NamedTuple):
    start: int
    end: int
    kind: str


def occurrences(text: str, word: str) -> Iterator[int]:
    """Where the word starts. This is many times faster than a pattern of several words."""
    position = text.find(word)
    while position >= 0:
        yield position
        position = text.find(word, position + len(word))
