"""Each session gets its side of a trial, and is counted once the two sides would differ."""

import random
from datetime import timedelta

import pytest
from msgspec import UNSET

from sovara_server.corpus.trial_sides import side_of
from sovara_server.deliveries import trial_serving
from sovara_server.store import projects, trial_sessions, trials
from sovara_server.store.sql import timestamp
from sovara_wire.edits import ImportedLesson
from sovara_wire.endpoints import RETRIEVE
from sovara_wire.lessons import ImportedFrom, Triggers, content_hash
from sovara_wire.retrieval import AgentCall, Checkout, Retrieve
from tests.support.corpus import Project
from tests.support.trial_sessions import counted, pair, session_on

PUSH, DEPLOY = Triggers(commands=("git push",)), Triggers(commands=("deploy",))


@pytest.fixture
def project(team):
    return Project.new(team.client)


def start(project, saved, share=50):
    return project.run_trial(saved.proposal_id, share=share)


def hook(project, session, command, checked=(), **call):
    request = Retrieve(
        session=session,
        command=command,
        text="exit 1" if call.get("failed") else None,
        prompt=True,
        checkout=Checkout(checked=dict(checked)),
        call=AgentCall(can_refuse=True, **call),
    )
    return project.client.call(RETRIEVE, request, project=project.name)


def test_the_share_is_met_and_raising_it_only_adds_sessions():
    names = [f"run-{number}" for number in range(4_000)]
    fifth, half, other = (
        {name for name in names if side_of(trial_id, name, share) == "proposal"}
        for trial_id, share in (("a1", 20), ("a1", 50), ("b2", 50))
    )

    assert fifth < half
    assert (len(fifth), len(half), len(half & other)) == pytest.approx((800, 2_000, 1_000), rel=0.1)


def test_each_side_gets_its_lessons_and_is_counted_only_when_they_differ(team, project):
    project.publish("Freeze", triggers=DEPLOY)
    trial = start(project, project.propose("Rebase", triggers=PUSH))
    sessions = plain, tried = pair(trial)

    for name in sessions:
        assert project.titles(command="deploy", session=name) == ["Freeze"]
    assert project.titles(command="git push", session=tried, compact=True) == ["Rebase"]
    nameless = project.retrieve(command="git push")
    assert (nameless.lessons, nameless.trial, counted(team.database, trial)) == ([], UNSET, {})

    answers = [project.retrieve(command="git push", session=name, prompt=True) for name in sessions]

    assert [[hit.title for hit in each.lessons] for each in answers] == [[], ["Rebase"]]
    assert [each.trial.side for each in answers] == ["production", "proposal"]
    rows = counted(team.database, trial).values()
    assert {row.session: (row.side, row.share, row.hook_seen_at) for row in rows} == {
        plain: ("production", 50, None),
        tried: ("proposal", 50, None),
    }
    project.apply(trial.proposal_id)
    assert project.retrieve(command="git push", prompt=True).prompt == answers[1].prompt
    assert project.retrieve(command="git push", session=tried, prompt=True).prompt == ""


def test_a_change_of_score_or_order_alone_affects_nobody(team, project):
    project.publish("Rebase", triggers=PUSH)
    lesson_id = project.publish("Sign", triggers=Triggers(commands=("git",)))
    trial = start(project, project.update(lesson_id, triggers=Triggers(commands=("git push -f",))))

    orders = [project.titles(command="git push -f", session=name) for name in pair(trial)]

    assert orders == [["Rebase", "Sign"], ["Sign", "Rebase"]]
    assert counted(team.database, trial) == {}


@pytest.mark.parametrize("enforce", ["pause", "block"])
def test_a_refusal_alone_is_a_difference(team, project, enforce):
    lesson_id = project.publish("Rebase", triggers=PUSH, enforce="inform")
    trial = start(project, project.update(lesson_id, enforce=enforce))
    sessions = pair(trial)

    assert [hook(project, name, "git push").refusal for name in sessions] == [None, enforce]
    assert counted(team.database, trial).keys() == set(sessions)


