"""A title and a `when_to_use` for a lesson that comes without them, made from its own rule."""

import re
import textwrap

from sovara_wire.short_text import one_line

_WHEN_TO_USE_CHARACTERS = 600
_LINE_MARKUP = re.compile(r"^[ \t]*(#{1,6}|[-*>]|\d{1,2}[.)])[ \t]+", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)[.?!。](?=\s)")
_FEWEST_WORDS = 3


def headline(text: str, most: int = 70) -> str:
    """The first sentence, with the next if it is as bare as "Yes." or "Sure thing!"."""
    flat = one_line(_LINE_MARKUP.sub("", text[:2_000])) or text.strip()
    sentence = _opening(flat)
    short = textwrap.shorten(sentence, most, placeholder="…")
    # A text without spaces has no word to end at.
    return sentence[:most] if len(short) <= 1 else short


def _opening(text: str) -> str:
    for end in _SENTENCE_END.finditer(text):
        if len(text[: end.end()].split()) >= _FEWEST_WORDS:
            return text[: end.end()].rstrip(".")
    return text.rstrip(".")


def situation(rule: str) -> str:
    return one_line(rule)[:_WHEN_TO_USE_CHARACTERS]
