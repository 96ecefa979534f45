"""What an erasure refuses, and what still works after one."""

import json
from contextlib import closing
from pathlib import Path

import pytest

from sovara_server.store import erasures, integrity, jobs
from sovara_server.store.sql import timestamp
from sovara_wire import endpoints, limits
from sovara_wire.errors import (
    ApprovalRequired,
    InProduction,
    Interrupted,
    Locked,
    StaleRevision,
    StorageFull,
)
from sovara_wire.feed import ReadFeed
from sovara_wire.lessons import Triggers
from tests.support.corpus import Project
from tests.support.in_process import InProcessServer

NAME = "Jane Doe"


def corrected(project):
    """A lesson that once named her. Returns its ID and the revisions before and after."""
    lesson = project.publish("Refunds", f"Ask {NAME} first.")
    before = project.head()
    return lesson, before, project.land(project.update(lesson, content="Ask first."))


def refusal(project):
    with pytest.raises(InProduction) as refused:
        project.erase(NAME)
    assert "jane" not in json.dumps(refused.value.to_json()).lower()
    assert project.erasures().erasures == []
    return refused.value


def test_it_is_refused_while_production_holds_the_text(ours):
    lesson = ours.publish("Refunds", f"Ask {NAME} first.")
    ours.land(ours.mkdir("customers/jane-doe"))

    error = refusal(ours)

    assert f"lesson {lesson} (content)" in error.message
    assert "customers/erased-" in error.message
    assert "sovara lessons update" in error.hint


def test_it_is_refused_while_a_parent_gives_the_text(team, ours):
    parent = Project.new(team.client)
    parent.publish(NAME)
    ours.extend_project(parent.name)

    assert f"inherited from {parent.name}" in refusal(ours).message


def test_it_is_refused_while_a_name_or_a_policy_rests_on_the_text(team, ours):
    ours.protect(NAME)

    assert "protected folder" in refusal(ours).message
    assert (
        "name" in refusal(Project(team.client, team.client.create_project("jane-doe").name)).message
    )


def test_it_is_refused_while_a_job_runs(team, ours):
    project_id = ours.status().project.project_id
    job = jobs.JobRow("ab", project_id, "review", "cd", "running", timestamp())
    with team.database.write() as connection:
        jobs.add(connection, job)

    with pytest.raises(Locked):
        ours.erase(NAME)


def test_every_replica_stops_serving_it_to_the_project_and_its_child(team, ours):
    _, before, _ = corrected(ours)
    child = Project.new(team.client)
    child.extend_project(ours.name)
    with closing(InProcessServer(team.location)) as replica:
        askers = [Project(replica.client, each.name) for each in (ours, child)]

        def served():
            return [each.retrieve("refunds", at=before).lessons[0].content for each in askers]

        assert served() == [f"Ask {NAME} first."] * 2
        position = team.client.call(endpoints.READ_FEED, ReadFeed(), project=ours.name).position
        erased = ours.erase(NAME)

        assert served() == [f"Ask erased-{erased.erasure_id[:6]}00 first."] * 2
    feed = team.client.call(endpoints.READ_FEED, ReadFeed(position=position), project=ours.name)
    assert feed.starts_again


def test_history_can_be_reverted_though_only_spelling_told_its_lessons_apart(team, ours):
    for name in (NAME, NAME.upper()):
        ours.publish(name + "x" * 192, "Same.", "Same", path=f"all/{NAME}")
        ours.publish("Same", path=f"all/{name}")
    removal = ours.land(ours.remove(path="all"))
    counts = [each.changes for each in ours.history().publications]

    ours.erase(NAME)

    assert [each.changes for each in ours.history().publications] == counts
    ours.land(ours.revert(removal))
    assert len(ours.tree()) == 7
    assert "jane" not in str(ours.tree()).lower()
    assert integrity.check(team.database).problems == []


def test_a_lesson_at_its_limits_can_still_be_edited(ours):
    def filled(limit):
        return f"{NAME} ".ljust(limit, "x")

    triggers = Triggers(keywords=(filled(limits.PATTERN),), content=(f"{NAME}|{'x|' * 507}x",))
    texts = map(filled, (limits.TITLE, limits.CONTENT, limits.WHEN_TO_USE))
    lesson = ours.publish(*texts, triggers=triggers, examples=[filled(limits.EXAMPLE)])
    removal = ours.land(ours.remove(lesson_ids=[lesson]))

    erased = ours.erase(NAME)

    ours.land(ours.revert(removal))
    ours.land(ours.update(lesson, path="elsewhere"))
    assert ours.get(lesson).title.split()[0] == f"{erased.erasure_id[:6]}00"


def test_a_lesson_whose_password_was_erased_can_be_brought_back(ours):
    lesson = ours.publish("Database", "Use password=Xk29fjq81LmZq7 here", allow_secret=True)
    removal = ours.land(ours.remove(lesson_ids=[lesson]))

    ours.erase("Xk29fjq81LmZq7")

    ours.land(ours.revert(removal))
    assert ours.get(lesson).content.startswith("Use password=erased-")


def test_only_proposals_that_held_it_get_a_new_revision_and_all_can_be_applied(ours):
    held, other = ours.propose("Refunds", f"Ask {NAME}."), ours.propose("Shipping")

    assert ours.erase(NAME).proposal_ids == [held.proposal_id]

    with pytest.raises(StaleRevision):
        ours.apply(held.proposal_id, expected_revision=held.revision_id)
    ours.apply(other.proposal_id, expected_revision=other.revision_id)
    ours.apply(held.proposal_id)
    assert ours.get(held.lesson_id).content.startswith("Ask erased-")


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_only_approvals_of_what_changed_lapse(project, acting):
    project.protect("billing")
    held, other = (project.propose(title, path="billing") for title in (NAME, "Shipping"))
    approver = acting("publisher")
    for saved in (held, other):
        approver.approve(saved.proposal_id)

    project.erase(NAME)

    project.apply(other.proposal_id)
    with pytest.raises(ApprovalRequired):
        project.apply(held.proposal_id)


def test_a_failure_at_the_last_step_changes_nothing(ours, monkeypatch):
    _, before, _ = corrected(ours)

    def fail(*_):
        raise StorageFull("The disk is full.")

    monkeypatch.setattr(erasures, "add", fail)
    with pytest.raises(StorageFull):
        ours.erase(NAME)

    assert NAME in ours.retrieve("refunds", at=before).lessons[0].content


def test_files_that_could_not_be_rebuilt_are_reported(team, ours, monkeypatch):
    monkeypatch.setattr(team.database.backend, "drop_deleted_data", lambda _: False)

    with pytest.raises(Interrupted, match="may still hold it"):
        ours.erase(NAME)


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_the_command_reads_a_saved_file_and_needs_a_yes(project, sovara):
    corrected(project)
    Path("name.txt").write_bytes(b"\xef\xbb\xbfJane\r\nDoe\r\n")
    command = ("erase", "--text-file", "name.txt")

    assert sovara(*command).code == 2
    assert sovara(*command, "--dry-run").json["records"] == {"versions of lessons": 1}
    assert sovara("erasures").json["erasures"] == []
    erasure_id = sovara(*command, "--yes").json["erasure_id"]
    assert [each["erasure_id"] for each in sovara("erasures").json["erasures"]] == [erasure_id]