@pytest.mark.parametrize("seed", range(4))
def test_twins_on_the_two_sides_are_counted_at_the_same_event(team, project, seed):
    chance, words = random.Random(seed), ["alpha", "bravo", "delta", "gamma", "kappa", "sigma"]

    def fields():
        triggers = Triggers(commands=tuple(chance.sample(words, 2)))
        return {"triggers": triggers, "enforce": chance.choice(["inform", "pause", "block"])}

    keys = [project.publish(word, **fields()) for word in words[:4]]
    saved = project.remove(lesson_ids=keys[:1]) if seed % 2 else project.propose("New", **fields())
    project.update(keys[1], proposal=saved.proposal_id, **fields())
    trial, waits = start(project, saved), set()
    for _ in range(3):
        twins = pair(trial)
        for step in range(8):
            command, call = chance.choice([*words, "ls", "pwd"]), {"failed": chance.random() < 0.2}
            answers = [hook(project, name, command, turn=str(step), **call) for name in twins]
            first, second = (name in counted(team.database, trial) for name in twins)
            assert first == second
            if first:
                waits.add(step)
                break
            assert len({(each.refusal, len(each.prompt)) for each in answers}) == 1
    assert waits


def test_a_counted_session_keeps_its_side_when_the_share_changes(project):
    trial = start(project, project.propose("Rebase", triggers=PUSH))
    (plain, tried), later = pair(trial), session_on("production", trial)

    def gets_it(name):
        return bool(project.titles(command="git push", session=name, repeat=True))

    assert [gets_it(plain), gets_it(tried)] == [False, True]
    project.run_trial(trial.proposal_id, share=100)
    assert [gets_it(plain), gets_it(later)] == [False, True]
    project.run_trial(trial.proposal_id, share=1)
    assert [gets_it(tried), gets_it(later)] == [True, True]


def test_only_a_call_that_ran_and_failed_afterwards_is_a_failure(team, project):
    trial = start(project, project.propose("Rebase", triggers=PUSH))
    early, (ran, paused) = pair(trial), pair(trial)
    for name in early:
        hook(project, name, "ls", failed=True, call_id="before")
        for _ in range(2):
            hook(project, name, "git push", failed=True, call_id="the one that affects it")
    for name in (ran, paused):
        hook(project, name, "git push", call_id="push")
        hook(project, name, "git push", failed=True, call_id="push")

    def failed():
        return {name for name, row in counted(team.database, trial).items() if row.hook_failed}

    assert (len(counted(team.database, trial)), failed()) == (4, {ran})
    hook(project, paused, "make", failed=True)
    assert failed() == {ran, paused}


def test_a_hook_is_seen_every_few_minutes_unless_outcomes_are_off(team, project, monkeypatch):
    trial = start(project, project.propose("Rebase", triggers=PUSH))
    busy, unjudged = pair(trial)

    def seen_after(minutes, name):
        ahead = timedelta(minutes=minutes)
        monkeypatch.setattr(trial_serving, "timestamp", lambda by=ahead * 0: timestamp(ahead + by))
        hook(project, name, "git push")
        return counted(team.database, trial)[name].hook_seen_at

    assert seen_after(0, busy) == seen_after(4, busy) < seen_after(6, busy)
    project.settings(outcomes=False)
    assert seen_after(0, unjudged) is None


@pytest.mark.parametrize("how", ["stopped", "expired"])
def test_after_the_end_a_session_is_brought_back_to_production(project, monkeypatch, how):
    reworded, removed = (project.publish(title, always=True) for title in ("Tabs", "Sign"))
    saved = project.propose("Rebase", always=True)
    project.update(reworded, proposal=saved.proposal_id, content="Use spaces.")
    project.remove(lesson_ids=[removed], proposal=saved.proposal_id)
    trial = start(project, saved, 100)
    assert {hit.title for hit in hook(project, "s", "ls").lessons} == {"Tabs", "Rebase"}

    if how == "stopped":
        project.stop_trial(trial.proposal_id)
    else:
        monkeypatch.setattr(projects, "timestamp", lambda: trial.ends_at)
    answer = hook(project, "s", "ls")

    assert [gone.title for gone in answer.withdrawn] == ["Rebase"]
    assert {hit.content for hit in answer.lessons} == {
        "What to know of Tabs.",
        "What to know of Sign.",
    }
    assert (answer.trial, hook(project, "s", "ls").prompt) == (UNSET, "")


