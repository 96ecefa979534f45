"""Secrets in a table's column, which only the heading gives away."""

import re
from collections.abc import Iterator

from sovara_wire.detection import Span, occurrences
from sovara_wire.detection.by_name import KEYWORDS, is_secret_in_a_cell, kind_of_name

_HEADING_END = re.compile(r"""[\w-]{0,50}+[\\"'`*]{0,8}?(?:[ ]?[|,;\t\r\n]|[ ]{2}|\\[nrt])""")
_BREAK = re.compile(r"\r?\n|(?:\\{1,4}r)?\\{1,4}n|\Z")
# A table can start in the middle of a line, as a string in JSON.
_BEFORE_THE_LINE = re.compile(r'.*(?:\n|\\n|":[ ]?\\*")', re.DOTALL)
_LONGEST_HEADINGS = 1_000
_QUOTED = r'\\{0,7}"[^"]{0,200}+"'
_SEPARATORS = [
    re.compile(rf"(?P<separator>{separator})|(?<![^,;]){_QUOTED}(?=[,;]|$)")
    for separator in (r"\|", r"\t|\\{1,4}t", ",", ";", r"(?<=\S)[ ]{2,}+")
]
_HEADING = re.compile(r"""[ \\"'`*]*+([\w.-]{1,60}+(?:[ ][\w.-]{1,60}+){0,2})[ \\"'`*]*+""")
_VALUE = re.compile(r"""[ \\"'`]*+([^\s"'`\\]{8,}+)[ ]*+(?:$|[\\"'`])""")
_RULE = re.compile(r"[-+=|: ?]++")


def secrets_in_columns(text: str, lower: str) -> Iterator[Span]:
    for keyword in KEYWORDS:
        done = 0
        for position in occurrences(lower, keyword):
            if position < done or not _HEADING_END.match(text, position + len(keyword)):
                continue
            earliest = max(0, position - _LONGEST_HEADINGS)
            before = _BEFORE_THE_LINE.match(text, earliest, position)
            start = before.end() if before else earliest
            done = _line(text, position)[0]
            for separator in _SEPARATORS:
                headings = _cells(text[start:done], separator)
                if len(headings) > 1 and (columns := _secret_columns(headings)):
                    spans, done = _in_rows(text, done, separator, len(headings), columns)
                    yield from spans
                    break


def _line(text: str, position: int) -> tuple[int, int]:
    """Where this line ends, and where the next starts."""
    found = _BREAK.search(text, position)
    return found.span() if found else (len(text), len(text))


def _cells(line: str, separator: re.Pattern[str]) -> list[tuple[int, str]]:
    """Each with its place in the line."""
    cells, start = [], 0
    for found in separator.finditer(line):
        if found["separator"]:
            cells.append((start, line[start : found.start()]))
            start = found.end()
    return [*cells, (start, line[start:])]


def _secret_columns(headings: list[tuple[int, str]]) -> dict[int, str]:
    names = [_HEADING.fullmatch(heading) for _, heading in headings]
    kinds = [name and kind_of_name(name[1]) for name in names]
    return {column: kind for column, kind in enumerate(kinds) if kind}


def _in_rows(
    text: str, end: int, separator: re.Pattern[str], width: int, columns: dict[int, str]
) -> tuple[list[Span], int]:
    """The secrets below the headings that stop at `end`, and where the table stops."""
    spans = []
    while (start := _line(text, end)[1]) < len(text):
        line = text[start : _line(text, start)[0]]
        cells = _cells(line, separator)
        if len(cells) < width and not _RULE.fullmatch(line):
            break
        for column, (offset, cell) in enumerate(cells):
            value = column in columns and _VALUE.match(cell)
            if value and is_secret_in_a_cell(value[1], columns[column]):
                place = start + offset
                spans.append(Span(place + value.start(1), place + value.end(1), "named-secret"))
        end = start + len(line)
    return spans, end
