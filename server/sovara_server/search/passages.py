"""Long lessons and long queries are scored piece by piece, so every part of them counts."""

import re

from sovara_wire.lessons import Lesson

PASSAGE_CHARACTERS = 1_500
SHORT_QUERY_CHARACTERS = 300
_SHORTEST_SENTENCE = 30
# A `when_to_use` that filled the model's window would hide the passage from it.
_EMBEDDED_WHEN_TO_USE = 600
SENTENCE_END = re.compile(r"(?<=[.?!])(?=\s)|(?<=[。？！\n])")
_BLANK_RUN = re.compile(r"\s{16,}")


def passages(lesson: Lesson) -> list[str]:
    return split(lesson.content, PASSAGE_CHARACTERS)


def head(lesson: Lesson) -> str:
    """What each of a lesson's passages is read with."""
    return "\n".join((lesson.title, lesson.when_to_use, *lesson.triggers.keywords))


def embedded_text(lesson: Lesson, passage: str) -> str:
    return f"{lesson.title}\n{lesson.when_to_use[:_EMBEDDED_WHEN_TO_USE]}\n{passage}"


def sentences(text: str) -> list[str]:
    """Fragments join what follows them, and a run-on is cut."""
    found = [""]
    for sentence in SENTENCE_END.split(_BLANK_RUN.sub(_one_blank, text)):
        for part in _cut_between_words(sentence, SHORT_QUERY_CHARACTERS):
            if len(found[-1].strip()) >= _SHORTEST_SENTENCE:
                found.append("")
            found[-1] = (found[-1] + part).lstrip()
    return list(dict.fromkeys(filter(None, found)))


def split(text: str, most: int) -> list[str]:
    """Pieces of at most `most` characters, cut between sentences where possible."""
    if len(text) <= most:
        return [text]
    pieces = [""]
    for sentence in SENTENCE_END.split(text):
        for part in _cut_between_words(sentence, most):
            if len(pieces[-1]) + len(part) > most:
                pieces.append("")
            pieces[-1] += part
    return [piece for piece in pieces if piece.strip()] or [text[:most]]


def _one_blank(run: re.Match[str]) -> str:
    return "\n" if "\n" in run[0] else " "


def _cut_between_words(sentence: str, most: int) -> list[str]:
    parts, start = [], 0
    while len(sentence) - start > most:
        space = sentence.rfind(" ", start + most // 2, start + most)
        end = space if space > 0 else start + most
        parts.append(sentence[start:end])
        start = end
    return [*parts, sentence[start:]]
