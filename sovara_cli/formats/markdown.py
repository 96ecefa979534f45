"""sovara's own Markdown: one lesson a file, as front matter and content. It round-trips exactly."""

import re
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from sovara_cli.files.text import read_start, with_plain_newlines
from sovara_cli.formats.shared import front_matter
from sovara_cli.formats.shared.format import (
    FilePerLesson,
    Format,
    NotCarried,
    OnUnknownField,
    SourceFile,
)
from sovara_wire import codec
from sovara_wire.edits import FILE_FIELDS, ImportedLesson
from sovara_wire.errors import Invalid
from sovara_wire.lesson_fields import EDITABLE_FIELDS, FIELDS, Field
from sovara_wire.lessons import Lesson

_PROSE = (*(field.name for field in FIELDS if field.kind == "prose"), "description")
# These open the front matter. The others follow in the order of the table of fields.
_FIRST_KEYS = ("id", "title", "when_to_use", "path", "always")
_BLANK_LINES = re.compile(r"(?:[ \t]*\n)*")
_HEADING = re.compile(r"#{1,6}[ \t]+(.+)")
_LATE_FRONT_MATTER = re.compile(r"(?:.*\n){1,5}---\n(?:.*\n){0,5}when_to_use:")
_OUR_FRONT_MATTER = re.compile(
    r"\s*---[ \t]*\n(?:(?!---).*\n)*?[ \t]*when[ _-]?to[ _-]?use *:", re.IGNORECASE
)


def detect(file: Path) -> bool:
    # A skill has a when_to_use too.
    if file.suffix.lower() != ".md" or file.name == "SKILL.md":
        return False
    return _OUR_FRONT_MATTER.match(with_plain_newlines(read_start(file))) is not None


def has_suffix(file: Path) -> bool:
    return file.suffix.lower() in (".md", ".markdown")


def read(file: SourceFile) -> list[ImportedLesson]:
    lesson = parse(file.text, file.name, file.ignore_field)
    if lesson.path is None:
        lesson.path = file.folder
    return [lesson]


def render_in_folder(lesson: Lesson, folder: str, not_carried: NotCarried) -> str:
    return render(lesson, with_path=folder != lesson.path)


def render(lesson: Lesson, *, with_path: bool = False) -> str:
    """`with_path` is for a file whose folder doesn't spell the lesson's path."""
    fields: dict[str, Any] = dict.fromkeys(_FIRST_KEYS)
    for field in FIELDS:
        if field.name != "content":
            fields[field.name] = to_yaml(field, field.value_in(lesson))
    fields["id"] = lesson.lesson_id or None
    fields["path"] = f"/{lesson.path}" if with_path else None
    content_keys, body = content_parts(lesson.content)
    fields |= content_keys
    front = front_matter.dump({key: value for key, value in fields.items() if value is not None})
    return f"{front}\n{body}\n" if body else front


def content_parts(content: str) -> tuple[dict[str, str | None], str]:
    """The keys that hold a lesson's content in the front matter, and the text below it."""
    # Editors and git change line endings and the space around a text, so those are spelt out.
    before, body, after = edges(content)
    if "\r" in body:
        return {"content": content, "content_starts": None, "content_ends": None}, ""
    return {"content": None, "content_starts": before or None, "content_ends": after or None}, body


def parse(text: str, name: str, on_unknown: OnUnknownField) -> ImportedLesson:
    """`path` is None unless the front matter gives one, and `location` is `name`."""
    try:
        return _lesson(with_plain_newlines(text), name, on_unknown)
    except Invalid as error:
        raise error.at(name) from error


def _lesson(text: str, name: str, on_unknown: OnUnknownField) -> ImportedLesson:
    document = front_matter.split(text)
    if document.front is None and _LATE_FRONT_MATTER.match(text):
        raise Invalid(
            "It has text above its front matter.",
            hint="Start the file with the --- line that opens the front matter.",
        )
    fields = _without_empty(front_matter.load(document, _PROSE))
    body = edges(document.body)[1]
    if body and "content" in fields:
        raise Invalid("It has content both in its front matter and below it.", hint="Keep one.")
    starts, ends = (fields.pop(key, "") for key in ("content_starts", "content_ends"))
    fields.setdefault("content", f"{starts}{body}{ends}")
    if "title" not in fields:
        heading = _HEADING.match(body)
        fields["title"] = heading[1].strip() if heading else PurePosixPath(name).stem
    if "when_to_use" not in fields:
        fields["when_to_use"] = fields.pop("description", fields["title"])
    if "id" in fields:
        fields["lesson_id"] = fields.pop("id")
    for unknown in sorted(fields.keys() - FILE_FIELDS):
        on_unknown(name, unknown)
        del fields[unknown]
    for field in EDITABLE_FIELDS:
        if field.name in fields:
            fields[field.name] = _from_yaml(field, fields[field.name])
        elif field.kind != "folder":
            # The file shows the whole lesson, so deleting a line resets that field.
            fields[field.name] = field.default
    return codec.convert({**fields, "location": name}, ImportedLesson, "Its front matter")


def to_yaml(field: Field, value: Any) -> Any:
    """None for a value that is left out."""
    if field.kind == "triggers":
        return _without_empty(value) or None
    if field.kind == "rule_file":
        return value and _without_empty(value)
    if field.kind == "provenance":
        return [_without_empty(evidence) for evidence in value] or None
    if field.kind == "switch":
        return value if value or field.default else None
    if field.kind == "list":
        return list(value) or None
    return value or None


def _from_yaml(field: Field, value: Any) -> Any:
    """Front matter is loaded as text. What has the wrong shape is left for `convert` to refuse."""
    if field.kind == "switch":
        return front_matter.TRUTHS.get(str(value).lower(), value)
    if field.kind == "list":
        return _as_list(value)
    if field.kind == "triggers" and isinstance(value, dict):
        return {kind: _as_list(patterns) for kind, patterns in _without_empty(value).items()}
    return value


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def edges(text: str) -> tuple[str, str, str]:
    """Leading blank lines, the text proper, and trailing space."""
    body = text.rstrip()
    start = _BLANK_LINES.match(body).end()  # type: ignore[union-attr]
    return text[:start], body[start:], text[len(body) :]


def _without_empty(fields: Any) -> dict[str, Any]:
    plain = fields if isinstance(fields, dict) else msgspec.structs.asdict(fields)
    return {key: list(v) if isinstance(v, tuple) else v for key, v in plain.items() if v}


FORMAT = Format(
    name="markdown",
    description="sovara's Markdown",
    read=read,
    export=FilePerLesson(".md", render_in_folder),
    detect=detect,
    detect_if_named=has_suffix,
    usual_names=("*.md",),
    is_native=True,
)
