"""The commands that edit lessons."""

import json
from pathlib import Path

import pytest

from tests.support.refusals import nothing_saved, refused

CREATE = "lessons create --title T --content C --when-to-use W"


@pytest.fixture
def land(sovara, project):
    """Run an edit and apply it."""

    def run(line, *extra, **options):
        saved = sovara(line, *extra, **options).json
        project.apply(saved["proposal_id"])
        return saved

    return run


def test_create_takes_every_field_and_stores_text_as_given(sovara, project, land):
    content = "  Cafe\u0301\r\n\n\tend \n"
    saved = land(
        "lessons create --title ' Window ' --when-to-use Refunds -p support --always "
        "--trace-id run-7 --step 6.3.1 --trigger-file 'src/**/*.py' --trigger-cmd 'git push' "
        "--trigger-kw refund --trigger-kw chargeback --content",
        content,
    )
    assert sovara("lessons get", saved["lesson_id"]).json == {
        "lesson_id": saved["lesson_id"],
        "revision_id": project.head(),
        "title": " Window ",
        "content": content,
        "when_to_use": "Refunds",
        "path": "support/",
        "triggers": {
            "files": ["src/**/*.py"],
            "commands": ["git push"],
            "keywords": ["refund", "chargeback"],
            "content": [],
        },
        "always": True,
        "enforce": None,
        "origin": "written",
        "source": None,
        "source_key": None,
        "imported_from": None,
        "replaces": None,
        "switches_off": None,
        "overridden_hash": None,
        "expires_at": None,
        "examples": [],
        "provenance": [{"trace_id": "run-7", "step": "6.3.1", "note": None}],
    }


def test_spellings_of_a_path_are_one_folder(project, land):
    for number, path in enumerate(["café/eu", "/café/eu/", "café\\eu", "cafe\u0301//eu"]):
        land(CREATE, "--title", number, "--path", path)
    assert project.tree() == ["café/", "café/eu/", *(f"café/eu/{n}" for n in range(4))]


def test_content_comes_from_a_file_or_stdin(sovara, project, land):
    Path("rule.md").write_bytes("Café\r\nrule\r\n".encode("utf-8-sig"))
    lesson = land("lessons create --title T --when-to-use W --content-file rule.md")["lesson_id"]
    assert project.get(lesson).content == "Café\nrule\n"
    land(f"lessons update {lesson} --content-file -", stdin="Piped")
    assert project.get(lesson).content == "Piped"

    Path("rule.md").write_bytes("One\nCafé".encode("cp1252"))
    refused(sovara(f"lessons update {lesson} --content-file rule.md"), "invalid", "line 2")
    refused(sovara(f"lessons update {lesson} --content-file gone.md"), "not_found", "gone.md")


def test_update_keeps_what_is_left_out_and_adds_triggers_and_provenance(project, land):
    lesson = land(CREATE, "--always", "--trace-id", "one", "--trigger-kw", "old")["lesson_id"]

    land(f"lessons update {lesson} --title New --trigger-kw new")
    found = project.get(lesson)
    assert (found.title, found.content, found.always) == ("New", "C", True)
    assert (found.triggers.keywords, len(found.provenance)) == (("old", "new"), 1)

    land(f"lessons update {lesson} --no-always")
    land(f"lessons update {lesson} --remove-trigger old --trace-id two -p moved")
    found = project.get(lesson)
    assert (found.always, found.triggers.keywords, found.path) == (False, ("new",), "moved/")
    assert [entry.trace_id for entry in found.provenance] == ["one", "two"]


def test_update_takes_a_patch(project, land):
    lesson = project.publish("Old")
    patch = [
        {"op": "test", "path": "/title", "value": "Old"},
        {"op": "replace", "path": "/title", "value": "New"},
        {"op": "add", "path": "/triggers/files/-", "value": "*.py"},
    ]
    land(f"lessons update {lesson} --patch -", stdin=json.dumps(patch))
    assert (project.get(lesson).title, project.get(lesson).triggers.files) == ("New", ("*.py",))


def test_a_folder_may_repeat_a_title_but_not_a_lesson(sovara, project, land):
    first = land(CREATE)["lesson_id"]
    second = land(CREATE, "--content", "Other")["lesson_id"]
    elsewhere = land(CREATE, "--path", "elsewhere")["lesson_id"]
    with nothing_saved(project):
        for line in (
            CREATE,
            f"lessons update {second} --content C",
            f"lessons mv -i {elsewhere} /",
        ):
            assert refused(sovara(line), "duplicate", first)["lesson_id"] == first


