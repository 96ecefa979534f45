"""A file under a new name must not leave its old lessons beside the new ones."""

import re

import pytest

from tests.support.repository import Repository

FORMATS = {
    "md": "---\ntitle: Refund window\nwhen_to_use: A refund\n---\nRefund within {} days.",
    "csv": "title,content,when_to_use\nRefund window,Refund within {} days.,A refund\n",
    "jsonl": '{{"id": "1", "title": "Refund window", "content": "Refund within {} days.", '
    '"when_to_use": "A refund"}}',
}


@pytest.fixture
def write(tmp_path):
    Repository.new(tmp_path)

    def write(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    return write


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(
    ("new", "flags"), [("old/money", ""), ("new/refunds", ""), ("old/money", "--source handbook")]
)
def test_a_renamed_file_updates_or_is_refused(project, sovara, write, tmp_path, suffix, new, flags):
    write(f"old/refunds.{suffix}", FORMATS[suffix].format(30))
    project.apply(sovara(f"lessons import old {flags}")["proposal_id"])
    (tmp_path / f"old/refunds.{suffix}").unlink()
    write(f"{new}.{suffix}", FORMATS[suffix].format(14))
    command = f"lessons import {new.partition('/')[0]} {flags}"

    result = sovara(command)
    # Under --source, only a Markdown lesson is known by its file's name.
    if not flags or suffix == "md":
        assert f"old/refunds.{suffix}" in result.error["message"]
        assert project.proposals().proposals == []
        result = sovara(command + " " + re.search(r"--renamed \S+ \S+", result.error["hint"])[0])
    assert (result["added"], result["updated"]) == (0, 1)
    project.apply(result["proposal_id"])
    assert sovara(command)["unchanged"] == 1


def test_separate_files_are_imported_side_by_side(project, sovara, write):
    write("eu.jsonl", FORMATS["jsonl"].format(14))
    write("us.jsonl", FORMATS["jsonl"].format(30))
    write("git.jsonl", '{"id": "1", "title": "Git", "content": "Rebase.", "when_to_use": "Merges"}')
    write("AGENTS.md", "# Style\n\nUse tabs.")
    write("CLAUDE.md", "# Style\n\nUse short names.")

    for arguments in ("eu.jsonl", "git.jsonl", "AGENTS.md", "CLAUDE.md", "us.jsonl --separate"):
        project.apply(sovara(f"lessons import {arguments}")["proposal_id"])

    write("us.jsonl", FORMATS["jsonl"].format(60))
    assert sovara("lessons import us.jsonl")["updated"] == 1
    assert len(project.ls(recursive=True).lessons) == 5


@pytest.mark.parametrize(
    ("first", "second", "hint"),
    [("", "--source a", "leave out --source"), ("--source a", "--source b", "pass --source a")],
)
def test_markdown_under_another_source_is_refused(project, sovara, write, first, second, hint):
    write("refunds.md", FORMATS["md"].format(30))
    project.apply(sovara(f"lessons import refunds.md {first}")["proposal_id"])
    write("refunds.md", FORMATS["md"].format(14))

    assert hint in sovara(f"lessons import refunds.md {second}").error["hint"]
    assert sovara(f"lessons import refunds.md {first}")["updated"] == 1


def test_an_edited_line_with_no_id_is_not_added_beside_its_old_text(project, sovara, write):
    line = FORMATS["jsonl"].replace('"id": "1", ', "")
    write("rules.jsonl", line.format(30))
    project.apply(sovara("lessons import rules.jsonl")["proposal_id"])
    write("rules.jsonl", f"{line.format(30)}\n{line.format(14)}")
    assert sovara("lessons import rules.jsonl --dry-run")["added"] == 1
    write("rules.jsonl", line.format(14))

    hint = sovara("lessons import rules.jsonl").error["hint"]

    field = re.search(r'"lesson_id": "\w+"', hint)[0]
    write("rules.jsonl", line.format(14).replace("{", f"{{{field}, ", 1))
    result = sovara("lessons import rules.jsonl")
    assert (result["added"], result["updated"]) == (0, 1)
