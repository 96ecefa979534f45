"""Making a hand-written Markdown lesson say something new, with as small a change as can be."""

import re
from collections import Counter
from typing import Any

import yaml
from rapidfuzz.distance import Levenshtein

from sovara_cli.files.text import with_plain_newlines
from sovara_cli.formats import markdown
from sovara_cli.formats.shared import front_matter
from sovara_cli.formats.shared.front_matter_editing import with_value
from sovara_wire.errors import Invalid
from sovara_wire.lesson_fields import FIELDS_BY_NAME

_BOM = "\ufeff"
_LINE = re.compile(r"([^\r\n]*)(\r\n|\r|\n|\Z)")
# In this order, since a missing title comes from the content, and a when_to_use from the title.
_FIELDS = tuple(dict.fromkeys(("content", "title", *FIELDS_BY_NAME, "lesson_id")))


def rewritten(original: str, name: str, values: dict[str, Any]) -> str:
    """The file with these fields changed. It is read back, and every other field is as it was.

    `path` is the value of that key. `original` has its own line endings and byte order mark.
    """
    bom = _BOM if original.startswith(_BOM) else ""
    text = with_plain_newlines(original.removeprefix(bom))
    wanted = _read(text, name) | values
    try:
        for field in _FIELDS:
            if field == "content" and field in values:
                text = _with_content(text, values[field])
            elif _read(text, name)[field] != wanted[field]:
                text = _with_field(text, field, wanted[field])
        is_right = all(_is_same(value, wanted[field]) for field, value in _read(text, name).items())
    except (Invalid, yaml.YAMLError):
        is_right = False
    if not is_right:
        raise Invalid(
            f"{name} can't be changed in place, because of how its front matter is laid out.",
            hint="No file was changed. Write one `name: value` on each line, and pull again.",
        )
    return bom + _with_endings_of(original.removeprefix(bom), text)


def _read(text: str, name: str) -> dict[str, Any]:
    lesson = markdown.parse(text, name, lambda *_: None)
    return {field: getattr(lesson, field) for field in _FIELDS}


def _is_same(found: Any, wanted: Any) -> bool:
    return bool(found == wanted or not (found or wanted))


def _with_field(text: str, field: str, value: Any) -> str:
    if field == "lesson_id":
        return _with_keys(text, {"id": value})
    keys = front_matter.load(front_matter.split(text))
    if field == "when_to_use" and not keys.get(field) and keys.get("description"):
        return _with_keys(text, {"description": value})
    return _with_keys(text, {field: markdown.to_yaml(FIELDS_BY_NAME[field], value)})


def _with_content(text: str, content: str) -> str:
    document = front_matter.split(text)
    keys, body = markdown.content_parts(content)
    if front_matter.load(document).get("content"):
        keys, body = dict.fromkeys(keys) | {"content": content}, ""
    above = text.removesuffix(document.body)
    if document.front is None and ("---" in body or any(keys.values())):
        # The new text could otherwise be taken for front matter.
        above = "---\n---\n"
    before, _, after = markdown.edges(document.body)
    return _with_keys(above + before + body + after, keys)


def _with_keys(text: str, keys: dict[str, Any]) -> str:
    document = front_matter.split(text)
    front = document.front or ""
    for key, value in keys.items():
        front = with_value(front, key, value)
    if document.front is None:
        return f"---\n{front}---\n{text}" if front else text
    *_, below = text.split("\n", document.front_line - 1)
    return text.removesuffix(below) + front + below.removeprefix(document.front)


def _with_endings_of(original: str, text: str) -> str:
    """A line that stays or is reworded keeps its ending, and a new one gets the usual one."""
    old = _LINE.findall(original)
    counts = Counter(ending for _, ending in old if ending)
    usual = counts.most_common(1)[0][0] if counts else "\n"
    if len(counts) < 2:
        return text.replace("\n", usual)
    *rows, last = text.split("\n")
    endings = [usual] * len(rows)
    for run in Levenshtein.opcodes([row for row, ending in old if ending], rows):
        if run.tag in ("equal", "replace"):
            endings[run.dest_start : run.dest_end] = (
                ending for _, ending in old[run.src_start : run.src_end]
            )
    return "".join(row + ending for row, ending in zip(rows, endings, strict=True)) + last
