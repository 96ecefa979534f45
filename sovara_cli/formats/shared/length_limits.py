"""Splitting text that was written without sovara's length limits, and losing none of it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import blake2b

from msgspec.structs import replace

from sovara_wire import limits
from sovara_wire.edits import ImportedLesson

_LONGEST_KEY = 200


def split_to_fit(lesson: ImportedLesson) -> Iterator[ImportedLesson]:
    """One lesson, or its parts. A title or when_to_use that is cut stays whole in the content."""
    content = lesson.content
    for text, most in ((lesson.when_to_use, limits.WHEN_TO_USE), (lesson.title, limits.TITLE)):
        if len(text) > most and text not in content:
            content = f"{text}\n\n{content}"
    for number, piece in enumerate(pieces(content, limits.CONTENT), 1):
        part = f" (part {number})" if number > 1 else ""
        yield replace(
            lesson,
            title=cut(lesson.title, limits.TITLE - len(part)) + part,
            content=piece,
            when_to_use=cut(lesson.when_to_use, limits.WHEN_TO_USE),
            source_key=_short_key(f"{lesson.source_key}{part}"),
            drop_bad_triggers=True,
        )


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else next(pieces(text, most - 1)).rstrip() + "…"


def pieces(text: str, most: int) -> Iterator[str]:
    """Each ends before a heading if it can, or else with a paragraph, a line or a word."""
    start = 0
    while start < len(text):
        end = start + most
        if end < len(text):
            for gap in ("\n#", "\n\n", "\n", " "):
                place = text.rfind(gap, start + most // 2, end)
                if place >= 0:
                    end = place + 1
                    break
        if not text[start:end].isspace():
            yield text[start:end]
        start = end


def distinct_keys(names: Iterable[str]) -> Iterator[str]:
    """Only a name that repeats is numbered, so no other key depends on its place in the file."""
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name} #{seen[name]}"


def _short_key(key: str) -> str:
    if len(key) <= _LONGEST_KEY:
        return key
    return f"{key[:_LONGEST_KEY]}…{blake2b(key.encode(), digest_size=8).hexdigest()}"
