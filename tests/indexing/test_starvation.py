"""While one request is held in the middle of slow work, the others are answered in full."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial

import pytest
import re2

from sovara_server.corpus import patterns
from sovara_server.indexing import engine, search_queue, vectors
from sovara_server.indexing.embedder import Embedder
from sovara_server.search.postings import Postings
from sovara_wire.lessons import Triggers
from tests.support.corpus import Project
from tests.support.in_process import InProcessServer

# Only a test that fails waits this long.
PATIENCE = 8


class Hold:
    """Stops the calls of a function whose arguments mention "slow"."""

    def __init__(self, monkeypatch, owner, name):
        self._reached, self._released = threading.Event(), threading.Event()
        original = getattr(owner, name)

        def held(*arguments, **options):
            if any("slow" in str(argument) for argument in arguments):
                self._reached.set()
                self._released.wait()
            return original(*arguments, **options)

        monkeypatch.setattr(owner, name, held)

    @contextmanager
    def during(self, request):
        """Yields the held request's future, and a way to make others meanwhile."""
        with ThreadPoolExecutor() as pool:
            held = pool.submit(request)
            try:
                assert self._reached.wait(PATIENCE), held.result(0)
                yield held, lambda *call, **options: pool.submit(*call, **options).result(PATIENCE)
            finally:
                self._released.set()
        held.result()


@pytest.fixture
def client(new_database):
    with closing(InProcessServer(new_database())) as server:
        yield server.client


@pytest.fixture
def project(client):
    made = Project.new(client)
    made.publish("Refunds", triggers=Triggers(files=("*.py",), commands=("make",)))
    return made


@pytest.mark.parametrize(
    ("heavy", "light"),
    [
        ({"files": ["slow.py"]}, {"files": ["a.py"]}),
        ({"command": "make slow"}, {"command": "make all"}),
    ],
)
def test_matching_holds_nobody_up(project, monkeypatch, heavy, light):
    hold = Hold(monkeypatch, type(re2.compile("")), "search")

    with hold.during(lambda: project.titles(**heavy)) as (held, meanwhile):
        assert meanwhile(project.titles, **light) == ["Refunds"]
        meanwhile(
            project.publish, "New", triggers=Triggers(files=("a.py",), commands=("make all",))
        )
        assert meanwhile(project.titles, **light) == ["New", "Refunds"]

    assert held.result() == ["Refunds"]


def test_compiling_for_a_search_holds_nobody_up(project, monkeypatch):
    project.publish("Other", triggers=Triggers(files=(f"slow-{project.name}/**",)))
    hold = Hold(monkeypatch, re2, "compile")

    with hold.during(lambda: project.titles(files=[f"slow-{project.name}/a"])) as (_, meanwhile):
        assert meanwhile(project.titles, files=["a.py"]) == ["Refunds"]


@pytest.mark.parametrize("way", ["flags", "patch", "teach", "merge", "resolution"])
def test_compiling_for_an_edit_does_not_hold_other_writers_up(project, monkeypatch, way):
    lesson = project.publish("Deploys")
    triggers = Triggers(commands=(f"slow-{project.name}",))
    if way == "flags":
        edit = partial(project.update, lesson, triggers=triggers)
    elif way == "patch":
        operation = {"op": "add", "path": "/triggers/commands", "value": triggers.commands}
        edit = partial(project.update, lesson, patch=[operation])
    elif way == "teach":
        with project.trace() as trace:
            trace.step("user", "Deploy it.")
        edit = partial(project.teach, trace.trace_id, step="1", content="Ask.", triggers=triggers)
    else:
        proposed = project.update(lesson, triggers=triggers).proposal_id
        project.land(project.update(lesson, triggers=Triggers(commands=("deploy",))))
        edit = partial(project.apply if way == "merge" else project.resolve, proposed)
        # As on another replica, or after a restart.
        patterns.check_command.cache_clear()
        patterns.compiled.cache_clear()

    with Hold(monkeypatch, re2, "compile").during(edit) as (_, meanwhile):
        meanwhile(project.publish, "Shipping")
        assert meanwhile(project.titles, files=["a.py"], session="one") == ["Refunds"]


def test_indexing_one_project_holds_no_other_up(project, monkeypatch):
    large = Project.new(project.client)
    large.publish("A slow lesson")
    hold = Hold(monkeypatch, Postings, "add")

    with hold.during(lambda: large.titles("lesson")) as (_, meanwhile):
        assert meanwhile(project.titles, "refunds") == ["Refunds"]


def test_indexing_a_preview_does_not_hold_production_up(project, monkeypatch):
    proposed = project.propose("A slow lesson")
    hold = Hold(monkeypatch, Postings, "add")

    with hold.during(lambda: project.preview(proposed.proposal_id, "lesson")) as (_, meanwhile):
        meanwhile(project.publish, "Shipping")
        assert meanwhile(project.titles, "shipping") == ["Shipping"]


def test_embedding_a_long_lesson_holds_nobody_up(tmp_path, model_folder, monkeypatch):
    hold = Hold(monkeypatch, Embedder, "_embed")
    content = " ".join(f"Parcel {n} is slow to arrive." for n in range(200))
    with closing(InProcessServer(str(tmp_path / "sovara.db"), embedding_model=None)) as server:
        project = Project.new(server.client)
        project.publish("Refunds")

        with hold.during(lambda: project.publish("Parcels", content)) as (held, meanwhile):
            meanwhile(project.publish, "Shipping")
            answer = meanwhile(project.retrieve, "shipping")
            assert not held.done()

        assert (answer.lessons[0].title, answer.keywords_only) == ("Shipping", False)
        after = project.retrieve("parcels")
        assert (after.lessons[0].title, after.keywords_only) == ("Parcels", False)


def test_merged_text_is_embedded_before_it_is_published(tmp_path, model_folder, monkeypatch):
    with closing(InProcessServer(str(tmp_path / "sovara.db"), embedding_model=None)) as server:
        project = Project.new(server.client)
        lesson = project.publish("Parcels")
        proposed = project.update(lesson, content="Track a slow parcel. " * 200).proposal_id
        project.land(project.update(lesson, title="Late parcels"))
        hold = Hold(monkeypatch, engine, "vectors_of")

        with hold.during(lambda: project.apply(proposed)) as (_, meanwhile):
            (hit,) = meanwhile(project.retrieve, "parcel").lessons
            assert hit.content == "What to know of Parcels."


def test_slow_vectors_give_an_answer_by_keywords_within_the_deadline(
    tmp_path, model_folder, monkeypatch
):
    with closing(InProcessServer(str(tmp_path / "sovara.db"), embedding_model=None)) as server:
        project = Project.new(server.client)
        project.publish("Parcels", "Track a slow parcel.")
        hold = Hold(monkeypatch, vectors, "vectors_of")

        with hold.during(lambda: project.retrieve("parcel", timeout=1)) as (held, _):
            answer = held.result(PATIENCE)

        assert (answer.lessons[0].title, answer.keywords_only) == ("Parcels", True)


def test_a_slow_search_keeps_nobody_waiting(monkeypatch):
    now, waits = [0.0], []

    class Clock:
        def monotonic():
            return now[0]

    def wait(seconds):
        waits.append(seconds)
        now[0] += seconds

    monkeypatch.setattr(search_queue, "time", Clock)
    one_core = search_queue.SearchQueue(1)
    monkeypatch.setattr(one_core._freed, "wait", wait)

    with one_core.admitted():
        for _ in range(3):
            with one_core.admitted():
                pass

    assert waits == [search_queue.LONGEST_WAIT_SECONDS]
