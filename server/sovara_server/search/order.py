"""The order of lessons that rank alike. It is the same in every project that holds them."""

import re

from sovara_wire.lessons import Lesson

_NUMBER = re.compile("[0-9]+")


def reading_order(lesson: Lesson) -> tuple[str, ...]:
    """By folder, source file and title, with "Step 2" before "Step 10".

    No two lessons in one project's folder have the same text, so no ID is needed to part them.
    """
    title = _NUMBER.sub(lambda number: number[0].zfill(10), lesson.title)
    texts = lesson.content, lesson.when_to_use, lesson.title
    # Personal lessons come last, so that they never take the room of a project's always-on ones.
    owner = "personal" if lesson.personal else ""
    return owner, lesson.path, lesson.source or "", title, *texts, lesson.project or ""
