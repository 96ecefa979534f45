"""Three-way merging of lines."""

import re
from typing import NamedTuple

from rapidfuzz.distance import Indel

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class Hunk(NamedTuple):
    """Base lines `start:end` become `lines` on one side."""

    start: int
    end: int
    side: int
    lines: list[str]


class MergedText(NamedTuple):
    """The text if every clash goes our way, and if every clash goes theirs."""

    ours: str
    theirs: str


def merge_lines(base: str, ours: str, theirs: str) -> MergedText:
    """Both sides' changes together. The two results differ only where the changes clash.

    As in git, changes clash when they overlap or touch, unless they give the same text.
    Swapping the sides only swaps the results.
    """
    lines = _LINE.findall(base)
    hunks = sorted(_hunks(lines, ours, 0) + _hunks(lines, theirs, 1))
    merged: tuple[list[str], list[str]] = [], []
    done = index = 0
    while index < len(hunks):
        start, end, group = hunks[index].start, hunks[index].end, []
        while index < len(hunks) and hunks[index].start <= end:
            group.append(hunks[index])
            end = max(end, hunks[index].end)
            index += 1
        for side, pieces in enumerate(merged):
            # A side that changed nothing here takes the other's change.
            winning = [hunk for hunk in group if hunk.side == side] or group
            pieces.extend([*lines[done:start], _rewritten(lines, start, end, winning)])
        done = end
    return MergedText(*("".join(pieces + lines[done:]) for pieces in merged))


def _hunks(base: list[str], text: str, side: int) -> list[Hunk]:
    lines = _LINE.findall(text)
    hunks = []
    old = new = 0
    for block in Indel.editops(base, lines).as_matching_blocks():
        if (old, new) != (block.a, block.b):
            hunks.append(Hunk(old, block.a, side, lines[new : block.b]))
        old, new = block.a + block.size, block.b + block.size
    return hunks


def _rewritten(base: list[str], start: int, end: int, hunks: list[Hunk]) -> str:
    lines: list[str] = []
    for hunk in hunks:
        lines += base[start : hunk.start] + hunk.lines
        start = hunk.end
    return "".join(lines + base[start:end])
