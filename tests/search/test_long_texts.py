"""A long text costs few embeddings, and each of its sentences can still find a lesson."""

import numpy as np
import pytest

from sovara_server.search.embeddings import Embeddings
from sovara_server.search.index import Index
from sovara_server.search.text_match import Matcher
from sovara_wire.lessons import Lesson

REQUEST = "Please refund the damaged parcel today."
OTHERS = [f"The committee met again in room {number} and adjourned." for number in range(60)]


class RecordingEmbedder:
    baseline = 0.0

    def __init__(self):
        self.texts = set()

    def embed(self, text):
        self.texts.add(text)
        return np.array([0, 1], np.float32)

    def fluency(self, text):
        return 1.0


@pytest.mark.parametrize("place", [0, 30, 60])
def test_the_sentence_that_matches_is_among_the_few_that_are_embedded(place):
    lesson = Lesson(lesson_id="a", title="Refunds", when_to_use="A damaged parcel", content="Pay.")
    index, embedder = Index.of([lesson]), RecordingEmbedder()
    embeddings = Embeddings(embedder, np.array([[1, 0]], np.float32))
    text = " ".join([*OTHERS[:place], REQUEST, *OTHERS[place:]])

    match = Matcher(index, embeddings, index.alive).match(text)

    assert match.focus == REQUEST
    assert {text, REQUEST} <= embedder.texts
    assert len(embedder.texts) == 9
