"""Importing an export into a project that has imported the same rule files."""

from pathlib import Path

import pytest

from sovara_wire.lessons import Triggers
from sovara_wire.tightening import Rule
from tests.support.corpus import Project
from tests.support.repository import Repository
from tests.support.rule_files import put

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
PUSH, SIGN, NPM, LINT = "- Never force-push.", "- Sign every commit.", "Use npm.", "Run the linter."
FILE = f"## Git\n{PUSH}\n{SIGN}\n\n## Tools\n{NPM}\n\n## Tests\n{LINT}\n"


def by_text(project):
    return {
        lesson.content: lesson for lesson in project.ls(recursive=True, with_content=True).lessons
    }


def rules(project):
    return [
        (x.title, x.content, x.triggers)
        for x in project.ls(recursive=True, with_content=True).lessons
    ]


@pytest.fixture
def repository(tmp_path, monkeypatch):
    made = Repository.new(tmp_path / "shop")
    monkeypatch.chdir(made.root)
    put({"AGENTS.md": FILE})
    return made


@pytest.fixture
def local(sovara, client, repository):
    """Its first section is split, its second has a trigger, and its third is as imported."""
    local = Project.new(client)
    local.apply(sovara("lessons import . --project-id", local.name)["proposal_id"])
    git, tools = (by_text(local)[text].lesson_id for text in (f"{PUSH}\n{SIGN}", NPM))
    pieces = [Rule(lesson_id=git, lines=n, title=f"{n}", when_to_use=f"Case {n}") for n in (1, 2)]
    local.land(local.split(pieces))
    local.land(local.update(tools, triggers=Triggers(commands=("yarn",))))
    sovara("lessons export ../exported --format jsonl --project-id", local.name)
    return local


def run_import(sovara, project, *arguments):
    result = sovara("lessons import", *arguments).json
    project.apply(result["proposal_id"])
    return result


@pytest.mark.parametrize("form", ["jsonl", "markdown"])
def test_each_rule_arrives_once_as_it_was_tightened(sovara, project, local, form):
    sovara(f"lessons export ../{form} --format {form} --project-id", local.name)
    run_import(sovara, project, ".")

    result = run_import(sovara, project, f"../{form}")

    assert (result["added"], result["removed"], result["clashes"]) == (3, 2, [])
    assert rules(project) == rules(local)
    for again in (".", f"../{form}"):
        assert sovara("lessons import", again)["proposal_id"] is None


def test_both_can_be_imported_at_once(sovara, project, local):
    run_import(sovara, project, ".", "../exported")

    assert rules(project) == rules(local)


def test_the_repository_may_have_gained_a_remote(sovara, project, local, repository):
    repository.git("remote", "add", "origin", "https://example.com/acme/shop.git")
    run_import(sovara, project, ".")

    run_import(sovara, project, "../exported")

    assert rules(project) == rules(local)


def test_another_repositorys_rules_are_left_alone(sovara, project, local, tmp_path, monkeypatch):
    monkeypatch.chdir(Repository.new(tmp_path / "other").root)
    Path("AGENTS.md").write_text(FILE)
    run_import(sovara, project, ".")

    assert run_import(sovara, project, "../exported")["removed"] == 0


def test_an_import_that_still_waits_is_named_and_can_be_added_to(sovara, project, local):
    waiting = sovara("lessons import .")["proposal_id"]

    assert f"--proposal {waiting[:8]}" in sovara("lessons import ../exported").error["hint"]

    run_import(sovara, project, "../exported", "--proposal", waiting)
    assert rules(project) == rules(local)


def test_newer_text_and_the_teams_own_work_are_kept(sovara, project, local):
    put({"AGENTS.md": FILE.replace(LINT, "Run the tests.")})
    run_import(sovara, project, ".")
    tools, tests = (by_text(project)[text].lesson_id for text in (NPM, "Run the tests."))
    project.land(project.update(tools, content="Use pnpm."))

    result = run_import(sovara, project, "../exported")

    assert sorted(clash["lesson_id"] for clash in result["clashes"]) == sorted([tools, tests])
    assert by_text(project).keys() == {PUSH, SIGN, "Use pnpm.", "Run the tests."}


