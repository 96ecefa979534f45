"""How closely each passage matches a text, on one scale for every query.

Rank fusion would lose that scale, and with it the means to answer with nothing.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np

from sovara_server.search import passages
from sovara_server.search.embeddings import Embeddings
from sovara_server.search.index import Index
from sovara_server.search.keywords import KeywordMatch, Mask, Scores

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
MOST_EMBEDDED_SENTENCES = 24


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


def match_text(index: Index, text: str, embeddings: Embeddings | None, searched: Mask) -> TextMatch:
    """A long text is matched whole and by sentence, and each passage keeps its closest match."""
    whole = _match(text, next(index.keywords.match([text])), embeddings)
    if len(text) <= passages.SHORT_QUERY_CHARACTERS:
        return whole
    sentences = passages.sentences(text)

    def promise(pair: tuple[str, KeywordMatch]) -> float:
        _, match = pair
        return float((match.shares * searched).max()) * trust(match.information)

    # Every sentence is matched by keywords; only the most promising are embedded too.
    promising = heapq.nlargest(
        MOST_EMBEDDED_SENTENCES,
        zip(sentences, index.keywords.match(sentences), strict=True),
        key=promise,
    )
    discount = 1 / (1 + SENTENCE_DISCOUNT * math.log2(len(sentences)))
    for sentence, keyword_match in promising:
        relative_trust = min(trust(keyword_match.information) / trust(whole.information), 1)
        part = _match(sentence, keyword_match, embeddings)
        whole = _closer_of(whole, part, discount * relative_trust, searched)
    return whole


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


def _match(text: str, match: KeywordMatch, embeddings: Embeddings | None) -> TextMatch:
    fluency = embeddings.embedder.fluency(text) if embeddings else 0
    weight = fluency * KEYWORD_WEIGHT + (1 - fluency) * _keywords_alone_weight(match)
    keywords = match.shares * np.float32(weight)
    meaning = np.zeros_like(match.shares)
    if embeddings and fluency:
        baseline = embeddings.embedder.baseline
        meaning = embeddings.rows @ embeddings.embedder.embed(text) - np.float32(baseline)
        meaning *= np.float32(fluency * MEANING_WEIGHT / (1 - baseline))
    return TextMatch(keywords, meaning, fluency, match.information, text, match.terms)


def _keywords_alone_weight(match: KeywordMatch) -> float:
    """Never so much that the best passage would score over 1."""
    weight: float = KEYWORDS_ALONE_WEIGHT * max(match.information, 1) ** KEYWORDS_ALONE_EXPONENT
    return min(weight, 1 / max(float(match.shares.max()), 1e-9))


def trust(information: float) -> float:
    """From 0.1 to 1. In a short text, a single word that matches by chance counts for much."""
    return max(information / (information + _HALF_TRUSTED_INFORMATION), 0.1)
