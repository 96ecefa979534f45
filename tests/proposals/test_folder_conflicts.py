"""Conflicts over whole folders: nothing that an author never saw is deleted or orphaned."""

import pytest

from sovara_wire import limits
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


@outcomes(["a/", "a/T", "a/new/", "a/new/N"], ["b/", "b/T", "b/new/", "b/new/N"])
@either_way
def test_moving_a_folder_that_production_added_to(project, way, side, expected):
    ours = project.move(path="a", to="b")
    project.publish("N", path="a/new")
    choose(project, ours, "a/", "folder", side, way)
    assert project.tree() == expected


@outcomes(["a/", "a/U"], ["b/", "b/U"])
@either_way
def test_moving_a_folder_in_which_production_edited(project, way, key, side, expected):
    ours = project.move(path="a", to="b")
    project.land(project.update(key, title="U"))
    choose(project, ours, "a/", "folder", side, way)
    assert project.tree() == expected


@outcomes(["a/", "a/U"], [])
@either_way
def test_removing_a_folder_in_which_production_edited(project, way, key, side, expected):
    ours = project.remove(path="a")
    project.land(project.update(key, title="U"))
    choose(project, ours, "a/", "folder", side, way)
    assert project.tree() == expected


@outcomes(["a/", "c/", "c/T"], ["c/", "c/T"])
@either_way
def test_a_lesson_that_production_took_out_outlives_its_folder(project, way, key, side, expected):
    ours = project.remove(path="a")
    project.land(project.move(lesson_ids=[key], to="c"))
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


@outcomes(["c/", "c/T"], [])
@either_way
def test_removing_a_folder_that_production_moved(project, way, side, expected):
    ours = project.remove(path="a")
    project.land(project.move(path="a", to="c"))
    choose(project, ours, "a/", "folder", side, way)
    assert project.tree() == expected


def test_what_production_put_beside_a_moved_folders_lessons_stays(project):
    ours = project.remove(path="a")
    project.land(project.move(path="a", to="c"))
    project.publish("N", path="c")
    settle(project, ours, take="proposal")
    assert project.tree() == ["c/", "c/N"]


@outcomes([], ["b/", "b/T"])
@either_way
def test_moving_a_folder_that_production_removed(project, way, side, expected):
    ours = project.move(path="a", to="b")
    project.land(project.remove(path="a"))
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


@outcomes(["Other"], ["Other", "a/", "a/N"])
@either_way
def test_adding_to_a_folder_that_production_removed(project, way, side, expected):
    ours = project.propose("N", path="a")
    project.propose("Other", **into(ours))
    project.land(project.remove(path="a"))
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


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda project: project.mkdir("b"), ["a/", "a/T", "b/"]),
        (lambda project: project.move(path="a", to="b"), ["b/", "b/T"]),
        (lambda project: project.remove(path="a"), []),
    ],
    ids=["mkdir", "mv", "rm"],
)
def test_the_same_change_to_a_folder_on_both_sides_agrees(project, edit, expected):
    for saved in [edit(project), edit(project)]:
        project.land(saved)
    assert project.tree() == expected


def test_an_edit_follows_its_lesson_into_a_moved_folder(project, key):
    ours = project.update(key, title="U")
    project.land(project.move(path="a", to="b"))
    project.land(ours)
    assert project.tree() == ["b/", "b/U"]


def test_giving_up_a_move_keeps_what_was_done_to_single_lessons(project, key):
    removed, moved = project.publish("Removed", path="a"), project.publish("Moved", path="a")
    ours = project.remove(lesson_ids=[removed])
    project.move(lesson_ids=[moved], to="c", **into(ours))
    project.update(key, title="U", **into(ours))
    project.move(path="a", to="b", **into(ours))
    project.publish("N", path="a")

    settle(project, ours, take="production")
    assert project.tree() == ["a/", "a/N", "a/U", "c/", "c/Moved"]


@outcomes(["a/", "d/", "d/T"], ["c/", "c/T"])
def test_a_lesson_that_both_sides_took_out_is_a_conflict_of_its_own(project, key, side, expected):
    project.land(project.mkdir("c"))
    ours = project.move(lesson_ids=[key], to="c")
    project.remove(path="a", **into(ours))
    project.land(project.move(lesson_ids=[key], to="d"))

    assert listed(project, ours) == sorted([("a/", "folder"), (key, "path")])
    settle(project, ours, take=side)
    assert set(project.tree()) == {*expected, "c/", "d/"}


def test_moving_a_folder_does_not_hide_an_edit_against_a_removal(project, key):
    ours = project.remove(lesson_ids=[key])
    project.move(path="a", to="b", **into(ours))
    project.land(project.update(key, title="U"))

    assert listed(project, ours) == sorted([("a/", "folder"), (key, "lesson")])
    settle(project, ours, resolutions={"a": {"folder": "proposal"}, key: {"lesson": "production"}})
    assert project.get(key).title == "U"


@pytest.mark.parametrize("side", ["production", "proposal"])
@either_way
def test_what_would_be_too_deep_after_a_move_stays_where_it_is(project, way, key, side):
    deep = "a/" * limits.PATH_DEPTH
    ours = project.move(path="a", to="b/c")
    newcomer = project.publish("N", path=deep)
    choose(project, ours, "a/", "folder", side, way)

    assert project.get(newcomer).path == deep
    assert project.get(key).path == {"production": "a/", "proposal": "b/c/"}[side]


def test_an_edited_lesson_that_production_removed_comes_back_in_the_moved_folder(project, key):
    unedited = project.publish("Unedited", path="a")
    ours = project.move(path="a", to="b")
    project.update(key, title="U", **into(ours))
    project.land(project.remove(lesson_ids=[key, unedited]))

    assert listed(project, ours) == sorted([("a/", "folder"), (key, "lesson")])
    settle(project, ours, take="proposal")
    assert project.tree() == ["b/", "b/U"]


def test_a_lesson_saved_from_a_removed_folder_is_not_moved_with_it(project, key):
    ours = project.move(path="a", to="b")
    project.land(project.move(lesson_ids=[key], to="c"))
    project.land(project.remove(path="a"))

    settle(project, ours, take="proposal")
    assert project.tree() == ["b/", "c/", "c/T"]


@pytest.mark.parametrize(("source", "target"), ["ab", "ba"])
def test_a_lesson_moved_between_two_moving_folders_goes_with_its_new_one(project, source, target):
    project.land(project.mkdir("b"))
    traveller = project.publish("N", path=source)
    ours = project.move(path="a", to="new/a")
    project.move(path="b", to="new/b", **into(ours))
    project.land(project.move(lesson_ids=[traveller], to=target))

    settle(project, ours, take="proposal")
    assert project.get(traveller).path == f"new/{target}/"
    assert project.ls().folders == ["new/"]
