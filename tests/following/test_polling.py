"""When a follower polls, and what a request waits for."""

import threading
import time

import pytest
from msgspec import UNSET

from sovara_server.following import copies, keeper
from sovara_server.following.copy import Copy
from sovara_server.following.follower import Pace
from sovara_wire.errors import CopyLoading, Invalid, NotFound, NotSignedIn
from sovara_wire.following import Upstream
from sovara_wire.retrieval import AgentCall, Retrieve
from tests.following.conftest import DAY, URL, connected, disconnected
from tests.support.corpus import Project
from tests.support.servers import wait_until


def polling(machine):
    return [each.selector for each in machine.copies._followers.values() if each._thread]


def held_up_until(released):
    return lambda request, send: released.wait(20) and send(request)


def test_it_polls_while_in_use_and_until_its_queue_is_forwarded(machine, project):
    machine.restart(poll_seconds=0.01, idle_seconds=600)
    machine.ask(project, "refunds")
    lesson = project.publish("Refunds")
    wait_until(lambda: machine.copies.status()[0].revision_id == project.head())

    machine.network = disconnected
    assert machine.titles(project, "refunds", session="s") == ["Refunds"]
    machine.now += 601
    polls = len(machine.requests)
    wait_until(lambda: len(machine.requests) > polls + 1)
    machine.network = connected
    wait_until(lambda: not polling(machine))
    assert [each.session for each in project.deliveries(lesson).deliveries] == ["s"]

    project.publish("Returns")
    assert machine.titles(project, "returns") == ["Returns"], "it checks first after idleness"


def test_requests_between_polls_send_nothing(machine, project):
    machine.ask(project, "refunds")
    for _ in range(5):
        machine.ask(project, "refunds", after=1)
    assert len(machine.requests) == 1


def test_no_answer_is_five_seconds_behind_a_publication(machine, project):
    machine.restart(poll_seconds=Pace().poll_seconds)
    machine.ask(project, "refunds")
    project.publish("Refunds")
    assert machine.titles(project, "refunds", after=5 - Pace().check_seconds) == ["Refunds"]


def test_a_copy_that_is_slow_to_open_is_still_checked_first(machine, project, monkeypatch):
    machine.ask(project, "refunds")
    machine.restart(check_seconds=0.5)
    project.publish("Refunds")
    monkeypatch.setattr(keeper, "Copy", lambda *given: time.sleep(0.5) or Copy(*given))
    assert machine.titles(project, "refunds") == ["Refunds"]


def test_names_that_led_to_no_copy_are_forgotten(machine, project):
    machine.ask(project, "refunds")
    machine.restart(idle_seconds=600)
    with pytest.raises(NotFound):
        machine.ask(Project(None, "misspelt"), "refunds")
    wait_until(lambda: not polling(machine))
    machine.now += DAY
    machine.copies.sweep()
    assert list(machine.copies._followers) == [(URL, project.name)]


def test_a_slow_server_holds_up_no_request_for_long(machine, project):
    project.publish("Refunds")
    machine.restart(check_seconds=0.01)
    released = threading.Event()
    machine.network = held_up_until(released)
    with pytest.raises(CopyLoading):
        machine.ask(project, "refunds", call=AgentCall(wait_ms=20))
    released.set()
    assert machine.titles(project, "refunds") == ["Refunds"]
    assert len(machine.requests) <= 2, "the first fetch went on in the background"

    released.clear()
    answer = machine.ask(project, "refunds")
    released.set()
    assert len(answer.lessons) == 1
    assert answer.out_of_touch_seconds is not UNSET


def test_only_the_latest_copies_stay_open(machine, project, monkeypatch):
    monkeypatch.setattr(copies, "MOST_OPEN", 1)
    other = Project.new(project.client)
    project.publish("Refunds")
    machine.ask(project, "refunds", session="s")
    machine.ask(other, "refunds")
    wait_until(lambda: polling(machine) == [other.name])
    machine.network = disconnected
    assert machine.titles(project, "refunds", session="t") == ["Refunds"]
    assert machine.titles(project, "refunds", session="s") == []


def test_it_refuses_what_it_cannot_follow(machine):
    request = Retrieve(text="refunds")
    for url in ("", "ftp://team.example", "https://me:pass@team.example", "https://[", f"{URL}?a"):
        with pytest.raises(Invalid, match="URL"):
            machine.copies.retrieve(Upstream(url, "token", {}), "shop", request)
    for token in ("", "two\nlines"):
        with pytest.raises(NotSignedIn):
            machine.copies.retrieve(Upstream(URL, token, {}), "shop", request)
    for name in ("", "..", "a/b"):
        with pytest.raises(Invalid):
            machine.copies.retrieve(Upstream(URL, "token", {}), name, request)
    with pytest.raises(Invalid, match="no past revisions"):
        machine.copies.retrieve(Upstream(URL, "token", {}), "shop", Retrieve(text="a", at="abcd"))
    assert (machine.requests, machine.copies.status()) == ([], [])
