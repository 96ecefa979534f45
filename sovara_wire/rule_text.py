"""Finding a rule's text in a rule file. The hook uses it, so it needs only the standard library."""

import re
from bisect import bisect_right
from functools import cached_property, lru_cache
from itertools import accumulate

from sovara_wire import limits

BLOCK_BEGIN, BLOCK_END = "<!-- sovara:begin -->", "<!-- sovara:end -->"
MOVED_FILE = ".sovara-moved"
"""At a repository's root. Each line starts with the ID of a lesson that was moved out of a file."""
HEADING_SEPARATOR = " > "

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


class RuleText:
    """A rule file's text, or a section's, with plain newlines."""

    def __init__(self, text: str) -> None:
        self._text = masked(text)
        self._words = " ".join(self._text.split())

    def find(self, rule: str) -> tuple[int, int] | None:
        """Where the rule starts and ends in the text, whatever its spacing and comments.

        It must start and end at a line's edge or at punctuation, so "use npm" is not found in
        "Never use npm", and "npm install" is not found in "pnpm install".
        """
        wanted = _words_of(rule)
        at = self._words.find(wanted) if wanted else -1
        while at >= 0:
            start, end = self._place(at), self._place(at + len(wanted) - 1) + 1
            before = self._text[self._text.rfind("\n", 0, start) + 1 : start].rstrip()[-1:]
            after = self._text[end : end + limits.TITLE].partition("\n")[0].lstrip()[:1]
            if not before.isalnum() and not (wanted[-1].isalnum() and after.isalnum()):
                return start, end
            at = self._words.find(wanted, at + 1)
        return None

    def holds(self, rule: str) -> bool:
        if self.find(rule):
            return True
        # Headings that were too long for a title open the lesson's content.
        headings, _, rest = rule.partition("\n\n")
        return (
            len(headings) > limits.TITLE
            and all(self.find(heading) for heading in headings.split(HEADING_SEPARATOR))
            and self.holds(rest)
        )

    def _place(self, in_words: int) -> int:
        joined_starts, real_starts = self._word_starts
        word = bisect_right(joined_starts, in_words) - 1
        return real_starts[word] + in_words - joined_starts[word]

    @cached_property
    def _word_starts(self) -> tuple[list[int], list[int]]:
        words = list(re.finditer(r"\S+", self._text))
        joined = accumulate((len(word[0]) + 1 for word in words), initial=0)
        return list(joined), [word.start() for word in words]
