"""A Markdown text's sections, as a CommonMark parser sees them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from sovara_cli.formats.shared.format import SourceFile

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

BLOCK_BEGIN, BLOCK_END = "<!-- sovara:begin -->", "<!-- sovara:end -->"
_CODE_SPAN = re.compile(r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)")
_REFERENCE = re.compile(r"(?<![^\s(])@((?:\\ |[^\s`,;)])+)")


@dataclass
class Section:
    line: int
    level: int = 0
    """0 for the text above the first heading."""
    heading: str = ""
    body: str = ""
    references: list[tuple[int, str]] = field(default_factory=list)


class Outline:
    """Of a text without the block that sovara itself writes into rule files."""

    def __init__(self, file: SourceFile, text: str, first_line: int) -> None:
        self._lines = text.split("\n")
        self._numbers = list(range(first_line, first_line + len(self._lines)))
        self._tokens = block_parser().parse(text)
        if blocks := list(self._own_blocks()):
            for start, end in reversed(blocks):
                file.skip(self._numbers[start], "sovara wrote this block")
                del self._lines[start:end], self._numbers[start:end]
            self._tokens = block_parser().parse("\n".join(self._lines))

    @property
    def text(self) -> str:
        return self._between(0, len(self._lines))

    def sections(self) -> list[Section]:
        found, start = [Section(self._numbers[0] if self._numbers else 1)], 0
        for index, token in enumerate(self._tokens):
            if token.map and token.type == "heading_open" and token.level == 0:
                found[-1].body = self._between(start, token.map[0])
                heading = " ".join(self._tokens[index + 1].content.split())
                found.append(Section(self._numbers[token.map[0]], int(token.tag[1]), heading))
                start = token.map[1]
            elif token.type == "inline" and "@" in token.content:
                found[-1].references += self._references(token)
        found[-1].body = self._between(start, len(self._lines))
        return found

    def _between(self, start: int, end: int) -> str:
        return re.sub(r"\A(?:[ \t]*\n)+", "", "\n".join(self._lines[start:end])).rstrip()

    def _references(self, token: "Token") -> Iterator[tuple[int, str]]:
        for index, line in enumerate(token.content.split("\n"), token.map[0] if token.map else 0):
            for path in _REFERENCE.findall(_CODE_SPAN.sub(" ", line)):
                yield self._numbers[index], path.rstrip(".:!?").replace("\\ ", " ")

    def _own_blocks(self) -> Iterator[tuple[int, int]]:
        html = {token.map[0] for token in self._tokens if token.map and token.type == "html_block"}
        start = None
        for index, line in enumerate(self._lines):
            if line.strip() == BLOCK_BEGIN and index in html:
                start = index
            elif line.strip() == BLOCK_END and start is not None:
                yield start, index + 1
                start = None


@cache
def block_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable("inline")
