"""What an imported lesson's hashes tell of the section that it came from."""

from hashlib import blake2b
from typing import Any

from sovara_wire.lessons import LessonHead
from sovara_wire.rule_headings import HEADING_SEPARATOR

_HASH_BYTES = 4
# The title, when_to_use, path, content and always. Each glob adds a hash.
_FIELDS_OF_EVERY_SECTION = 5


def field_hash(name: str, value: object) -> str:
    return blake2b(f"{name}\0{value}".encode(), digest_size=16).digest()[:_HASH_BYTES].hex()


def imported_with(lesson: LessonHead) -> set[str]:
    return set(lesson.imported_from.field_hashes.split()) if lesson.imported_from else set()


def is_whole_section(lesson: LessonHead) -> bool:
    """Unlike a rule that was split off one."""
    source = lesson.imported_from
    return bool(source and field_hash("content", source.content_hash) in imported_with(lesson))


def imported_title(lesson: LessonHead) -> str:
    """Its section's title, which a split rule's starts with. Empty if it was retitled since."""
    parts, hashes = lesson.title.split(HEADING_SEPARATOR), imported_with(lesson)
    starts = (HEADING_SEPARATOR.join(parts[:count]) for count in range(1, len(parts) + 1))
    return next((each for each in starts if field_hash("title", each) in hashes), "")


def file_had_globs(lesson: LessonHead) -> bool:
    """Whether its rule file applied only to some files, by its folder or its front matter."""
    return len(imported_with(lesson)) > _FIELDS_OF_EVERY_SECTION


def has_reach_of_file(lesson: LessonHead) -> bool:
    """Whether it still applies only to files that its rule file's own globs name."""
    if lesson.always or not (lesson.imported_from and lesson.triggers.files):
        return False
    return imported_with(lesson).issuperset(field_hash("files", x) for x in lesson.triggers.files)


def to_check(lesson: LessonHead, text: str) -> dict[str, Any]:
    """The fields of a `ToCheck`, which is how the hook gets them. `text` is its content."""
    source = lesson.imported_from
    assert source, "Only lessons from rule files are looked for in them."
    return {
        "lesson_id": lesson.lesson_id,
        "file": source.file,
        "text": text,
        "section": source.section,
        "title": imported_title(lesson),
        "whole": is_whole_section(lesson),
    }
