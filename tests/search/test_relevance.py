"""The estimate that a lesson is relevant, and the script that fits it."""

import json
import random
from pathlib import Path

import numpy as np
import pytest

from benchmarks import calibrate
from benchmarks.corpora import Writer
from benchmarks.sets import Searcher, read_sets
from sovara_server.search import calibration
from sovara_server.search.index import Index
from sovara_wire.lessons import Lesson
from tests.search.test_pure_search import CARDS, INDEX, REFUNDS, search, titles


def made_up(count, seed=0):
    """None of them mentions a refund."""
    parts = ("title", "content", "when_to_use", "path")
    return [
        Lesson(
            lesson_id=f"{number:016x}",
            **{part: each[part].replace("refund", "rebate") for part in parts},
        )
        for number, each in enumerate(Writer(seed=seed).lessons(count))
    ]


@pytest.mark.parametrize("others", [0, 3, 40, 2_000])
def test_at_any_size_the_right_lesson_comes_and_other_subjects_get_nothing(others):
    index = Index.of([REFUNDS, *made_up(others)])

    for text in ("refund", "I want a refund", "When do we pay the refund?"):
        assert titles(index, text=text) == ["Refunds"]
    assert titles(index, text="Plant the tulip bulbs in the first week of a cold autumn") == []


def test_lessons_that_fit_alike_all_come_however_many_there_are():
    lessons = [
        Lesson(lesson_id=f"{n:016x}", title="Refunds", content=f"Rule {n}.", when_to_use="Refunds")
        for n in range(100, 140)
    ]
    hits = search(Index.of(lessons), text="refunds", limit=50, compact=True).lessons

    assert [hit.lesson_id for hit in hits] == [lesson.lesson_id for lesson in lessons]
    assert len({hit.score for hit in hits}) == 1


def test_a_search_for_one_word_finds_each_lesson_that_is_about_it():
    window = Lesson(
        lesson_id="6" * 16, title="Refund window", content="A month.", when_to_use="Late"
    )
    exact = Lesson(lesson_id="7" * 16, title="Refund", content="Refund it.", when_to_use="Refund")

    assert titles(Index.of([window, exact, *made_up(8)]), text="refund") == ["Refund", window.title]


@pytest.mark.parametrize("seed", range(5))
def test_scores_are_probabilities_in_order_whatever_slots_the_lessons_have(seed):
    lessons, writer = made_up(150, seed), Writer(seed=seed)
    index, shuffled = Index.of(lessons), Index.of(random.Random(seed).sample(lessons, len(lessons)))
    for text in (writer.query() for _ in range(8)):
        ask = {"text": text, "limit": 50, "compact": True}
        everything = search(index, min_score=0, **ask).lessons
        scores, default = [hit.score for hit in everything], search(index, **ask).lessons

        assert scores == sorted(scores, reverse=True)
        assert 0 < scores[-1] <= scores[0] < 1
        assert default == everything[: len(default)]
        assert all(hit.score >= 0.1 for hit in search(index, min_score=0.1, **ask).lessons)
        assert search(shuffled, min_score=0, **ask).lessons == everything


def test_a_better_lesson_in_another_folder_hides_nothing():
    exact = Lesson(lesson_id="7" * 16, title="Week", content="Pay a week.", when_to_use="Pay week")

    assert titles(Index.of([REFUNDS, exact]), text="pay within a week", path="billing") == [
        "Refunds"
    ]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("no", "only a short reply"),
        ("glaciers", "nothing in common"),
        ("a card that shows glaciers carving valleys over thousands of cold years", "any covers"),
        ("pay a refund within a week", '"Refunds" fits the text better'),
    ],
)
def test_why_not_says_in_words_why_a_lesson_is_under_the_floor(text, says):
    why = search(INDEX, text=text, why_not=CARDS.lesson_id).why_not

    assert why.reason == "below_floor"
    assert says in why.message


def test_the_fit_finds_the_weights_that_made_its_data():
    chance, truth = np.random.default_rng(0), [-1, 2, 0.5]
    signals = np.c_[np.ones(20_000), chance.normal(size=(20_000, 2))]
    labels = chance.random(20_000) < 1 / (1 + np.exp(-signals @ truth))

    fitted = calibrate.logistic([calibrate.Rows(signals, labels, 1)])

    assert fitted == pytest.approx(truth, abs=0.1)


def test_a_fit_to_a_folder_of_sets_has_every_weight_and_finds_the_lessons():
    subjects = ("parser", "window", "file", "test", "list", "error", "string", "loop", "door")
    Path("sets/tools").mkdir(parents=True)
    lessons = [
        {"id": word, "title": f"The {word}", "content": f"Mind each {word}.", "when_to_use": "Care"}
        for word in subjects
    ]
    queries = [{"query": f"mind the {word}", "relevant": [word]} for word in subjects]
    for name, lines in (("lessons", lessons), ("queries", queries)):
        Path(f"sets/tools/{name}.jsonl").write_text("\n".join(map(json.dumps, lines)))
    (labelled,) = read_sets(Path("sets")).values()

    fitted = calibrate.fit([calibrate.gather(labelled, None)])

    for weights in (fitted.keywords_alone, calibration.FITTED.with_meaning):
        assert tuple(weights.subject) == calibration.SUBJECT_SIGNALS
        assert tuple(weights.lesson) == calibration.LESSON_SIGNALS
    assert Searcher(labelled.lessons, None, fitted).ask("mind the door") == ["door"]
