"""Starting, changing and stopping a trial, and every way in which it ends."""

from contextlib import closing
from datetime import datetime, timedelta

import pytest

from sovara_server.process import maintenance
from sovara_server.store import tables, trials
from sovara_server.store.sql import timestamp
from sovara_server.trials.watching import end_lapsed_trials, look_if_needed
from sovara_server.webhooks.sending import send_waiting
from sovara_wire.errors import (
    Duplicate,
    Invalid,
    MergeConflict,
    NotFound,
    NotOpen,
    StaleProduction,
    StaleRevision,
)
from tests.support.corpus import Project
from tests.support.in_process import InProcessServer
from tests.support.receiver import Receiver
from tests.support.trials import served

OLD, NEW = "Within 30 days.", "Within 14 days."


@pytest.fixture(scope="module")
def team(new_database):
    with closing(InProcessServer(new_database())) as server:
        yield server
        assert maintenance.check(server.location).problems == []


class Scene:
    """A lesson, and a proposal that rewords it."""

    def __init__(self, server):
        self.server, self.project = server, Project.new(server.client)
        self.lesson = self.project.publish("Refunds", OLD, path="billing")
        self.key = self.project.update(self.lesson, content=NEW).proposal_id

    def run(self, share=100, **options):
        return self.project.run_trial(self.key, share=share, **options)

    def events(self):
        return [each for each in self.project.timeline(self.key).events if "trial" in each.kind]

    def latest(self):
        project_id = self.project.status().project.project_id
        with self.server.database.read() as connection:
            return trials.latest_of(connection, project_id, self.key)

    def pass_the_end_date(self):
        trial = self.latest()
        trial.ends_at = timestamp(-timedelta(seconds=1))
        with self.server.database.write() as connection:
            trials.save(connection, trial)


@pytest.fixture
def scene(team):
    return Scene(team)


def days(trial):
    span = datetime.fromisoformat(trial.ends_at) - datetime.fromisoformat(trial.started_at)
    return round(span / timedelta(days=1))


def test_a_trial_serves_one_revision_and_publishes_nothing(scene):
    project, head = scene.project, scene.project.head()
    trial = scene.run(99)
    assert (trial.status, trial.share, days(trial)) == ("running", 99, 14)
    assert trial.revision_id == project.proposal(scene.key).revision_id

    # Moving onto production gives a new revision, but the same lessons.
    project.publish("Shipping")
    project.resolve(scene.key)
    assert [each.share for each in scene.run(100).shares] == [99, 100]
    project.update(scene.lesson, content="Never.", proposal=scene.key)

    assert served(project, "refunds") == [NEW]
    assert [hit.content for hit in project.retrieve("refunds").lessons] == [OLD]
    assert project.get(scene.lesson, at=head).content == project.get(scene.lesson).content
    assert project.proposal(scene.key).trial.revision_id == trial.revision_id
    assert project.status().project.trial_is_outdated
    assert scene.run(10, ends="1d").share == 10
    for wider in ({"share": 11}, {"ends": "2d"}):
        with pytest.raises(StaleRevision, match="edited since"):
            project.run_trial(scene.key, **wider)


def test_asking_again_changes_nothing_and_a_stopped_trial_never_resumes(scene):
    first = scene.run()
    assert scene.run() == first
    stopped = scene.project.stop_trial(scene.key)
    assert (stopped.status, stopped.end_reason) == ("ended", "stopped")
    assert scene.project.stop_trial(scene.key) == stopped

    assert scene.run().trial_id != first.trial_id
    kinds = [each.kind for each in scene.events()]
    assert kinds == ["trial_started", "trial_ended", "trial_started"]


def test_a_proposal_that_removes_a_lesson_withholds_it(scene):
    scene.project.run_trial(scene.project.remove(lesson_ids=[scene.lesson]).proposal_id, share=100)

    assert served(scene.project, "refunds") == []
    assert scene.project.titles("refunds") == ["Refunds"]


