"""A copy serves a trial as the team server does, and reports the sessions that it affects."""

import json
from contextlib import closing

import httpx
import pytest
from msgspec import UNSET
from msgspec.structs import replace

from sovara_server.following import feed
from sovara_server.indexing.embedder import Embedder
from sovara_server.store import projects
from sovara_server.store.sql import timestamp
from sovara_wire.endpoints import FORWARD, READ_FEED, RETRIEVE
from sovara_wire.feed import ReadFeed
from sovara_wire.forwarding import AffectedSession, Forward
from sovara_wire.lessons import Triggers
from sovara_wire.retrieval import AgentCall, Checkout, Retrieve
from tests.following.conftest import connected, disconnected
from tests.support.corpus import Project
from tests.support.in_process import InProcessServer
from tests.support.trial_sessions import counted, pair

PUSH = Triggers(commands=("git push",))


@pytest.fixture
def trial(project):
    """It adds a lesson, rewords one and removes one."""
    reworded, removed = (project.publish(title, triggers=PUSH) for title in ("Tabs", "Sign"))
    saved = project.propose("Rebase", "Rebase onto zanzibar.", triggers=PUSH)
    project.update(reworded, proposal=saved.proposal_id, content="Use spaces.")
    project.remove(lesson_ids=[removed], proposal=saved.proposal_id)
    return project.run_trial(saved.proposal_id, share=50)


def push(machine, project, session):
    return machine.ask(project, command="git push", session=session, repeat=True)


def titles(answer):
    return {hit.title for hit in answer.lessons}


def test_it_answers_as_the_server_does_in_pages_with_layers_and_after_a_restart(
    team, machine, project, trial, monkeypatch
):
    monkeypatch.setattr(feed, "PAGE_LESSONS", 2)
    parent = Project.new(team.client)
    parent.publish("Lint", triggers=PUSH)
    sessions = pair(trial)

    def assert_same(wanted):
        for name, own in zip(sessions, ({"Sign"}, {"Rebase"}), strict=True):
            request = Retrieve(command="git push", session=name, repeat=True)
            local, served = (
                push(machine, project, name),
                team.client.call(RETRIEVE, request, project=project.name),
            )
            assert (local.lessons, local.trial) == (served.lessons, served.trial)
            assert titles(local) == wanted | own

    assert_same({"Tabs"})
    project.extend_project(parent.name)
    assert_same({"Tabs", "Lint"})
    machine.network = disconnected
    machine.restart()
    assert_same({"Tabs", "Lint"})


def test_a_stop_arrives_with_the_next_poll_and_the_text_leaves_the_disk(machine, project, trial):
    _, tried = pair(trial)
    push(machine, project, tried)
    assert b"zanzibar" in machine.stored_bytes()

    project.stop_trial(trial.proposal_id)
    answer = push(machine, project, tried)

    assert (titles(answer), answer.trial) == ({"Tabs", "Sign"}, UNSET)
    assert [gone.title for gone in answer.withdrawn] == ["Rebase"]
    assert b"zanzibar" not in machine.stored_bytes()


def test_a_stop_in_the_middle_of_a_fetch_leaves_no_trial(machine, project, trial):
    def stop_first(request, send):
        if "trial" in request.url.params:
            project.stop_trial(trial.proposal_id)
        return send(request)

    machine.network = stop_first

    assert push(machine, project, pair(trial)[1]).trial is UNSET


def test_it_ends_on_its_date_while_offline(machine, project, trial, monkeypatch):
    _, tried = pair(trial)
    push(machine, project, tried)
    machine.network = disconnected

    monkeypatch.setattr(projects, "timestamp", lambda: trial.ends_at)
    answer = push(machine, project, tried)

    assert titles(answer) == {"Tabs", "Sign"}
    assert [gone.title for gone in answer.withdrawn] == ["Rebase"]


def test_sessions_and_failures_arrive_once_and_without_their_text(team, machine, project, trial):
    def lose_reply(request, send):
        reply = send(request)
        if request.method == "POST":
            raise httpx.ReadError("Connection reset")
        return reply

    machine.network = lose_reply
    plain, tried = pair(trial)
    for name in (plain, tried):
        machine.ask(project, "my quokka", command="git push", session=name, checkout=Checkout())
    failure = {"checkout": Checkout(), "call": AgentCall(failed=True)}
    machine.ask(project, "quokka not found", command="make quokka", session=plain, **failure)
    machine.restart()
    machine.network = connected
    machine.ask(project, "anything")
    machine.restart()

    rows = counted(team.database, trial).values()
    assert {row.session: (row.side, row.hook_failed) for row in rows if row.hook_seen_at} == {
        plain: ("production", True),
        tried: ("proposal", False),
    }
    assert [copy.queued for copy in machine.copies.status()] == [0]
    assert not any("quokka" in f"{sent.url} {sent.content}" for sent in machine.requests)
    tabs = next(each.lesson_id for each in project.ls().lessons if each.title == "Tabs")
    listed = {each.session: each.trial_id for each in project.deliveries(tabs).deliveries}
    assert (listed, project.stats().deliveries) == ({plain: None, tried: trial.trial_id}, 2)


def test_a_report_that_fits_no_trial_of_the_project_is_left_out(team, project, trial):
    sound = AffectedSession(
        trial_id=trial.trial_id, session="sound", share=50, affected_at=timestamp()
    )
    unsound = [replace(sound, session="other share", share=9), replace(sound, trial_id="ab")]

    def forward(to, *affected):
        request = Forward(follower_id="f0", batch=1, affected=list(affected))
        team.client.call(FORWARD, request, project=to.name)

    forward(project, sound, *unsound)
    forward(Project.new(team.client), replace(sound, session="other project"))

    assert list(counted(team.database, trial)) == ["sound"]


def test_a_copy_that_knows_nothing_of_trials_is_fed_production(team, project, trial):
    page = team.client.call(READ_FEED, ReadFeed(), project=project.name)

    assert {lesson.content for lesson in page.lessons} == {
        "What to know of Tabs.",
        "What to know of Sign.",
    }


def test_without_a_trial_a_copy_sends_nothing_that_an_older_server_refuses(machine, project):
    project.publish("Tabs", triggers=PUSH)
    push(machine, project, "s")
    machine.restart()

    (batch,) = (json.loads(sent.content) for sent in machine.requests if sent.content)
    assert batch.keys() == {"follower_id", "batch", "deliveries"}
    assert not any("trial" in f"{sent.url} {sent.content}" for sent in machine.requests)


def test_its_vectors_come_with_it(tmp_path, new_machine, model_folder, monkeypatch):
    with closing(InProcessServer(str(tmp_path / "team.db"), "")) as team:
        project, machine = Project.new(team.client), new_machine(team, "")
        saved = project.propose("Refunds", "Refund a gift card as store credit.")
        project.run_trial(saved.proposal_id, share=100)
        question = {"session": "s", "repeat": True, "min_score": 0}
        served = project.retrieve("money back", **question)
        embedded, embed = [], Embedder.embed
        monkeypatch.setattr(
            Embedder, "embed", lambda it, text: embedded.append(text) or embed(it, text)
        )

        local = machine.ask(project, "money back", **question)

        assert (local.lessons, titles(local)) == (served.lessons, {"Refunds"})
        assert "money back" in embedded
        assert not any("store credit" in text for text in embedded)
