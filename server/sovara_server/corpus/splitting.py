"""Cutting a lesson into rules. The pieces are its own words, and together they are all of them."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice, pairwise
from typing import NamedTuple

from msgspec.structs import replace

from sovara_server.corpus import validation
from sovara_server.corpus.ids import new_id, quoted
from sovara_server.corpus.overlay import Overlay
from sovara_wire import limits, outline
from sovara_wire.errors import Invalid
from sovara_wire.lessons import Evidence, Lesson, Triggers, content_hash
from sovara_wire.outline import Block, Span
from sovara_wire.rule_text import HEADING_SEPARATOR
from sovara_wire.short_text import one_line
from sovara_wire.tightening import Rule

_NOTE = "Split from lesson "
_LINES = re.compile(r"\s*([0-9]{1,9})\s*(?:[-–]\s*([0-9]{1,9})\s*)?")
_WORD = re.compile(r"[^\W_]")
_MARKERS = re.compile(r"^(?:(?:#+|[-*+]+) )+")
_SHORTEST_TITLE = 16
_OPENING = 32


class Piece(NamedTuple):
    span: Span
    rule: Rule | None
    """None for text that no rule took."""


def split_from(lesson: Lesson) -> list[str]:
    """The IDs of the lessons that this one is a piece of."""
    notes = (evidence.note or "" for evidence in lesson.provenance)
    return [note.removeprefix(_NOTE) for note in notes if note.startswith(_NOTE)]


def pieces_by_parent(overlay: Overlay) -> defaultdict[str, list[Lesson]]:
    """The lessons that it adds, by the ID of each lesson that they were split from."""
    pieces: defaultdict[str, list[Lesson]] = defaultdict(list)
    for lesson in overlay.added():
        for parent in split_from(lesson):
            pieces[parent].append(lesson)
    return pieces


def locate(pieces: Iterable[Lesson], text: str) -> dict[str, Span]:
    """Where in the text each piece is, unless it was reworded. No two share a place."""
    found: dict[str, Span] = {}
    for piece in sorted(pieces, key=lambda each: -len(each.content)):
        for span in outline.places_of(piece.content, text):
            if not any(overlap(span, taken) for taken in found.values()):
                found[piece.lesson_id] = span
                break
    return found


def overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


class Splitter:
    def __init__(self, lesson: Lesson) -> None:
        self.lesson, self._text = lesson, lesson.content
        self._lines = [line.span() for line in outline.LINE.finditer(self._text)]
        self._blocks = outline.blocks(self._text)

    def span_of(self, rule: Rule) -> Span:
        span = self._span_of_lines(rule.lines)
        if rule.text is not None:
            span = self._span_of_words(rule.text, rule.until, span)
        elif rule.until is not None:
            raise Invalid("`until` needs `text`, which gives the rule's first words.")
        span = self._trimmed(span)
        if span[0] >= span[1]:
            raise Invalid("The lines that it names are blank.")
        for edge in span:
            if not outline.is_edge(edge, self._blocks, self._text):
                raise Invalid(
                    "It would cut a sentence, a table or a code block in two, just before "
                    f"{quoted(self._text[edge : edge + _OPENING].strip())}."
                )
        return span

    def lines_of(self, span: Span) -> str:
        first, last = (
            bisect_right(self._lines, place, key=lambda line: line[0])
            for place in (span[0], span[1] - 1)
        )
        return str(first) if first == last else f"{first}-{last}"

    def with_the_rest(self, rules: list[Piece], within: list[Span]) -> list[Piece]:
        """The rules, which must not overlap, and what they leave of the spans `within`."""
        pieces = list(rules)
        for start, end in map(self._trimmed, within):
            taken = sorted(rule.span for rule in rules if overlap(rule.span, (start, end)))
            for (_, left), (right, _) in pairwise([(start, start), *taken, (end, end)]):
                if self._text[left:right].strip():
                    pieces.append(Piece(self._trimmed((left, right)), None))
        return self._joined(sorted(pieces, key=lambda piece: piece.span))

    def as_lesson(self, piece: Piece) -> Lesson:
        old, rule = self.lesson, piece.rule
        content = self._text[slice(*piece.span)]
        new = replace(
            old,
            lesson_id=new_id(),
            title=self._title(piece),
            content=content,
            source_key=old.source_key if old.imported_from else None,
            provenance=(*old.provenance, Evidence(note=_NOTE + old.lesson_id)),
        )
        # A lesson that was changed on the server passes on that its text is not the file's.
        if old.imported_from and not old.differs_from_file:
            origin = replace(old.imported_from, content_hash=content_hash(content))
            new = replace(new, imported_from=origin)
        if rule is not None:
            new = replace(new, when_to_use=rule.when_to_use, enforce=rule.enforce or old.enforce)
            if rule.examples:
                is_whole = piece.span == self._trimmed((0, len(self._text)))
                new = replace(new, examples=(old.examples if is_whole else ()) + rule.examples)
            if rule.triggers is not None or rule.always:
                new = replace(new, triggers=rule.triggers or Triggers(), always=False)
            if rule.always is not None:
                new = replace(new, always=rule.always)
        return validation.checked(new)

    def _span_of_lines(self, lines: int | str | None) -> Span:
        if lines is None:
            return 0, len(self._text)
        if not (numbers := _LINES.fullmatch(str(lines))):
            raise Invalid(f'Its lines, {quoted(str(lines))}, are not one range such as "3-5".')
        first, last = int(numbers[1]), int(numbers[2] or numbers[1])
        if not 1 <= first <= last <= len(self._lines):
            raise Invalid(f"It names lines {lines}, and the lesson has 1-{len(self._lines)}.")
        return self._lines[first - 1][0], self._lines[last - 1][1]

    def _span_of_words(self, words: str, until: str | None, within: Span) -> Span:
        text = self._text
        places = list(islice(outline.places_of(words, text, within), 2))
        if not places:
            raise Invalid(f"{quoted(words)} is not in the lesson word for word.")
        if len(places) > 1:
            raise Invalid(f"{quoted(words)} is there more than once. Give `lines` too.")
        start, end = places[0]
        if until is not None:
            later = outline.places_of(until, text, (start, within[1]))
            end = next((last for _, last in later if last >= places[0][1]), 0)
            if not end:
                raise Invalid(f"{quoted(until)} does not follow {quoted(words)} word for word.")
        # The punctuation that closes it belongs to it.
        while end < within[1] and text[end] in ".;!?*_`)\"'":
            end += 1
        return start, end

    def _trimmed(self, span: Span) -> Span:
        """Without space at its ends, but with the bullet of a line that it opens."""
        start, end = span
        text = self._text[start:end]
        start, end = end - len(text.lstrip()), start + len(text.rstrip())
        line_start = self._text.rfind("\n", 0, start) + 1
        if start < end and outline.BULLETS.fullmatch(self._text, line_start, start):
            start = line_start
        return start, end

    def _joined(self, pieces: list[Piece]) -> list[Piece]:
        """A heading, lead-in or divider that no rule took joins its neighbour."""
        joined: list[Piece] = []
        for piece in pieces:
            start, end = piece.span
            if joined and not self._text[joined[-1].span[1] : start].strip():
                (last_start, last_end), last_rule = joined.pop()
                if piece.rule is None and (last_rule is None or not self._has_words(start, end)):
                    piece = Piece((last_start, end), last_rule)
                elif last_rule is None:
                    start = self._start_of_introduction((last_start, last_end), start)
                    if self._has_words(last_start, start):
                        joined.append(Piece(self._trimmed((last_start, start)), None))
                    else:
                        start = last_start
                    piece = Piece((start, end), piece.rule)
                else:
                    joined.append(Piece((last_start, last_end), last_rule))
            joined.append(piece)
        return joined

    def _has_words(self, start: int, end: int) -> bool:
        return bool(_WORD.search(self._text, start, end))

    def _start_of_introduction(self, rest: Span, start: int) -> int:
        for block in reversed(self._above(start)):
            is_adjacent = not self._text[block.end : start].strip()
            if block.only_introduces and is_adjacent and block.start >= rest[0]:
                start = block.start
        return start

    def _above(self, place: int) -> list[Block]:
        block = outline.block_at(place, self._blocks)
        return block.above if block else []

    def _title(self, piece: Piece) -> str:
        """Its own title follows everything that stood above it, which may be what bans it."""
        block = outline.block_at(piece.span[0], self._blocks)
        context = outline.context_of(block, self.lesson.title)
        room = limits.TITLE - len(context) - len(HEADING_SEPARATOR)
        # The rest is titled by its first words, so that no two pieces of it look alike.
        words = one_line(self._text[slice(*piece.span)])
        opening = _cut(_MARKERS.sub("", words), _OPENING)
        own = (
            validation.check_text("title", piece.rule.title, limits.TITLE)
            if piece.rule
            else opening
        )
        if room >= min(len(own), _SHORTEST_TITLE):
            return context + HEADING_SEPARATOR + _cut(own, room)
        if len(context) <= limits.TITLE:
            return context
        raise Invalid(
            f"The text at lines {self.lines_of(piece.span)} needs the lead-in above it, which is "
            "too long for a title. Keep the two together as one rule."
        )


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"
