"""Finding secrets in text. Lessons refuse, and traces redact, what the same search finds."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from sovara_wire.detection import ELLIPSIS, Span
from sovara_wire.detection.ansi_escapes import without_colours

REDACTED = "[REDACTED]"
_MOST_PASSES = 8
_LONG_WORD = r"[\w+/-]{12,}"
_LOOKALIKES = {"\u00a0\u202f→│": " ", "\u2013": "-", "\u2018\u2019": "'", "“”": '"', "…": ELLIPSIS}


def credentials(text: str) -> Iterator[tuple[str, str]]:
    """The kind and the value of each secret. A lesson may name a provider's public test card."""
    for start, end, kind in without_colours(text, _secrets):
        if kind != "test-card":
            yield kind, text[start:end]


def redact(text: str) -> str:
    """Without credentials and card numbers. Redacting the result changes nothing."""
    return _redact(text, _secrets)


def redact_credentials(text: str) -> str:
    """As `redact`, but card numbers stay."""
    return _redact(text, _credentials)


def redact_all(value: Any) -> Any:
    """Every string within lists and dicts."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, dict):
        return {key: redact_all(item) for key, item in value.items()}
    return [redact_all(item) for item in value] if isinstance(value, list | tuple) else value


def _redact(text: str, find: Callable[[str], list[Span]]) -> str:
    # Hiding one secret can bring another into view, so the search runs until it finds nothing.
    for _ in range(_MOST_PASSES):
        spans = without_colours(text, find)
        if not spans:
            return text
        kept, done = [], 0
        for start, end, _kind in sorted(spans + _repeats(text, spans)):
            if start >= done:
                kept.append(text[done:start])
            done = max(done, end)
        text = REDACTED.join([*kept, text[done:]])
    # Only a text that was built to keep the search going gets here.
    return REDACTED


def _repeats(text: str, spans: list[Span]) -> list[Span]:
    """Where a long secret comes again without its name, as in an error message."""
    known = {text[start:end].rstrip("=") for start, end, _ in spans}

    def find(shown: str) -> list[Span]:
        words = re.finditer(_LONG_WORD, shown)
        return [Span(*word.span(), "repeat") for word in words if word[0] in known]

    return without_colours(text, find)


def _secrets(text: str) -> list[Span]:
    from sovara_wire.detection.cards import card_numbers

    return [*_credentials(text), *card_numbers(_as_ascii(text))]


def _credentials(text: str) -> list[Span]:
    # Imported here, since most commands never scan, and compiling the patterns takes time.
    from sovara_wire.detection import by_name, by_position, private_keys, scanner, tables

    plain = _as_ascii(text)
    lower = plain.lower()
    return [
        *private_keys.private_keys(plain),
        *scanner.provider_tokens(plain),
        *by_name.named_secrets(plain, lower),
        *by_position.placed_secrets(plain, lower),
        *tables.secrets_in_columns(plain, lower),
    ]


def _as_ascii(text: str) -> str:
    """Of the same length, so that a position holds in its bytes and in its lower case too."""
    if text.isascii():
        return text
    for others, simple in _LOOKALIKES.items():
        for other in others:
            text = text.replace(other, simple)
    return text.encode("ascii", errors="replace").decode()
