"""Revert proposes the inverse of one publication, and keeps later work."""

import pytest

from sovara_wire.errors import Invalid, MergeConflict, NotFound
from tests.support.conflicts import choose, either_way, into, listed, outcomes, settle


@pytest.fixture
def key(project):
    return project.publish("T", "a\nb\nc", path="a")


@pytest.mark.parametrize(
    "edit",
    [
        lambda project, key: project.propose("N", path="new/deep"),
        lambda project, key: project.update(key, title="U", always=True),
        lambda project, key: project.mkdir("b/c"),
        lambda project, key: project.move(path="a", to="b/c"),
        lambda project, key: project.move(path="a", to=""),
        lambda project, key: project.copy(path="a", to="b"),
        lambda project, key: project.remove(path="a"),
    ],
    ids=["create", "update", "mkdir", "mv", "mv to the root", "cp", "rm"],
)
def test_each_edit_can_be_undone_and_redone(project, key, edit):
    before = project.ls(recursive=True)
    published = project.land(edit(project, key))
    after = project.ls(recursive=True)

    for expected in (before, after):
        published = project.land(project.revert(published))
        now = project.ls(recursive=True)
        assert (now.folders, now.lessons) == (expected.folders, expected.lessons)


def test_later_work_is_kept(project, key):
    saved = project.update(key, content="A\nb\nc")
    bad = project.land(project.propose("Bad", path="new", **into(saved)))
    project.land(project.update(key, title="U", content="A\nb\nC"))
    project.publish("Good", path="new")
    project.land(project.revert(bad))

    assert project.tree() == ["a/", "a/U", "new/", "new/Good"]
    assert project.get(key).content == "a\nb\nC"


def test_one_lesson_of_a_publication(sovara, project, key):
    other, untouched = project.publish("Other", path="a"), project.publish("Untouched")
    removal = project.land(project.remove(path="a"))
    project.apply(sovara(f"lessons revert {removal[:8]} --lesson {other[:8]}")["proposal_id"])

    assert project.tree() == ["Untouched", "a/", "a/Other"]
    with pytest.raises(NotFound, match="didn't change"):
        project.revert(removal, lesson_id=untouched)


def test_nothing_to_undo_opens_no_proposal(project, key):
    change = project.land(project.update(key, title="U"))
    project.land(project.update(key, title="T"))

    assert project.revert(change).proposal_id is None
    assert project.proposals().proposals == []


@either_way
@outcomes("V", "T")
def test_a_field_that_changed_again_conflicts(project, way, key, side, expected):
    change = project.land(project.update(key, title="U"))
    project.land(project.update(key, title="V", content="Later"))
    project.land(project.move(path="a", to="b"))
    saved = project.revert(change)

    assert project.tree(**into(saved)) == ["b/", "b/T"]
    assert project.get(key, **into(saved)).content == "Later"
    choose(project, saved, key, "title", side, way)
    assert project.tree() == ["b/", f"b/{expected}"]
    assert project.get(key).content == "Later"


@either_way
@outcomes(["a/", "a/U"], [])
def test_undoing_the_addition_of_a_lesson_edited_since(project, way, key, side, expected):
    addition = project.head()
    project.land(project.update(key, title="U"))
    choose(project, project.revert(addition), key, "lesson", side, way)
    assert project.tree() == expected


def test_restoring_a_lesson_that_was_written_again_conflicts(project, key):
    removal = project.land(project.remove(lesson_ids=[key]))
    again = project.publish("T", "a\nb\nc", path="a")
    saved = project.revert(removal)

    assert listed(project, saved) == [(key, "lesson")]
    settle(project, saved, take="production")
    assert [one.lesson_id for one in project.ls("a").lessons] == [again]


def test_a_clashing_revert_can_be_edited_back_to_the_reverted_version(project, key):
    change = project.land(project.update(key, title="U"))
    project.land(project.update(key, title="V"))
    saved = project.revert(change)
    project.land(project.update(key, title="U", **into(saved)))
    assert project.get(key).title == "U"


def test_a_lesson_that_a_clashing_revert_restores_can_be_removed(project, key):
    removal = project.land(project.remove(lesson_ids=[key]))
    project.land(project.revert(removal))
    project.land(project.update(key, title="U"))
    saved = project.revert(removal)
    project.land(project.remove(path="a", **into(saved)))
    assert project.tree() == []


def test_into_a_proposal_whose_own_changes_are_kept(project, key):
    change = project.land(project.update(key, title="U"))
    saved = project.update(key, content="Ours")

    assert project.revert(change, **into(saved)).proposal_id == saved.proposal_id
    project.land(saved)
    assert (project.get(key).title, project.get(key).content) == ("T", "Ours")


def test_into_a_proposal_whose_own_change_clashes(project, key):
    change = project.land(project.update(key, title="U"))
    saved = project.update(key, title="Ours")

    with pytest.raises(MergeConflict, match="own change"):
        project.revert(change, **into(saved))
    assert project.proposal(saved.proposal_id).revision_id == saved.revision_id


def test_into_a_proposal_that_is_older_than_the_publication(project, key):
    saved = project.propose("N")
    change = project.land(project.update(key, title="U"))

    with pytest.raises(Invalid, match="newer than the proposal"):
        project.revert(change, **into(saved))
    project.resolve(saved.proposal_id)
    project.land(project.revert(change, **into(saved)))
    assert project.tree() == ["N", "a/", "a/T"]
