"""Fitting an answer into the room that an agent has."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from sovara_server.search import prompt
from sovara_wire import limits
from sovara_wire.retrieval import Hit

BYTES_PER_TOKEN = 4


class Fitted(NamedTuple):
    kept: list[Hit]
    left_out: list[Hit]
    tokens: int


def tokens(hit: Hit) -> int:
    """An estimate that needs no tokenizer: of the lesson's text or its prompt, if that is longer.

    It counts bytes, since other scripts cost a model more for each letter.
    """
    text = len(f"{hit.title}{hit.when_to_use}{hit.content}".encode())
    return math.ceil(max(text, len(prompt.entry(hit))) / BYTES_PER_TOKEN)


def fit(hits: Iterable[Hit], room: int, *, keep_first: bool) -> Fitted:
    """Those that fit, in order. With `keep_first` the best survives, cut if it must be."""
    kept: list[Hit] = []
    left_out, used = [], 0
    for hit in hits:
        size = tokens(hit)
        if size <= room - used:
            kept.append(hit)
            used += size
        elif keep_first and not kept:
            kept, used = [_cut(hit, room)], room
        else:
            left_out.append(hit)
    return Fitted(kept, left_out, used)


def fit_always(hits: list[Hit], always_tokens: int, room: int) -> Fitted:
    """Reflection's rules have room of their own, so neither kind crowds the other out."""
    written = fit(
        (hit for hit in hits if not is_learned(hit)), min(always_tokens, room), keep_first=False
    )
    rest = min(limits.LEARNED_TOKENS, room - written.tokens)
    learned = fit(filter(is_learned, hits), rest, keep_first=False)
    return Fitted(
        written.kept + learned.kept,
        written.left_out + learned.left_out,
        written.tokens + learned.tokens,
    )


def is_learned(hit: Hit) -> bool:
    return hit.origin == "reflected" and hit.path.startswith(limits.LEARNED_FOLDER)


def _cut(hit: Hit, room: int) -> Hit:
    size = room * BYTES_PER_TOKEN
    title = _first_bytes(hit.title, size // 2)
    when_to_use = _first_bytes(hit.when_to_use, size // 4)
    content = _first_bytes(str(hit.content), size - len(f"{title}{when_to_use}".encode()))
    cut = replace(hit, title=title, when_to_use=when_to_use, content=content, truncated=True)
    # Its prompt adds tags and escapes. In a budget too small even for those, keep a start.
    excess = len(prompt.entry(cut)) - size
    shortest = max(min(len(content) // 8, 16), 1)
    return replace(cut, content=content[: max(len(content) - excess, shortest)])


def _first_bytes(text: str, size: int) -> str:
    return text.encode()[:size].decode(errors="ignore") or text[:1]
