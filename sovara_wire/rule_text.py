"""Finding a rule's text in a rule file. The hook uses it, so it needs only the standard library."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import accumulate

from sovara_wire import limits
from sovara_wire.rule_headings import HEADING_SEPARATOR as HEADING_SEPARATOR
from sovara_wire.rule_headings import Headings

BLOCK_BEGIN, BLOCK_END = "<!-- sovara:begin -->", "<!-- sovara:end -->"
MOVED_FILE = ".sovara-moved"
"""At a repository's root. Each line starts with the ID of a lesson that was moved out of a file."""
SENTENCE_END = re.compile(r"""[.!?;。！？][*_`)"']{0,4}\Z""")

# Code comes first, so that what looks like a comment within it is kept.
_CODE_OR_HIDDEN = re.compile(
    r"(?P<code>^[ \t>]*(?:(?:[-*+]|\d+[.)]) +)?(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+)"
    r".*?(?:^[ \t>]*(?P=fence)[`~]*[ \t]*$|\Z)"
    r"|(?<!`)(?P<ticks>`++)[^\n]+?(?<!`)(?P=ticks)(?!`))"
    rf"|^ *{BLOCK_BEGIN}[ \t]*$(?:(?!{BLOCK_BEGIN}).)*?^ *{BLOCK_END}"
    # Only a comment that opens a line can outlast its paragraph.
    r"|(?P<indent>^[ \t]*)<!--(?:(?!<!--).)*?-->|<!--(?:(?!<!--|\n[ \t]*\n).)*?-->"
    r"|^#+[ \t]*[-=*#~_─━═]{3,}[ \t#]*$",
    re.DOTALL | re.MULTILINE,
)
_REFERENCE = re.compile(r"(?<![^\s(])@((?:\\ |[^\s`,;)])+)")
# Bullets, a heading's marks, or the key of a description that stands in for a rule.
_OPENS_LINE = re.compile(r"""(?:[\s\ufeff>#=*+_~─━═-]|\d+[.)]\s|(?!))*+(?:description:\s*["']?)?""")
_CLOSES_LINE = re.compile(r"""[\s#=*_~─━═.;!。"'-]*""")
_NOT_PROSE = re.compile(r"[\s>]*(?:#|```|~~~|<|[-=*_]{3})")
_STRUCK = re.compile(r"`[^`\n]*`|(?<!~)(~~)(?![\s~])(?:(?!~~|\n\s*\n).|(?!))++~~(?!~)", re.DOTALL)


def hidden_spans(text: str) -> list[tuple[int, int]]:
    """Where the text holds no rule: comments, banners such as `# =====`, and sovara's own block."""
    hidden = (found for found in _CODE_OR_HIDDEN.finditer(text) if not found["code"])
    return [(found.start() + len(found["indent"] or ""), found.end()) for found in hidden]


def masked(text: str, fill: str = " ") -> str:
    """With `fill` for each hidden character but line breaks, so that all else keeps its place."""
    pieces, done = [], 0
    for start, end in hidden_spans(text):
        pieces += [text[done:start], re.sub(r"[^\n]", fill, text[start:end])]
        done = end
    return "".join([*pieces, text[done:]])


def references(text: str) -> list[tuple[int, str]]:
    """Each `@path` outside code and comments, with the index of its line."""
    prose = _CODE_OR_HIDDEN.sub(lambda found: " " + "\n" * found[0].count("\n"), text)
    return [
        (index, path.rstrip(".:!?").replace("\\ ", " "))
        for index, line in enumerate(prose.split("\n"))
        for path in _REFERENCE.findall(line)
    ]


def moved_lessons(moved_file: str) -> set[str]:
    """The lesson IDs in the text of a `MOVED_FILE`."""
    return {line.split()[0] for line in moved_file.splitlines() if line.strip()}


@lru_cache(maxsize=16)
def _words_of(rule: str) -> str:
    return " ".join(masked(rule).split())


def _parts_sentences(before: str, after: str) -> bool:
    """Whether one sentence ends, and another starts, between the two."""
    words = before.rstrip()
    is_spaced = words != before or after[0].isspace()
    return bool(SENTENCE_END.search(words[-5:])) and (is_spaced or not words[-1].isascii())


