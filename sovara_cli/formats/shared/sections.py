"""A Markdown text's sections, as a CommonMark parser sees them."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from sovara_cli.formats.shared.format import SourceFile
from sovara_wire import rule_text
from sovara_wire.plurals import counted
from sovara_wire.rule_text import BLOCK_BEGIN as BLOCK_BEGIN
from sovara_wire.rule_text import BLOCK_END as BLOCK_END

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_HIDDEN = "\0"
# As in `# === Tests ===`.
_DECORATION = re.compile(r"^[-=*#~_─━═]{3,} | [-=*#~_─━═]{3,}$|^[=─━═]{2,}|[=─━═]{3,}$")


@dataclass
class Section:
    line: int
    level: int = 0
    """0 for the text above the first heading."""
    heading: str = ""
    body: str = ""
    had_comment: bool = False


class Outline:
    """Of a text without its comments, its banners and the block that sovara itself writes."""

    def __init__(self, file: SourceFile, text: str, first_line: int) -> None:
        self._comment_lines = _report_comments(file, text, first_line)
        self._lines: list[str] = []
        self._numbers: list[int] = []
        for number, line in enumerate(rule_text.masked(text, _HIDDEN).split("\n"), first_line):
            if _HIDDEN not in line:
                self._lines.append(line)
                self._numbers.append(number)
            elif shown := _without_hidden(line):
                self._lines.append(shown)
                self._numbers.append(number)

    @property
    def text(self) -> str:
        return self._between(0, len(self._lines))

    def references(self) -> list[tuple[int, str]]:
        """The line and the path of each `@path`."""
        found = rule_text.references("\n".join(self._lines))
        return [(self._numbers[index], path) for index, path in found]

    def sections(self) -> list[Section]:
        tokens = block_parser().parse("\n".join(self._lines))
        found, start = [Section(self._numbers[0] if self._numbers else 1)], 0
        for index, token in enumerate(tokens):
            if token.map and token.type == "heading_open" and token.level == 0:
                found[-1].body = self._between(start, token.map[0])
                heading = _DECORATION.sub("", " ".join(tokens[index + 1].content.split())).strip()
                found.append(Section(self._numbers[token.map[0]], int(token.tag[1]), heading))
                start = token.map[1]
        found[-1].body = self._between(start, len(self._lines))
        starts = [section.line for section in found[1:]]
        for line in self._comment_lines:
            found[bisect_right(starts, line)].had_comment = True
        return found

    def _between(self, start: int, end: int) -> str:
        return re.sub(r"\A(?:[ \t]*\n)+", "", "\n".join(self._lines[start:end])).rstrip()


def _without_hidden(line: str) -> str:
    rest = line.lstrip(" \t")
    indent = line.removesuffix(rest)
    pieces = [piece.strip() for piece in rest.split(_HIDDEN) if piece.strip()]
    return indent + " ".join(pieces) if pieces else ""


def _report_comments(file: SourceFile, text: str, line: int) -> list[int]:
    """Returns the lines on which they start."""
    comments, blocks, counted_to = [], [], 0
    for start, end in rule_text.hidden_spans(text):
        line += text.count("\n", counted_to, start)
        hidden, counted_to = text[start:end].lstrip(), start
        if hidden.startswith(BLOCK_BEGIN) and hidden.endswith(BLOCK_END):
            file.skip(line, "sovara wrote this block")
            blocks.append(line)
        elif hidden.startswith("<!--"):
            comments.append(line)
    if comments:
        file.skip(comments[0], f"comments are not rules ({counted(len(comments), 'comment')})")
    return comments + blocks


@cache
def block_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable("inline")
