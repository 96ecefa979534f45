"""How well each passage fits a text, on one scale for every query.

Rank fusion would lose that scale, and with it the means to answer with nothing.

The weights and the floor were fitted to the three labelled sets in docs/performance.md, under
"Retrieval quality". The weights hold when each set is left out in turn; the floor's constants
were chosen on all three. Run `scripts/bench quality --sets DIR` after changing one.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np

from sovara_server.search import passages
from sovara_server.search.embeddings import Embeddings
from sovara_server.search.index import Index
from sovara_server.search.keywords import KeywordMatch, Scores
from sovara_server.search.words import is_bare_reply

MEANING_WEIGHT, KEYWORD_WEIGHT = 0.38, 0.62
# With no meaning to vouch for it, even the right lesson has few of a long query's words. So the
# keywords' weight then grows with the query's information, raised to this power.
KEYWORDS_ALONE_WEIGHT, KEYWORDS_ALONE_EXPONENT = 0.76, 0.27
# The best of many sentences is higher by chance alone.
SENTENCE_DISCOUNT = 0.055
MOST_EMBEDDED_SENTENCES = 24

# What unrelated text scores by chance is a line in the logarithm of the number of passages.
_CHANCE_PER_TENFOLD, _CHANCE_AT_ONE_PASSAGE = 0.085, -0.012
_LOWEST_CHANCE, _HIGHEST_CHANCE = 0.12, 0.228
# A query worth one rare word has a floor this share above chance, plus the model's fluency.
_SHORT_QUERY_MARGIN = 0.5
_LEAST_INFORMATION = 0.1
_HIGHEST_FLOOR = 0.36


class Relevance(NamedTuple):
    """For each slot, the two parts of its score; and the score that chance would not reach."""

    keywords: Scores
    meaning: Scores
    floor: float

    @property
    def total(self) -> Scores:
        return self.keywords + self.meaning


def relevance(index: Index, text: str, embeddings: Embeddings | None) -> Relevance:
    """A long text is scored whole and by sentence, and each passage keeps its best score."""
    whole = _score(index, text, next(index.keywords.match([text])), embeddings)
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
    keywords, meaning = whole.keywords, whole.meaning
    for sentence, match in promising:
        part = _score(index, sentence, match, embeddings)
        scale = np.float32(discount * min(whole.floor / part.floor, 1))
        better = part.total * scale > keywords + meaning
        keywords = np.where(better, part.keywords * scale, keywords)
        meaning = np.where(better, part.meaning * scale, meaning)
    return Relevance(keywords, meaning, whole.floor)


def _score(
    index: Index, text: str, match: KeywordMatch, embeddings: Embeddings | None
) -> Relevance:
    fluency = embeddings.embedder.fluency(text) if embeddings else 0
    weight = fluency * KEYWORD_WEIGHT + (1 - fluency) * _keywords_alone_weight(match)
    keywords = match.shares * np.float32(weight)
    meaning = np.zeros_like(match.shares)
    if embeddings and fluency:
        baseline = embeddings.embedder.baseline
        meaning = embeddings.rows @ embeddings.embedder.embed(text) - np.float32(baseline)
        meaning *= np.float32(fluency * MEANING_WEIGHT / (1 - baseline))
    # A short query's words can match by chance, but a close meaning is no accident.
    convincing = index.alive & (meaning >= _chance(index))
    floor = (keywords + meaning).min(initial=_floor(index, match, fluency), where=convincing)
    return Relevance(keywords, meaning, _rounded_down(float(floor)))


def _keywords_alone_weight(match: KeywordMatch) -> float:
    """Never so much that the best passage would score over 1."""
    weight: float = KEYWORDS_ALONE_WEIGHT * max(match.information, 1) ** KEYWORDS_ALONE_EXPONENT
    return min(weight, 1 / max(float(match.shares.max()), 1e-9))


def _chance(index: Index) -> float:
    """What unrelated text can score, which is more in a larger corpus."""
    chance = _CHANCE_AT_ONE_PASSAGE + _CHANCE_PER_TENFOLD * math.log10(index.size)
    return min(max(chance, _LOWEST_CHANCE), _HIGHEST_CHANCE)


def _floor(index: Index, match: KeywordMatch, fluency: float = 1) -> float:
    """Higher for a query that says less; less so where no meaning can add to the score."""
    margin = (_SHORT_QUERY_MARGIN + fluency) / max(match.information, _LEAST_INFORMATION)
    return min(_chance(index) * (1 + margin), _HIGHEST_FLOOR)


def _rounded_down(score: float) -> float:
    """To three places. The small addend keeps a float32's 0.35999998 at 0.36."""
    return math.floor(score * 1_000 + 1e-3) / 1_000