class RuleText:
    """A rule file's text, or a section's, with plain newlines."""

    def __init__(self, text: str) -> None:
        self._text = masked(text)
        self._words = " ".join(self._text.split())

    def find(self, rule: str, *, may_wrap: bool = False) -> tuple[int, int] | None:
        """Where the rule starts and ends in the text, whatever its spacing and comments.

        It must be whole lines or sentences, and not struck out. So "use npm" is not found in
        "Never use npm", nor in "use npm, but not in CI". With `may_wrap`, it can also be one line
        of a sentence that goes on in the next.
        """
        return next(self._places(rule, may_wrap=may_wrap), None)

    def holds(self, rule: str, section: str = "", title: str = "", *, whole: bool = False) -> bool:
        """With a `section` and its `title`, the rule must still stand under their headings.

        A rule that was a `whole` section can't have gained a sentence on its first or last line.
        """
        for start, _ in self._places(rule, whole_lines=whole):
            if not section or self._headings.agree(start, section, title):
                return True
        # Headings that were too long for a title open the lesson's content.
        headings, _, rest = rule.partition("\n\n")
        return (
            len(headings) > limits.TITLE
            and all(self.find(each, may_wrap=True) for each in headings.split(HEADING_SEPARATOR))
            and self.holds(rest, section, title, whole=whole)
        )

    def _places(
        self, rule: str, *, may_wrap: bool = False, whole_lines: bool = False
    ) -> Iterator[tuple[int, int]]:
        wanted = _words_of(rule)
        # A section that is too long for one lesson may have been cut within a sentence.
        is_part = len(rule) >= limits.CONTENT // 2
        at = self._words.find(wanted) if wanted else -1
        while at >= 0:
            start, end = self._place(at), self._place(at + len(wanted) - 1) + 1
            stands_alone = (
                self._starts(start, whole_lines)
                and self._ends(end, whole_lines)
                and (may_wrap or not self._wraps(end))
            )
            is_struck = any(left < start < right for left, right in self._struck)
            if (stands_alone or is_part) and not is_struck:
                yield start, end
            at = self._words.find(wanted, at + 1)

    def _starts(self, start: int, whole_lines: bool) -> bool:
        before = self._line_before(start)
        if _OPENS_LINE.fullmatch(before):
            return True
        return not whole_lines and _parts_sentences(before, self._text[start])

    def _ends(self, end: int, whole_lines: bool) -> bool:
        after = self._line_after(end)
        if _CLOSES_LINE.fullmatch(after):
            return True
        return not whole_lines and _parts_sentences(self._line_before(end), after)

    def _wraps(self, end: int) -> bool:
        """Whether the sentence goes on in the next line."""
        after = self._line_after(end)
        line = (self._line_before(end) + after).rstrip()
        following = self._line_after(end + len(after) + 1).lstrip(" \t>")
        if after.strip() or SENTENCE_END.search(line[-5:]) or _NOT_PROSE.match(line):
            return False
        return following[:1].islower()

    def _line_before(self, place: int) -> str:
        return self._text[self._text.rfind("\n", 0, place) + 1 : place]

    def _line_after(self, place: int) -> str:
        end = self._text.find("\n", place)
        return self._text[place : end if end >= 0 else None]

    @cached_property
    def _struck(self) -> list[tuple[int, int]]:
        return [found.span() for found in _STRUCK.finditer(self._text) if found[1]]

    @cached_property
    def _headings(self) -> Headings:
        code = [found.span() for found in _CODE_OR_HIDDEN.finditer(self._text) if found["fence"]]
        return Headings(self._text, code)

    def _place(self, in_words: int) -> int:
        joined_starts, real_starts = self._word_starts
        word = bisect_right(joined_starts, in_words) - 1
        return real_starts[word] + in_words - joined_starts[word]

    @cached_property
    def _word_starts(self) -> tuple[list[int], list[int]]:
        words = list(re.finditer(r"\S+", self._text))
        joined = accumulate((len(word[0]) + 1 for word in words), initial=0)
        return list(joined), [word.start() for word in words]
