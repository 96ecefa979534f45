"""Whether two texts read alike, contradict each other, or neither.

An embedding shows that two rules share a subject, but hardly moves for a "not" or another number.
So the subject is compared first, and then what each rule says of it.
"""

from itertools import groupby
from typing import Literal

from sovara_server.review.claims import READ_CHARACTERS, Claim, claim, disagree
from sovara_server.search import passages
from sovara_server.search.embeddings import TextEmbedder

Relation = Literal["same", "contradicts"]

# "Shared" is the share of subject terms that two texts have in common, and "meaning" is how close
# their embeddings are. Both run from 0 to 1. The thresholds of this group were chosen on the
# model-labelled tuning pairs in benchmarks/pairs. docs/performance.md has the blind figures.
SHARED_ENOUGH_ALONE = 0.8
_LEAST_SHARED = 0.15
_MEANING_WEIGHT = 0.75
_LEAST_SCORE = 0.59
_MEANING_OF_SYNONYMS = 0.9
_LONGEST_SWAP = 2

# Examples of code, and long texts on one topic, resemble each other whatever they say. These were
# added after a first run flagged 55% of Clippy's distinct lints (docs/performance.md).
_SHARED_WITH_CODE = 0.9
_SHORT_TERMS = 24
_LONG_LEAST_SHARED = 0.4
_LONG_LEAST_SCORE = 0.8

_SHARED_TO_READ_ALIKE = 0.7
_SHARED_TO_RESEMBLE = 0.5
_MOST_SENTENCES = 40
_FENCE = "```"


def relation(ours: str, theirs: str, embedder: TextEmbedder | None) -> Relation | None:
    """Symmetric, but not transitive. Without an embedder, most paraphrases are unrelated."""
    first, second = claim(ours), claim(theirs)
    shared = _shared(first, second)
    if shared < _LEAST_SHARED:
        words = ours.split()
        return "same" if words and words == theirs.split() else None
    is_long = min(len(first.subject), len(second.subject)) > _SHORT_TERMS
    if _FENCE in ours and _FENCE in theirs:
        alike = shared >= _SHARED_WITH_CODE and not _one_frame(first, second)
    elif _one_frame(first, second):
        # A synonym makes the same rule. Another noun, as in "gold members", makes another.
        alike = _meaning(ours, theirs, embedder) >= _MEANING_OF_SYNONYMS
    elif shared >= SHARED_ENOUGH_ALONE:
        alike = True
    elif is_long and shared < _LONG_LEAST_SHARED:
        alike = False
    else:
        score = _MEANING_WEIGHT * _meaning(ours, theirs, embedder) + (1 - _MEANING_WEIGHT) * shared
        alike = score >= (_LONG_LEAST_SCORE if is_long else _LEAST_SCORE)
    if not alike:
        return None
    return "contradicts" if _opposed(first, second) else "same"


def read_alike(ours: str, theirs: str, embedder: TextEmbedder | None) -> bool:
    """Whether they are related, or differ in a word, as "Use pip" and "Use uv" do."""
    shared = _shared(claim(ours), claim(theirs))
    return shared >= _SHARED_TO_READ_ALIKE or relation(ours, theirs, embedder) is not None


def resembles(rule: str, content: str, embedder: TextEmbedder | None) -> bool:
    """Looser than `relation`: whether it is worth reading beside the content, or a part of that."""
    parts = dict.fromkeys([content, *passages.sentences(content)[:_MOST_SENTENCES]])
    return any(
        _shared(claim(rule), claim(part)) >= _SHARED_TO_RESEMBLE or relation(rule, part, embedder)
        for part in parts
    )


def _shared(first: Claim, second: Claim) -> float:
    return (
        2 * len(first.subject & second.subject) / max(len(first.subject) + len(second.subject), 1)
    )


def _meaning(ours: str, theirs: str, embedder: TextEmbedder | None) -> float:
    """From 0, for unrelated texts or ones that the model can't read, to 1."""
    if embedder is None:
        return 0.0
    fluency = min(embedder.fluency(ours), embedder.fluency(theirs))
    if not fluency:
        return 0.0
    cosine = embedder.embed(ours[:READ_CHARACTERS]) @ embedder.embed(theirs[:READ_CHARACTERS])
    return fluency * (float(cosine) - embedder.baseline) / (1 - embedder.baseline)


def _opposed(first: Claim, second: Claim) -> bool:
    if disagree(first.quantities, second.quantities):
        return True
    common = first.stances.keys() & second.stances
    flipped = sum(first.stances[term] != second.stances[term] for term in common)
    return flipped > 0 and 2 * flipped >= len(common)


def _one_frame(first: Claim, second: Claim) -> bool:
    """Whether one sentence frame holds a different word or two on each side."""
    ours, theirs = first.subject - second.subject, second.subject - first.subject
    if not ours or not theirs or max(len(ours), len(theirs)) > _LONGEST_SWAP:
        return False
    frames = [
        [term if term in first.subject and term in second.subject else "" for term in side.words]
        for side in (first, second)
    ]
    left, right = ([term for term, _ in groupby(frame)] for frame in frames)
    return left == right and len(left) <= _SHORT_TERMS
