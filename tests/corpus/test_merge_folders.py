"""Conflicts over whole folders: nothing that an author never saw is deleted or orphaned."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from sovara_server.corpus import edits, paths
from sovara_server.corpus.merge import merge
from sovara_server.corpus.overlay import Overlay
from sovara_server.corpus.settlement import Settlement
from sovara_wire import limits
from sovara_wire.errors import Invalid
from sovara_wire.lessons import Lesson
from tests.support.conflicts import SIDES, either_way, outcomes
from tests.support.snapshots import MemorySnapshot


def add(title, path=""):
    """A lesson's ID is its first title."""
    lesson = Lesson(lesson_id=title, title=title, content=title, when_to_use="Always", path=path)
    return lambda corpus: edits.put(corpus, None, lesson)


def retitle(key, title):
    return lambda c: edits.put(c, c.by_id[key], replace(c.by_id[key], title=title))


def move(key, to):
    return lambda corpus: edits.move_lessons(corpus, [corpus.by_id[key]], to)


def remove(key):
    return lambda corpus: edits.remove_lessons([corpus.by_id[key]])


def make_folder(path):
    return lambda corpus: edits.make_folder(corpus, path)


def move_folder(path, to):
    return lambda corpus: edits.move_folder(corpus, path, to)


def remove_folder(path):
    return lambda corpus: edits.remove_folder(corpus, path)


def edited(corpus, steps):
    """The corpus after the steps, and one overlay with their effect."""
    overlay = Overlay()
    for step in steps:
        edit = step(corpus)
        corpus, overlay = corpus.after(edit), overlay.then(edit)
    return corpus, overlay


class Fork:
    """A proposal and production, which both began with the lesson a/T and whatever `base` adds."""

    def __init__(self, *, proposal, production, base=()):
        self.base, _ = edited(MemorySnapshot(), [add("T", "a/"), *base])
        _, self.overlay = edited(self.base, proposal)
        self.production, _ = edited(self.base, production)

    def conflicts(self):
        found = merge(self.overlay, self.base, self.production).conflicts
        return sorted((conflict.key, conflict.field) for conflict in found)

    def settled(self, **how):
        overlay, conflicts = merge(self.overlay, self.base, self.production, Settlement(**how))
        assert conflicts == []
        return self.production.after(overlay)

    def choose(self, side, way):
        """Settle the only conflict, which is over a/, by flag or by naming it."""
        assert self.conflicts() == [("a/", "folder")]
        return self.settled(**{way: side if way == "take" else {"a/": {"folder": side}}})


# For each: the edits of both sides, and the tree if production wins, and if the proposal does.
ONE_CONFLICT = {
    "removing a folder that production added to": (
        Fork(proposal=[remove_folder("a/")], production=[add("N", "a/new/")]),
        ["a/", "a/T", "a/new/", "a/new/N"],
        [],
    ),
    "moving a folder that production added to": (
        Fork(proposal=[move_folder("a/", "b/")], production=[add("N", "a/new/")]),
        ["a/", "a/T", "a/new/", "a/new/N"],
        ["b/", "b/T", "b/new/", "b/new/N"],
    ),
    "moving a folder in which production edited": (
        Fork(proposal=[move_folder("a/", "b/")], production=[retitle("T", "U")]),
        ["a/", "a/U"],
        ["b/", "b/U"],
    ),
    "removing a folder in which production edited": (
        Fork(proposal=[remove_folder("a/")], production=[retitle("T", "U")]),
        ["a/", "a/U"],
        [],
    ),
    "a lesson that production took out outlives its folder": (
        Fork(proposal=[remove_folder("a/")], production=[move("T", "c/")]),
        ["a/", "c/", "c/T"],
        ["c/", "c/T"],
    ),
    "a folder moved to two places": (
        Fork(
            base=[make_folder("a/x/")],
            proposal=[move_folder("a/", "b/")],
            production=[move_folder("a/", "c/")],
        ),
        ["c/", "c/T", "c/x/"],
        ["b/", "b/T", "b/x/"],
    ),
    "removing a folder that production moved": (
        Fork(proposal=[remove_folder("a/")], production=[move_folder("a/", "c/")]),
        ["c/", "c/T"],
        [],
    ),
    "moving a folder that production removed": (
        Fork(proposal=[move_folder("a/", "b/")], production=[remove_folder("a/")]),
        [],
        ["b/", "b/T"],
    ),
    "adding to a folder that production moved twice": (
        Fork(
            proposal=[add("N", "a/x/")],
            production=[move_folder("a/", "b/"), move_folder("b/", "c/")],
        ),
        ["c/", "c/T", "c/x/", "c/x/N"],
        ["a/", "a/x/", "a/x/N", "c/", "c/T"],
    ),
    "adding to a folder that production removed": (
        Fork(proposal=[add("N", "a/"), add("Other")], production=[remove_folder("a/")]),
        ["Other"],
        ["Other", "a/", "a/N"],
    ),
    "moving into a folder that production removed": (
        Fork(
            base=[add("M", "b/")],
            proposal=[move_folder("b/", "a/b/")],
            production=[remove_folder("a/")],
        ),
        ["b/", "b/M"],
        ["a/", "a/b/", "a/b/M"],
    ),
}


@pytest.mark.parametrize("case", ONE_CONFLICT)
@either_way
def test_either_side_can_win(case, way):
    fork, *expected = ONE_CONFLICT[case]
    assert [fork.choose(side, way).tree() for side in SIDES] == expected


