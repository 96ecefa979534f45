"""Knowing an imported change again, for as long as its source says the same."""

from msgspec.structs import replace

from sovara_server.corpus.validation import digest
from sovara_server.store.drops import SourceMark
from sovara_server.sync.rule_fields import field_hashes, origin
from sovara_wire import codec
from sovara_wire.edits import ImportedLesson
from sovara_wire.lessons import Lesson


def of_file(repository: str, file: str) -> bytes:
    return digest("file", repository, file)


def of_key(key: str | bytes) -> bytes:
    return digest("key", key if isinstance(key, str) else key.hex())


def of_item(item: ImportedLesson, key: str | bytes | None) -> SourceMark:
    """Its line's number is left out, since that changes with the lines above it."""
    change = digest(codec.encode(replace(item, location=None)).decode())
    return SourceMark(of_key(key) if key else change, change)


def of_rule(section: Lesson, text_hash: str, updating: Lesson | None = None) -> SourceMark:
    """The text is the section's, or that of one rule in it."""
    place = origin(section)
    said = place.repository, place.file, place.section, field_hashes(section, text_hash)
    change = digest(*said, updating.lesson_id if updating else "")
    return SourceMark(of_file(place.repository, place.file), change)


def of_removal(repository: str, lesson: Lesson) -> SourceMark:
    return SourceMark(of_file(repository, origin(lesson).file), digest("removal", lesson.lesson_id))
