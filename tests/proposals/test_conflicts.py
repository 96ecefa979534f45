"""Each kind of conflict over a lesson, and each way to settle it."""

import json

import pytest

from sovara_wire import limits
from sovara_wire.edits import ImportedLesson
from sovara_wire.errors import Duplicate, Invalid, MergeConflict, TooLarge
from sovara_wire.lessons import Triggers
from tests.support.conflicts import SIDES, choose, either_way, into, listed, outcomes, settle
from tests.support.repository import Repository


def test_changes_to_different_fields_and_lines_merge(project):
    key = project.publish("T", "a\nb\nc", triggers=Triggers(keywords=("old", "kept")))
    ours = project.update(key, title="U", content="A\nb\nc", remove_triggers=("old",))
    added = Triggers(keywords=("new",))
    project.land(project.update(key, path="x", content="a\nb\nC", triggers=added))
    project.land(ours)

    lesson = project.get(key)
    assert (lesson.title, lesson.path, lesson.content) == ("U", "x/", "A\nb\nC")
    assert lesson.triggers.keywords == ("kept", "new")


@pytest.mark.parametrize("field", ["title", "content", "when_to_use", "path"])
@outcomes("theirs/", "ours/")
@either_way
def test_one_field_changed_on_both_sides(project, way, field, side, expected):
    key = project.publish("T")
    ours = project.update(key, always=True, **{field: "ours/"})
    project.land(project.update(key, **{field: "theirs/"}))
    choose(project, ours, key, field, side, way)

    assert getattr(project.get(key), field) == expected
    assert project.get(key).always


@pytest.fixture
def two_clashes(project):
    key = project.publish("T", "10 s")
    ours = project.update(key, title="Ours", content="30 s")
    project.land(project.update(key, title="Theirs", content="20 s"))
    return ours


def test_a_resolutions_file_gives_final_values(sovara, project, two_clashes, tmp_path):
    file = tmp_path / "resolutions.json"
    file.write_text(json.dumps({two_clashes.lesson_id[:8]: {"title": "Both", "content": "25 s"}}))
    resolve = f"lessons proposals resolve {two_clashes.proposal_id} --resolutions-file"
    assert sovara(resolve, file).code == 0
    project.land(two_clashes)

    lesson = project.get(two_clashes.lesson_id)
    assert (lesson.title, lesson.content) == ("Both", "25 s")


@pytest.mark.parametrize(
    ("key", "values", "error", "cause"),
    [
        (None, {"title": "Both"}, MergeConflict, "content"),
        (None, {"title": " ", "content": "x"}, Invalid, "title is blank"),
        (None, {"title": 3, "content": "x"}, Invalid, "title"),
        (None, {"title": "x" * 201, "content": "x"}, TooLarge, "200"),
        (None, {"lesson": "mine"}, Invalid, '"production" or "proposal"'),
        (None, {"lesson": "proposal", "path": "x"}, Invalid, 'no conflict in "path"'),
        ("elsewhere/", {"folder": "proposal"}, Invalid, "does not name one conflict"),
    ],
)
def test_bad_resolutions_change_nothing(project, two_clashes, key, values, error, cause):
    with pytest.raises(error, match=cause):
        project.resolve(two_clashes.proposal_id, resolutions={key or two_clashes.lesson_id: values})
    assert project.proposal(two_clashes.proposal_id).revision_id == two_clashes.revision_id


@outcomes([], ["U"])
@either_way
def test_an_edit_to_a_lesson_that_production_removed(project, way, side, expected):
    key = project.publish("T")
    ours = project.update(key, title="U")
    project.land(project.remove(lesson_ids=[key]))
    choose(project, ours, key, "lesson", side, way)
    assert project.tree() == expected


@outcomes(["U"], [])
@either_way
def test_removing_a_lesson_that_production_edited(project, way, side, expected):
    key = project.publish("T")
    ours = project.remove(lesson_ids=[key])
    project.land(project.update(key, title="U"))
    choose(project, ours, key, "lesson", side, way)
    assert project.tree() == expected