def test_a_refused_trial_leaves_no_trace(scene):
    project, head = scene.project, scene.project.head()
    for options, message in [
        ({"share": 0}, "share"),
        ({"share": 101}, "share"),
        ({"share": None}, "Give a share"),
        ({"share": None, "ends": "3d"}, "not on trial"),
        ({"ends": "91d"}, "at most 90 days"),
        ({"ends": "9999-12-31"}, "at most 90 days"),
        ({"ends": "never"}, "must have an end date"),
        ({"ends": "2001-01-01"}, "not in the future"),
        ({"ends": "soon"}, "ends is 'soon', which is not a date"),
    ]:
        with pytest.raises(Invalid, match=message):
            scene.run(**options)
    with pytest.raises(NotFound, match="no trial"):
        project.stop_trial(scene.key)
    with pytest.raises(Invalid, match="changes no lesson"):
        project.run_trial(project.mkdir("empty").proposal_id, share=20)
    with pytest.raises(StaleRevision):
        scene.run(expected_revision="0" * 16)
    project.land(project.update(scene.lesson, content="Within 7 days."))
    with pytest.raises(StaleProduction):
        scene.run(expected_production=head)
    with pytest.raises(MergeConflict, match="; no trial was started"):
        scene.run()
    project.close_proposal(scene.key)
    with pytest.raises(NotOpen):
        scene.run()

    assert (scene.latest(), scene.events()) == (None, [])


def test_the_longest_trial_is_counted_from_its_start(scene):
    assert days(scene.run(ends="90d")) == 90
    trial = scene.latest()
    trial.started_at, trial.ends_at = timestamp(-timedelta(days=80)), timestamp(timedelta(days=1))
    with scene.server.database.write() as connection:
        trials.save(connection, trial)

    with pytest.raises(Invalid, match="at most 90 days"):
        scene.run(ends="11d")
    assert days(scene.run(ends="9d")) == 89


def test_a_second_trial_waits_for_the_first(scene):
    other = scene.project.propose("Shipping").proposal_id
    scene.run()
    with pytest.raises(Duplicate, match=scene.key):
        scene.project.run_trial(other, share=20)
    scene.project.close_proposal(other)
    scene.project.reopen_proposal(other)
    assert [bool(each.trial) for each in scene.project.proposals().proposals] == [False, True]

    scene.pass_the_end_date()

    assert served(scene.project, "refunds") == [OLD]
    assert scene.project.run_trial(other, share=20).status == "running"
    assert (scene.latest().end_reason, scene.events()[-1].author) == ("expired", "sovara")


def expire(scene):
    scene.pass_the_end_date()
    end_lapsed_trials(scene.server.database)


def close_and_reopen(scene):
    scene.project.close_proposal(scene.key)
    scene.project.reopen_proposal(scene.key)


def archive_and_undo(scene):
    scene.project.archive_project()
    scene.project.archive_project(undo=True)


def erase_after_an_edit(scene):
    """By then the text is in the trial alone."""
    scene.project.update(scene.lesson, content="Never.", proposal=scene.key)
    assert scene.project.erase("14 days").records["lessons in trials"] == 1
    with scene.server.database.read() as connection:
        assert "14 days" not in str(trials.pinned(connection, scene.latest().trial_id))


@pytest.mark.parametrize(
    ("reason", "happen"),
    [
        ("stopped", lambda s: s.project.stop_trial(s.key)),
        ("expired", expire),
        ("applied", lambda s: s.project.apply(s.key)),
        ("closed", close_and_reopen),
        ("production_changed", lambda s: s.project.land(s.project.update(s.lesson, title="Other"))),
        ("requirements_unmet", lambda s: s.project.protect("Billing")),
        ("archived", archive_and_undo),
        ("erased", erase_after_an_edit),
    ],
)
def test_each_end_is_recorded_once_and_gives_sessions_production(scene, reason, happen):
    scene.run()
    assert served(scene.project, "refunds") == [NEW]

    happen(scene)

    assert served(scene.project, "refunds") == [scene.project.get(scene.lesson).content]
    assert scene.project.status().project.trial is None
    assert scene.project.stop_trial(scene.key).end_reason == reason
    assert [each.kind for each in scene.events()] == ["trial_started", "trial_ended"]


