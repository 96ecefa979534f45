"""Which of many sets of terms may nearly equal another, found without comparing every pair.

Put each set's terms in order, the rarest first. Two sets that share most of their terms have too
few others to keep all the shared ones apart. So near its start, each has the same two terms close
together. Only sets that have such a pair in common are compared, and unrelated sets seldom do.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import count

import numpy as np
from numpy.typing import NDArray

from sovara_server.search.keywords import Mask

Numbers = NDArray[np.int64]
# Two terms are close if they are at most this many places apart.
_CLOSE = 4
# More sets than this with one pair in common are not compared, which would take quadratic time.
_MOST_COMPARED = 128
_SKETCH_WORDS, _WORD_BITS = 8, 64
_ROUNDING = 1e-6


class TermSets:
    def __init__(self, sets: Iterable[set[str]]) -> None:
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        terms, sizes = array("q"), array("q")
        for each in sets:
            terms.extend(map(numbers.__getitem__, each))
            sizes.append(len(each))
        self.sizes = np.array(sizes, np.int64)
        self._vocabulary = len(numbers)
        rank_by_rarity = np.bincount(terms).argsort().argsort()
        # These two have an entry for each term of each set: the set's number, and the term's rank.
        self._owners = np.repeat(np.arange(len(sizes)), self.sizes)
        offsets = self._owners * self._vocabulary
        self._ranks = np.sort(offsets + rank_by_rarity[terms]) - offsets

    def may_have_a_twin(self, least_shared: float) -> Mask:
        """True of every set that has a twin or is empty, and of few others.

        Sets are twins if the terms in both are at least this share of their average size. The
        share must be over two thirds.
        """
        suspect: Mask = self.sizes == 0
        pairs, owners = self._close_pairs(least_shared)
        order = pairs.argsort()
        pairs, owners = pairs[order], owners[order]
        _, holders = np.unique(pairs, return_counts=True)
        crowded = np.repeat(holders > _MOST_COMPARED, holders)
        suspect[owners[crowded]] = True
        sketches = self._sketches()
        # Each round compares the holders of a pair with those that are one place further on.
        places = np.flatnonzero(~crowded)
        for distance in range(1, _MOST_COMPARED):
            places = places[places + distance < len(pairs)]
            places = places[pairs[places] == pairs[places + distance]]
            ours, theirs = owners[places], owners[places + distance]
            unshared = np.bitwise_count(sketches[ours] ^ sketches[theirs]).sum(axis=1)
            allowed = (1 - least_shared) * (self.sizes[ours] + self.sizes[theirs])
            alike = unshared <= allowed + _ROUNDING
            suspect[ours[alike]] = suspect[theirs[alike]] = True
        return suspect

    def _close_pairs(self, least_shared: float) -> tuple[Numbers, Numbers]:
        """A number for each close pair of terms near the start of a set, and that set's number."""
        owners, ranks = self._owners, self._ranks
        sizes = self.sizes[owners]
        places = np.arange(len(ranks)) - (self.sizes.cumsum() - self.sizes)[owners]
        # At worst, the terms that a twin lacks come first, with a shared one after every few.
        most_unshared = sizes * (2 - 2 * least_shared) / (2 - least_shared)
        early = places <= most_unshared * (1 + 1 / _CLOSE) + 1 + _ROUNDING
        # A term that is alone pairs with itself.
        alone = np.flatnonzero(sizes == 1)
        firsts, seconds = [alone], [alone]
        for distance in range(1, _CLOSE + 1):
            found = np.flatnonzero(early & (places >= distance))
            firsts.append(found - distance)
            seconds.append(found)
        first, second = np.concatenate(firsts), np.concatenate(seconds)
        return ranks[first] * self._vocabulary + ranks[second], owners[second]

    def _sketches(self) -> NDArray[np.uint64]:
        """A row of bits for each set. Two rows differ in no more bits than their sets do terms."""
        sketches = np.zeros((len(self.sizes), _SKETCH_WORDS), np.uint64)
        words, bits = np.divmod(self._ranks % (_SKETCH_WORDS * _WORD_BITS), _WORD_BITS)
        np.bitwise_or.at(sketches, (self._owners, words), np.uint64(1) << bits.astype(np.uint64))
        return sketches
