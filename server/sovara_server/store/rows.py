"""How lessons and folders are laid out in rows."""

from collections.abc import Iterable
from typing import Any

import msgspec

from sovara_server.corpus import paths, validation
from sovara_server.corpus.overlay import LessonEdit
from sovara_server.store.sql import as_json
from sovara_wire.lessons import Lesson

# PostgreSQL can't index long values, so sort keys are cut, and queries check the path too.
SORT_KEY_BYTES = 512
# Sorts before any letter of a path, which keeps a folder's own entries together.
_END_OF_FOLDER = "\x01"
_NO_LESSON = dict.fromkeys(("sort_key", "text_mark", "source_mark", "path", "document"))

lesson_from = msgspec.json.Decoder(Lesson).decode


def document(lesson: Lesson | None) -> str | None:
    return None if lesson is None else as_json(lesson)


def optional_lesson_from(stored: str | None) -> Lesson | None:
    return None if stored is None else lesson_from(stored)


def edits_from(found: Iterable[Iterable[str]]) -> dict[str, LessonEdit]:
    """Each row has a lesson's ID, and its documents before and after."""
    return {
        key: LessonEdit(optional_lesson_from(before), optional_lesson_from(after))
        for key, before, after in found
    }


def lesson_columns(lesson: Lesson | None) -> dict[str, Any]:
    if lesson is None:
        return _NO_LESSON
    return {
        "sort_key": lesson_sort_key(lesson),
        "text_mark": validation.text_mark(lesson),
        "source_mark": validation.source_mark(lesson),
        "path": lesson.path,
        "document": document(lesson),
    }


def folder_columns(path: str) -> dict[str, Any]:
    above = paths.parent(path)
    key = _sort_key(above + _END_OF_FOLDER + path.removeprefix(above))
    return {"path_mark": validation.digest(path), "sort_key": key, "path": path}


def lesson_sort_key(lesson: Lesson) -> bytes:
    return _sort_key(lesson.path + _END_OF_FOLDER + lesson.title.casefold())


def sort_range(path: str, *, recursive: bool) -> dict[str, bytes]:
    low = _sort_key(path if recursive else path + _END_OF_FOLDER)
    return {"low": low, "high": low + b"\xff"}


def _sort_key(text: str) -> bytes:
    return text.encode()[:SORT_KEY_BYTES]
