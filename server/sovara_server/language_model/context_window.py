"""How much a language model can read at once: fitting a prompt, and noticing that it was cut.

Ollama cuts a prompt that is too long and answers as if nothing had happened. The only sign is
the number of tokens that it reports. There is no tokenizer here, so sizes are estimated.
"""

from collections.abc import Callable, Iterable
from typing import TypeVar
from urllib.parse import urlsplit

import regex

from sovara_wire import codec
from sovara_wire.connecting import is_loopback
from sovara_wire.errors import ModelFailed

OLLAMA_TOKENS = 4_096
HOSTED_TOKENS = 128_000
# English prose takes about 4 characters a token, and JSON or code about 3.
CHARACTERS_PER_TOKEN = 3
# No context is this small. Such a count leaves out a cached part of the prompt.
_SMALLEST_CUT = 250
# Ollama cuts to the context or to half of it, give or take the few tokens that it always keeps.
_KEPT_TOKENS = 4
# Each match takes at least one token: a word, or a few characters of a script without spaces.
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,3}|[\p{L}\p{M}\p{N}]{1,24}")

T = TypeVar("T")
_SHORTEST = 100


def is_self_hosted(base_url: str) -> bool:
    """Hosted providers answer over HTTPS on its usual port."""
    url = urlsplit(base_url)
    return is_loopback(base_url) or url.scheme != "https" or url.port not in (None, 443)


def was_cut(prompt: str, tokens_read: int, context: int) -> bool:
    """With no count at all, a prompt that may not have fitted is taken as cut."""
    may_overflow = len(prompt.encode()) / CHARACTERS_PER_TOKEN > context
    if tokens_read == 0:
        return may_overflow
    if tokens_read < _SMALLEST_CUT:
        return False
    at_a_cut = any(abs(tokens_read - size) <= _KEPT_TOKENS for size in (context, context // 2))
    return (may_overflow and at_a_cut) or tokens_read < len(_WORD.findall(prompt))


def json_size(data: object) -> int:
    """In characters of JSON, as the model is sent it."""
    return len(codec.encode(data).decode())


def first_that_fit(items: Iterable[T], room: int) -> list[T]:
    kept = []
    for item in items:
        room -= json_size(item) + len(",")
        if room < 0:
            break
        kept.append(item)
    return kept


def shortened(build: Callable[[int], T], length: int, room: int) -> T:
    """`build(length)`, with a smaller length until it fits."""
    data = build(length)
    while json_size(data) > room and length > _SHORTEST:
        length = length * 3 // 4
        data = build(length)
    return require_fit(data, room)


def require_fit(data: T, room: int) -> T:
    """Refuses what is too large, since some servers would cut it without a word."""
    if json_size(data) > room:
        raise ModelFailed(
            f"The prompt needs {json_size(data):,} characters of data, and the model's context has "
            f"room for {room:,}.",
            hint="Give the model a larger context, and set the server's model_context to the same.",
        )
    return data