@pytest.mark.parametrize("side", SIDES)
@either_way
def test_content_that_would_merge_past_its_limit(project, way, side):
    key = project.publish("T", "a\nb\nc")
    half = "x" * (limits.CONTENT // 2)
    versions = {"proposal": f"{half}\nb\nc", "production": f"a\nb\n{half}"}
    ours = project.update(key, content=versions["proposal"])
    project.land(project.update(key, content=versions["production"]))
    choose(project, ours, key, "content", side, way)
    assert project.get(key).content == versions[side]


def test_triggers_that_would_merge_past_their_limit(project):
    key = project.publish("T")
    many = (Triggers(keywords=tuple(f"{word}{n}" for n in range(40))) for word in "ab")
    ours, theirs = (project.update(key, triggers=triggers) for triggers in many)
    project.land(theirs)

    assert listed(project, ours) == [(key, "triggers")]
    settle(project, ours, resolutions={key: {"triggers": {"keywords": ["a0", "b0"]}}})
    assert project.get(key).triggers.keywords == ("a0", "b0")


def test_content_that_would_merge_to_nothing(project):
    key = project.publish("T", "a\n\nb")
    ours = project.update(key, content="\nb")
    project.land(project.update(key, content="a\n\n"))
    assert listed(project, ours) == [(key, "content")]


@pytest.mark.parametrize("side", SIDES)
@either_way
def test_the_same_lesson_added_on_both_sides(project, way, side):
    ours = project.propose("T")
    project.propose("Other", **into(ours))
    keys = {"proposal": ours.lesson_id, "production": project.publish("T")}
    choose(project, ours, ours.lesson_id, "lesson", side, way)

    assert project.tree() == ["Other", "T"]
    assert project.get(keys[side]).title == "T"


@outcomes(["Theirs"], ["Ours"])
@either_way
def test_one_source_key_imported_on_both_sides(project, way, side, expected):
    def importing(title):
        fields = {"content": "x", "when_to_use": "y", "source": "rules.jsonl", "source_key": "1"}
        return project.import_lessons([ImportedLesson(title=title, **fields)])

    ours = importing("Ours")
    [added] = project.diff(ours.proposal_id).changes
    project.land(importing("Theirs"))
    choose(project, ours, added.lesson_id, "lesson", side, way)
    assert project.tree() == expected


def test_clean_merges_that_make_twins_conflict(project):
    first, second = project.publish("T", "x", "y"), project.publish("U", "z", "y")
    ours = project.update(second, title="T")
    project.land(project.update(second, content="x"))

    assert listed(project, ours) == [(second, "lesson")]
    settle(project, ours, take="production")
    assert [project.get(key).title for key in (first, second)] == ["T", "U"]


def test_three_twins_can_be_settled_each_its_own_way(project):
    keys = [project.publish(title, title, "y") for title in "ABC"]
    ours, theirs = project.create_proposal(), project.create_proposal()
    for key in keys:
        project.update(key, title="Same", **into(ours))
        project.update(key, content="same", **into(theirs))
    project.land(theirs)

    (first, _), (second, _) = listed(project, ours)
    choices = {first: {"lesson": "proposal"}, second: {"lesson": "production"}}
    settle(project, ours, resolutions=choices)
    left = {one.lesson_id: one.title for one in project.ls().lessons}
    assert left == {first: "Same", second: "ABC"[keys.index(second)]}


def test_copying_twins_into_one_folder_names_no_lesson_that_does_not_exist(project):
    keys = [project.publish("T", path=path) for path in "ab"]
    with pytest.raises(Duplicate, match="twice") as refusal:
        project.copy(lesson_ids=keys, to="c")
    assert "lesson_id" not in refusal.value.details


def test_a_conflict_that_a_choice_uncovers_can_be_named_too(project):
    twin = project.publish("Both", "x", "y")
    key = project.publish("T", "x", "y", path="a")
    ours = project.move(path="a", to="b")
    project.update(key, title="U", **into(ours))
    project.land(project.update(twin, title="U", path="a"))
    folder = {"a/": {"folder": "production"}}

    with pytest.raises(MergeConflict) as refusal:
        project.resolve(ours.proposal_id, resolutions=folder)
    assert [one["lesson_id"] for one in refusal.value.details["conflicts"]] == [key]
    settle(project, ours, resolutions=folder | {key: {"lesson": "production"}})
    assert project.tree() == ["a/", "a/T", "a/U"]


def test_a_final_value_that_makes_a_twin_can_be_settled_too(project):
    project.publish("Twin", "x", "y")
    key = project.publish("T", "x", "y")
    ours = project.update(key, title="Ours")
    project.land(project.update(key, title="Theirs"))

    with pytest.raises(MergeConflict, match="already"):
        project.resolve(ours.proposal_id, resolutions={key: {"title": "Twin"}})
    settle(project, ours, resolutions={key: {"title": "Twin", "lesson": "proposal"}})
    assert [(one.lesson_id, one.title) for one in project.ls().lessons] == [(key, "Twin")]


def nine_lines(**changed):
    return "\n".join(changed.get(f"line{n}", f"Rule {n}.") for n in range(1, 10))


@pytest.mark.parametrize("side", SIDES)
@either_way
def test_only_the_lines_that_clash_are_decided(project, way, side):
    key = project.publish("T", nine_lines())
    ours = project.update(key, content=nine_lines(line1="proposal", line3="Ours."))
    project.land(project.update(key, content=nine_lines(line1="production", line7="Theirs.")))
    choose(project, ours, key, "content", side, way)
    assert project.get(key).content == nine_lines(line1=side, line3="Ours.", line7="Theirs.")


@pytest.mark.parametrize("side", SIDES)
def test_a_revert_decides_only_the_lines_that_clash(project, side):
    key = project.publish("T", nine_lines(line1="proposal", line3="Restored."))
    mistake = project.land(project.update(key, content=nine_lines()))
    project.land(project.update(key, content=nine_lines(line1="production", line7="Later.")))
    saved = project.revert(mistake)
    project.land(project.update(key, content=nine_lines(line1="production", line7="Latest.")))
    choose(project, saved, key, "content", side, "take")
    assert project.get(key).content == nine_lines(line1=side, line3="Restored.", line7="Latest.")


@pytest.mark.parametrize("take", ["files", "server"])
def test_a_sync_decides_only_the_lines_that_clash(project, tmp_path, take):
    repo = Repository.new(tmp_path / "repo")
    repo.write("rules.md", nine_lines())
    project.sync(repo.lessons, mode="apply")
    key = project.ls(recursive=True).lessons[0].lesson_id
    project.land(project.update(key, content=nine_lines(line1="server", line7="Theirs.")))
    repo.write("rules.md", nine_lines(line1="files", line3="Ours."))

    for settling in (take, None):
        project.sync(repo.lessons, mode="apply", take=settling)
        assert project.get(key).content == nine_lines(line1=take, line3="Ours.", line7="Theirs.")


def test_a_conflict_says_what_each_choice_gives(sovara, project):
    versions = {
        "base": nine_lines(),
        "production": nine_lines(line1="Sixty.", line7="Theirs."),
        "proposal": nine_lines(line1="Fourteen.", line3="Ours."),
    }
    key = project.publish("T", versions["base"])
    ours = project.update(key, content=versions["proposal"]).proposal_id
    project.land(project.update(key, content=versions["production"]))
    clean = {"line3": "Ours.", "line7": "Theirs."}

    (conflict,) = sovara("lessons proposals conflicts", ours)["conflicts"]
    assert {name: conflict[name] for name in versions} == versions
    assert conflict["take_production"] == nine_lines(line1="Sixty.", **clean)
    assert conflict["take_proposal"] == nine_lines(line1="Fourteen.", **clean)
    assert project.diff(ours).changes[0].after.content == conflict["take_proposal"]
    shown = sovara.text("lessons proposals conflicts", ours).split("--take ")
    for choice, wins, loses in ((shown[1], "Sixty", "Fourteen"), (shown[2], "Fourteen", "Sixty")):
        assert all(text in choice for text in (wins, "Ours.", "Theirs.")) and loses not in choice
