"""Shortening a step's text for a model, with a note wherever something is left out.

Cutting the middle out of a JSON result loses fields that decide things, such as a status. So JSON
keeps its plain fields, and loses the items of its long lists first.
"""

import json
import re
from collections.abc import Set
from typing import Any

_IDENTIFIER = re.compile(r"[A-Za-z0-9][\w.-]{2,}[A-Za-z0-9]")
_PLAIN = re.compile(r"[\w .@/:+-]*")
_NOTE_CHARACTERS = 32
# With less room than this, an object or a list shows nothing of use.
_LEAST_FOR_A_PART = 40


def identifiers(text: str) -> set[str]:
    """Words with a digit or an underscore, such as order numbers, dates and names of tools."""
    words = _IDENTIFIER.findall(text.casefold())
    return {word for word in words if "_" in word or any(map(str.isdigit, word))}


def shorten(text: str, most: int, wanted: Set[str] = frozenset()) -> str:
    """To about `most` characters. Of a list, the items with `wanted` identifiers stay longest."""
    if len(text) <= most + _NOTE_CHARACTERS:
        return text
    if most >= _LEAST_FOR_A_PART and text.lstrip()[:1] in ("{", "["):
        try:
            # Numbers stay as they were written, so that 10.50 is not shown as 10.5.
            short = _fitted(json.loads(text, parse_float=str, parse_int=str), most, wanted)
        except (ValueError, RecursionError):
            pass
        else:
            return _ends(short, 2 * most)
    return _ends(text, most)


def _ends(text: str, most: int) -> str:
    if len(text) <= most + _NOTE_CHARACTERS:
        return text
    half = most // 2 if most >= _LEAST_FOR_A_PART else 0
    return f"{text[:half]}[… {len(text) - 2 * half} characters left out]{text[len(text) - half :]}"


def _written(value: Any) -> str:
    """Without needless quotes, each of which would take two characters inside the prompt's JSON."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_written(k)}: {_written(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_written, value)) + "]"
    if isinstance(value, str) and value and _PLAIN.fullmatch(value):
        return value
    # JSON's escapes can spell half of a character, which can't be sent.
    return json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()


def _fitted(value: Any, room: int, wanted: Set[str]) -> str:
    whole = _written(value)
    if len(whole) <= room or not value:
        return whole
    if isinstance(value, dict):
        return _fitted_fields(value, room, wanted)
    if isinstance(value, list):
        return _fitted_items(value, room, wanted)
    return _ends(whole, room)


def _fitted_fields(fields: dict[str, Any], room: int, wanted: Set[str]) -> str:
    """Short fields stay whole, and the long ones share what is left."""
    whole = {key: _written({key: value})[1:-1] for key, value in fields.items()}
    shown: dict[str, str] = {}
    for done, key in enumerate(sorted(whole, key=lambda key: len(whole[key]))):
        if room <= 0:
            break
        share = max(room // (len(whole) - done), min(room, _LEAST_FOR_A_PART))
        if not wanted.isdisjoint(identifiers(key)):
            share = room
        shown[key] = f"{_written(key)}: {_fitted(fields[key], share - len(key), wanted)}"
        if len(whole[key]) <= max(len(shown[key]), _LEAST_FOR_A_PART):
            shown[key] = whole[key]
        room -= len(shown[key]) + len(", ")
    parts = [shown[key] for key in fields if key in shown]
    return "{" + _with_note(parts, len(fields), "fields") + "}"


def _fitted_items(items: list[Any], room: int, wanted: Set[str]) -> str:
    whole = list(map(_written, items))
    shown: dict[int, str] = {}
    for place in sorted(range(len(items)), key=lambda at: -len(wanted & identifiers(whole[at]))):
        if len(whole[place]) > room:
            if not shown and room >= _LEAST_FOR_A_PART:
                shown[place] = _fitted(items[place], room, wanted)
            break
        shown[place] = whole[place]
        room -= len(whole[place]) + len(", ")
    return "[" + _with_note([shown[at] for at in sorted(shown)], len(items), "items") + "]"


def _with_note(parts: list[str], total: int, noun: str) -> str:
    note = [f"… {total - len(parts)} of {total} {noun} left out"] if len(parts) < total else []
    return ", ".join(parts + note)
