"""Three-way merging of lines."""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from rapidfuzz.distance import Indel

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
# The cut-off that Python's difflib uses for the same question, when it marks a changed line.
_REWORDING_SIMILARITY = 0.75


class Hunk(NamedTuple):
    """Base lines `start:end` become `lines` on one side."""

    start: int
    end: int
    side: int
    lines: list[str]


@dataclass
class Group:
    """Hunks that are decided together, and the base lines that they span."""

    start: int
    end: int
    hunks: list[Hunk]


class MergedText(NamedTuple):
    """The text if every clash goes our way, and if every clash goes theirs."""

    ours: str
    theirs: str
    is_clean: bool


def merge_lines(base: str, ours: str, theirs: str) -> MergedText:
    """Both sides' changes together. Swapping the sides only swaps the two texts.

    As in git, the merge is clean unless changes overlap or touch and give different text.
    Unlike in git, the two texts then differ only in the lines that both sides changed.
    """
    lines = _LINE.findall(base)
    for_us, for_them = _combined(lines, _touching_groups(lines, ours, theirs))
    if for_us == for_them:
        return MergedText(for_us, for_them, is_clean=True)
    # With every last line ended, adding a line after it doesn't count as changing it.
    newline = "\r\n" if "\r\n" in base + ours + theirs else "\n"
    ended = [text + newline if _lacks_newline(text) else text for text in (base, ours, theirs)]
    lines = _LINE.findall(ended[0])
    groups = _touching_groups(lines, ended[1], ended[2])
    for_us, for_them = _combined(lines, [part for group in groups for part in _split(lines, group)])
    if _lacks_newline(ours):
        for_us = for_us.removesuffix(newline)
    if _lacks_newline(theirs):
        for_them = for_them.removesuffix(newline)
    return MergedText(for_us, for_them, is_clean=False)


def _lacks_newline(text: str) -> bool:
    return bool(text) and not text.endswith("\n")


def _touching_groups(base: list[str], ours: str, theirs: str) -> list[Group]:
    return _groups(_hunks(base, ours, 0) + _hunks(base, theirs, 1), _touches)


def _split(base: list[str], group: Group) -> list[Group]:
    """Into the parts where changes overlap, unless a line that both added would come twice."""
    parts = _groups(
        [piece for hunk in group.hunks for piece in _line_by_line(base, hunk)], _overlaps
    )
    added: tuple[set[str], set[str]] = set(), set()
    for part in parts:
        ours, theirs = (
            {
                line
                for hunk in part.hunks
                if hunk.side == side
                for line in hunk.lines
                if line.strip()
            }
            for side in (0, 1)
        )
        if ours & added[1] or theirs & added[0]:
            return [group]
        added[0].update(ours)
        added[1].update(theirs)
    return parts


def _touches(hunk: Hunk, start: int, end: int) -> bool:
    return hunk.start <= end


def _overlaps(hunk: Hunk, start: int, end: int) -> bool:
    """Two insertions at one place overlap too."""
    return hunk.start < end or hunk.start == hunk.end == start == end


def _groups(hunks: list[Hunk], joins: Callable[[Hunk, int, int], bool]) -> list[Group]:
    groups: list[Group] = []
    for hunk in sorted(hunks):
        if groups and joins(hunk, groups[-1].start, groups[-1].end):
            groups[-1].hunks.append(hunk)
            groups[-1].end = max(groups[-1].end, hunk.end)
        else:
            groups.append(Group(hunk.start, hunk.end, [hunk]))
    return groups


def _combined(base: list[str], groups: list[Group]) -> tuple[str, str]:
    """The text if our side wins each group, and if theirs does."""
    texts = []
    for side in (0, 1):
        lines: list[str] = []
        done = 0
        for group in groups:
            # A side that changed nothing here takes the other's change.
            for hunk in [hunk for hunk in group.hunks if hunk.side == side] or group.hunks:
                lines += base[done : hunk.start] + hunk.lines
                done = hunk.end
        texts.append("".join(lines + base[done:]))
    return texts[0], texts[1]


def _line_by_line(base: list[str], hunk: Hunk) -> list[Hunk]:
    """Split off each line at either end that is a rewording of the base's line there."""
    start, end, side, new = hunk.start, hunk.end, hunk.side, deque(hunk.lines)
    pieces = []
    while start < end and new and _is_rewording(base[start], new[0]):
        pieces.append(Hunk(start, start + 1, side, [new.popleft()]))
        start += 1
    while start < end and new and _is_rewording(base[end - 1], new[-1]):
        pieces.append(Hunk(end - 1, end, side, [new.pop()]))
        end -= 1
    if end - start == len(new):
        return pieces + [Hunk(at, at + 1, side, [line]) for at, line in enumerate(new, start)]
    if not new:
        return pieces + [Hunk(at, at + 1, side, []) for at in range(start, end)]
    return [*pieces, Hunk(start, end, side, list(new))]


def _is_rewording(old: str, new: str) -> bool:
    return Indel.normalized_similarity(old, new) >= _REWORDING_SIMILARITY


def _hunks(base: list[str], text: str, side: int) -> list[Hunk]:
    lines = _LINE.findall(text)
    hunks = []
    old = new = 0
    for block in Indel.editops(base, lines).as_matching_blocks():
        if (old, new) != (block.a, block.b):
            hunks.append(Hunk(old, block.a, side, lines[new : block.b]))
        old, new = block.a + block.size, block.b + block.size
    return hunks
