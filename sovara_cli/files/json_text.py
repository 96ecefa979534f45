"""JSON as people and assistants hand it in."""

import re
from collections.abc import Iterator
from typing import Any, TypeVar

from sovara_cli.files.text import field_name, read_text, with_plain_newlines
from sovara_wire import codec, limits
from sovara_wire.errors import Invalid

T = TypeVar("T")
_OPENING_FENCE = re.compile(r"\A(\s*)```(?:json[l5c]?)?", re.IGNORECASE)


def read_json(name: str, kind: type[T], what: str) -> T:
    return codec.decode(unfenced(read_text(name, limits.REQUEST_BYTES)), kind, what)


def unfenced(text: str) -> str:
    """Without the code fence that it was copied with. Every line keeps its number."""
    inside, fences = _OPENING_FENCE.subn(r"\1", with_plain_newlines(text))
    return inside.rstrip().removesuffix("```") if fences else inside


def objects(text: str, name: str, what: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """The objects of JSON Lines, or of one JSON list, each after its place in the file."""
    text = unfenced(text)
    if text.lstrip().startswith("["):
        for number, item in enumerate(codec.decode(text, list[dict[str, Any]], name), 1):
            yield f"{name}, item {number}", item
        return
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            location = f"{name}, line {number}"
            try:
                yield location, codec.decode(line, dict[str, Any], what)
            except Invalid as error:
                raise error.at(location) from error


def with_plain_fields(given: Any, depth: int = 5) -> Any:
    """Names as people type them, and null for a field that is left out."""
    if depth and isinstance(given, list):
        return [with_plain_fields(item, depth - 1) for item in given]
    if not (depth and isinstance(given, dict)):
        return given
    return {
        field_name(key): with_plain_fields(value, depth - 1)
        for key, value in given.items()
        if value is not None
    }