@pytest.mark.parametrize(
    "edit",
    [
        lambda project: project.move(path="billing", to="finance"),
        lambda project: project.remove(path="billing"),
        lambda project: project.propose("Invoices", path="billing"),
    ],
)
def test_a_new_lessons_trial_ends_when_it_no_longer_fits_production(scene, edit):
    project = scene.project
    key = project.propose("Invoices", path="billing").proposal_id
    project.run_trial(key, share=20)

    project.land(edit(project))

    assert project.stop_trial(key).end_reason == "production_changed"


def test_a_server_watches_only_while_it_knows_of_a_trial(tmp_path, monkeypatch):
    with closing(InProcessServer(str(tmp_path / "idle.db"))) as server:
        scene, every_unended, looks = Scene(server), trials.every_unended, []
        monkeypatch.setattr(trials, "every_unended", lambda c: looks.append(1) or every_unended(c))

        def looks_in_three_rounds():
            looks.clear()
            for _ in range(3):
                look_if_needed(server.database)
            return len(looks)

        look_if_needed(server.database)
        served(scene.project, "refunds")
        assert looks_in_three_rounds() == 0
        scene.run()
        assert looks_in_three_rounds() == 3
        trial = scene.latest()
        scene.project.stop_trial(scene.key)
        assert looks_in_three_rounds() == 1

        # As if another replica had started it.
        with server.database.write() as connection:
            trials.save(connection, trial)
        served(scene.project, "refunds")
        assert looks_in_three_rounds() == 3


def test_what_does_not_touch_a_trial_leaves_it_running(scene):
    project = scene.project
    scene.run()

    project.publish("Invoices", path="billing")
    project.comment(scene.key, "Ask Zqxwv.")
    project.erase("Zqxwv")
    project.protect("shipping")
    end_lapsed_trials(scene.server.database)

    assert served(project, "refunds") == [NEW]


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_webhooks_hear_of_a_trial(scene):
    with Receiver() as receiver, Receiver() as slack:
        hooks = [
            scene.project.add_webhook(receiver.url),
            scene.project.add_webhook(slack.url, format="slack"),
        ]
        scene.run(20)
        scene.run(50)
        scene.project.apply(scene.key)
        for hook in hooks:
            send_waiting(scene.server.database, hook.webhook_id)

    kinds = ["trial_started", "trial_changed", "trial_ended", "applied"]
    assert receiver.events() == [(f"proposal.{kind}", scene.key) for kind in kinds]
    assert slack.requests[0].json["text"].startswith("admin started a trial of a proposal in")


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_a_restored_trial_has_ended_and_a_check_finds_a_damaged_one(scene, tmp_path):
    scene.run()
    maintenance.back_up(scene.server.location, tmp_path / "backup")

    maintenance.restore(str(tmp_path / "new.db"), tmp_path / "backup")

    with closing(InProcessServer(str(tmp_path / "new.db"))) as restored:
        project = Project(restored.client, scene.project.name)
        assert served(project, "refunds") == [OLD]
        assert project.stop_trial(scene.key).end_reason == "restored"
        trial = project.run_trial(scene.key, share=20)
        with restored.database.write() as connection:
            connection.execute(tables.trial_lessons.delete())
        (problem,) = maintenance.check(restored.location).problems
        assert trial.trial_id in problem


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_the_commands_say_what_is_served(sovara, project):
    saved = project.propose("Refunds")
    key, trial = saved.proposal_id, f"lessons proposals trial {saved.proposal_id[:8]}"
    views = ("status", "lessons proposals list", f"lessons proposals show {key}")
    for flags in ("--share 0", "--share 0.2", "--share half", "--share 20 --stop"):
        assert sovara(f"{trial} {flags}").code == 2
    assert sovara(f"{trial} --share 20 --expected-revision {'0' * 16}").code == 3

    serving = f"20% of sessions get revision {saved.revision_id[:8]} until"
    assert serving in sovara.text(f"{trial} --share 20% --ends 3d")
    assert not any("old revision" in sovara.text(view) for view in views)
    project.propose("Shipping", proposal=key)
    for text in map(sovara.text, views):
        assert serving in text and "still serves that old revision" in text

    assert "because it was stopped" in sovara.text(f"{trial} --stop")
    assert not any("% of sessions" in sovara.text(view) for view in views)
