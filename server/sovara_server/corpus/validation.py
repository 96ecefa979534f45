"""What makes a lesson valid, and what makes two lessons the same."""

import re
from collections.abc import Callable, Iterable
from hashlib import blake2b
from itertools import chain
from typing import Any, TypeVar, assert_never

from msgspec.structs import astuple

from sovara_server.corpus import paths, patterns
from sovara_server.corpus.ids import LENGTH, is_whole, quoted
from sovara_wire import expiry, limits
from sovara_wire.errors import Invalid, over_limit
from sovara_wire.lesson_fields import FIELDS, FIELDS_BY_NAME, TRIGGER_KINDS, Field
from sovara_wire.lessons import Evidence, ImportedFrom, Lesson, Triggers
from sovara_wire.short_text import one_line

T = TypeVar("T")
_STEP = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9}){0,15}")
_VISIBLE = re.compile(r"[^\s\u00ad\u200b-\u200f\u2060\ufeff]")
_NO_TRIGGERS = Triggers()
_PATTERN_CHECKS: dict[str, Callable[[str], object]] = {
    "files": patterns.check_glob,
    "commands": patterns.check_command,
    "keywords": patterns.check_keyword,
    "content": patterns.check_content,
}


def checked(lesson: Lesson) -> Lesson:
    """The lesson in its stored form, or an error that names the field at fault."""
    fields = {field.name: check_field(field, getattr(lesson, field.name)) for field in FIELDS}
    for name in ("replaces", "switches_off"):
        if fields[name] and not is_whole(fields[name]):
            message = f"{name} is {quoted(fields[name])}, and must be a lesson's whole ID."
            raise Invalid(message, field=name)
    return Lesson(lesson_id=lesson.lesson_id, **fields)


def check_field(field: Field, value: Any) -> Any:
    """The value in its stored form. Decoding has already checked its type."""
    match field.kind:
        case "prose":
            return check_text(field.name, value, field.limit)
        case "value":
            return _optional(field.name, value, field.limit)
        case "choice":
            return value
        case "time":
            return expiry.stored(value)
        case "folder":
            return paths.normalise(value)
        case "switch":
            return bool(value)
        case "list":
            return _check_items(field, unite(map(one_line, value)))
        case "triggers":
            return check_triggers(value)
        case "provenance":
            return check_provenance(value)
        case "rule_file":
            return value and _check_imported_from(field, value)
        case _:
            assert_never(field.kind)


def check_text(field: str, text: str, limit: int) -> str:
    if len(text) > limit:
        raise over_limit(field, len(text), limit)
    if not _VISIBLE.search(text):
        raise Invalid(f"{field} is blank.", field=field)
    if "\0" in text:
        raise Invalid(f"{field} holds a NUL character.", field=field)
    return text


def check_name(field: str, name: str) -> str:
    """A name that is safe in a URL and on a terminal."""
    check_text(field, name, limits.NAME)
    if not name.isprintable() or name != name.strip() or name in (".", "..") or "/" in name:
        raise Invalid(
            f"{field} may not hold a slash or a control character, start or end with a space, "
            'or be "." or "..".',
            field=field,
        )
    return name


def check_triggers(triggers: Triggers) -> Triggers:
    if triggers == _NO_TRIGGERS:
        return triggers
    distinct = unite_triggers(triggers)
    _check_items(FIELDS_BY_NAME["triggers"], tuple(chain(*astuple(distinct))))
    choices = sum(patterns.read_glob(glob).choices for glob in distinct.files)
    if choices > limits.GLOB_CHOICES:
        raise over_limit("The lesson", choices, limits.GLOB_CHOICES, "choices in its globs' braces")
    for kind in TRIGGER_KINDS:
        for pattern in getattr(distinct, kind.name):
            _PATTERN_CHECKS[kind.name](pattern)
    return distinct


def _check_items(field: Field, items: tuple[str, ...]) -> tuple[str, ...]:
    if len(items) > field.most_items:
        raise over_limit("The lesson", len(items), field.most_items, field.name)
    for item in items:
        check_text(field.item, item, field.limit)
    return items


def check_provenance(provenance: tuple[Evidence, ...]) -> tuple[Evidence, ...]:
    field, distinct = FIELDS_BY_NAME["provenance"], unite(provenance)
    if len(distinct) > field.most_items:
        raise over_limit("provenance", len(distinct), field.most_items, "entries")
    for evidence in distinct:
        _optional("trace_id", evidence.trace_id, limits.REFERENCE)
        _optional("note", evidence.note, field.limit)
        if evidence.trace_id is None and evidence.step is not None:
            raise Invalid("A step needs a trace ID.", field="provenance")
        if evidence.trace_id is None and evidence.note is None:
            raise Invalid("A provenance entry needs a trace ID or a note.", field="provenance")
        if evidence.step is not None and not _STEP.fullmatch(evidence.step):
            raise Invalid(
                f"The step {quoted(evidence.step)} is not a number such as 3 or 6.3.1.",
                field="provenance",
            )
    return distinct


def _check_imported_from(field: Field, source: ImportedFrom) -> ImportedFrom:
    for text in (source.repository, source.file, source.section, source.content_hash):
        check_text(field.name, text, field.limit)
    _optional(field.name, source.field_hashes or None, limits.CONTENT)
    return source


def _optional(field: str, text: str | None, limit: int) -> str | None:
    return None if text is None else check_text(field, text, limit)


def unite(*groups: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(item for group in groups for item in group))


def unite_triggers(*groups: Triggers) -> Triggers:
    by_kind = zip(*map(astuple, groups), strict=True)
    return Triggers(*(unite(*lists) for lists in by_kind))


def without_spacing(text: str) -> str:
    """For telling whether two texts are the same. In code, line breaks and indentation count."""
    lines = text.strip().splitlines()
    if any(line.startswith((" ", "\t", "```")) for line in lines):
        return "\n".join(line.rstrip() for line in lines)
    return one_line(text)


def digest(*texts: str) -> bytes:
    return blake2b("\0".join(texts).encode(), digest_size=16).digest()


def digest_id(*texts: str) -> str:
    """It has the form of an ID, and is always the same for the same texts."""
    return digest(*texts).hex()[:LENGTH]


def text_mark(lesson: Lesson) -> bytes:
    return digest(lesson.path, lesson.title, lesson.content, lesson.when_to_use)


def override_mark(inherited_id: str) -> bytes:
    return digest(inherited_id)


def source_mark(lesson: Lesson) -> bytes | None:
    if lesson.overrides:
        return override_mark(lesson.overrides)
    if source := lesson.imported_from:
        # Several repositories have an AGENTS.md, and a section may be split into several rules.
        return digest(source.repository, source.file, source.section, lesson.content)
    return None if lesson.source_key is None else digest(lesson.source or "", lesson.source_key)


def marks(lesson: Lesson) -> list[bytes]:
    """No two lessons share a mark: one text in a folder, key in a source, or lesson overridden."""
    return [mark for mark in (text_mark(lesson), source_mark(lesson)) if mark is not None]