@pytest.mark.parametrize("rule", [SIGN, NPM], ids=["split", "tuned"])
@pytest.mark.parametrize("added", ["\n- Never skip review.", " Really."], ids=["rule", "words"])
def test_text_that_the_file_gained_since_the_export_is_kept(sovara, project, local, rule, added):
    put({"AGENTS.md": FILE.replace(rule, rule + added)})
    run_import(sovara, project, ".")
    (newer,) = (lesson for text, lesson in by_text(project).items() if added in text)

    result = run_import(sovara, project, "../exported")

    assert by_text(project)[newer.content] == newer
    assert {clash["lesson_id"] for clash in result["clashes"]} == {newer.lesson_id}


def test_an_export_of_only_some_of_a_sections_rules_removes_none(sovara, project, local):
    local.land(local.remove(lesson_ids=[by_text(local)[SIGN].lesson_id]))
    sovara("lessons export ../exported --format jsonl --project-id", local.name)
    run_import(sovara, project, ".")

    result = run_import(sovara, project, "../exported")

    kept = by_text(project)[f"{PUSH}\n{SIGN}"]
    assert [clash["lesson_id"] for clash in result["clashes"]] == [kept.lesson_id]


@pytest.mark.parametrize("form", ["jsonl", "markdown"])
def test_nor_does_one_piece_of_a_section_that_was_edited_and_then_split(
    sovara, client, project, repository, form
):
    local = Project.new(client)
    run_import(sovara, local, ".", "--project-id", local.name)
    git = by_text(local)[f"{PUSH}\n{SIGN}"].lesson_id
    local.land(local.update(git, content=f"- Push gently.\n{SIGN}"))
    local.land(local.split([Rule(lesson_id=git, lines=1, title="Push", when_to_use="Pushing")]))
    local.land(local.remove(lesson_ids=[by_text(local)[SIGN].lesson_id]))
    sovara(f"lessons export ../exported --format {form} --project-id", local.name)
    run_import(sovara, project, ".")

    result = sovara("lessons import ../exported").json

    kept = by_text(project)[f"{PUSH}\n{SIGN}"]
    assert result["removed"] == 0
    assert [clash["lesson_id"] for clash in result["clashes"]] == [kept.lesson_id]


def test_an_exported_rule_that_was_dropped_before_replaces_nothing(sovara, project, local):
    first = sovara("lessons import ../exported")["proposal_id"]
    project.drop_changes(first, [by_text(local)[NPM].lesson_id])
    project.apply(first)
    run_import(sovara, project, ".")
    assert NPM in by_text(project)

    assert sovara("lessons import ../exported")["removed"] == 0
    assert sovara("lessons import ../exported --include-dropped")["removed"] == 1


def test_a_reworded_rule_still_replaces_its_section(sovara, project, local):
    local.land(local.update(by_text(local)[SIGN].lesson_id, content="Use GPG."))
    sovara("lessons export ../exported --format jsonl --project-id", local.name)
    run_import(sovara, project, ".")

    assert run_import(sovara, project, "../exported")["clashes"] == []
    assert rules(project) == rules(local)


@pytest.mark.parametrize("left", [SIGN, f"{SIGN}\n- Never skip review."], ids=["same", "grown"])
def test_a_rule_that_was_moved_out_of_the_file_arrives(sovara, project, local, left):
    put({"AGENTS.md": FILE.replace(f"{PUSH}\n{SIGN}", left)})
    run_import(sovara, project, ".")

    run_import(sovara, project, "../exported")

    assert by_text(project).keys() == {PUSH, left, NPM, LINT}


def test_the_same_text_with_other_triggers_is_a_clash(sovara, project, local):
    run_import(sovara, project, ".")
    tools = by_text(project)[NPM].lesson_id
    project.land(project.update(tools, triggers=Triggers(commands=("pnpm",))))

    result = run_import(sovara, project, "../exported")

    assert [clash["lesson_id"] for clash in result["clashes"]] == [tools]


def test_a_removed_rule_can_be_restored_beside_the_rest_of_its_section(sovara, local):
    before = rules(local)
    local.land(local.remove(lesson_ids=[by_text(local)[SIGN].lesson_id]))

    run_import(sovara, local, "../exported", "--project-id", local.name)

    assert rules(local) == before
