"""Importing a repository's rule files again."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from sovara_cli.assistants.rule_import import drift
from sovara_wire.edits import ImportedLesson
from sovara_wire.lessons import Triggers, content_hash
from sovara_wire.tightening import Rule
from tests.support.refusals import refused
from tests.support.repository import Repository
from tests.support.rule_files import put

TOOLS = "## Tools\nUse npm to install packages.\n"
TESTS = "## Tests\nRun the linter before a commit.\n"
RULES = ["- Never force-push to main.", "- Sign every commit.", "- Rebase before you merge."]


@pytest.fixture
def again(sovara, project):
    """Writes files, imports and applies, and returns what was added, updated and removed."""
    Repository.new(Path())

    def import_again(files, name="."):
        put(files)
        result = sovara("lessons import", name)
        if result["proposal_id"]:
            project.apply(result["proposal_id"])
        assert sovara("lessons import", name)["proposal_id"] is None
        import_again.clashes = [clash["lesson_id"] for clash in result["clashes"]]
        return result["added"], result["updated"], result["removed"]

    return import_again


def lessons(project):
    return project.ls(recursive=True, with_content=True).lessons


def contents(project):
    return sorted(lesson.content for lesson in lessons(project))


def edit(project, lesson, **fields):
    project.apply(project.update(lesson.lesson_id, **fields).proposal_id)


def split(project):
    """The only lesson becomes one for each of its lines."""
    (whole,) = lessons(project)
    rules = [
        ImportedLesson(
            title=f"{whole.title} > {number}",
            content=text,
            when_to_use=f"Rule {number}",
            triggers=Triggers(commands=("git",)),
            source=whole.source,
            imported_from=replace(whole.imported_from, content_hash=content_hash(text)),
        )
        for number, text in enumerate(whole.content.split("\n"))
    ]
    proposal = project.import_lessons(rules, separate=True).proposal_id
    project.remove(lesson_ids=[whole.lesson_id], proposal=proposal)
    project.apply(proposal)
    return lessons(project)


def git_section(rules, heading="Git"):
    return {"AGENTS.md": "\n".join([f"## {heading}", *rules])}


def test_an_edit_keeps_what_was_tuned_on_the_server(again, project):
    again({"AGENTS.md": TOOLS})
    tuned = {"when_to_use": "Adding a package", "always": False, "enforce": "block"}
    edit(project, lessons(project)[0], triggers=Triggers(("*.json",), ("npm",)), **tuned)
    (before,) = lessons(project)

    assert again({"AGENTS.md": "## Packages\nUse pnpm to install packages."}) == (0, 1, 0)

    (after,) = lessons(project)
    assert (after.title, after.content) == ("Packages", "Use pnpm to install packages.")
    for name in ("lesson_id", "triggers", *tuned):
        assert getattr(after, name) == getattr(before, name)


def test_a_field_that_the_file_changed_too_is_the_file_s(again, project):
    again({".cursor/rules/a.mdc": "---\ndescription: Old\nglobs: *.py,*.c\n---\nText"})
    edit(project, lessons(project)[0], when_to_use="Tuned", triggers=Triggers(("*.sql",)))
    again({".cursor/rules/a.mdc": "---\ndescription: New\nglobs: *.py,*.go\n---\nText"})
    (lesson,) = lessons(project)
    assert (lesson.when_to_use, lesson.triggers.files) == ("New", ("*.py", "*.sql", "*.go"))


def test_a_renamed_file_keeps_its_lessons(again, project):
    again({"api/AGENTS.md": TOOLS + TESTS})
    before = [lesson.lesson_id for lesson in lessons(project)]
    Path("api").rename("web")
    assert again({}, "web/AGENTS.md") == (0, 2, 0)
    found = [(x.lesson_id, x.path, x.triggers.files, x.source) for x in lessons(project)]
    assert found == [(key, "web/", ("web/**",), "web/AGENTS.md") for key in before]


def test_deleted_sections_and_files_are_removed(again, project, sovara):
    put({"CLAUDE.local.md": "Mine", "style.md": "Be brief.", "docs/a.txt": ""})
    again({}, "CLAUDE.local.md")
    again({"AGENTS.md": "@style.md\n" + TOOLS + TESTS, "api/AGENTS.md": "Version each route."})
    Path("api/AGENTS.md").unlink()
    assert again({"AGENTS.md": TOOLS}, "AGENTS.md") == (0, 0, 1)
    assert sovara("lessons import api --dry-run")["removed"] == 1
    refused(sovara("lessons import docs"), "not_found", "docs holds no rule file")
    assert again({}) == (0, 0, 2)
    assert contents(project) == ["Mine", "Use npm to install packages."]


def test_an_unreadable_file_loses_no_lesson(again):
    again({"AGENTS.md": TOOLS + "@style.md", "style.md": "Be brief."})
    Path("AGENTS.md").write_bytes(b"caf\xe9")
    assert again({}) == (0, 0, 0)


def test_text_that_was_changed_on_the_server_is_never_reverted(again, project):
    again({"AGENTS.md": TOOLS})
    (lesson,) = lessons(project)
    edit(project, lesson, content="Use yarn.")
    assert (again({}), again.clashes) == ((0, 0, 0), [])
    for text in ("## Tools\nUse bun.", ""):
        assert (again({"AGENTS.md": text}), again.clashes) == ((0, 0, 0), [lesson.lesson_id])
    assert (again({"AGENTS.md": "## Tools\nUse yarn."}), again.clashes) == ((0, 1, 0), [])
    assert not project.get(lesson.lesson_id).differs_from_file


def test_a_copy_of_a_file_is_imported_once(again, project):
    assert again({"AGENTS.md": f"# Agents\n{TOOLS}", "CLAUDE.md": f"# Claude\n{TOOLS}"}) == (
        1,
        0,
        0,
    )
    Path("AGENTS.md").unlink()
    assert again({}) == (0, 1, 0)
    assert lessons(project)[0].imported_from.file == "CLAUDE.md"


def test_repositories_with_one_name_keep_their_own_rules(again, project):
    for owner in "ab":
        Repository.new(Path(owner, "shop"))
        rules = {f"{owner}/shop/AGENTS.md": f"{TESTS}## Owner\nTeam {owner}"}
        assert again(rules, f"{owner}/shop") == (2, 0, 0)
    assert again({"a/shop/AGENTS.md": TESTS}, "a/shop") == (0, 0, 1)
    assert contents(project) == ["Run the linter before a commit."] * 2 + ["Team b"]


def test_a_repository_that_gains_a_remote_keeps_its_lessons(again, project):
    again({"AGENTS.md": TOOLS})
    Repository(Path()).git("remote", "add", "origin", "git@example.com:acme/shop.git")
    assert again({}) == (0, 1, 0)
    assert lessons(project)[0].imported_from.repository == "example.com/acme/shop"


def test_a_split_section_changes_rule_by_rule(again, project):
    again(git_section(RULES))
    ban, signing, _ = split(project)
    assert again({}) == (0, 0, 0)

    edited = [RULES[0], "- Sign every tag and commit.", "- Keep 72 columns."]
    added, _, removed = again(git_section(edited, "Version control"))

    assert (added, removed, contents(project)) == (1, 1, sorted(edited))
    now = project.get(signing.lesson_id)
    assert (now.content, now.when_to_use, now.always) == (edited[1], "Rule 1", False)
    assert project.get(ban.lesson_id).title == "Version control > 0"
    assert again({"AGENTS.md": TESTS}) == (1, 0, 3)


def test_only_the_split_rule_that_changed_is_touched_and_a_change_can_be_undone(again, project):
    again(git_section(RULES))
    split(project)
    assert again(git_section([*RULES[:2], "- Rebase before you merge it."])) == (0, 1, 0)
    for rules in (RULES, RULES[:2], RULES, [*RULES, "- Keep 72 columns."], RULES):
        again(git_section(rules))
        assert contents(project) == sorted(rules)


def test_a_split_rule_that_the_server_changed_or_dropped_does_not_come_back(again, project):
    again(git_section(RULES))
    ban, signing, _ = split(project)
    edit(project, ban, content="No rewriting of history.")
    project.apply(project.remove(lesson_ids=[signing.lesson_id]).proposal_id)
    assert again({}) == (0, 0, 0)
    assert again(git_section([RULES[0], RULES[2], "- Keep 72 columns."]))[0] == 1
    assert contents(project) == ["- Keep 72 columns.", RULES[2], "No rewriting of history."]


@pytest.mark.parametrize("moved", [1, 3])
def test_rules_that_were_moved_out_stay(again, project, moved):
    again(git_section(RULES))
    put({".sovara-moved": "".join(f"{x.lesson_id} {x.title}\n" for x in split(project)[:moved])})
    assert again(git_section(RULES[moved:])) == (0, 0, 0)
    assert again({"AGENTS.md": TESTS}) == (1, 0, 3 - moved)


@pytest.mark.parametrize(("source", "prefix"), [("AGENTS.md", ""), ("shop", "AGENTS.md#")])
def test_lessons_with_no_record_of_their_file_are_adopted(sovara, project, source, prefix):
    Repository.new(Path())
    sections = {"Tools": "Use npm.", "Tests": "Run the linter before a commit.", "Old": "Gone"}
    earlier = [
        ImportedLesson(
            title=key, content=text, when_to_use=key, source=source, source_key=prefix + key
        )
        for key, text in sections.items()
    ]
    project.apply(project.import_lessons(earlier).proposal_id)
    _, tests, tools = lessons(project)
    edit(project, tests, when_to_use="Committing")

    put({"AGENTS.md": "# Shop\n" + TOOLS + TESTS})
    project.apply(sovara("lessons import .", *["--source", source] * bool(prefix))["proposal_id"])

    assert [(x.lesson_id, x.when_to_use, x.content, x.always) for x in lessons(project)] == [
        (tests.lesson_id, "Committing", tests.content, True),
        (tools.lesson_id, "Shop > Tools", "Use npm to install packages.", True),
    ]


def test_lessons_with_no_record_go_only_with_a_file_that_git_knew(again, project):
    put({"api/AGENTS.md": TOOLS})
    Repository(Path()).commit()
    Path("api/AGENTS.md").unlink()
    earlier = [
        ImportedLesson(title="A", content=name, when_to_use="A", source=name, source_key="A")
        for name in ("api/AGENTS.md", "elsewhere/AGENTS.md")
    ]
    project.apply(project.import_lessons(earlier).proposal_id)
    assert again({"AGENTS.md": TESTS}) == (1, 0, 1)
    assert "elsewhere/AGENTS.md" in contents(project)


def test_the_lead_in_of_a_moved_rule_is_not_a_new_rule(again, project):
    again(git_section(["Always:", *RULES[1:]]))
    lead_in, signing, _ = split(project)
    joined = f"{lead_in.content}\n{signing.content}"
    edit(project, signing, content=joined)
    project.apply(project.remove(lesson_ids=[lead_in.lesson_id]).proposal_id)
    put({".sovara-moved": signing.lesson_id})
    assert again(git_section(["Always:", RULES[2]])) == (0, 0, 0)


def test_a_document_that_gains_sections_is_not_doubled_and_loses_nothing(again, project):
    again({"policy.md": "# Refunds\nIn 14 days."}, "policy.md")
    assert again({"policy.md": "# Refunds\nIn 30 days.\n# Returns\nFree."}, "policy.md") == (
        1,
        1,
        0,
    )
    assert again({"policy.md": "# Gifts\nNo.\n# Refunds\nIn 30 days."}, "policy.md") == (1, 0, 0)
    assert contents(project) == ["Free.", "In 30 days.", "No."]


def test_drift_names_the_files_that_differ_from_production(sovara, project, client):
    Repository.new(Path())
    put({"AGENTS.md": TOOLS, "api/AGENTS.md": TESTS})
    project.apply(sovara("lessons import . --path shop --source shop")["proposal_id"])
    assert drift(client, project.name, Path.cwd()).changed_files == []
    put({"AGENTS.md": TOOLS.replace("npm", "pnpm")})
    Path("api/AGENTS.md").unlink()
    found = drift(client, project.name, Path.cwd())
    assert (found.changed_files, found.proposal_id) == (["AGENTS.md", "api/AGENTS.md"], None)


def test_a_deleted_rule_does_not_follow_its_twin_in_another_section(again, project):
    again(git_section(RULES))
    split(project)
    releases = f"## Releases\n{RULES[1]}\n- Tag it.\n"
    again({"AGENTS.md": releases + git_section(RULES)["AGENTS.md"]})
    again({"AGENTS.md": releases + git_section(RULES[::2])["AGENTS.md"]})
    assert [x.title for x in lessons(project) if RULES[1] in x.content] == ["Releases"]


def mesh(rule, summary="Databases"):
    lesson = {"rule": rule, "status": "active", "topics": ["db"], "triggers": ["g"]}
    graph = {
        "version": 2,
        "lessons": {"a": lesson},
        "topics": {"db": {"summary": summary}},
        "triggers": {"g": {"kind": "file_glob", "pattern": "db/**"}},
    }
    return {".agentsmesh/lessons/lessons.json": json.dumps(graph)}


@pytest.mark.parametrize("files", [mesh, lambda rule: {"AGENTS.md": f"## Data\n{rule}"}])
def test_rule_files_that_no_repository_tracks_keep_what_was_tuned(sovara, project, files):
    put(files("Back up first."))
    project.apply(sovara("lessons import .")["proposal_id"])
    tuned = {"when_to_use": "Migrating", "always": False}
    edit(project, lessons(project)[0], triggers=Triggers(("*.sql",), ("psql",)), **tuned)
    (before,) = lessons(project)
    assert sovara("lessons import .")["proposal_id"] is None

    put(files("Back up twice."))
    result = sovara("lessons import .").json
    project.apply(result["proposal_id"])

    (after,) = lessons(project)
    assert after.content == "Back up twice."
    for name in ("lesson_id", "triggers", *tuned):
        assert getattr(after, name) == getattr(before, name)
    assert "keeps its when_to_use" in result["skipped"][0]["reason"]


def test_a_new_value_in_an_untracked_rule_file_replaces_a_tuned_one(sovara, project):
    put(mesh("Back up first."))
    project.apply(sovara("lessons import .")["proposal_id"])
    edit(project, lessons(project)[0], when_to_use="Migrating")
    put(mesh("Back up first.", "Changing a schema"))
    project.apply(sovara("lessons import .")["proposal_id"])
    assert lessons(project)[0].when_to_use == "Changing a schema"


@pytest.mark.parametrize("becomes_a_repository", [False, True])
def test_a_section_that_was_split_with_no_record_of_its_file_does_not_come_back(
    sovara, project, becomes_a_repository
):
    put(git_section(RULES))
    project.apply(sovara("lessons import . --source shop")["proposal_id"])
    (whole,) = lessons(project)
    rule = Rule(lesson_id=whole.lesson_id, lines=1, title="Pushing", when_to_use="Pushing")
    project.land(project.split([rule]))
    if becomes_a_repository:
        Repository.new(Path())

    result = sovara("lessons import . --source shop").json

    assert result["proposal_id"] is None
    assert "was split" in result["skipped"][0]["reason"]


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("# Tea\n\nBrew it.\n", "Remove 1 imported lesson"),
        ("# Tea\n\nBrew it well.\n", "Import 1 lesson from AGENTS.md, and remove 1"),
    ],
)
def test_a_proposals_title_tells_removals_from_imports(again, sovara, project, text, title):
    again({"AGENTS.md": "# Tea\n\nBrew it.\n\n# Faxes\n\nSend none.\n"})
    put({"AGENTS.md": text})

    assert project.proposal(sovara("lessons import .")["proposal_id"]).title == title
