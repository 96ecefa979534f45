"""Whether a rule still stands under the headings that it was imported with.

The hook uses it, so it can't use the Markdown parser that importing does. A heading that only
that parser could vouch for therefore counts only if the rule was imported under it.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

HEADING_SEPARATOR = " > "
FILE_NAME = re.compile(r"[\w.-]+\.md|\.\w+rules", re.IGNORECASE)
WHOLE_FILE, ABOVE_HEADINGS = "rule", "(top)"
"""The keys of sections that no heading names."""

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n.*?\n---[ \t]*$", re.DOTALL | re.MULTILINE)
_HEADING = re.compile(r"( {0,3})(#{1,6})(?:[ \t]+(.*)|$)")
_UNDERLINE = re.compile(r" {0,3}(?:(=+)|-+)[ \t]*")
_DECORATION = re.compile(r"[\s#=*_─━═-]|~{3,}")
_NUMBER = re.compile(r"\A[\d.]+[.)]? ")
_KEY_SUFFIX = re.compile(r"(?: #\d+)?(?: \(part \d+\))?\Z")
_SHORTENED = re.compile(r"…[0-9a-f]{16}\Z")


class _Heading(NamedTuple):
    start: int
    level: int
    text: str
    is_certain: bool


class Headings:
    def __init__(self, text: str, code: list[tuple[int, int]]) -> None:
        self._all = list(_headings(text, code))
        levels = [each.level for each in self._all if each.is_certain]
        self._has_chapters = levels.count(1) > 1
        self._has_title = levels[:1] == [1] and len(levels) > 1 and not self._has_chapters

    def agree(self, place: int, section: str, title: str) -> bool:
        """`section` is the key that importing gave it, and `title` its title then, if known."""
        if _KEY_SUFFIX.sub("", section) in ("", WHOLE_FILE):
            return True
        above = [each for each in self._all if each.start <= place]
        names = _plain(section) + _plain(title)
        certain = [each for each in above if each.is_certain]
        named = [each for each in above if each.is_certain or _plain(each.text)[:20] in names]
        return any(self._fits(_trail(each), section, title) for each in (certain, named))

    def _fits(self, trail: list[_Heading], section: str, title: str) -> bool:
        if _is_key_of(section, trail):
            return True
        if not trail or trail[0].level > 1:
            return False
        top, *rest = trail
        if not rest:
            # The text under a document's title keeps its meaning when the title is reworded.
            was_at_top = section == ABOVE_HEADINGS or HEADING_SEPARATOR not in section + title
            return self._has_title and was_at_top
        # A key leaves out the top heading, which matters where it isn't the document's title.
        can_tell = self._has_chapters and title and "…" not in title
        is_in_titles = _plain(top.text) and not FILE_NAME.fullmatch(top.text)
        if can_tell and is_in_titles and not _plain(title).startswith(_plain(top.text) + ">"):
            return False
        return _is_key_of(section, rest)


def _is_key_of(section: str, trail: list[_Heading]) -> bool:
    key = _plain(HEADING_SEPARATOR.join(each.text for each in trail) or ABOVE_HEADINGS)
    if _SHORTENED.search(section):
        return key.startswith(_plain(_SHORTENED.sub("", section)))
    return key in (_plain(section), _plain(_KEY_SUFFIX.sub("", section)))


def _plain(headings: str) -> str:
    """Without case, numbering and emphasis, which change no meaning."""
    parts = (_NUMBER.sub("", each) for each in headings.casefold().split(HEADING_SEPARATOR))
    return ">".join(filter(None, (_DECORATION.sub("", each) for each in parts)))


def _trail(headings: list[_Heading]) -> list[_Heading]:
    trail: list[_Heading] = []
    for heading in headings:
        trail = [*(each for each in trail if each.level < heading.level), heading]
    return trail


def _headings(text: str, code: list[tuple[int, int]]) -> Iterator[_Heading]:
    front_matter = _FRONT_MATTER.match(text)
    start = paragraph = front_matter.end() if front_matter else 0
    in_code = bytearray(len(text) + 1)
    for left, right in code:
        in_code[left:right] = b"\1" * (right - left)
    in_html = False
    for line in text[start:].split("\n"):
        end = start + len(line) + 1
        in_html = bool(line.strip()) and (in_html or line.lstrip().startswith("<"))
        heading, underline = _HEADING.match(line), _UNDERLINE.fullmatch(line)
        if heading:
            is_certain = not (heading[1] or in_html or in_code[start])
            yield _Heading(start, len(heading[2]), (heading[3] or "").strip(), is_certain)
        elif underline and paragraph < start:
            yield _Heading(paragraph, 1 if underline[1] else 2, text[paragraph:start], False)
        if heading or underline or not line.strip() or line.lstrip().startswith(("```", "~~~")):
            paragraph = end
        start = end
