"""Closer comparisons of a request with the few lessons that match it best.

They read the title, `when_to_use`, keywords and examples, where authors say what a lesson is for.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from sovara_server.search import examples, words
from sovara_server.search.index import Index
from sovara_server.search.keywords import KeywordScorer
from sovara_server.search.text_match import TextMatch

SIGNALS = ("spelling", "request_in_head", "only_in_this_head", "title_in_request")
_RUN_LETTERS = 4
_MOST_SPELT_LETTERS = 600
# Keeps two very short texts that share one run from looking alike.
_IMAGINED_RUNS = 5


def compare(match: TextMatch, index: Index, slots: Sequence[int]) -> NDArray[np.float64]:
    """A row for each slot, and a column for each of `SIGNALS`. Each is about 0 to 1."""
    asked = {
        term: weight for term, weight in match.focus_terms.items() if term[0] != words.AS_WRITTEN
    }
    all_asked = sum(asked.values()) or 1
    keywords, lessons = index.keywords, [index.table.lessons[slot] for slot in slots]
    heads = [examples.with_head(lesson) for lesson in lessons]
    respell = keywords.inflections.respeller(match.focus_terms)
    if keywords.inflections.languages:
        head_terms = [respell(words.search_terms(head)) for head in heads]
    else:
        head_terms = [index.table.head_terms[slot].split() for slot in slots]
    in_heads = [sorted(asked.keys() & terms) for terms in head_terms]
    heads_with = Counter(term for found in in_heads for term in found)
    runs = _runs_of_letters(match.focus)
    return np.array(
        [
            (
                _spelling(runs, head),
                sum(asked[term] for term in found) / all_asked,
                sum(asked[term] / heads_with[term] for term in found) / all_asked,
                _title_in_request(lesson.title, asked, keywords, respell),
            )
            for lesson, head, found in zip(lessons, heads, in_heads, strict=True)
        ]
    )


def _runs_of_letters(text: str) -> set[str]:
    folded = words.fold(text[:_MOST_SPELT_LETTERS])
    starts = range(len(folded) - _RUN_LETTERS + 1)
    return {folded[start : start + _RUN_LETTERS] for start in starts}


def _spelling(runs: set[str], head: str) -> float:
    """Runs of letters find what whole words miss: typos, compounds, and words in a row."""
    folded = words.fold(head)
    shared = sum(map(folded.__contains__, runs))
    return shared / math.sqrt((len(runs) + _IMAGINED_RUNS) * (len(folded) + _IMAGINED_RUNS))


def _title_in_request(
    title: str,
    asked: dict[str, float],
    keywords: KeywordScorer,
    respell: Callable[[list[str]], list[str]],
) -> float:
    terms = words.search_terms(title)
    respelt = respell(terms)
    if asked.keys().isdisjoint(respelt):
        return 0.0
    rarities = {
        as_asked: keywords.rarity(term)
        for term, as_asked in zip(terms, respelt, strict=True)
        if term[0] != words.AS_WRITTEN
    }
    found = sum(rarity for term, rarity in rarities.items() if term in asked)
    return found / (sum(rarities.values()) or 1)
