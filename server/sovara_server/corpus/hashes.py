"""Hashes that tell whether two lessons are the same in some respect."""

from sovara_server.corpus.validation import digest
from sovara_wire.lessons import Lesson


def wording_hash(lesson: Lesson) -> bytes:
    """Of the text that an agent reads. A move, or a new trigger, leaves it the same."""
    return digest(lesson.title, lesson.content, lesson.when_to_use)
