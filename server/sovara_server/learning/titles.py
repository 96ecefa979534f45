"""A title and a `when_to_use` for a lesson that comes without them, made from its own rule."""

import re
import textwrap

_WHEN_TO_USE_CHARACTERS = 600


def headline(text: str, most: int = 70) -> str:
    flat = " ".join(text[:2_000].split())
    sentence = re.split(r"(?<=[.?!。])\s", flat, maxsplit=1)[0].rstrip(".")
    short = textwrap.shorten(sentence, most, placeholder="…")
    # A text without spaces has no word to end at.
    return sentence[:most] if len(short) <= 1 else short


def situation(rule: str) -> str:
    return " ".join(rule.split())[:_WHEN_TO_USE_CHARACTERS]