def test_what_production_put_beside_a_moved_folders_lessons_stays():
    fork = Fork(
        proposal=[remove_folder("a/")], production=[move_folder("a/", "c/"), add("N", "c/")]
    )
    assert fork.conflicts()
    assert fork.settled(take="proposal").tree() == ["c/", "c/N"]


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (make_folder("b/"), ["a/", "a/T", "b/"]),
        (move_folder("a/", "b/"), ["b/", "b/T"]),
        (remove_folder("a/"), []),
    ],
    ids=["mkdir", "mv", "rm"],
)
def test_the_same_change_to_a_folder_on_both_sides_agrees(edit, expected):
    assert Fork(proposal=[edit], production=[edit]).settled().tree() == expected


def test_an_edit_follows_its_lesson_into_a_moved_folder():
    fork = Fork(proposal=[retitle("T", "U")], production=[move_folder("a/", "b/")])
    assert fork.settled().tree() == ["b/", "b/U"]


def test_giving_up_a_move_keeps_what_was_done_to_single_lessons():
    fork = Fork(
        base=[add("Removed", "a/"), add("Moved", "a/")],
        proposal=[
            remove("Removed"),
            move("Moved", "c/"),
            retitle("T", "U"),
            move_folder("a/", "b/"),
        ],
        production=[add("N", "a/")],
    )
    assert fork.conflicts()
    assert fork.settled(take="production").tree() == ["a/", "a/N", "a/U", "c/", "c/Moved"]


@outcomes(["a/", "d/", "d/T"], ["c/", "c/T"])
def test_a_lesson_that_both_sides_took_out_is_a_conflict_of_its_own(side, expected):
    fork = Fork(
        base=[make_folder("c/")],
        proposal=[move("T", "c/"), remove_folder("a/")],
        production=[move("T", "d/")],
    )
    assert fork.conflicts() == [("T", "path"), ("a/", "folder")]
    assert set(fork.settled(take=side).tree()) == {*expected, "c/", "d/"}


def test_moving_a_folder_does_not_hide_an_edit_against_a_removal():
    fork = Fork(proposal=[remove("T"), move_folder("a/", "b/")], production=[retitle("T", "U")])
    assert fork.conflicts() == [("T", "lesson"), ("a/", "folder")]
    choices = {"a": {"folder": "proposal"}, "T": {"lesson": "production"}}
    assert fork.settled(resolutions=choices).by_id["T"].title == "U"


@outcomes("a/", "b/c/")
@either_way
def test_what_would_be_too_deep_after_a_move_stays_where_it_is(way, side, expected):
    deep = "a/" * limits.PATH_DEPTH
    fork = Fork(proposal=[move_folder("a/", "b/c/")], production=[add("N", deep)])
    lessons = fork.choose(side, way).by_id
    assert (lessons["N"].path, lessons["T"].path) == (deep, expected)


def test_an_edited_lesson_that_production_removed_comes_back_in_the_moved_folder():
    fork = Fork(
        base=[add("Unedited", "a/")],
        proposal=[move_folder("a/", "b/"), retitle("T", "U")],
        production=[remove("T"), remove("Unedited")],
    )
    assert fork.conflicts() == [("T", "lesson"), ("a/", "folder")]
    assert fork.settled(take="proposal").tree() == ["b/", "b/U"]


def test_a_lesson_saved_from_a_removed_folder_is_not_moved_with_it():
    fork = Fork(
        proposal=[move_folder("a/", "b/")], production=[move("T", "c/"), remove_folder("a/")]
    )
    assert fork.conflicts()
    assert fork.settled(take="proposal").tree() == ["b/", "c/", "c/T"]


@pytest.mark.parametrize(("source", "target"), [("a/", "b/"), ("b/", "a/")])
def test_a_lesson_moved_between_two_moving_folders_goes_with_its_new_one(source, target):
    fork = Fork(
        base=[make_folder("b/"), add("N", source)],
        proposal=[move_folder("a/", "new/a/"), move_folder("b/", "new/b/")],
        production=[move("N", target)],
    )
    assert fork.conflicts()
    result = fork.settled(take="proposal")
    assert result.by_id["N"].path == f"new/{target}"
    assert [path for path in result.paths if not paths.parent(path)] == ["new/"]


FOLDERS = ["a/", "a/x/", "b/", "b/y/", "c/"]
folders, keys = st.sampled_from(FOLDERS), st.sampled_from("TM")


def where_possible(step, needs_folder=None):
    def attempt(corpus):
        if needs_folder and needs_folder not in corpus.paths:
            return Overlay()
        try:
            return step(corpus)
        except (KeyError, Invalid):  # The lesson is gone, or a folder would go into itself.
            return Overlay()

    return attempt


steps = st.lists(
    st.one_of(
        st.builds(lambda path, to: where_possible(move_folder(path, to), path), folders, folders),
        st.builds(lambda path: where_possible(remove_folder(path), path), folders),
        st.builds(move, keys, folders).map(where_possible),
        st.builds(remove, keys).map(where_possible),
        st.builds(make_folder, folders),
    ),
    max_size=3,
)


@settings(max_examples=300)
@given(steps, steps, folders)
def test_nothing_is_orphaned_and_an_unseen_lesson_survives_unless_the_proposal_wins(
    ours, theirs, path
):
    fork = Fork(base=[add("M", "b/y/")], proposal=ours, production=[*theirs, add("N", path)])
    results = {side: fork.settled(take=side) for side in SIDES}

    assert results["production"].by_id["N"].path == path
    for result in results.values():
        used = [*result.paths, *(lesson.path for lesson in result.by_id.values())]
        assert paths.with_ancestors(used) == result.paths
