"""Which characters of a Markdown text go when some rules leave it."""

import re
from collections.abc import Iterable
from itertools import groupby

from sovara_cli.files.text import with_plain_newlines
from sovara_cli.formats.shared import front_matter
from sovara_wire import outline, rule_text
from sovara_wire.outline import Block, Span

_BLANK = re.compile(r"[\s>]*")


class RuleFile:
    def __init__(self, text: str) -> None:
        self._original, self._body_start = text, _body_start(text)
        # What holds no rule becomes spaces and line breaks, so that all else keeps its place.
        body = text[self._body_start :].replace("\r\n", " \n").replace("\r", "\n")
        body = "\n" * self._body_start + body
        self._hidden, self.text = rule_text.hidden_spans(body), rule_text.masked(body)
        self._blocks = outline.blocks(self.text)

    def places_of(self, rule: str, title: str) -> list[Span]:
        """Where the rule stands whole. A sentence that has since grown longer is another rule."""
        found = [
            span
            for span in outline.places_of(rule_text.masked(rule), self.text)
            if all(outline.is_edge(edge, self._blocks, self.text) for edge in span)
        ]
        if len(found) > 1:
            return [span for span in found if self._has_context(span, title)] or found
        return found

    def cuts(self, leaving: Iterable[Span], staying: Iterable[Span]) -> list[Span]:
        """What stays keeps its headings and lead-ins, and none is left with nothing below it."""
        goes, stays = self._mask(leaving), self._mask(staying)
        gone: set[Block] = set()
        needed: set[Block] = set()
        emptied: set[Block] = set()
        for block in reversed(self._blocks):
            words = slice(*outline.words_of(block, self.text))
            is_orphan = block.only_introduces and block in emptied
            if (
                block not in needed
                and not any(stays[words])
                and (is_orphan or self._all(goes, words))
            ):
                gone.add(block)
                emptied.update(block.above)
            else:
                needed.update(block.above)
        cut = self._mask((block.start, block.end) for block in gone)
        self._cut_banners(cut)
        self._cut_blank_lines(cut)
        for block in self._blocks:
            if block.kind == "paragraph" and block not in gone:
                self._cut_sentences(block, goes, cut, keep_last=block in needed)
        self._keep_comments_whole(cut)
        return _runs(cut)

    def _mask(self, spans: Iterable[Span]) -> bytearray:
        mask = bytearray(len(self.text))
        for start, end in spans:
            mask[start:end] = b"\1" * (end - start)
        return mask

    def _all(self, mask: bytearray, words: slice) -> bool:
        pairs = zip(mask[words], self.text[words], strict=True)
        return all(marked or letter.isspace() for marked, letter in pairs)

    def _has_context(self, span: Span, title: str) -> bool:
        block = outline.block_at(span[0], self._blocks)
        return bool(block and block.above and block.above[-1].label.rstrip(":") in title)

    def _cut_banners(self, cut: bytearray) -> None:
        """A line such as `# =====` goes with the heading that it frames."""
        for start, end in self._hidden:
            if self._original[start] == "#":
                end = self.text.find("\n", end) + 1 or len(self.text)
                if cut[max(start - 1, 0)] or any(cut[end : end + 1]):
                    cut[start:end] = b"\1" * (end - start)

    def _keep_comments_whole(self, cut: bytearray) -> None:
        """Without its opening or its end, a comment's text would be read as a rule."""
        for start, end in self._hidden:
            if not all(cut[start:end]):
                if cut[end - 1]:
                    end = self.text.find("\n", end) + 1 or len(self.text)
                cut[start:end] = bytes(end - start)

    def _cut_sentences(
        self, block: Block, goes: bytearray, cut: bytearray, *, keep_last: bool
    ) -> None:
        """Of a paragraph that stays. Its bullet stays too, and one space between what is left."""
        start, end = outline.words_of(block, self.text)
        leaving = bytearray(goes[start:end])
        for left, right in _runs(leaving, 0):
            if self.text[start + left : start + right].isspace():
                leaving[left:right] = b"\1" * (right - left)
        for left, right in _runs(leaving):
            left, right = start + left, start + right
            if right == end:
                if keep_last or left == start:
                    continue
                left = start + len(self.text[start:left].rstrip())
            else:
                right = end - len(self.text[right:end].lstrip())
            cut[left:right] = b"\1" * (right - left)

    def _cut_blank_lines(self, cut: bytearray) -> None:
        """Around lines that go, one run of blank lines stays, or none at an end of the text."""
        lines = [line.span() for line in outline.LINE.finditer(self.text, self._body_start)]

        def is_gap(line: Span) -> bool:
            return bool(cut[line[0]] or _BLANK.fullmatch(self._original, *line))

        for gap in [list(group) for wanted, group in groupby(lines, is_gap) if wanted]:
            runs = [list(group) for _, group in groupby(gap, lambda line: cut[line[0]])]
            if not any(cut[run[0][0]] for run in runs):
                continue
            blanks = [run for run in (runs[0], runs[-1]) if not cut[run[0][0]]]
            start, end = gap[0][0], gap[-1][1]
            cut[start:end] = b"\1" * (end - start)
            if blanks and start > self._body_start and end < len(self.text):
                start, end = blanks[0][0][0], blanks[0][-1][1]
                cut[start:end] = bytes(end - start)


def _body_start(text: str) -> int:
    """Past the BOM and the front matter."""
    start = 1 if text.startswith("\ufeff") else 0
    plain = with_plain_newlines(text[start:])
    head_lines = plain.count("\n") - front_matter.split(plain).body.count("\n")
    return start + sum(map(len, outline.LINE.findall(text, start)[:head_lines]))


def _runs(mask: bytearray, value: int = 1) -> list[Span]:
    return [run.span() for run in re.finditer(re.escape(bytes([value])) + b"+", mask)]
