"""From text to the terms that keyword search matches, in any script."""

import threading
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, pairwise

import regex
import Stemmer

from sovara_server.search.stopwords import ACRONYMS, ENGLISH, REPLIES, STOPWORDS, UNSPACED

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]++"
_TOKEN = regex.compile(rf"([{_UNSPACED}]+)|({_WORD}(?:[_\-./\\:]{{1,2}}{_WORD})*)", regex.V1)
_SIGNED_NAME = regex.compile(r"\b[a-z](?:\+\+|#)", regex.I)
_PLAIN_TOKEN = regex.compile(rf"[{_UNSPACED}]|{_WORD}(?:\+\+|#)?", regex.V1)
_BETWEEN_IDENTIFIERS = regex.compile(r"[./\\:]+")
_BETWEEN_PARTS = regex.compile(
    r"[_\-]+|(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})"
    r"|(?<=\p{L})(?=\p{N})|(?<=\p{N})(?=\p{L})"
)
CLITIC = regex.compile(r"(?<=\p{L})['’](?:s|ll|re|ve|d|m)\b|(?<=n)['’](?=t\b)", regex.I)
# Accents of alphabets only: in Indic scripts and kana, marks make other letters.
_ACCENTS = regex.compile(r"[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f\u0670\p{Cf}]")
# Normalising sorts a run of marks in quadratic time, and no language piles up this many.
PILED_MARKS = regex.compile(r"([\p{M}\uff9e\uff9f]{30})[\p{M}\uff9e\uff9f]+")
_STROKED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_UNSPACED_STOPWORD = regex.compile("|".join(UNSPACED))
# Not `isalpha`, which is false of the vowel signs of Indic scripts.
_LETTERS = regex.compile(r"[\p{L}\p{M}]+")
_LETTER_PAIR = regex.compile(rf"[{_UNSPACED}]{{2}}")
_IDEOGRAPH = regex.compile(r"\p{Han}")
# Each script's usual language. `inflections` adds the others that a project's lessons are in.
_STEMMERS = {
    script: Stemmer.Stemmer(language, 0)
    for script, language in {
        "LATIN": "english",
        "CYRILLIC": "russian",
        "GREEK": "greek",
        "ARABIC": "arabic",
        "DEVANAGARI": "hindi",
        "TAMIL": "tamil",
        "ARMENIAN": "armenian",
    }.items()
}
_stemming = threading.Lock()
# Caches are bounded by their number of entries, so they take no pasted hash or gene sequence.
LONGEST_CACHED = 80
_MOST_CACHED = 100_000
AS_WRITTEN = "="
FILLER = "~"


def terms(text: str) -> list[str]:
    """Stemmed words. An identifier gives its whole and its parts; CJK text, letter pairs."""
    return [term for term in search_terms(text) if term[0] != AS_WRITTEN]


def search_terms(text: str, *, fillers: bool = False) -> list[str]:
    """Each word twice: its stem, and its form as written, so that an exact match counts more.

    With `fillers`, stop words are kept too, each with the prefix `FILLER`.
    """
    known = _WITH_FILLERS if fillers else _WITHOUT_FILLERS
    return list(chain.from_iterable(map(known.__getitem__, text.split())))


def is_bare_reply(text: str) -> bool:
    """Whether it names no subject, as "no" and "don't do that" don't."""
    said = set(plain_words(CLITIC.sub("", text)))
    return bool(said & REPLIES) and said - REPLIES <= ENGLISH and ACRONYMS.isdisjoint(text.split())


def is_letter_pair(term: str) -> bool:
    return bool(_LETTER_PAIR.fullmatch(term))


def plain_words(text: str) -> list[str]:
    """Every word in order, folded but not stemmed."""
    found: list[str] = _PLAIN_TOKEN.findall(fold(text))
    return found


def fold(text: str) -> str:
    return text.lower() if text.isascii() else _unaccented(text).casefold().translate(_STROKED)


def _unaccented(text: str) -> str:
    if text.isascii():
        return text
    decomposed = unicodedata.normalize("NFKD", PILED_MARKS.sub(r"\1", text))
    return unicodedata.normalize("NFC", PILED_MARKS.sub(r"\1", _ACCENTS.sub("", decomposed)))


class _KnownChunks(dict[str, tuple[str, ...]]):
    """The terms of each run of text between spaces. `lru_cache` would double an index's build."""

    def __init__(self, *, fillers: bool) -> None:
        self._fillers = fillers

    def __missing__(self, chunk: str) -> tuple[str, ...]:
        found = _chunk_terms(chunk)
        if not self._fillers:
            found = tuple([term for term in found if term[0] != FILLER])
        if len(chunk) <= LONGEST_CACHED:
            if len(self) >= _MOST_CACHED:
                self.clear()
            self[chunk] = found
        return found


_WITH_FILLERS, _WITHOUT_FILLERS = _KnownChunks(fillers=True), _KnownChunks(fillers=False)
# `search_terms`, for a text with no space in it.
terms_of_chunk = _WITHOUT_FILLERS.__getitem__


def _chunk_terms(chunk: str) -> tuple[str, ...]:
    """With fillers."""
    word = chunk.rstrip(".,;:!?")
    if word.isascii() and word.isalpha() and word[1:].islower():
        # Most chunks are one plain word, which the patterns below would take long to find.
        return _word_terms(word)
    chunk = CLITIC.sub("", _unaccented(chunk))
    # Only their signs tell C++ and C# apart.
    found = [name.lower() for name in _SIGNED_NAME.findall(chunk)]
    for unspaced, compound in _TOKEN.findall(chunk):
        if unspaced:
            for run in filter(None, _UNSPACED_STOPWORD.split(unspaced)):
                found += _letter_pairs(run)
        else:
            for word in _wholes_and_parts(compound):
                read = _cached_word_terms if len(word) <= LONGEST_CACHED else _word_terms
                found += read(word)
    return tuple(found)


def _letter_pairs(run: str) -> list[str]:
    pairs = ["".join(pair) for pair in pairwise(run)]
    return [*pairs, *_IDEOGRAPH.findall(run)] if pairs else [run]


def _wholes_and_parts(compound: str) -> Iterator[str]:
    if compound.isalpha() and compound[1:].islower():
        yield compound
        return
    identifiers = [_BETWEEN_PARTS.split(name) for name in _BETWEEN_IDENTIFIERS.split(compound)]
    if len(identifiers) > 1:
        yield "".join(chain.from_iterable(identifiers))
    for parts in identifiers:
        if len(parts) > 1:
            yield "".join(parts)
        yield from parts


def _word_terms(word: str) -> tuple[str, ...]:
    folded = fold(word)
    if not folded:
        return ()
    if folded in STOPWORDS and word not in ACRONYMS:
        return (FILLER + folded,)
    return stem(folded), AS_WRITTEN + folded


_cached_word_terms = lru_cache(maxsize=_MOST_CACHED)(_word_terms)


def stem(folded: str) -> str:
    """It may have the prefix `AS_WRITTEN`."""
    word = folded.removeprefix(AS_WRITTEN)
    if word.isascii():
        script = "LATIN" if word.isalpha() else ""
    else:
        script = unicodedata.name(word[0], "").partition(" ")[0] if _LETTERS.fullmatch(word) else ""
    stemmer = _STEMMERS.get(script)
    if stemmer is None:
        return word
    with _stemming:
        return stemmer.stemWord(word) or word
