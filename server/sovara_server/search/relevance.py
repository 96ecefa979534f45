"""How well each passage fits a text, on one scale for every query.

Rank fusion would lose that scale, and with it the means to answer with nothing.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np

from sovara_server.search import passages
from sovara_server.search.embedder import Embedder, Vector
from sovara_server.search.index import Index
from sovara_server.search.keywords import KeywordMatch, Scores
from sovara_server.search.words import is_bare_reply

MEANING_WEIGHT, KEYWORD_WEIGHT, KEYWORDS_ALONE_WEIGHT = 0.38, 0.62, 0.76
# The best of many sentences is higher by chance alone.
SENTENCE_DISCOUNT = 0.055
MOST_EMBEDDED_SENTENCES = 24


class Meaning(NamedTuple):
    embedder: Embedder
    rows: Vector


class Relevance(NamedTuple):
    """For each slot, the two parts of its score; and the score that chance would not reach."""

    keywords: Scores
    meaning: Scores
    floor: float

    @property
    def total(self) -> Scores:
        return self.keywords + self.meaning


def relevance(index: Index, text: str, meaning: Meaning | None) -> Relevance:
    """A long text is read whole and by sentence, and each passage keeps its best reading."""
    whole = _read(index, text, next(index.keywords.match([text])), meaning)
    if len(text) <= passages.SHORT_QUERY_CHARACTERS:
        return whole._replace(floor=1.0) if is_bare_reply(text) else whole
    sentences = passages.sentences(text)
    # Every sentence is matched by keywords; only the most promising are embedded too.
    promising = heapq.nlargest(
        MOST_EMBEDDED_SENTENCES,
        zip(sentences, index.keywords.match(sentences), strict=True),
        key=lambda pair: pair[1].shares.max() / _floor(index, pair[1]),
    )
    discount = 1 / (1 + SENTENCE_DISCOUNT * math.log2(len(sentences)))
    keywords, cosines = whole.keywords, whole.meaning
    for sentence, match in promising:
        part = _read(index, sentence, match, meaning)
        scale = np.float32(discount * min(whole.floor / part.floor, 1))
        better = part.total * scale > keywords + cosines
        keywords = np.where(better, part.keywords * scale, keywords)
        cosines = np.where(better, part.meaning * scale, cosines)
    return Relevance(keywords, cosines, whole.floor)


def _read(index: Index, text: str, match: KeywordMatch, meaning: Meaning | None) -> Relevance:
    fluency = meaning.embedder.fluency(text) if meaning else 0
    # With no meaning to vouch for it, even the right lesson has few of a long query's words.
    alone = KEYWORDS_ALONE_WEIGHT * max(match.information, 1) ** 0.27
    alone = min(alone, 1 / max(float(match.shares.max()), 1e-9))
    weight = fluency * KEYWORD_WEIGHT + (1 - fluency) * alone
    cosines = np.zeros_like(match.shares)
    if meaning and fluency:
        baseline = meaning.embedder.baseline
        cosines = meaning.rows @ meaning.embedder.embed(text) - np.float32(baseline)
        cosines *= np.float32(fluency * MEANING_WEIGHT / (1 - baseline))
    keywords, floor = match.shares * np.float32(weight), _floor(index, match, fluency)
    # A short query's words can match by chance, but a close meaning is no accident.
    convincing = index.alive & (cosines >= _chance(index))
    floor = float((keywords + cosines).min(initial=floor, where=convincing))
    return Relevance(keywords, cosines, math.floor(floor * 1_000 + 1e-3) / 1_000)


def _chance(index: Index) -> float:
    """What unrelated text can score, which is more in a larger corpus."""
    return min(max(0.085 * math.log10(index.size) - 0.012, 0.12), 0.228)


def _floor(index: Index, match: KeywordMatch, fluency: float = 1) -> float:
    """Higher for a query that says less; less so where no meaning can add to the score."""
    return min(_chance(index) * (1 + (0.5 + fluency) / max(match.information, 0.1)), 0.36)
