"""How much a language model can read at once, and whether it read all of a prompt.

Ollama cuts a prompt that is too long and answers as if nothing had happened. The only sign is
the number of tokens that it reports. There is no tokenizer here, so sizes are estimated.
"""

from urllib.parse import urlsplit

import regex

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


def is_loopback(base_url: str) -> bool:
    return urlsplit(base_url).hostname in ("localhost", "127.0.0.1", "::1")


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