def test_both_sides_follow_publications_and_parents_but_not_later_edits(team, project):
    parent, child = Project.new(team.client), Project.new(team.client)
    inherited = parent.publish("Tabs", always=True)
    project.extend_project(parent.name)
    child.extend_project(project.name)
    trial = start(project, project.remove(lesson_ids=[inherited]))
    plain, tried = pair(trial)

    def titles(asker, name):
        return set(asker.titles(command="ls", session=name, repeat=True))

    assert (titles(project, plain), titles(project, tried)) == ({"Tabs"}, set())
    parent.publish("Sign", always=True)
    project.publish("Lint", always=True)
    project.propose("Later", always=True, proposal=trial.proposal_id)
    assert titles(project, tried) == {"Sign", "Lint"}
    assert titles(project, plain) == titles(child, tried) == {"Tabs", "Sign", "Lint"}


def imported(text):
    origin = ImportedFrom("shop", "AGENTS.md", "install", content_hash(text))
    lesson = {"title": "Install", "content": text, "when_to_use": "Installing", "always": True}
    return lesson | {"imported_from": origin, "from_rule_file": True}


@pytest.mark.parametrize(("state", "affected"), [("loaded", 0), ("gone", 0), ("not_loaded", 2)])
def test_both_sides_check_a_rule_file_before_they_are_compared(team, project, state, affected):
    project.publish_all([imported("Use npm.")])
    lesson_id = project.ls().lessons[0].lesson_id
    trial = start(project, project.remove(lesson_ids=[lesson_id]))

    for name in pair(trial):
        assert [check.text for check in hook(project, name, "ls").to_check] == ["Use npm."]
        assert hook(project, name, "ls", {lesson_id: state}).to_check == []
        assert hook(project, name, "ls").to_check == []

    assert len(counted(team.database, trial)) == affected


def test_each_side_checks_its_own_text_of_a_rule_and_both_are_counted(team, project):
    project.publish_all([imported("Use npm.")])
    again = ImportedLesson(**imported("Use pnpm."))
    trial = start(project, project.import_lessons([again]))

    asked = [[check.text for check in hook(project, name, "ls").to_check] for name in pair(trial)]

    assert (asked, len(counted(team.database, trial))) == ([["Use npm."], ["Use pnpm."]], 2)


def test_what_a_trial_delivers_is_listed_but_leaves_the_statistics_alone(team, project):
    lesson_id = project.publish("Rebase", triggers=PUSH, enforce="inform")

    def miss(name, command):
        hook(project, name, command, call_id="first")
        hook(project, name, command, call_id="second", failed=True)

    for number in range(5):
        miss(f"before-{number}", "git push")
    before = project.stats()
    saved = project.update(lesson_id, content="Rebase on main.", triggers=DEPLOY)
    added = project.propose("Freeze", triggers=DEPLOY, proposal=saved.proposal_id).lesson_id
    trial = start(project, saved, 100)
    miss("during", "deploy")

    after = project.stats()
    assert (after.deliveries, after.lessons, after.daily) == (5, before.lessons, before.daily)
    with team.database.connect() as connection:
        assert lesson_id in projects.named(connection, project.name).ineffective
    listed = [each.trial_id for each in project.deliveries(lesson_id).deliveries]
    assert listed == [trial.trial_id, *[None] * 5]
    assert [each.session for each in project.deliveries(added[:8]).deliveries] == ["during"]


def test_pinned_changes_are_read_once_and_nothing_is_read_without_a_trial(project, monkeypatch):
    trial = start(project, project.propose("Rebase", triggers=PUSH), 100)
    project.retrieve(command="ls", session="first")

    monkeypatch.delattr(trials, "pinned")
    assert project.titles(command="git push", session="second") == ["Rebase"]
    project.stop_trial(trial.proposal_id)
    monkeypatch.delattr(trial_sessions, "find")
    assert project.titles(command="git push", session="third") == []
