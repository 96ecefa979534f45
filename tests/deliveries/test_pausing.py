"""Calls that are paused or blocked, through a real server."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from sovara_server.store import session_memory
from sovara_wire import endpoints
from sovara_wire.errors import StorageFull
from sovara_wire.lessons import Triggers
from sovara_wire.retrieval import AgentCall, Retrieve
from tests.deliveries.conftest import titles
from tests.support.corpus import Project, numbered
from tests.support.in_process import InProcessServer

PUSH = Triggers(commands=("git push",))
BILLING = Triggers(files=("billing/**",))


def test_a_command_pauses_once_even_if_its_lesson_came_earlier(project, agent):
    project.publish("Pushing", "Push to a branch.", triggers=PUSH, always=True)
    session = agent()
    assert titles(session.ask()) == ["Pushing"]

    paused = session.before(command="git push")

    assert paused["refusal"] == "pause"
    assert "Push to a branch." in paused["prompt"]
    assert "repeat the same call and it will go through" in paused["prompt"]
    assert session.before(command="git push")["prompt"] == ""
    assert session.refusal(command="git push origin") is None
    assert project.stats().deliveries == 1


def test_a_change_pauses_only_if_no_read_has_brought_its_lesson(project, agent):
    project.publish("Cents", triggers=BILLING)
    reader, hasty = agent("reader"), agent("hasty")

    read = reader.before(read_files=["billing/a.py"])

    assert (read["refusal"], titles(read)) == (None, ["Cents"])
    assert reader.before(files=["billing/a.py"])["prompt"] == ""
    assert [hasty.refusal(files=["billing/a.py"]) for _ in range(2)] == ["pause", None]


def test_changes_are_paused_while_always_on_lessons_wait(project, agent):
    for name in ("First", "Second"):
        project.publish(name, f"{name} rule. " * 500, always=True, enforce="block")
    session = agent()
    (arrived,) = titles(session.ask())

    paused = session.before({"turn": "1"}, command="make")

    assert paused["refusal"] == "pause"
    assert {arrived, *titles(paused)} == {"First", "Second"}
    assert session.refusal({"turn": "1"}, files=["a.py"]) == "pause"
    assert session.refusal({"turn": "2"}, command="make") is None


def test_a_read_in_the_same_turn_does_not_count_as_seen(project, agent):
    project.publish("Cents", triggers=BILLING)
    together, later = agent("together"), agent("later")
    for session in (together, later):
        session.before({"turn": "1"}, read_files=["billing/a.py"])

    assert together.refusal({"turn": "1"}, files=["billing/b.py"]) == "pause"
    assert later.refusal({"turn": "2"}, files=["billing/b.py"]) is None


def test_a_block_refuses_each_change_and_no_read(project, agent):
    project.publish("Frozen", "Ask finance.", triggers=BILLING, enforce="block")
    session = agent()

    assert session.refusal(read_files=["billing/a.py"]) is None
    for _ in range(3):
        blocked = session.before(files=["billing/a.py"])
        assert blocked["refusal"] == "block"
        assert "Ask finance." in blocked["prompt"]


def test_the_project_chooses_for_lessons_that_do_not(sovara, project, agent):
    project.publish("Pushing", triggers=PUSH)
    project.publish("Cents", triggers=BILLING, enforce="pause")

    assert sovara("projects settings --enforce inform")["enforce"] == "inform"

    informed = agent().before(command="git push")
    assert (informed["refusal"], titles(informed)) == (None, ["Pushing"])
    assert agent().refusal(files=["billing/a.py"]) == "pause"


def test_a_host_that_cannot_refuse_gets_the_lesson_with_the_result(project, agent):
    project.publish("Pushing", triggers=PUSH, enforce="block")
    answer = agent().ask(command="git push")
    assert (answer["refusal"], titles(answer)) == (None, ["Pushing"])


def test_a_host_that_shows_only_refusals_uses_up_no_other_lesson(project, agent):
    project.publish("Pushing", triggers=PUSH)
    project.publish("Cents", triggers=BILLING, enforce="inform")
    session, hidden = agent(), {"shown": False}

    assert titles(session.before(hidden, files=["billing/a.py"])) == []
    assert titles(session.ask(files=["billing/a.py"])) == ["Cents"]
    assert [session.refusal(hidden, command="git push") for _ in range(2)] == ["pause", None]


def test_a_pause_that_was_never_shown_does_not_count(project, agent):
    project.publish("Cents", triggers=BILLING)
    session = agent()
    session.before(files=["billing/a.py"])

    assert session.refusal({"abandoned": [session.request_id]}, files=["billing/a.py"]) == "pause"
    assert project.stats().deliveries == 1


def test_a_request_that_is_sent_again_gets_its_pause_again(project, agent):
    project.publish("Cents", triggers=BILLING)
    first, second = (agent().before({"request_id": "r"}, files=["billing/a"]) for _ in range(2))
    assert first == second
    assert first["refusal"] == "pause"


def test_parallel_calls_are_all_held_and_their_repeats_all_go_through(project, agent):
    project.publish("Cents", triggers=BILLING)

    def edit_all(turn):
        def edit(number):
            return agent().refusal({"turn": turn}, files=[f"billing/{number}.py"])

        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(edit, range(8)))

    assert edit_all("1") == ["pause"] * 8
    assert edit_all("2") == [None] * 8
    assert project.stats().deliveries == 1


def test_calls_that_follow_at_once_are_held_though_the_host_names_no_turn(project, agent):
    project.publish("Cents", triggers=BILLING)
    session, files = agent(), ["billing/a.py", "billing/b.py", "billing/c.py"]

    assert [session.refusal(files=[file]) for file in files] == ["pause"] * 3
    assert [session.refusal(files=[file]) for file in files] == [None] * 3


def test_an_identical_call_that_began_before_the_pause_is_no_repeat(project, agent):
    project.publish("Pushing", triggers=PUSH)
    session = agent()
    session.before(command="git push")

    assert session.refusal({"elapsed_ms": 5_000}, command="git push") == "pause"
    assert session.refusal(command="git push") is None


def test_compaction_and_a_subagent_start_afresh(project, agent):
    project.publish("Pushing", triggers=PUSH)
    session = agent()
    assert [session.refusal(command="git push") for _ in range(2)] == ["pause", None]

    assert agent("main/helper").refusal(command="git push") == "pause"
    assert session.refusal(command="git push", reset_session=True) == "pause"
    assert session.refusal(command="git push") is None


def test_lessons_that_do_not_fit_pause_the_repeat_and_the_pause_says_so(project, agent):
    project.publish_all(numbered(12, triggers=BILLING, content="Count in cents. " * 70))
    session = agent()

    first, second, third = (session.before(files=["billing/a.py"]) for _ in range(3))

    assert [answer["refusal"] for answer in (first, second, third)] == ["pause", "pause", None]
    assert "will pause again" in first["prompt"]
    assert "will go through" in second["prompt"]
    assert titles(first, second) == [f"Rule {number}" for number in range(12)]


@pytest.mark.parametrize("names", [("a", "b"), (None, None)], ids=["named", "unnamed"])
def test_a_paused_call_is_no_miss_but_its_failed_repeat_is(project, agent, names):
    project.publish("Pushing", triggers=PUSH)
    session, misses = agent(), []

    for name in names:
        session.before({"call_id": name}, command="git push")
        session.ask({"call_id": name, "failed": True}, command="git push", text="Denied")
        misses.append(project.stats().misses)

    assert misses == [0, 1]


def test_a_search_that_fails_is_no_miss(project, agent):
    project.publish("Cents", triggers=BILLING)
    session = agent()
    session.before({"call_id": "a"}, read_files=["billing/"])

    session.ask({"call_id": "b", "failed": True}, read_files=["billing/"], text="No match")

    assert (project.stats().deliveries, project.stats().misses) == (1, 0)


def test_without_a_session_nothing_pauses_and_a_block_holds(project, agent):
    project.publish("Pushing", triggers=PUSH)
    project.publish("Frozen", triggers=BILLING, enforce="block")

    answer = agent(None).before(command="git push")

    assert (answer["refusal"], titles(answer)) == (None, ["Pushing"])
    assert agent(None).refusal(files=["billing/a.py"]) == "block"


def test_on_a_full_disk_nothing_pauses_and_a_block_holds(tmp_path, monkeypatch, request):
    server = InProcessServer(str(tmp_path / "full.db"))
    request.addfinalizer(server.close)
    project = Project.new(server.client)
    project.publish("Pushing", triggers=PUSH)
    project.publish("Frozen", triggers=BILLING, enforce="block")

    def refuse(*_):
        raise StorageFull("The disk is full.")

    def before(**fields):
        asked = Retrieve(session="main", call=AgentCall(can_refuse=True), **fields)
        return server.client.call(endpoints.RETRIEVE, asked, project=project.name)

    monkeypatch.setattr(session_memory, "save", refuse)

    answer = before(command="git push")
    assert (answer.refusal, len(answer.lessons), len(answer.notices)) == (None, 1, 1)
    assert before(files=["billing/a.py"]).refusal == "block"
