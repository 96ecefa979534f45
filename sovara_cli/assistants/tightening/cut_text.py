"""A record of the text that was cut from a file, from which it can be put back.

It needs no git history, so it also works after a squash and in a shallow clone. Each line that
stayed is known by a short hash, so a cut finds its place among later edits.
"""

from contextlib import suppress
from difflib import SequenceMatcher
from itertools import accumulate
from zlib import crc32

from msgspec import Struct

from sovara_cli.assistants.setup.parts import instruction_blocks
from sovara_wire.outline import LINE, Span
from sovara_wire.short_text import one_line

_BOM = "\ufeff"


class Cut(Struct):
    line: int
    """Counted from 0, in what stayed."""
    column: int
    text: str


class CutText(Struct):
    file: str
    lesson_ids: list[str]
    newline: str
    line_hashes: str
    cuts: list[Cut]


def cut_out(file: str, text: str, spans: list[Span], lesson_ids: list[str]) -> tuple[str, CutText]:
    """What stays of the text, and the record. `put_back` of the two gives the text again."""
    kept, cuts, position = "", [], 0
    for start, end in spans:
        kept += text[position:start]
        lines = LINE.findall(kept.removeprefix(_BOM))
        unfinished = lines.pop() if lines and not lines[-1].endswith(("\n", "\r")) else ""
        cuts.append(Cut(len(lines), len(unfinished), text[start:end]))
        position = end
    kept += text[position:]
    hashes = _hashes(LINE.findall(kept.removeprefix(_BOM)))
    newline = _newline(kept if "\n" in kept else text)
    return kept, CutText(file, lesson_ids, newline, " ".join(hashes), cuts)


def put_back(text: str, record: CutText) -> str:
    bom = _BOM if text.startswith(_BOM) else ""
    text = text.removeprefix(_BOM)
    lines = LINE.findall(text)
    then, now = record.line_hashes.split(), _hashes(lines)
    words = one_line(text)
    if then != now and all(one_line(cut.text) in words for cut in record.cuts):
        # It was put back by other means, such as `git checkout`.
        return bom + text
    starts = [0, *accumulate(map(len, lines))]
    newline = _newline(text) if "\n" in text else record.newline
    unchanged, block_ends = _match_lines(then, now)
    insertions = []
    for cut in record.cuts:
        piece = cut.text
        if newline != record.newline:
            piece = piece.replace("\r\n", "\n").replace("\n", newline)
        is_whole_lines = cut.column == 0 and (piece.endswith(("\n", "\r")) or cut.line == len(then))
        if is_whole_lines and cut.line - 1 in unchanged:
            place = starts[unchanged[cut.line - 1] + 1]
        elif is_whole_lines and cut.line == 0:
            place = 0
        elif cut.line in unchanged:
            place = starts[unchanged[cut.line]] + cut.column
        else:
            place = starts[block_ends.get(cut.line - is_whole_lines, len(lines))]
            if not is_whole_lines:
                piece = piece.strip() + newline
        place = _outside_our_block(text, place)
        if is_whole_lines or cut.line not in unchanged:
            piece = _on_lines_of_its_own(piece, text, place, newline)
        insertions.append((place, piece))
    insertions.sort(key=lambda each: each[0])
    for place, piece in reversed(insertions):
        text = text[:place] + piece + text[place:]
    return bom + text


def _match_lines(then: list[str], now: list[str]) -> tuple[dict[int, int], dict[int, int]]:
    """Where each unchanged line is now; and, for each other, where its replacement ends."""
    unchanged: dict[int, int] = {}
    block_ends: dict[int, int] = {}
    matcher = SequenceMatcher(None, then, now, autojunk=False)
    for change, old_start, old_end, start, end in matcher.get_opcodes():
        if change == "equal":
            unchanged.update(zip(range(old_start, old_end), range(start, end), strict=True))
        else:
            block_ends.update(dict.fromkeys(range(old_start, old_end), end))
    return unchanged, block_ends


def _outside_our_block(text: str, place: int) -> int:
    """A blank line may match one in sovara's block, whose text `onboard` replaces or removes."""
    lines = text.split("\n")
    # `onboard` refuses to change a file whose markers don't pair up.
    with suppress(ValueError):
        for start, end in instruction_blocks(text):
            if start < text.count("\n", 0, place) < end:
                return sum(len(line) + 1 for line in lines[:start])
    return place


def _on_lines_of_its_own(piece: str, text: str, place: int, newline: str) -> str:
    if place > 0 and text[place - 1] not in "\r\n":
        piece = newline + piece
    if place < len(text) and not piece.endswith(("\n", "\r")):
        piece += newline
    return piece


def _hashes(lines: list[str]) -> list[str]:
    return [format(crc32(line.rstrip("\r\n").encode()), "08x") for line in lines]


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
