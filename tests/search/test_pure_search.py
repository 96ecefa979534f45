"""An index and a query give an answer, with no server, database or model file."""

import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from sovara_server.corpus.hashes import wording_hash
from sovara_server.corpus.overlay import LessonEdit
from sovara_server.search.answering import answer
from sovara_server.search.embeddings import Embeddings, PassageVectors
from sovara_server.search.index import Index
from sovara_server.search.query import read_query
from sovara_server.search.ranking import Ranking
from sovara_server.search.selection import select
from sovara_wire.lessons import Lesson, Triggers
from sovara_wire.projects import Settings
from sovara_wire.retrieval import Retrieve, Withdrawn


def lesson(number, title, content, **fields):
    key = str(number) * 16
    return Lesson(lesson_id=key, title=title, content=content, when_to_use=title, **fields)


KIND = lesson(1, "Be kind", "Thank the customer.", always=True)
REFUNDS = lesson(2, "Refunds", "Pay a refund within a week.", path="billing/")
CARDS = lesson(3, "Gift cards", "A gift card has no refund.", path="billing/")
PYTHON = lesson(4, "Python", "Annotate types.", triggers=Triggers(files=("*.py",)))
MIGRATIONS = lesson(5, "Migrations", "Never edit one.", triggers=Triggers(files=("db/old/*.py",)))
LESSONS = [KIND, REFUNDS, CARDS, PYTHON, MIGRATIONS]
INDEX = Index.of(LESSONS)


def search(index=INDEX, *, embeddings=None, ineffective=None, has=(), withdrawn=(), **fields):
    request = Retrieve(**fields)
    ranking = Ranking(index, read_query(request, Settings()), embeddings, ineffective or {})
    return answer(ranking, request, select(ranking, request, has.__contains__, withdrawn), "r1")


def titles(*index, **options):
    return [hit.title for hit in search(*index, **options).lessons]


def test_always_on_lessons_come_first_then_narrow_triggers_then_text():
    found = titles(text="gift card", files=["db/old/first.py"])
    assert found == ["Be kind", "Migrations", "Python", "Gift cards"]


def test_unrelated_text_gets_only_the_always_on_lessons():
    assert titles(text="glaciers carve valleys") == ["Be kind"]


def test_what_the_asker_has_is_passed_over_and_the_next_takes_its_place():
    assert titles(text="refund", limit=1, min_score=0) == ["Be kind", "Refunds"]
    assert titles(text="refund", limit=1, min_score=0, has=[KIND, REFUNDS]) == ["Gift cards"]


def test_a_withdrawal_is_told_in_the_prompt():
    gone = Withdrawn("6" * 16, "Cheques")
    result = search(text="refund", prompt=True, withdrawn=[gone])
    assert result.withdrawn == [gone]
    assert "No longer applies: Cheques" in result.prompt


def test_only_the_wording_that_was_ineffective_ranks_lower():
    def first(wording):
        ineffective = {MIGRATIONS.lesson_id: wording_hash(wording)}
        return titles(files=["db/old/first.py"], ineffective=ineffective)[1]

    assert first(MIGRATIONS) == "Python"
    assert first(replace(MIGRATIONS, content="An earlier text.")) == "Migrations"


def test_embeddings_find_a_lesson_that_shares_no_word_with_the_query():
    rows = np.eye(len(LESSONS), dtype=np.float32)

    class PointsAtRefunds:
        baseline = 0.0

        def embed(self, text):
            return rows[LESSONS.index(REFUNDS)]

        def fluency(self, text):
            return 1.0

    embeddings = Embeddings(PointsAtRefunds(), rows)
    assert titles(text="money back") == ["Be kind"]
    assert titles(text="money back", embeddings=embeddings) == ["Be kind", "Refunds"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"text": "gift card"}, "returned"),
        ({"text": "gift card", "path": "other"}, "path"),
        ({"text": "gift card", "has": [CARDS]}, "delivered"),
        ({"text": "refund", "limit": 1, "min_score": 0}, "limit"),
        ({"files": ["a.py"]}, "no_trigger"),
        ({"text": "glaciers"}, "below_floor"),
    ],
)
def test_why_not_names_the_reason(options, reason):
    assert search(why_not=CARDS.lesson_id[:8], **options).why_not.reason == reason


def test_a_changed_index_leaves_the_first_as_it_was():
    before = search(text="refund")
    changed = INDEX.changed({REFUNDS.lesson_id: LessonEdit(REFUNDS, None)})
    assert "Refunds" not in titles(changed, text="refund")
    assert search(text="refund") == before


def test_a_query_can_be_used_again():
    request = Retrieve(text="refund", path="empty")
    query = read_query(request, Settings())
    untouched = copy.deepcopy(query)
    ranking = Ranking(INDEX, query, None, {})

    result = answer(ranking, request, select(ranking, request), "r1")

    assert result.notices == ["There is no lesson under empty/."]
    assert query == untouched


@given(st.permutations(LESSONS), st.sampled_from(["refund", "gift card", "edit types", "no"]))
def test_the_order_of_indexing_does_not_change_an_answer(lessons, text):
    options = {"text": text, "files": ["a.py"], "explain": True, "prompt": True}
    assert search(Index.of(lessons), **options) == search(**options)


def test_vectors_keep_their_rows_as_they_grow():
    vectors, rows = PassageVectors(), np.arange(20, dtype=np.float32).reshape(10, 2)
    vectors.append(rows[:2], expected=2)
    assert vectors.first(3) is None
    vectors.append(rows[2:], expected=10)
    assert np.array_equal(vectors.first(10), rows)
