"""What holds for every edit, whichever producer made it."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from sovara_server.access.call import Caller, ProjectCall
from sovara_server.corpus import edits, ids
from sovara_server.proposals import secret_scan
from sovara_server.proposals.saving import Draft, save
from sovara_server.store import projects
from sovara_wire.edits import Edit
from sovara_wire.errors import SecretFound
from sovara_wire.lessons import Evidence, Lesson
from tests.support.corpus import Project, numbered
from tests.support.credentials import fake_credentials
from tests.support.in_process import InProcessServer
from tests.support.refusals import nothing_saved, refused
from tests.support.runs import failed_run

KEY = fake_credentials()["Anthropic"]
LONG = "A long rule. " * 1_000


@pytest.fixture
def inside(tmp_path):
    """A project, and a call to its services."""
    with closing(InProcessServer(str(tmp_path / "inside.db"))) as server:
        project = Project.new(server.client)
        with server.database.read() as connection:
            row = projects.named(connection, project.name)
        yield project, ProjectCall(server.database, Caller("id", "name", "admin"), row)


@pytest.mark.parametrize("padding", ["", LONG])
def test_a_producer_that_checks_nothing_cannot_save_a_credential(inside, padding):
    project, call = inside
    lesson = Lesson(lesson_id=ids.new_id(), title="T", content=padding + KEY, when_to_use="W")

    with nothing_saved(project), pytest.raises(SecretFound, match="content"):
        save(call, Edit(), lambda corpus: Draft(edits.put(corpus, None, lesson), "Add it"))


def test_long_text_is_scanned_while_others_can_write(inside, monkeypatch):
    project, call = inside
    scan, was_free = secret_scan.credentials, []

    def watched(text):
        if len(text) > 4_000:
            with closing(sqlite3.connect(call.database.backend.engine.url.database, 0)) as other:
                was_free.append(other.execute("BEGIN IMMEDIATE") is not None)
        return scan(text)

    monkeypatch.setattr(secret_scan, "credentials", watched)
    lesson = project.publish("Long", LONG)
    project.land(project.copy(lesson_ids=[lesson], to="copies"))
    project.publish_all(numbered(1, content=f"Imported. {LONG}"))

    assert was_free == [True] * 3


def test_a_secret_that_was_allowed_blocks_no_later_work_on_its_lesson(project):
    lesson = project.publish("Signing in", f"One.\n\nUse {KEY}\n\nThree.", allow_secret=True)
    ours = project.update(lesson, content=f"First.\n\nUse {KEY}\n\nThree.")
    theirs = project.land(project.update(lesson, content=f"One.\n\nUse {KEY}\n\nThird."))
    project.resolve(ours.proposal_id)
    project.land(ours)
    project.land(project.revert(theirs))

    assert project.get(lesson).content == f"First.\n\nUse {KEY}\n\nThree."


def test_reverting_the_removal_of_a_secret_needs_a_person_s_word(project):
    lesson = project.publish("Signing in", f"Use {KEY}", allow_secret=True)
    removal = project.land(project.update(lesson, content="Use YOUR_API_KEY"))

    with nothing_saved(project), pytest.raises(SecretFound):
        project.revert(removal)
    assert project.revert(removal, allow_secret=True).proposal_id


@pytest.mark.parametrize(
    "line",
    [
        "lessons create --title T --content C --when-to-use W --trace-id run-1 --step {step}",
        "lessons update {lesson} --trace-id run-1 --step {step}",
        "lessons update {lesson} --patch {step}.json",
        "lessons import {step}.jsonl",
    ],
)
def test_a_step_that_a_stored_trace_lacks_is_refused(sovara, project, line):
    failed_run(project, trace_id="run-1")
    lesson = project.publish("Refunds")
    for step in ("999", "3"):
        cited = [{"trace_id": "run-1", "step": step}]
        patch = [{"op": "replace", "path": "/provenance", "value": cited}]
        Path(f"{step}.json").write_text(json.dumps(patch))
        Path(f"{step}.jsonl").write_text(json.dumps(numbered(1, provenance=cited)[0]))

    with nothing_saved(project):
        refused(sovara(line.format(lesson=lesson, step=999)), "invalid", "has no step 999")
    assert sovara(line.format(lesson=lesson, step=3))["proposal_id"]


def test_a_step_of_a_trace_that_is_not_stored_is_kept_through_later_edits(project):
    failed_run(project, trace_id="run-10")
    cited = (Evidence("run-1", "999"),)
    lesson = project.publish("Refunds", provenance=cited)
    failed_run(project, trace_id="run-1")

    project.land(project.update(lesson, title="Returns"))
    project.land(project.copy(lesson_ids=[lesson], to="copies"))
    project.land(project.revert(project.land(project.remove(lesson_ids=[lesson]))))

    assert [entry.provenance for entry in project.ls(recursive=True).lessons] == [cited] * 2


def settled_with_production(project):
    lesson = project.publish("Refunds")
    ours = project.update(lesson, content="Ours.").proposal_id
    project.land(project.update(lesson, content="Theirs."))
    project.resolve(ours, take="production")
    return ours


def made_already(project):
    lesson = project.publish("Refunds")
    ours = project.update(lesson, content="The same.").proposal_id
    project.land(project.update(lesson, content="The same."))
    return ours


def never_edited(project):
    return project.create_proposal(title="Empty").proposal_id


@pytest.mark.parametrize("emptied", [settled_with_production, made_already, never_edited])
def test_a_proposal_that_changes_nothing_publishes_nothing(sovara, project, emptied):
    proposal = emptied(project)
    head, history = project.head(), project.history()
    expected = {"proposal_id": proposal, "revision_id": head, "published": False}

    assert sovara("lessons proposals apply", proposal).json == expected
    assert project.history() == history

    project.publish("Later")
    assert sovara("lessons proposals apply", proposal).json == expected
    assert "nothing was published" in sovara.text("lessons proposals apply", proposal)
    assert project.diff(proposal).changes == []
    assert project.proposals().proposals == []
