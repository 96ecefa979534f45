"""How examples count in a search."""

import random
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace

from benchmarks.corpora import Writer
from sovara_server.corpus.overlay import LessonEdit
from sovara_server.corpus.validation import digest
from sovara_server.indexing.vectors import text_hashes
from sovara_server.review.neighbours import Neighbours
from sovara_server.search.embeddings import Embeddings
from sovara_server.search.examples import blended
from sovara_server.search.index import Index
from tests.search.test_pure_search import CARDS, REFUNDS, search, titles
from tests.search.test_relevance import made_up
from tests.support.corpus import Project


def test_their_words_find_the_lesson():
    taught = replace(REFUNDS, examples=("The parcel was damaged in transit",))

    assert titles(Index.of([REFUNDS, CARDS]), text="my damaged parcel") == []
    assert titles(Index.of([taught, CARDS]), text="my damaged parcel") == ["Refunds"]


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_their_meaning_counts_in_a_preview_and_in_production(model_server):
    def meaning(answer):
        (hit,) = answer.lessons
        return hit.explain.meaning

    project = Project.new(model_server.client())
    key = project.publish("Form 12", "Send form 12.", "Form 12 is due")
    asked = {"text": "my puppy is ill with form", "min_score": 0, "explain": True}
    before = meaning(project.retrieve(**asked))

    saved = project.update(key, examples=("The dog feels sick", "Our pet needs a vet"))
    previewed = meaning(project.preview(saved.proposal_id, **asked))
    project.land(saved)

    assert meaning(project.retrieve(**asked)) == previewed > before + 0.03


def test_their_vectors_travel_and_are_kept_with_the_lessons_own():
    taught = replace(REFUNDS, examples=("money back",))

    assert text_hashes([taught]) == text_hashes([REFUNDS]) | {digest("money back")}


def test_many_examples_do_not_drown_a_lessons_own_meaning():
    own, other = np.eye(2, dtype=np.float32)

    assert blended(own, []) is own
    assert blended(own, [other] * 20) @ own == pytest.approx(blended(own, [other] * 6) @ own)
    assert np.linalg.norm(blended(own, [other] * 4)) < 1


def test_examples_do_not_hide_a_twin_from_the_overlap_check():
    own, *others = np.eye(9, dtype=np.float32)
    rows = np.array([blended(own, others[:4]), blended(own, others[4:])])
    embeddings = Embeddings(SimpleNamespace(baseline=0), rows)

    assert Neighbours(Index.of([REFUNDS, CARDS])).by_meaning(REFUNDS, embeddings) == [CARDS]


def test_an_example_itself_finds_a_long_lesson_first_in_a_large_project():
    writer, chance = Writer(seed=9), random.Random(9)
    requests = ["order", "yes please", "what is it?", "🙂"]
    requests += [writer.sentence(chance.randint(1, 60)) for _ in range(16)]
    long = replace(REFUNDS, content=writer.sentence(3_000))
    before = Index.of([long, *made_up(1_000)])
    after = before.changed({long.lesson_id: LessonEdit(long, replace(long, examples=(*requests,)))})

    for text in requests:
        assert titles(after, text=text)[0] == "Refunds"
    assert titles(after, text=" ORDER! ")[0] == "Refunds"
    assert "Refunds" not in titles(after, text="order", path="area-1")
    assert titles(before, text="yes please") == []
    assert search(after, text="yes please").lessons[0].score == 0.9999
