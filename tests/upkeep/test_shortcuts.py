"""What `validate` skips to save time could never have given a finding."""

import random
from contextlib import suppress
from itertools import combinations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sovara_server.corpus import patterns
from sovara_server.corpus.required_text import required_words
from sovara_server.review.claims import claim, subject_terms
from sovara_server.review.overlap import similar_pairs
from sovara_server.review.term_sets import TermSets
from sovara_server.search.index import Index
from sovara_server.upkeep.dead_globs import matches
from sovara_wire.errors import Invalid
from sovara_wire.lessons import Lesson


def joined(*pieces):
    return st.lists(st.sampled_from(pieces), min_size=1, max_size=8).map("".join)


def random_sets(chance, vocabulary, largest):
    """Each comes with a copy that has lost some terms and gained others."""
    terms, sets = [f"term{number}" for number in range(vocabulary)], []
    for _ in range(60):
        original = chance.sample(terms, chance.randint(1, largest))
        kept = original[chance.randint(0, len(original) // 3 + 1) :]
        sets += [set(original), {*kept, *chance.sample(terms, chance.randint(0, len(kept) // 2))}]
    return sets


@pytest.mark.parametrize(("vocabulary", "largest"), [(12, 4), (60, 15), (5_000, 30), (5_000, 400)])
def test_every_set_with_a_twin_is_suspected_and_few_others(vocabulary, largest):
    for seed in range(3):
        sets = random_sets(random.Random(seed), vocabulary, largest)
        expected = {number for number, each in enumerate(sets) if not each}
        for (first, ours), (second, theirs) in combinations(enumerate(sets), 2):
            if 5 * len(ours & theirs) >= 2 * (len(ours) + len(theirs)):
                expected |= {first, second}

        suspects = set(TermSets(sets).may_have_a_twin(0.8).nonzero()[0])

        assert expected <= suspects
        if largest < 100:
            assert len(suspects - expected) <= 4


@pytest.mark.parametrize("spacing", [1, 3, 4, 5])
def test_twins_are_found_when_their_rarest_terms_are_kept_apart(spacing):
    for size in (2, 3, 8, 16, 25, 40):
        shared = [f"shared{number}" for number in range(size)]
        extra = [f"extra{number}" for number in range(size // 2)]
        order = []
        for number, term in enumerate(shared):
            order += [*extra[number * spacing : (number + 1) * spacing], term]
        # Sets of one term make each term commoner than the one before it.
        others = [{term} for place, term in enumerate(order) for _ in range(2 * place)]

        assert TermSets([set(shared), set(order), *others]).may_have_a_twin(0.8)[:2].all()


def test_no_sets_and_a_crowd_of_equal_ones():
    assert TermSets([]).may_have_a_twin(0.8).tolist() == []
    crowd = TermSets([{"late", "refund"}] * 500 + [{"deploy", "friday"}])
    assert crowd.may_have_a_twin(0.8).tolist() == [True] * 500 + [False]


def test_a_rule_with_no_subject_is_matched_by_its_situation():
    terse = Lesson(lesson_id="a", title="A", when_to_use="Refund window, shoes", content="30 days")
    full = Lesson(lesson_id="b", title="B", when_to_use="Shoes", content="Refund window: 14 days")

    assert list(similar_pairs(Index.of([terse, full]), [full, terse])) == [(full, terse)]


@given(
    joined("Refund", "don't", "always", "not", "2", "days", "a", "é", " ", ". ", ",", "\n-", ":")
)
def test_the_subject_alone_is_that_of_the_claim(text):
    assert subject_terms(text) == claim(text).subject


def test_a_match_has_the_words_that_its_pattern_requires():
    pieces = ["ab", "c", "|", "(", ")", "(?:", "(?i)", "?", "*", "{0,2}", r"\b", r"\(", "[(|]", "."]
    texts, chance, checked = (
        ["", "a", "AB", "c", "ac", "(c", "ab|", "abc", "cab"],
        random.Random(0),
        0,
    )
    for _ in range(1_500):
        pattern = "".join(chance.choices(pieces, k=chance.randint(1, 6)))
        with suppress(Invalid):
            program = patterns.check_expression("trigger", pattern, "triggers")
            for text, word in product(filter(program.search, texts), required_words(pattern)):
                assert word in text.casefold(), pattern
                checked += 1
    assert checked > 100


@pytest.mark.parametrize(
    ("glob", "path"),
    [
        ("src/{api,web}/**/old.{py,sql}", "src/web/deep/old.sql"),
        ("app/[id]/page[0-9].tsx", "app/[id]/page7.tsx"),
        ("logs/day{1..3}.txt", "logs/day2.txt"),
        ("src\\legacy\\*.cs", "src/legacy/Main.cs"),
        ("cafe\u0301/*", "caf\u00e9/menu"),
        ("caf\u00e9/*", "cafe\u0301/menu"),
    ],
)
def test_a_glob_is_tried_on_a_path_that_spells_it_otherwise(glob, path):
    assert list(matches([glob, "elsewhere/**"], [path])) == [(glob, path)]
