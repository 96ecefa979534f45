"""Export: what it writes, and the files that it must leave alone."""

import json
from pathlib import Path

import pytest

from sovara_cli.formats.folders.lesson_folder import MANIFEST
from sovara_cli.formats.registry import EXPORTS
from sovara_cli.formats.shared.format import OneFile
from tests.support.corpus import numbered

OUT = Path("out")


def tree(folder=OUT):
    files = (file for file in sorted(folder.rglob("*")) if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def file_of(lesson_id):
    (file,) = OUT.rglob(f"*-{lesson_id[:8]}.md")
    return file


def test_two_lessons_with_one_title_both_survive(sovara, project):
    texts = ["Refunds close after 14 days.", "Refunds close after 30 days."]
    keys = [project.publish("Refund window", text, path="support") for text in texts]

    result = sovara("lessons export out")

    assert (result["lessons"], result["written"], result["not_carried"]) == (2, 2, {})
    for key, text in zip(keys, texts, strict=True):
        written = (OUT / f"support/refund-window-{key[:8]}.md").read_text()
        assert written.endswith(f"\n{text}\n")
        assert "path:" not in written
    manifest = json.loads((OUT / MANIFEST).read_text())
    assert manifest["project_id"] == project.status().project.project_id
    assert manifest["revision_id"] == project.head()


def test_exporting_twice_gives_the_same_bytes_and_formats_share_a_folder(sovara, project):
    project.publish_all(numbered(3, path="a/b"))
    for name in EXPORTS:
        assert sovara("lessons export out --format", name)["removed"] == 0
    first = tree()

    for name in EXPORTS:
        assert sovara("lessons export out --format", name)["written"] == 0
        assert sovara("lessons export other --format", name)["written"] > 0

    counts = [1 if isinstance(layout, OneFile) else 3 for layout in EXPORTS.values()]
    assert len(first.keys() - {MANIFEST}) == sum(counts)
    assert MANIFEST in first
    assert tree() == tree(Path("other")) == first


def test_a_folder_the_past_and_a_proposal(sovara, project):
    key = project.publish("Inner", path="support/refunds")
    past = project.head()
    project.publish("Outer", path="billing")
    draft = project.propose("Proposed", path="support/a:b")
    project.mkdir("support/empty", proposal=draft.proposal_id)

    assert sovara("lessons export past --at", past)["lessons"] == 1
    result = sovara(r"lessons export out --path '\support' --proposal", draft.proposal_id)

    assert result["not_carried"] == {"empty_folders": 1}
    assert file_of(key).parent == OUT / "refunds"
    assert file_of(draft.lesson_id).parent == OUT / "a_b"
    assert "path: /a:b/\n" in file_of(draft.lesson_id).read_text()
    assert sovara("lessons export nowhere --path missing").error["code"] == "not_found"
    assert not Path("nowhere").exists()


def test_files_follow_their_lessons_even_after_git_changes_line_endings(sovara, project):
    gone, changed, _ = (project.publish(title, path=title) for title in ("a", "b", "c"))
    sovara("lessons export out")
    (OUT / "notes.md").write_text("Mine")
    for name, data in tree().items():
        (OUT / name).write_bytes(data.replace(b"\n", b"\r\n"))
    project.land(project.remove(lesson_ids=[gone]))
    project.land(project.update(changed, content="New."))

    shown = sovara.text("lessons export out")

    assert "1 file written, 1 unchanged, 1 removed." in shown
    assert {entry.name for entry in OUT.iterdir()} == {MANIFEST, "b", "c", "notes.md"}
    assert file_of(changed).read_text().endswith("New.\n")


@pytest.mark.parametrize("change", [{"content": "New."}, {"title": "Renamed"}])
def test_an_edited_file_stops_the_export_before_anything_is_written(sovara, project, change):
    key = project.publish("Zebra")
    sovara("lessons export out")
    file_of(key).write_text("Mine now")
    project.land(project.update(key, **change))
    project.publish("Aardvark")
    before = tree()

    error = sovara("lessons export out").error

    assert error["files"] == [file_of(key).name]
    assert "was edited" in error["message"]
    assert tree() == before


def test_an_edited_file_outlives_its_lesson(sovara, project):
    key = project.publish("Gone")
    sovara("lessons export out")
    file_of(key).write_text("Mine now")
    project.land(project.remove(lesson_ids=[key]))

    assert sovara("lessons export out")["kept"] == [file_of(key).name]
    assert file_of(key).read_text() == "Mine now"


@pytest.mark.parametrize("name", ["AGENTS.md", MANIFEST])
def test_a_file_that_export_did_not_write_is_not_replaced(sovara, project, name):
    project.publish("Refunds")
    OUT.mkdir()
    (OUT / name).write_text("{}")

    assert name in sovara("lessons export out --format agents-md").error["message"]
    assert tree() == {name: b"{}"}


@pytest.mark.parametrize("obstacle", ["folder link", "file link", "manifest link", "loop", "file"])
def test_nothing_is_written_through_a_link_or_over_a_file(sovara, project, obstacle):
    name = f"a/rule-{project.publish('Rule', path='a')[:8]}.md"
    outside = Path("outside").absolute()
    outside.mkdir()
    (OUT / "a" if obstacle == "file link" else OUT).mkdir(parents=True)
    links = {
        "folder link": ("a", outside),
        "file link": (name, outside / "file"),
        "manifest link": (MANIFEST, outside / "file"),
        "loop": ("a", "a"),
    }
    if obstacle == "file":
        (OUT / "a").write_text("Mine")
    else:
        (OUT / links[obstacle][0]).symlink_to(links[obstacle][1])

    assert sovara("lessons export out").error["code"] == "invalid"
    assert tree(outside) == {}
    assert not (OUT / MANIFEST).is_file()


def test_a_manifest_cannot_have_other_files_removed(sovara, project):
    key = project.publish("Rule")
    sovara("lessons export out")
    own, manifest = file_of(key), json.loads((OUT / MANIFEST).read_text())
    for folder in (Path("outside"), OUT / ".git"):
        folder.mkdir()
    (OUT / "link").symlink_to("../outside")
    names = ["../x-00000000.md", str(Path("y-00000000.md").absolute()), "link/z-00000000.md"]
    names += [".git/x-00000000.md", "notes.md"]
    for name in names:
        (OUT / name).write_bytes(own.read_bytes())
        manifest["files"][name] = manifest["files"][own.name]
    (OUT / MANIFEST).write_text(json.dumps(manifest))

    assert sovara("lessons export out")["removed"] == 0
    assert [name for name in names if not (OUT / name).exists()] == []


@pytest.mark.parametrize("renames", range(5))
def test_an_interrupted_export_still_knows_its_files(sovara, project, monkeypatch, renames):
    def publish(version):
        lessons = [
            {**lesson, "content": version, "source_key": lesson["title"]}
            for lesson in numbered(2 if version == "first" else 3)
        ]
        project.publish_all(lessons)

    publish("first")
    sovara("lessons export out")
    publish("second")
    rename, allowed = Path.replace, iter(range(renames))

    def until_interrupted(draft, target):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        return rename(draft, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", until_interrupted)
        assert sovara("lessons export out").code == 130
    publish("third")

    assert sovara("lessons export out")["written"] == 3
    sovara("lessons export fresh")
    assert tree() == tree(Path("fresh"))


@pytest.mark.parametrize("directory", ["", "file"])
def test_the_destination_must_be_a_folder(sovara, directory):
    Path("file").write_text("Mine")
    assert sovara("lessons export", directory).error["code"] == "invalid"
    assert not Path(MANIFEST).exists()
