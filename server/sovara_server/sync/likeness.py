"""How alike two texts are, for recognising a file or a section that was renamed and edited."""

from rapidfuzz import fuzz

MOST_COMPARISONS = 250_000
COMPARED_CHARACTERS = 2_000
SIMILAR_PERCENT = 60


def likeness(text: str, other: str) -> float:
    """0 unless they are similar."""
    cut = COMPARED_CHARACTERS
    return fuzz.ratio(text[:cut], other[:cut], score_cutoff=SIMILAR_PERCENT)
