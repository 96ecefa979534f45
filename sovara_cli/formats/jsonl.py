"""JSON Lines: one lesson a line. A JSON list of the same objects is read too."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from sovara_cli.files.json_text import objects
from sovara_cli.files.text import field_name, read_start
from sovara_cli.formats.shared.format import (
    Format,
    NotCarried,
    OneFile,
    SourceFile,
)
from sovara_wire import codec
from sovara_wire.edits import FILE_FIELDS, ImportedLesson
from sovara_wire.errors import Invalid
from sovara_wire.lessons import Lesson

_FIELDS = {*FILE_FIELDS, "id"}
_OUR_KEY = re.compile(r'" *when[ _-]?to[ _-]?use *"\s*:', re.IGNORECASE)
_SHAPE = (
    "JSON Lines has one whole object on each line, and no comments: "
    '{"title": "...", "content": "...", "when_to_use": "..."}'
)
# Valid inside a JSON string, but many readers of lines would break the line there.
_LINE_BREAKS = ("\x85", "\u2028", "\u2029")


def detect(file: Path) -> bool:
    return file.suffix.lower() == ".jsonl" and holds_lessons(file)


def holds_lessons(file: Path) -> bool:
    return _OUR_KEY.search(read_start(file)) is not None


def read(file: SourceFile) -> Iterator[ImportedLesson]:
    ignored: set[str] = set()
    try:
        for location, record in objects(file.text, file.name, "The lesson"):
            fields = {
                field_name(key): value
                for key, value in record.items()
                # A null counts as left out, except that it is how an export says "never expires".
                if value is not None or field_name(key) == "expires_at"
            }
            for unknown in sorted(fields.keys() - _FIELDS - ignored):
                ignored.add(unknown)
                file.ignore_field(location, unknown)
            yield _lesson({key: fields[key] for key in fields if key in _FIELDS}, location)
    except Invalid as error:
        error.hint = error.hint or _SHAPE
        raise


def render(lessons: Sequence[Lesson], not_carried: NotCarried) -> str:
    text = "".join(f"{codec.encode(lesson).decode()}\n" for lesson in lessons)
    for letter in _LINE_BREAKS:
        text = text.replace(letter, f"\\u{ord(letter):04x}")
    return text


def _lesson(fields: dict[str, Any], location: str) -> ImportedLesson:
    try:
        if (key := fields.pop("id", None)) is not None:
            if type(key) not in (int, str):
                raise Invalid("id must be text or a whole number.", field="id")
            fields["source_key"] = str(key)
        return codec.convert({**fields, "location": location}, ImportedLesson, "The lesson")
    except Invalid as error:
        raise error.at(location) from error


FORMAT = Format(
    name="jsonl",
    description="sovara's JSON Lines",
    read=read,
    export=OneFile("lessons.jsonl", render),
    detect=detect,
    usual_names=("*.jsonl",),
    is_native=True,
    has_ids=True,
)
