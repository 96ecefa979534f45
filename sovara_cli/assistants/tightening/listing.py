"""Lessons with numbered lines, which is what a model works from when it splits them.

A line has `|` after its number if a rule can start there, and `+` if it goes with the line above.
"""

from collections.abc import Iterator
from itertools import groupby

from sovara_wire import limits, outline
from sovara_wire.lesson_fields import DETAILS
from sovara_wire.lessons import ListedLesson, Listing


def chosen(lessons: list[ListedLesson], file: str, *, imported_only: bool) -> list[ListedLesson]:
    """`file` is the start of the path of the file that they came from."""
    return [
        lesson
        for lesson in lessons
        if _file_of(lesson).startswith(file) and (lesson.origin == "imported" or not imported_only)
    ]


def numbered(listing: Listing) -> str:
    lessons = listing.lessons
    rows = [f"revision_id: {listing.revision_id}"]
    for name, group in groupby(sorted(lessons, key=_file_of), key=_file_of):
        rows.append(f"\n==== {name or 'From no file'}")
        rows += (row for lesson in group for row in _rows(lesson))
    return "\n".join(rows) if lessons else "No imported lesson was found. Was the import applied?"


def _file_of(lesson: ListedLesson) -> str:
    return lesson.imported_from.file if lesson.imported_from else lesson.source or ""


def _rows(lesson: ListedLesson) -> Iterator[str]:
    details = (
        f"{field.label.lower()}: {', '.join(values)}"
        for field in DETAILS
        if (values := field.to_lines(field.value_in(lesson)))
    )
    reach = "; ".join(details) or "no triggers"
    yield f"\n== {lesson.lesson_id[:8]} {' '.join(lesson.title.split())} [{reach}]"
    content = str(lesson.content)
    blocks = outline.blocks(content)
    for number, line in enumerate(outline.LINE.finditer(content), 1):
        if line[0].strip():
            context = outline.context_of(outline.block_at(line.start(), blocks), lesson.title)
            can_start = len(context) <= limits.TITLE and outline.is_edge(
                line.start(), blocks, content
            )
            yield f"{number}{'|' if can_start else '+'}{line[0].rstrip()}"
