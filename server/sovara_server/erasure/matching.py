"""Finding a text however it was spelled, escaped, wrapped or cut short."""

import html
import json
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from string import whitespace
from urllib.parse import unquote

from sovara_wire import limits
from sovara_wire.errors import Invalid, over_limit

Span = tuple[int, int]

REPLACEMENT_PREFIX = "erased-"
MOST_CHARACTERS = 4_000
# Counted in UTF-8, which lets a name of two Chinese or Korean characters through.
_FEWEST_BYTES = 4
# Where titles and quotations are cut without an ellipsis.
_CUT_LENGTHS = (70, 100, limits.TITLE, 600)
# An ellipsis, which folds to three dots, or the ID that ends an exported file's long name.
_CUT_MARK = re.compile(r"\n?\.{3}|-[0-9a-f]{8}\.md(?<=[^\s/]{56})")
# Turkish has an i with a dot in capitals, and one without a dot in lower case.
_ALIKE = str.maketrans("\u2018\u2019\u02bc“”\u2010\u2013\u0131", "'''\"\"--i", "\u0307")
# A wrapped line may start with the marks of a quotation or a comment, and a trigger has `\s+`.
_BETWEEN_WORDS = r"(?:[^\S\r\n]*+[\r\n][\s>#*/]*?|\s++|[-_.+]|\\s[+*?]?)"
_WITHIN_WORD = r"(?:\r?\n)?"
_ACCENTS = "[\u0300-\u036f]*"
# Accents are put in their usual order a few at a time, since sorting a long run is quadratic.
_MARKS = re.compile(r"[^\w\x00-\x7f]{2,30}")
_ESCAPE = re.compile(
    r"\\{1,8}ud[89ab][0-9a-f]{2}\\{1,8}ud[c-f][0-9a-f]{2}|\\{1,8}(?:u[0-9a-f]{4}|[nrt_]|[^\w\\])"
    r"|%[0-9a-f]{2}(?:%[89ab][0-9a-f]){0,3}"
    r"|&#?\w{2,8};",
    re.IGNORECASE,
)
_ESCAPE_OR_CHARACTER = re.compile(f"{_ESCAPE.pattern}|.", re.IGNORECASE | re.DOTALL)


class Finder:
    def __init__(self, text: str) -> None:
        """No error that it raises quotes the text."""
        if len(text) > MOST_CHARACTERS:
            raise over_limit("The text", len(text), MOST_CHARACTERS)
        # Replacing a folder's last slash would join it to the next name.
        words = _folded(text).strip(whitespace + "/").split()
        self._text = " ".join(words)
        if _is_too_short(self._text):
            raise Invalid(
                "The text is too short to erase safely, since it would match within other words.",
                hint=f"Give at least {_FEWEST_BYTES} letters or digits, such as a whole name.",
                field="text",
            )
        if self._text in REPLACEMENT_PREFIX:
            raise Invalid("The text is part of the word that would replace it.", field="text")
        spelled = (_WITHIN_WORD.join(map(re.escape, word)) for word in words)
        slugs = _slugs(text)
        patterns = [_BETWEEN_WORDS.join(spelled)]
        patterns += (f"(?<![a-z0-9]){re.escape(slug)}" for slug in slugs)
        self._pattern = re.compile(f"(?:{'|'.join(patterns)}){_ACCENTS}")
        self._forms = [self._text, *slugs]

    def spans(self, stored: str) -> list[Span]:
        """Where it is in `stored`, in order and without overlaps."""
        is_cut = len(stored) in _CUT_LENGTHS
        found: list[Span] = []
        if plain := list(self._find(_folded(stored), is_cut)):
            found += _in_original(plain, list(stored), decode=False)
        # Both readings count, since the `\n` of `C:\nancy` is no escape.
        unescaped, escapes = _ESCAPE.subn(lambda escape: _decoded(escape[0]), stored)
        if escapes and (hidden := list(self._find(_folded(unescaped), is_cut))):
            found += _in_original(hidden, _ESCAPE_OR_CHARACTER.findall(stored), decode=True)
        return _merged(found)

    def _find(self, folded: str, is_cut: bool) -> Iterator[Span]:
        for match in self._pattern.finditer(folded):
            yield match.span()
        cuts = [match.start() for match in _CUT_MARK.finditer(folded)]
        if is_cut:
            cuts.append(len(folded))
        for start, end in zip([0, *cuts], cuts, strict=False):
            for form in self._forms:
                yield from _cut_short(form, folded, max(start, end - len(form)), end)


def _cut_short(form: str, folded: str, start: int, end: int) -> Iterator[Span]:
    """The longest beginning of `form` that starts a word and reaches the cut."""
    while (start := folded.find(form[0], start, end)) >= 0:
        left = folded[start:end]
        before = folded[start - 1 : start]
        is_within_word = before.isascii() and before.isalnum() and left[0].isascii()
        if form.startswith(left) and not (is_within_word or _is_too_short(left)):
            yield start, end
            return
        start += 1


def _slugs(text: str) -> list[str]:
    """As exports write it in file names and keys, which an import or a sync then stores.

    Punctuation becomes a hyphen, and AgentsMesh keeps only ASCII. One word alone has no slug,
    since it would be another word.
    """
    forms = [text]
    only_ascii = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    if len(only_ascii) > len(text) / 2:
        forms.append(only_ascii)
    slugs = []
    for form in forms:
        letters = (c if unicodedata.category(c)[0] in "LMN" else " " for c in form)
        slug = _folded("-".join("".join(letters).split()))
        if "-" in slug and not _is_too_short(slug) and slug not in slugs:
            slugs.append(slug)
    return slugs


def _is_too_short(folded: str) -> bool:
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFC", folded)))
    return len(letters) < 2 or len(letters.encode()) < _FEWEST_BYTES


def _folded(text: str) -> str:
    """As long as its characters are when each is folded alone, which `_in_original` relies on."""
    if text.isascii():
        return text.lower()
    folded = "".join(map(_folded_character, text))
    return _MARKS.sub(lambda marks: unicodedata.normalize("NFD", marks[0]), folded)


@lru_cache(maxsize=16_384)
def _folded_character(character: str) -> str:
    if unicodedata.category(character) == "Cf":
        return ""
    lower = unicodedata.normalize("NFKD", character).casefold()
    return unicodedata.normalize("NFKD", lower).translate(_ALIKE)


def _decoded(escape: str) -> str:
    """A tool's input holds JSON, and a link or a page has escapes of its own."""
    if escape[0] == "%":
        return unquote(escape)
    if escape[0] == "&":
        return html.unescape(escape)
    single = re.sub(r"\\+", r"\\", escape)
    try:
        return str(json.loads(f'"{single}"'))
    except ValueError:
        return single[1:]


def _in_original(spans: list[Span], pieces: list[str], *, decode: bool) -> Iterator[Span]:
    """Spans of the folded text, as spans of the text that `pieces` make up."""
    read = (_decoded(piece) if decode and len(piece) > 1 else piece for piece in pieces)
    folded_ends = list(accumulate(len(_folded(piece)) for piece in read))
    starts = list(accumulate(map(len, pieces), initial=0))
    for start, end in spans:
        yield starts[bisect_right(folded_ends, start)], starts[bisect_left(folded_ends, end) + 1]


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
