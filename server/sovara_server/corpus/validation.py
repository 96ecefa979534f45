"""What makes a lesson valid, and what makes two lessons the same."""

import re
from collections.abc import Callable, Iterable
from hashlib import blake2b
from typing import Any, TypeVar

from sovara_server.corpus import paths, patterns
from sovara_server.corpus.ids import quoted
from sovara_wire import limits
from sovara_wire.errors import Invalid, over_limit
from sovara_wire.lessons import Evidence, Lesson, Triggers

T = TypeVar("T")
_STEP = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9}){0,15}")
_VISIBLE = re.compile(r"[^\s\u00ad\u200b-\u200f\u2060\ufeff]")


def checked(lesson: Lesson) -> Lesson:
    """The lesson in its stored form, or an error that names the field at fault."""
    fields = {name: check(getattr(lesson, name)) for name, check in FIELD_RULES.items()}
    return Lesson(lesson_id=lesson.lesson_id, **fields)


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
    distinct = unite_triggers(triggers)
    every = (*distinct.files, *distinct.commands, *distinct.keywords)
    if len(every) > limits.TRIGGERS:
        raise over_limit("The lesson", len(every), limits.TRIGGERS, "triggers")
    for pattern in every:
        check_text("A trigger", pattern, limits.PATTERN)
    choices = sum(patterns.read_glob(glob).choices for glob in distinct.files)
    if choices > limits.GLOB_CHOICES:
        raise over_limit("The lesson", choices, limits.GLOB_CHOICES, "choices in its globs' braces")
    for glob in distinct.files:
        patterns.check_glob(glob)
    for command in distinct.commands:
        patterns.check_command(command)
    for phrase in distinct.keywords:
        patterns.check_keyword(phrase)
    return distinct


def check_provenance(provenance: tuple[Evidence, ...]) -> tuple[Evidence, ...]:
    distinct = unite(provenance)
    if len(distinct) > limits.PROVENANCE:
        raise over_limit("provenance", len(distinct), limits.PROVENANCE, "entries")
    for evidence in distinct:
        _optional("trace_id", evidence.trace_id, limits.REFERENCE)
        _optional("note", evidence.note, limits.NOTE)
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


def _optional(field: str, text: str | None, limit: int) -> str | None:
    return None if text is None else check_text(field, text, limit)


FIELD_RULES: dict[str, Callable[[Any], Any]] = {
    "title": lambda text: check_text("title", text, limits.TITLE),
    "content": lambda text: check_text("content", text, limits.CONTENT),
    "when_to_use": lambda text: check_text("when_to_use", text, limits.WHEN_TO_USE),
    "path": paths.normalise,
    "triggers": check_triggers,
    "always": bool,
    "origin": str,
    "source": lambda text: _optional("source", text, limits.REFERENCE),
    "source_key": lambda text: _optional("source_key", text, limits.REFERENCE),
    "provenance": check_provenance,
}


def unite(*groups: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(item for group in groups for item in group))


def unite_triggers(*groups: Triggers) -> Triggers:
    return Triggers(
        unite(*(group.files for group in groups)),
        unite(*(group.commands for group in groups)),
        unite(*(group.keywords for group in groups)),
    )


def without_spacing(text: str) -> str:
    """For telling whether two texts are the same. In code, line breaks and indentation count."""
    lines = text.strip().splitlines()
    if any(line.startswith((" ", "\t", "```")) for line in lines):
        return "\n".join(line.rstrip() for line in lines)
    return " ".join(text.split())


def digest(*texts: str) -> bytes:
    return blake2b("\0".join(texts).encode(), digest_size=16).digest()


def text_mark(lesson: Lesson) -> bytes:
    return digest(lesson.path, lesson.title, lesson.content, lesson.when_to_use)


def source_mark(lesson: Lesson) -> bytes | None:
    return None if lesson.source_key is None else digest(lesson.source or "", lesson.source_key)


def marks(lesson: Lesson) -> list[bytes]:
    """No two lessons share a mark: the same text in one folder, or one key in one source."""
    return [mark for mark in (text_mark(lesson), source_mark(lesson)) if mark is not None]
