"""How closely each passage matches a text, on one scale for every query.

Rank fusion would lose that scale, and with it the means to answer with nothing.
"""

import heapq
import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sovara_server.search import passages
from sovara_server.search.embeddings import Embeddings
from sovara_server.search.index import Index
from sovara_server.search.keywords import KeywordMatch, Mask, Scores, WeighedTerms

# Fitted to three of the labelled sets in docs/performance.md. After changing any of these, run
# `scripts/calibrate`.
MEANING_WEIGHT, KEYWORD_WEIGHT = 0.38, 0.62
# With no meaning to vouch for it, even the right lesson has few of a long query's words. So the
# keywords' weight then grows with the query's information, raised to this power.
KEYWORDS_ALONE_WEIGHT, KEYWORDS_ALONE_EXPONENT = 0.76, 0.27
# The best of many sentences is higher by chance alone.
SENTENCE_DISCOUNT = 0.055
# The matches of a text that says this many rare words are half trusted.
_HALF_TRUSTED_INFORMATION = 1
# Only the most promising of a long text's sentences count. To embed one is slow, and on the
# labelled sets, to embed all 24 found no more lessons.
_MOST_SENTENCES, _MOST_EMBEDDED_SENTENCES = 24, 8


class TextMatch(NamedTuple):
    keywords: Scores
    meaning: Scores
    """For each slot, these are the two parts of its match."""
    fluency: float
    """From 0 to 1, how well the model reads the text. It is 0 without a model."""
    information: float
    """How much the whole text says, counted in rare words."""
    focus: str
    """The text, or the sentence of a long text, that gave the closest match of those searched."""
    focus_terms: dict[str, float]
    """The weight of each of its terms."""

    @property
    def total(self) -> Scores:
        return self.keywords + self.meaning


class Promise(NamedTuple):
    """What keywords alone, which are cheap, say of a part of a text."""

    strength: float
    best_slots: NDArray[np.intp]


class Matcher:
    """For the texts of one request, which share most of their words."""

    def __init__(self, index: Index, embeddings: Embeddings | None, searched: Mask) -> None:
        self._keywords, self._embeddings, self._searched = index.keywords, embeddings, searched
        self._weighed: WeighedTerms = {}
        self._promises: dict[str, Promise] = {}
        self._fluencies: dict[str, float] = {}
        # Of the last long text, since its best sentences are often judged alone next.
        self._sentence_matches: dict[str, TextMatch] = {}

    def match(self, text: str) -> TextMatch:
        """A long text is matched whole and by sentence. Each passage keeps its closest match."""
        if len(text) <= passages.SHORT_QUERY_CHARACTERS:
            return self._sentence_matches.get(text) or next(self._match_each([text]))
        sentences = passages.sentences(text)
        with ThreadPoolExecutor(1) as beside:
            if len(sentences) > _MOST_SENTENCES and self._embeddings and self._fluency(text):
                # The model takes as long as the keywords do, and needs no interpreter lock.
                # The embedder remembers the vector.
                beside.submit(self._embeddings.embedder.embed, text)
            promising = self._most_promising(sentences)
        discount = 1 / (1 + SENTENCE_DISCOUNT * math.log2(len(sentences)))
        whole, *parts = self._match_each([text, *promising])
        self._sentence_matches = dict(zip(promising, parts, strict=True))
        for part in parts:
            relative_trust = min(trust(part.information) / trust(whole.information), 1)
            whole = _closer_of(whole, part, discount * relative_trust, self._searched)
        return whole

    def _most_promising(self, sentences: list[str]) -> list[str]:
        """Every sentence is matched by keywords, and only a few are embedded too."""
        best = heapq.nlargest(
            _MOST_SENTENCES, sentences, key=lambda each: self.promise(each).strength
        )
        readable = [each for each in best if self._fluency(each)]
        return [each for each in best if each not in readable[_MOST_EMBEDDED_SENTENCES:]]

    def promise(self, part: str) -> Promise:
        part = part.strip()
        if part not in self._promises:
            match = self._keywords.match(part, self._weighed)
            shares = match.shares * self._searched
            best = float(shares.max())
            best_slots = np.flatnonzero(shares == best) if best else np.zeros(0, np.intp)
            self._promises[part] = Promise(best * trust(match.information), best_slots)
        return self._promises[part]

    def _match_each(self, texts: list[str]) -> Iterator[TextMatch]:
        fluencies = {text: self._fluency(text) for text in texts}
        meanings = self._meanings({text: each for text, each in fluencies.items() if each})
        for text in texts:
            match, fluency = self._keywords.match(text, self._weighed), fluencies[text]
            weight = fluency * KEYWORD_WEIGHT + (1 - fluency) * _keywords_alone_weight(match)
            keywords = match.shares * np.float32(weight)
            meaning = meanings[text] if fluency else np.zeros_like(keywords)
            yield TextMatch(keywords, meaning, fluency, match.information, text, match.terms)

    def _fluency(self, text: str) -> float:
        if self._embeddings is None:
            return 0
        if text not in self._fluencies:
            self._fluencies[text] = self._embeddings.embedder.fluency(text)
        return self._fluencies[text]

    def _meanings(self, fluencies: dict[str, float]) -> dict[str, Scores]:
        """One product for all the texts, since to read the passages' vectors is the slow part."""
        if not self._embeddings or not fluencies:
            return {}
        embedder, rows = self._embeddings
        meanings = np.array([embedder.embed(text) for text in fluencies]) @ rows.T
        meanings -= np.float32(embedder.baseline)
        for meaning, fluency in zip(meanings, fluencies.values(), strict=True):
            meaning *= np.float32(fluency * MEANING_WEIGHT / (1 - embedder.baseline))
        return dict(zip(fluencies, meanings, strict=True))


def _closer_of(whole: TextMatch, part: TextMatch, share: float, searched: Mask) -> TextMatch:
    """For each slot, the closer of two matches, where only a share of the part's counts."""
    scale = np.float32(share)
    old, new = whole.total, part.total * scale
    if new.max(initial=0, where=searched) > old.max(initial=0, where=searched):
        whole = whole._replace(focus=part.focus, focus_terms=part.focus_terms)
    return whole._replace(
        keywords=np.where(new > old, part.keywords * scale, whole.keywords),
        meaning=np.where(new > old, part.meaning * scale, whole.meaning),
    )


def _keywords_alone_weight(match: KeywordMatch) -> float:
    """Never so much that the best passage would score over 1."""
    weight: float = KEYWORDS_ALONE_WEIGHT * max(match.information, 1) ** KEYWORDS_ALONE_EXPONENT
    return min(weight, 1 / max(float(match.shares.max()), 1e-9))


def trust(information: float) -> float:
    """From 0.1 to 1. In a short text, a single word that matches by chance counts for much."""
    return max(information / (information + _HALF_TRUSTED_INFORMATION), 0.1)
