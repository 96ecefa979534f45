"""A Markdown text's blocks, each with the headings and lead-ins that give it its meaning.

"Force-push to main" is a ban only because of what stands above it. The server reads this to
split a lesson, and the CLI to take rules out of a file.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

from sovara_wire.rule_text import HEADING_SEPARATOR, SENTENCE_END

Span = tuple[int, int]
Kind = Literal["heading", "paragraph", "other"]

LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_PARSER = MarkdownIt("commonmark").disable("inline")
_LEAVES = ("heading_open", "paragraph_open", "fence", "code_block", "html_block", "hr")
_LISTS = ("bullet_list_open", "ordered_list_open")
_ALL_BOLD = re.compile(r"(\*\*|__)[^*_\n]{1,60}(?<![.!?])\1:?")
_BELOW_EVERY_HEADING = 7
_SENTENCE_BREAK = re.compile(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<=[.!?]) (?=[A-Z*`])")
_POINTS_AHEAD = re.compile(r"\b(?:these|following|below)\b", re.IGNORECASE)
_SHORT_LEAD_IN = 80
BULLETS = re.compile(r"[\s>]*(?:(?:[-*+]|[0-9]{1,9}[.)])\s+)*")


@dataclass(eq=False)
class Block:
    """Whole lines: `start` and `end` are places in the text."""

    start: int
    end: int
    kind: Kind
    words: str
    above: list["Block"] = field(default_factory=list)
    level: int = 0

    @property
    def ends_with_colon(self) -> bool:
        return self.words.rstrip("*_").endswith((":", "："))

    @property
    def label(self) -> str:
        """What a rule below it must repeat. Of a long paragraph, that is what leads on to it."""
        if self.kind == "heading" or len(self.words) <= _SHORT_LEAD_IN:
            return self.words
        *earlier, last = _SENTENCE_BREAK.split(self.words)
        return " ".join([*filter(_POINTS_AHEAD.search, earlier), last])

    @property
    def only_introduces(self) -> bool:
        """It says nothing without the blocks below it."""
        return self.kind == "heading" or (self.ends_with_colon and self.label == self.words)


def blocks(text: str) -> list[Block]:
    starts = [*(line.start() for line in LINE.finditer(text)), len(text)]
    tokens = _PARSER.parse(text)
    found: list[Block] = []
    headings: list[Block] = []
    # For each open list, the paragraph before it, if there is one.
    lead_ins: list[list[Block]] = []
    previous: list[Block] = []
    for index, token in enumerate(tokens):
        if token.type in _LISTS:
            lead_ins.append(previous)
            previous = []
        elif token.type in ("bullet_list_close", "ordered_list_close"):
            lead_ins.pop()
            previous = []
        elif token.type == "list_item_close":
            previous = []
        elif token.type in _LEAVES and token.map:
            block = _block(tokens, index, (starts[token.map[0]], starts[token.map[1]]))
            found.append(block)
            if block.kind == "heading":
                headings = [each for each in headings if each.level < block.level]
                block.above = headings[:]
                headings.append(block)
            else:
                block.above = [*headings, *(each for some in lead_ins for each in some)]
                block.above += [each for each in previous if each.ends_with_colon]
            previous = [block] if block.kind == "paragraph" else []
    return found


def _block(tokens: list[Token], index: int, span: Span) -> Block:
    token = tokens[index]
    source = tokens[index + 1].content if token.type.endswith("_open") else token.content
    words = " ".join(source.split())
    if token.type == "heading_open" and token.level == 0:
        return Block(*span, "heading", words, level=int(token.tag[1]))
    if token.type == "paragraph_open" and token.level == 0 and _ALL_BOLD.fullmatch(words):
        return Block(*span, "heading", words, level=_BELOW_EVERY_HEADING)
    return Block(*span, "paragraph" if token.type == "paragraph_open" else "other", words)


def words_of(block: Block, text: str) -> Span:
    """Without its bullet, and the space around it."""
    lines = text[block.start : block.end]
    bullet = BULLETS.match(lines) if block.kind == "paragraph" else None
    start = bullet.end() if bullet else len(lines) - len(lines.lstrip())
    return block.start + start, block.start + len(lines.rstrip())


def block_at(place: int, found: list[Block]) -> Block | None:
    """The block that holds the place, or else the next one."""
    index = bisect_right(found, place, key=lambda block: block.end)
    return found[index] if index < len(found) else None


def context_of(block: Block | None, title: str) -> str:
    """A lesson's title, followed by all that stands above one of its blocks."""
    known = title.split(HEADING_SEPARATOR)
    labels = (each.label.rstrip(":：") for each in (block.above if block else []))
    return HEADING_SEPARATOR.join([title, *(each for each in labels if each and each not in known)])


def is_edge(place: int, found: list[Block], text: str) -> bool:
    """Whether a rule can start or end here: not within a sentence, a table or a code block."""
    if (block := block_at(place, found)) is None:
        return True
    start, end = words_of(block, text)
    if not start < place < end:
        return True
    if block.kind != "paragraph" or block.words.startswith("|"):
        return False
    before, after = text[start:place].rstrip(), text[place:end].lstrip()
    space = text[start + len(before) : end - len(after)]
    if SENTENCE_END.search(before[-5:]):
        return bool(space) or not before[-1].isascii()
    # Some files have one rule on each line, with neither bullets nor full stops.
    starts_anew = after[0].isalpha() and not after[0].islower()
    return "\n" in space and starts_anew and not before.endswith((",", ":"))


def places_of(quote: str, text: str, within: Span | None = None) -> Iterator[Span]:
    """Wherever the text has these words, however it spaces them."""
    wanted = " ".join(quote.split())
    words, places = _with_single_spaces(text)
    start, end = (bisect_left(places, edge) for edge in within or (0, len(text)))
    while wanted and (start := words.find(wanted, start, end)) >= 0:
        yield places[start], places[start + len(wanted) - 1] + 1
        start += len(wanted)


@lru_cache(maxsize=2)
def _with_single_spaces(text: str) -> tuple[str, list[int]]:
    """And the place in the text of each character that is left."""
    words = list(re.finditer(r"\S+", text))
    places = [place for word in words for place in range(word.start(), word.end() + 1)]
    return " ".join(word[0] for word in words), places
