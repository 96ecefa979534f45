"""An index that followed publications answers as one built from scratch, in bounded memory."""

import tracemalloc
import weakref
from contextlib import closing

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.corpora import Writer
from sovara_server.corpus.caching import SizedCache
from sovara_server.corpus.overlay import LessonEdit
from sovara_server.indexing import index_cache
from sovara_server.indexing.engine import Engine
from sovara_server.indexing.index_cache import IndexCache
from sovara_server.layers.stack import Stack
from sovara_server.process.foreground import open_database
from sovara_server.search.index import Index
from sovara_server.search.query import read_query
from sovara_server.store.projects import ProjectRow
from sovara_wire.lessons import Lesson, Triggers
from sovara_wire.projects import Settings
from sovara_wire.retrieval import Retrieve
from tests.support.corpus import Project
from tests.support.in_process import InProcessServer
from tests.support.servers import wait_until

WORDS = ["refund", "refunds", "deploy", "gift card", "E501", "退款", "the", "retry"]
texts = st.lists(st.sampled_from(WORDS), min_size=1, max_size=4).map(" ".join)
lessons = st.fixed_dictionaries(
    {
        "title": texts,
        "content": texts | texts.map(lambda text: f"{text}. " * (1_700 // len(text))),
        "when_to_use": texts,
        "path": st.sampled_from(["", "a/", "a/b/"]),
        "always": st.sampled_from([False, False, False, True]),
        "triggers": st.sampled_from(
            [Triggers(), Triggers(files=("*.py",)), Triggers(keywords=("gift card",))]
        ),
    }
)
publications = st.lists(
    st.dictionaries(st.sampled_from("123456"), st.none() | lessons, min_size=1), max_size=6
)
requests = st.builds(
    Retrieve,
    text=texts,
    files=st.sampled_from([[], ["x.py"]]),
    path=st.sampled_from([None, "a"]),
    min_score=st.sampled_from([None, 0]),
)


@pytest.fixture(scope="module", params=["none", None])
def engine(request, tmp_path_factory):
    if request.param is None:
        request.getfixturevalue("model_folder")
    database = open_database(str(tmp_path_factory.mktemp("index") / "vectors.db"))
    return Engine(database, request.param)


@settings(max_examples=60)
@given(publications, requests)
def test_incremental_equals_rebuilt(engine, steps, asked):
    def ask(index):
        hits = engine.answer(
            index, asked, read_query(asked, Settings()), ProjectRow("p", "p", 0, "r")
        ).lessons
        return {hit.lesson_id: (hit.content, hit.matched) for hit in hits}, [h.score for h in hits]

    production, index, history = {}, Index.of([]), []
    for step in steps:
        new = {key: fields and Lesson(lesson_id=key, **fields) for key, fields in step.items()}
        index = index.changed({key: LessonEdit(production.get(key), new[key]) for key in new})
        production = {key: lesson for key, lesson in (production | new).items() if lesson}
        history.append((index, Index.of(production.values())))
        ask(index)

    # Earlier indexes are checked last, since they share a table with all that came after.
    for followed, rebuilt in history:
        (found, scores), (expected, expected_scores) = ask(followed), ask(rebuilt)
        assert found == expected
        assert scores == pytest.approx(expected_scores, abs=2e-4)


def test_dead_slots_are_dropped_in_time():
    index = Index.of([])
    for number in range(1_000):
        lesson = Lesson(lesson_id="1", title="t", content=str(number), when_to_use="w")
        index = index.changed({"1": LessonEdit(index.lesson("1"), lesson)}).compacted()

    assert index.lesson("1").content == "999"
    assert len(index.table.lessons) < 300


def index_of(count):
    return Index.of(
        Lesson(lesson_id=str(n), title="t", content="x" * 1_000, when_to_use="w")
        for n in range(count)
    )


class Cached:
    """An index cache with a clock that the test sets."""

    def __init__(self, most_bytes):
        self.now = 0
        self.cache = IndexCache(most_bytes, lambda: self.now)

    def put(self, name, index):
        self.cache.put(Stack((ProjectRow(name, name, 0, "r"),)), index)

    def kept(self, names):
        return "".join(name for name in names if self.cache.get(name))


def test_the_least_recently_used_indexes_go_at_the_bound():
    cached = Cached(3 * index_of(10).table.memory())
    for cached.now, name in enumerate("abcde"):
        cached.put(name, index_of(10))
        cached.cache.get("a")

    assert cached.kept("abcde") == "ade"


def test_an_idle_index_goes_without_a_request(monkeypatch):
    monkeypatch.setattr(index_cache, "_TRIM_INTERVAL_SECONDS", 0.01)
    cached = Cached(index_cache.MOST_BYTES)
    cached.put("a", index_of(1))
    table = weakref.ref(cached.cache.get("a")[1].table)
    cached.now = index_cache.IDLE_SECONDS
    cached.put("b", index_of(1))

    cached.now += 1

    wait_until(lambda: table() is None)
    assert cached.kept("ab") == "b"


def test_large_indexes_in_use_do_not_push_each_other_out():
    cached = Cached(most_bytes=1)
    for cached.now, name in enumerate("ab"):
        cached.put(name, index_of(1_000))
    assert cached.kept("ab") == "ab"

    cached.now = 60
    cached.cache.trim()
    assert cached.kept("ab") == ""


def test_a_project_s_lock_goes_once_nobody_needs_it():
    cache = IndexCache()
    lock = cache.updating("a")
    assert cache.updating("a") is lock

    lock = weakref.ref(lock)
    assert lock() is None


def test_a_dropped_index_is_built_again(tmp_path, monkeypatch):
    monkeypatch.setattr(index_cache, "IDLE_SECONDS", -1)
    with closing(InProcessServer(str(tmp_path / "sovara.db"))) as server:
        project = Project.new(server.client)
        for title in ("Refunds", "Shipping"):
            project.publish(title)
            assert project.titles(title) == [title]
        assert project.titles("refunds") == ["Refunds"]


def test_the_estimate_of_memory_is_near_the_truth():
    def searched():
        index = Index.of(msgspec.json.decode(stored, type=list[Lesson]))
        index.table.postings()
        for kind in ("files", "commands", "keywords"):
            index.triggers(kind)
        return index

    written = enumerate(Writer(seed=1).lessons(100))
    stored = msgspec.json.encode([Lesson(lesson_id=str(n), **fields) for n, fields in written])
    searched()  # Fills the caches that all indexes share.
    tracemalloc.start()
    index = searched()
    used = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()

    assert 0.8 * used < index.table.memory() < 2 * used


def test_a_sized_cache_forgets_the_least_recently_used():
    computed = []
    cache = SizedCache(lambda key: computed.append(key) or key, lambda _: 9, most_bytes=20)

    assert "".join(map(cache, "abacab")) == "abacab"
    assert computed == ["a", "b", "c", "b"]
