"""A terminal's colour codes, which can stand between a name and its value, or inside either."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable

from sovara_wire.detection import Span

# The escape character itself, or as JSON and Python write it.
_CODE = re.compile(r"(?:\x1b|\\{1,8}(?:u001[bB]|x1[bB]))(?:\[[0-9;:]{0,40}+[mK]|\(B)")


def without_colours(text: str, find: Callable[[str], list[Span]]) -> list[Span]:
    """Search the text as a terminal shows it. The spans are places in the text as it is."""
    if "\x1b" not in text and "\\u001" not in text and "\\x1" not in text:
        return find(text)
    places, removed = [], [0]
    for code in _CODE.finditer(text):
        places.append(code.start() - removed[-1])
        removed.append(removed[-1] + len(code[0]))
    spans = []
    for start, end, kind in find(_CODE.sub("", text)):
        start += removed[bisect_right(places, start)]
        end += removed[bisect_left(places, end)]
        spans.append(Span(start, end, kind))
    return spans
