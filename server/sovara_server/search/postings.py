"""For each term, the slots whose passages hold it."""

import threading
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sovara_server.search import languages
from sovara_server.search.inflections import Vocabulary
from sovara_server.search.words import search_terms, terms_of_chunk

Numbers = NDArray[np.int64]
# A word in the title, `when_to_use` or keywords counts as this many in the content.
HEAD_WEIGHT = 2
_TERM_BYTES, _ENTRY_BYTES = 170, 9


class Passage(NamedTuple):
    slot: int
    head: str
    text: str


class Postings:
    """It only grows; a mask says which slots count."""

    def __init__(self) -> None:
        # Slot and count alternate in one array, so that a reader never sees half an entry.
        self._entries: dict[str, array[int]] = {}
        self._lengths = array("i")
        self._entry_count = 0
        self.vocabulary = Vocabulary()
        self._adding = threading.Lock()

    def add(self, passages: Sequence[Passage]) -> None:
        """Slots may come in any order, and in more than one call. Many at once are quicker."""
        while passages:
            lengths, entries_by_term = _count_terms(passages)
            found_in = [languages.detect(head, text) for _, head, text in passages]
            with self._adding:
                end = max(passage.slot for passage in passages) + 1
                self._lengths.extend([-1] * (end - len(self._lengths)))
                new = [passage for passage in passages if self._lengths[passage.slot] < 0]
                if len(new) == len(passages):
                    self._file(entries_by_term)
                    for passage, length, language in zip(passages, lengths, found_in, strict=True):
                        self.vocabulary.add(passage.slot, language, _terms_of(passage))
                        self._lengths[passage.slot] = length
                    return
            # Another request has added some of them meanwhile.
            passages = new

    def _file(self, entries_by_term: Iterable[tuple[str, "array[int]"]]) -> None:
        for term, entries in entries_by_term:
            self._entry_count += len(entries) // 2
            held = self._entries.setdefault(term, entries)
            if held is not entries:
                held.extend(entries)

    def lengths(self, slots: int) -> NDArray[np.int32]:
        """Zero for a slot that has not been added."""
        known = np.frombuffer(self._lengths[:slots], np.int32)
        lengths = np.zeros(slots, np.int32)
        np.maximum(known, 0, out=lengths[: len(known)])
        return lengths

    def memory(self) -> int:
        entries = _TERM_BYTES * len(self._entries) + _ENTRY_BYTES * self._entry_count
        return entries + self.vocabulary.memory()

    def count(self, term: str) -> int:
        """Slots with the term, dead ones included."""
        return len(self._entries.get(term, ())) // 2

    def holders(
        self, term: str, alive: NDArray[np.bool_]
    ) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
        """Live slots with the term, and how often each has it."""
        slots, counts, _ = self.holders_of_each([term], alive)
        return slots, counts

    def holders_of_each(
        self, terms: Iterable[str], alive: NDArray[np.bool_]
    ) -> tuple[NDArray[np.intp], NDArray[np.int32], list[int]]:
        """The `holders` of all the terms, joined, and where those of each term end."""
        joined, ends = array("i"), []
        for term in terms:
            if term in self._entries and len(alive):
                joined += self._entries[term]
            ends.append(len(joined) // 2)
        entries = np.frombuffer(joined, np.int32)
        slots, counts = entries[::2].astype(np.intp), entries[1::2]
        live = alive.take(slots, mode="clip")
        if len(self._lengths) > len(alive):
            live &= slots < len(alive)
        if np.count_nonzero(live) == len(live):
            return slots, counts, ends
        kept = np.flatnonzero(live)
        return slots[kept], counts[kept], kept.searchsorted(ends).tolist()


def _terms_of(passage: Passage) -> Iterator[str]:
    """A generator, since the vocabulary reads only passages that are not in English."""
    yield from search_terms(f"{passage.head} {passage.text}")


def _count_terms(
    passages: Sequence[Passage],
) -> tuple[list[int], Iterator[tuple[str, "array[int]"]]]:
    """How many terms each passage has, and each term's entries."""
    terms, term_numbers, places = _every_term(passages)
    lengths = np.bincount(places, minlength=len(passages)).tolist()
    # One sort counts every term in every passage, and brings each term's passages together.
    pairs, counts = np.unique(term_numbers * len(passages) + places, return_counts=True)
    term_numbers, places = np.divmod(pairs, len(passages))
    slots = np.array([passage.slot for passage in passages])[places]
    entries = array("i", np.column_stack((slots, counts)).astype(np.int32).tobytes())
    ends = (2 * np.cumsum(np.bincount(term_numbers))).tolist()
    of_terms = (entries[start:end] for start, end in pairwise([0, *ends]))
    return lengths, zip(terms, of_terms, strict=True)


def _every_term(passages: Sequence[Passage]) -> tuple[list[str], Numbers, Numbers]:
    """The distinct terms, and for each occurrence, the number of its term and of its passage.

    Python only numbers the chunks between spaces, and reads each distinct one. NumPy does the rest.
    """
    chunks: defaultdict[str, int] = defaultdict(count().__next__)
    written: list[int] = []
    chunk_counts = []
    for _, head, text in passages:
        numbered = [*map(chunks.__getitem__, head.split())] * HEAD_WEIGHT
        numbered += map(chunks.__getitem__, text.split())
        written += numbered
        chunk_counts.append(len(numbered))

    terms: defaultdict[str, int] = defaultdict(count().__next__)
    of_chunks = list(map(terms_of_chunk, chunks))
    term_numbers = np.fromiter(map(terms.__getitem__, chain.from_iterable(of_chunks)), np.int64)
    term_counts = np.fromiter(map(len, of_chunks), np.int64)

    # Each written chunk stands for a run of `term_numbers`.
    chunk_numbers = np.array(written, np.int64)
    sizes, ends = term_counts[chunk_numbers], np.cumsum(term_counts)[chunk_numbers]
    runs = np.arange(sizes.sum()) + np.repeat(ends - np.cumsum(sizes), sizes)
    places = np.repeat(np.repeat(np.arange(len(passages)), chunk_counts), sizes)
    return list(terms), term_numbers[runs], places
