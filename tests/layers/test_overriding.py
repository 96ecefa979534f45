"""Replacing and switching off inherited lessons, through proposals."""

import pytest

from sovara_wire.edits import ImportedLesson
from sovara_wire.errors import Duplicate, Invalid, MergeConflict, NotFound
from tests.support.corpus import Project


def contents(answer):
    return [hit.content for hit in answer.lessons]


def test_a_replacement_holds_in_the_child_until_it_is_removed(project, parent):
    key = parent.publish("Refunds", "30 days.")

    saved = project.update(key[:8], content="14 days.")

    assert contents(project.retrieve("refunds")) == ["30 days."]
    assert contents(project.preview(saved.proposal_id, "refunds")) == ["14 days."]
    project.land(saved)
    assert contents(project.retrieve("refunds")) == ["14 days."]
    assert contents(parent.retrieve("refunds")) == ["30 days."]
    with pytest.raises(Duplicate, match=f"{saved.lesson_id} already replaces"):
        project.update(key, content="7 days.")

    parent.land(parent.update(key, content="60 days."))
    assert contents(project.retrieve("refunds")) == ["14 days."]
    removal = project.remove(lesson_ids=[saved.lesson_id])
    assert contents(project.preview(removal.proposal_id, "refunds")) == ["60 days."]
    project.land(removal)
    assert contents(project.retrieve("refunds")) == ["60 days."]


def test_a_switch_off_is_explained_and_never_delivered(sovara, project, parent, tmp_path):
    key = parent.publish("Refunds", path="billing")

    proposal = sovara("lessons rm", key)["proposal_id"]

    assert f"don't get the lesson {key[:8]}" in sovara.text("lessons proposals diff", proposal)
    assert project.preview(proposal, "refunds switched off").lessons == []
    project.apply(proposal)
    project.land(project.copy(path="billing", to="archive"))
    assert project.titles("refunds switched off") == []
    exported = sovara("lessons export rules --format agents-md")
    assert (exported["lessons"], exported["not_carried"]["switch_offs"]) == (0, 1)
    project.extend_project(parent.name, remove=True)
    assert project.titles("refunds switched off") == []


def test_two_proposals_cannot_override_one_lesson(project, parent):
    key = parent.publish("Refunds")
    first, second = project.update(key, content="14 days."), project.remove(lesson_ids=[key])
    project.land(first)

    with pytest.raises(MergeConflict):
        project.land(second)


def test_saving_an_override_again_records_the_parents_version(project, parent):
    key = parent.publish("Refunds")
    saved = project.update(key, content="14 days.")
    project.land(saved)
    hashes = []

    for change in ({"path": "billing"}, {"enforce": "block"}):
        hashes.append(project.get(saved.lesson_id).overridden_hash)
        parent.land(parent.update(key, **change))
        project.land(project.update(saved.lesson_id, title=f"Refunds {len(hashes)}"))

    assert hashes[0] == hashes[1] != project.get(saved.lesson_id).overridden_hash


def test_a_project_overrides_only_what_it_inherits(client, project, parent):
    other = Project.new(client)
    project.extend_project(other.name)
    key = other.publish("Refunds")

    parent.publish_all([{"title": "Off", "content": "x", "when_to_use": "x", "switches_off": key}])

    assert project.titles("refunds") == ["Refunds"]


def test_other_edits_of_an_inherited_lesson_say_what_to_do(project, parent):
    with pytest.raises(NotFound) as refusal:
        project.move(lesson_ids=[parent.publish("Refunds")], to="billing")

    assert f"inherited from {parent.name}" in refusal.value.hint


def test_an_override_survives_export_and_sync(sovara, project, parent, tmp_path):
    project.land(project.update(parent.publish("Refunds"), content="14 days."))
    project.land(project.remove(lesson_ids=[parent.publish("Refunds abroad")]))
    sovara("lessons export files")
    for file in (tmp_path / "files").glob("*.md"):
        file.write_text(file.read_text().replace("14 days", "7 days"))

    project.apply(sovara("lessons sync files")["proposal_id"])

    assert contents(project.retrieve("refunds")) == ["7 days."]


@pytest.mark.parametrize("own", [[], ["14 days."]])
def test_an_override_outlasts_a_later_replacement_in_between(client, project, parent, own):
    top = Project.new(client)
    parent.extend_project(top.name)
    key = top.publish("Refunds", "30 days.")
    override = project.update(key, content=own[0]) if own else project.remove(lesson_ids=[key])
    project.land(override)
    assert contents(project.retrieve("refunds")) == own

    parent.land(parent.update(key, content="60 days."))

    assert contents(project.retrieve("refunds")) == own
    assert project.ls(inherited=True).lessons == []
    (finding,) = project.validate().findings
    assert finding.code == "overridden_changed"
    project.land(project.remove(lesson_ids=finding.lesson_ids[:1]))
    assert contents(project.retrieve("refunds")) == ["60 days."]


@pytest.mark.parametrize("field", ["replaces", "switches_off"])
def test_a_file_must_give_the_whole_id_of_what_it_overrides(project, parent, field):
    key = parent.publish("Refunds")
    texts = {"title": "Ours", "content": "14 days.", "when_to_use": "Refunds"}

    with pytest.raises(Invalid, match=f"{field} .* whole ID"):
        project.import_lessons([ImportedLesson(**texts, **{field: key[:8]})])


def test_a_switch_off_becomes_a_replacement_as_the_hint_says(project, parent):
    key = parent.publish("Refunds")
    project.land(project.remove(lesson_ids=[key]))
    (switch_off,) = project.ls().lessons

    with pytest.raises(Duplicate) as refused:
        project.update(key, content="14 days.")

    assert f"lessons rm {switch_off.lesson_id}" in refused.value.hint
    proposal = project.remove(lesson_ids=[switch_off.lesson_id]).proposal_id
    project.land(project.update(key, content="14 days.", proposal=proposal))
    assert contents(project.retrieve("refunds")) == ["14 days."]
