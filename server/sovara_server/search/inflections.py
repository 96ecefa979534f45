"""The forms of a word in languages other than English, as "Sipariş" and "Siparişleri" are.

A query is too short to tell its language, so it is read in each that the lessons are in.
"""

import threading
from array import array
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import pairwise

import numpy as np
import Stemmer
from numpy.typing import NDArray

from sovara_server.search import languages
from sovara_server.search.common_words import COMMON_WORDS
from sovara_server.search.words import AS_WRITTEN, FILLER, LONGEST_CACHED, fold, search_terms, stem

# Unrelated words would share a shorter stem.
_SHORTEST_STEM = 3
_WORD_BYTES, _STEM_BYTES = 60, 250
_STEMMERS = {name: Stemmer.Stemmer(name, 0) for name in languages.LANGUAGES}
_ENDINGS = {
    name: [(fold(each.split(":")[0]), each.split(":")[-1]) for each in language.endings.split()]
    for name, language in languages.LANGUAGES.items()
}
_COMMON_TERMS = {
    name: {AS_WRITTEN + word for word in fold(common).split()}
    for name, common in COMMON_WORDS.items()
}
_stemming = threading.Lock()


def stems(term: str, language: str) -> set[str]:
    """Of a term as written. Two are forms of one word if they share any.

    The term has lost its accents, so each that the stemmer may need is tried. The word itself
    counts too, since a stemmer can cut "faturam" to "fatura", but "fatura" to "fatur".
    """
    word = term.removeprefix(AS_WRITTEN)
    spellings = {word}
    for plain, accented in _ENDINGS[language]:
        if plain in word:
            spellings |= {word.replace(plain, accented), accented.join(word.rsplit(plain, 1))}
    with _stemming:
        stemmed = _STEMMERS[language].stemWords(spellings)
    found = {word}
    for each in stemmed:
        # Most stemmers leave a word of another language as it is.
        if each != word and len(folded := fold(each)) >= _SHORTEST_STEM:
            found.add(folded)
    return found


class Vocabulary:
    """The language of each slot, and the words of those that are not English. It only grows."""

    def __init__(self) -> None:
        self._languages = array("q")
        self._known: set[str] = set()
        self._words: list[str] = []
        # For each language that a search has needed: the words by stem, and how many are filed.
        self._by_stem: dict[str, dict[str, list[str]]] = {}
        self._filed: dict[str, int] = {}

    def add(self, slot: int, found_in: int, terms: Iterable[str]) -> None:
        """For one thread at a time."""
        self._languages.extend([languages.ONLY_ENGLISH] * (slot + 1 - len(self._languages)))
        self._languages[slot] = found_in
        if found_in != languages.ONLY_ENGLISH:
            new = {term for term in terms if term[0] == AS_WRITTEN} - self._known
            self._known |= new
            self._words += new

    def languages_of(self, slots: int) -> NDArray[np.int64]:
        known = np.frombuffer(self._languages[:slots], np.int64)
        return np.pad(known, (0, slots - len(known)))

    def by_stem(self, language: str) -> dict[str, list[str]]:
        """Terms as written, those of dead slots included."""
        by_stem, end = self._by_stem.setdefault(language, {}), len(self._words)
        # Two searches may file a word twice, which is harmless, and so neither waits.
        for word in self._words[self._filed.get(language, 0) : end]:
            for each in stems(word, language):
                by_stem.setdefault(each, []).append(word)
        self._filed[language] = end
        return by_stem

    def memory(self) -> int:
        stem_count = sum(map(len, list(self._by_stem.values())))
        return _WORD_BYTES * len(self._words) + _STEM_BYTES * stem_count


class Inflections:
    """For one revision: only its live slots say which languages there are."""

    def __init__(self, vocabulary: Vocabulary, alive: NDArray[np.bool_]) -> None:
        self._vocabulary = vocabulary
        self.of_slots = vocabulary.languages_of(len(alive))
        """The languages that each slot may be in."""
        told = self.of_slots[alive & (self.of_slots != languages.UNKNOWN)]
        self.languages = languages.named(int(np.bitwise_or.reduce(told)))
        self._common = set().union(*(_COMMON_TERMS[name] for name in self.languages))
        self._by_stem: dict[str, dict[str, list[str]]] | None = None

    def query_terms(self, query: str) -> list[str]:
        """A query's terms, with these languages' common words as fillers.

        A search for one word keeps it, since it may mean something in another language. So does
        a name in capitals, such as "EU".
        """
        terms = search_terms(query, fillers=True)
        if self._common.isdisjoint(terms) or len(terms) <= 2:
            return terms
        names = search_terms(" ".join(filter(str.isupper, query.split())))
        common = self._common.intersection(terms).difference(names)
        # A word's stem comes just before its form as written.
        return [
            FILLER + term if term in common else term
            for term, following in pairwise([*terms, ""])
            if following not in common
        ]

    def forms(self, terms: Iterable[str]) -> dict[str, int]:
        """The forms of terms as written, each with the languages in which it is one."""
        if self._by_stem is None:
            self._by_stem = {name: self._vocabulary.by_stem(name) for name in self.languages}
        found: dict[str, int] = {}
        for term in terms:
            read = _cached_stems_in_each if len(term) <= LONGEST_CACHED else _stems_in_each
            for language, each in read(term, tuple(self.languages)):
                for form in self._by_stem[language].get(each, ()):
                    found[form] = found.get(form, 0) | self.languages[language]
        return found

    def respeller(self, asked: Iterable[str]) -> Callable[[list[str]], list[str]]:
        """In a text's terms, it gives each form of an asked word that word's own stem."""
        names = tuple(self.languages)
        if not names:
            return lambda terms: terms
        asked_by_stem = {
            key: stem(term)
            for term in filter(_may_inflect, asked)
            for key in _cached_stems_in_each(term, names)
        }

        def respell(terms: list[str]) -> list[str]:
            replaced = {
                stem(term): asked_by_stem[key]
                for term in filter(_may_inflect, terms)
                for key in _cached_stems_in_each(term, names)
                if key in asked_by_stem
            }
            return [replaced.get(term, term) for term in terms]

        return respell


def _may_inflect(term: str) -> bool:
    return term[0] == AS_WRITTEN and len(term) <= LONGEST_CACHED


def _stems_in_each(term: str, names: tuple[str, ...]) -> list[tuple[str, str]]:
    return sorted((name, each) for name in names for each in stems(term, name))


_cached_stems_in_each = lru_cache(maxsize=4_096)(_stems_in_each)
