"""Random IDs, and the prefixes that people type for them."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeVar

from sovara_wire.edits import WHOLE_ID
from sovara_wire.errors import Ambiguous, Invalid
from sovara_wire.ids import LENGTH as LENGTH
from sovara_wire.ids import new_id as new_id
from sovara_wire.short_text import cut, one_line

T = TypeVar("T")
_MOST_LISTED = 5
_PREFIX = re.compile(f"[0-9a-f]{{1,{LENGTH}}}")


def short(identifier: str) -> str:
    return identifier[:8]


def parse_prefix(typed: str, noun: str) -> str | None:
    """The prefix in its stored form, or None when no ID could start so."""
    prefix = typed.strip().lower()
    if not prefix:
        raise Invalid(f"The {noun} ID is blank.")
    return prefix if _PREFIX.fullmatch(prefix) else None


def require_one(matches: Sequence[str], typed: str, noun: str) -> None:
    if len(matches) > 1:
        raise Ambiguous(
            f"More than one {noun} has an ID that starts with {quoted(typed)}.",
            hint=f"Type more of it. It could be {', '.join(sorted(matches))}.",
            matches=sorted(matches),
        )


def find_by_prefix(by_id: Mapping[str, T], typed: str, noun: str) -> T | None:
    """The item whose ID starts with what was typed, if any. It refuses an ambiguous prefix."""
    prefix = parse_prefix(typed, noun)
    matches = [key for key in by_id if prefix and key.startswith(prefix)]
    require_one(matches[:_MOST_LISTED], typed, noun)
    return by_id[matches[0]] if matches else None


def quoted(text: str, most: int = 80) -> str:
    """Users' text as messages show it: on one line, and short."""
    return f'"{cut(one_line(text[: most * 4]), most)}"'


def is_whole(typed: str) -> bool:
    return WHOLE_ID.fullmatch(typed) is not None
