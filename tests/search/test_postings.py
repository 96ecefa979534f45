"""Passages that are indexed in batches count as they would one word at a time."""

import random
from collections import Counter

import numpy as np
import pytest

from sovara_server.search import words
from sovara_server.search.postings import HEAD_WEIGHT, Passage, Postings

CHUNKS = [
    *("refund", "Refunds,", "refunded.", "the", "IT", "it", "a", "...", "don't", "C++", "größe"),
    *("getUserName", "src/app.py", "v2", "返金の注文", "x" * 100),
]


@pytest.mark.parametrize("seed", range(20))
def test_batches_that_overlap_count_each_term_of_each_passage_once(seed):
    chance = random.Random(seed)

    def text():
        return " ".join(chance.choices(CHUNKS, k=chance.randrange(6)))

    passages = [Passage(slot, text(), text()) for slot in range(12)]
    postings = Postings()
    for size in (0, 1, 5, 5, 12):
        postings.add(chance.sample(passages, size))

    expected = [
        Counter(words.search_terms(head) * HEAD_WEIGHT + words.search_terms(text))
        for _, head, text in passages
    ]
    assert postings.lengths(12).tolist() == [counts.total() for counts in expected]
    for term in set().union(*expected):
        slots, counts = postings.holders(term, np.ones(12, np.bool_))
        wanted = [(slot, each[term]) for slot, each in enumerate(expected) if term in each]
        assert sorted(zip(slots.tolist(), counts.tolist(), strict=True)) == wanted


def test_a_passage_of_stop_words_alone_has_no_length():
    postings = Postings()
    postings.add([Passage(0, "the", "")])

    assert postings.lengths(1).tolist() == [0]


@pytest.mark.parametrize("word", ["refunds", "Refunds", "the", "The", "IT", "iOS", "a", "us"])
def test_a_plain_word_reads_as_it_does_in_brackets(word):
    in_brackets = words.search_terms(f"({word})", fillers=True)

    assert words.search_terms(word, fillers=True) == in_brackets
    assert words.search_terms(f"{word}?!", fillers=True) == in_brackets
