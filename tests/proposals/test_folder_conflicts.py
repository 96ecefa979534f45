"""Folder conflicts through the server and its stored moves.

The rules themselves are tested in tests/corpus/test_merge_folders.py.
"""

import pytest

from tests.support.conflicts import choose, either_way, into, listed, outcomes, settle


@pytest.fixture(autouse=True)
def key(project):
    return project.publish("T", path="a")


@outcomes(["a/", "a/T", "a/new/", "a/new/N"], [])
@either_way
def test_removing_a_folder_that_production_added_to(project, way, side, expected):
    ours = project.remove(path="a")
    project.publish("N", path="a/new")
    choose(project, ours, "a/", "folder", side, way)
    assert project.tree() == expected


@outcomes(["c/", "c/T", "c/x/"], ["b/", "b/T", "b/x/"])
@either_way
def test_a_folder_moved_to_two_places(project, way, side, expected):
    project.land(project.mkdir("a/x"))
    ours = project.move(path="a", to="b")
    project.land(project.move(path="a", to="c"))
    choose(project, ours, "a/", "folder", side, way)
    assert project.tree() == expected


@outcomes(["c/", "c/T", "c/x/", "c/x/N"], ["a/", "a/x/", "a/x/N", "c/", "c/T"])
@either_way
def test_adding_to_a_folder_that_production_moved_twice(project, way, side, expected):
    ours = project.propose("N", path="a/x")
    project.land(project.move(path="a", to="b"))
    project.land(project.move(path="b", to="c"))
    choose(project, ours, "a/", "folder", side, way)
    assert project.tree() == expected


@outcomes(["b/", "b/M"], ["a/", "a/b/", "a/b/M"])
@either_way
def test_moving_into_a_folder_that_production_removed(project, way, side, expected):
    project.publish("M", path="b")
    ours = project.move(path="b", to="a/b")
    project.land(project.remove(path="a"))
    choose(project, ours, "a/", "folder", side, way)
    assert project.tree() == expected


def test_giving_up_a_move_keeps_what_was_done_to_single_lessons(project, key):
    removed, moved = project.publish("Removed", path="a"), project.publish("Moved", path="a")
    ours = project.remove(lesson_ids=[removed])
    project.move(lesson_ids=[moved], to="c", **into(ours))
    project.update(key, title="U", **into(ours))
    project.move(path="a", to="b", **into(ours))
    project.publish("N", path="a")

    settle(project, ours, take="production")
    assert project.tree() == ["a/", "a/N", "a/U", "c/", "c/Moved"]


def test_moving_a_folder_does_not_hide_an_edit_against_a_removal(project, key):
    ours = project.remove(lesson_ids=[key])
    project.move(path="a", to="b", **into(ours))
    project.land(project.update(key, title="U"))

    assert listed(project, ours) == sorted([("a/", "folder"), (key, "lesson")])
    settle(project, ours, resolutions={"a": {"folder": "proposal"}, key: {"lesson": "production"}})
    assert project.get(key).title == "U"