def test_mkdir_makes_parents_and_may_be_repeated(project, land):
    rival = project.mkdir("a/b")
    land("lessons mkdir a/b")
    land("lessons mkdir a/b")
    project.land(rival)
    assert project.tree() == ["a/", "a/b/"]


def test_mv_renames_a_folder_or_joins_one_and_keeps_ids(project, land):
    lesson = project.publish("Inner", path="a/deep")
    project.publish("Resident", path="c")
    land("lessons mv a b")
    assert project.tree() == ["b/", "b/deep/", "b/deep/Inner", "c/", "c/Resident"]
    land("lessons mv b c")
    assert project.tree() == ["c/", "c/Resident", "c/deep/", "c/deep/Inner"]
    land(f"lessons mv -i {lesson} d")
    assert project.get(lesson).path == "d/"


def test_a_copy_has_a_new_id_and_no_source_key(project, land):
    project.publish_all(
        [{"title": "T", "content": "C", "when_to_use": "W", "path": "a", "source_key": "1"}]
    )
    original = project.ls("a").lessons[0].lesson_id
    land("lessons cp a b")
    land(f"lessons cp -i {original} c")
    found = project.ls(recursive=True).lessons
    assert [(one.path, one.source_key) for one in found] == [
        ("a/", "1"),
        ("b/", None),
        ("c/", None),
    ]
    assert len({lesson.lesson_id for lesson in found}) == 3


def test_rm_takes_lessons_or_a_folder(project, land):
    doomed = [project.publish(title, path="a") for title in "AB"]
    project.publish("C", path="b/deep")
    land("lessons rm", ",".join(doomed))
    land("lessons rm -r b")
    assert project.tree() == ["a/"]


def test_mixing_up_ids_and_folders_gets_the_missing_flag_as_a_hint(sovara, project):
    lesson = project.publish("Refunds", path="support")
    assert "Pass -r" in sovara("lessons rm support").error["hint"]
    assert "Pass -i" in sovara(f"lessons mv {lesson} billing").error["hint"]
    assert "Pass -i" in sovara(f"lessons cp {lesson} billing").error["hint"]
    assert "Pass -i" not in sovara("lessons mv suport billing").error["hint"]


@pytest.mark.parametrize(
    "edit",
    [
        CREATE,
        "lessons update {lesson} --title New",
        "lessons mkdir b",
        "lessons mv a b",
        "lessons cp a b",
        "lessons rm {lesson}",
        "lessons import one.jsonl",
        "lessons revert {revision}",
    ],
)
def test_every_edit_saves_to_a_proposal_under_a_guard(sovara, project, edit):
    Path("one.jsonl").write_text('{"title": "T", "content": "C", "when_to_use": "W"}')
    lesson, head = project.publish("Refunds", path="a"), project.head()
    line = edit.format(lesson=lesson, revision=head)
    draft = project.create_proposal()
    guarded = f"{line} --proposal {draft.proposal_id} --expected-revision {draft.revision_id}"

    saved = sovara(guarded).json

    assert saved["proposal_id"] == draft.proposal_id
    assert saved["revision_id"] == project.proposal(draft.proposal_id).revision_id
    assert project.diff(draft.proposal_id).changes
    with nothing_saved(project):
        stale = refused(sovara(guarded), "stale_revision", saved["revision_id"], 3)
    assert (stale["revision_id"], stale["production_revision_id"]) == (saved["revision_id"], head)
    told = sovara.text(line)
    assert "Production is unchanged." in told
    assert f"proposals diff {project.proposals().proposals[0].proposal_id[:8]}" in told
    assert (project.head(), len(project.proposals().proposals)) == (head, 2)


def test_a_guard_on_production_is_stale_only_if_what_the_edit_touches_changed(sovara, project):
    changed, untouched = project.publish("Changed"), project.publish("Untouched")
    guard = f"--title Mine --expected-revision {project.head()}"
    project.land(project.update(changed, content="Theirs"))
    with nothing_saved(project):
        refused(sovara(f"lessons update {changed} {guard}"), "stale_revision", "changed since", 3)
    assert sovara(f"lessons update {untouched} {guard}")["lesson_id"] == untouched


def test_a_second_lesson_with_the_same_title_overwrites_nothing(sovara):
    create = "lessons create --title 'Refund window' --when-to-use Refunds --path support/"
    for content in ("14 days", "30 days"):
        saved = sovara(create, "--content", content)
        assert sovara("lessons proposals apply", saved["proposal_id"]).code == 0

    lessons = sovara("lessons ls support")["lessons"]
    assert sorted((lesson["title"], lesson["content"]) for lesson in lessons) == [
        ("Refund window", "14 days"),
        ("Refund window", "30 days"),
    ]
