"""Texts and lists made short enough for one line, on both sides."""

from collections.abc import Sequence


def one_line(text: str) -> str:
    return " ".join(text.split())


def cut(text: str, most: int) -> str:
    """At most so many characters, counting the ellipsis that marks a cut."""
    return text if len(text) <= most else text[: most - 1] + "…"


def first_few(items: Sequence[str], most: int, separator: str = ", ") -> str:
    """Such as "a, b and 3 more"."""
    named = separator.join(items[:most])
    return f"{named} and {len(items) - most:,} more" if len(items) > most else named
