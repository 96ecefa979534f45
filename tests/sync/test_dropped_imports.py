"""What was dropped from an import is not offered again until its source changes."""

import json
from pathlib import Path

import pytest

from sovara_cli.assistants.setup.drift import differences
from sovara_cli.assistants.setup.server_setup import RuleFiles
from sovara_wire.edits import ImportedLesson
from sovara_wire.tightening import Rule
from tests.support.repository import Repository
from tests.support.rule_files import put

on_sqlite = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
FRONT = "---\ntitle: Faxes\nwhen_to_use: Faxing\n---\n"
FILES = {
    "AGENTS.md": lambda text: f"## Faxes\n{text}\n",
    ".cursor/rules/faxes.mdc": lambda text: f"---\ndescription: Faxing\n---\n{text}\n",
    "faxes.md": lambda text: f"{FRONT}{text}\n",
    "faxes.csv": lambda text: f"title,content,when_to_use\nFaxes,{text},Faxing\n",
    "faxes.jsonl": lambda text: json.dumps({"title": "Faxes", "content": text, "when_to_use": "F"}),
}


def drop(project, proposal, chosen=lambda change: True):
    """Drops the chosen changes, and publishes the others."""
    changes = project.diff(proposal).changes
    project.drop_changes(proposal, [change.lesson_id for change in changes if chosen(change)])
    project.apply(proposal)


def counts(result):
    return result["added"], result["updated"], result["removed"], len(result["skipped"])


def problems(project):
    return [message for message, _ in differences(project.client, project.name, Path.cwd())]


@on_sqlite
@pytest.mark.parametrize("name", FILES)
def test_an_addition_waits_for_its_source_to_change(sovara, project, name):
    Repository.new(Path())
    put({name: FILES[name]("Send a fax.")})
    drop(project, sovara("lessons import", name)["proposal_id"])

    again = sovara("lessons import", name)
    assert (again["proposal_id"], counts(again)) == (None, (0, 0, 0, 1))
    assert "--include-dropped" in again["skipped"][0]["reason"]
    assert counts(sovara("lessons import --include-dropped --dry-run", name)) == (1, 0, 0, 0)
    put({name: FILES[name]("Send no fax.")})
    assert counts(sovara("lessons import --dry-run", name)) == (1, 0, 0, 0)

    put({name: FILES[name]("Send a fax.")})
    assert counts(sovara("lessons import", name)) == (0, 0, 0, 1)
    assert counts(sovara("lessons import --include-dropped", name)) == (1, 0, 0, 0)
    assert counts(sovara("lessons import", name)) == (1, 0, 0, 0)


def test_an_update_waits_whatever_the_server_or_other_lines_do(project):
    def imported(content, location="rules.jsonl:1"):
        fields = {"title": "T", "when_to_use": "W", "source": "s", "lesson_id": "k"}
        return project.import_lessons(
            [ImportedLesson(content=content, location=location, **fields)]
        )

    project.land(imported("One."))
    (lesson,) = project.ls().lessons
    drop(project, imported("Two.").proposal_id)
    project.land(project.update(lesson.lesson_id, always=True))

    assert imported("Two.", "rules.jsonl:9").kept_by_drop == [lesson.lesson_id]
    project.land(imported("Three."))
    assert imported("Two.").updated == 1


@on_sqlite
def test_doctor_and_onboard_tell_the_truth_of_dropped_rules(sovara, project):
    Repository.new(Path())
    first = "## Tools\nUse npm.\n## Tests\nRun the linter.\n## Style\nBe brief.\n"
    second = "## Tools\nUse pnpm.\n## Style\nBe brief.\n## Faxes\nSend none at all.\n"
    put({"AGENTS.md": first})
    project.apply(sovara("lessons import .")["proposal_id"])
    put({"AGENTS.md": second, "CLAUDE.md": "## Faxes\nSend none at all.\n"})
    offered = sovara("lessons import .")
    assert counts(offered) == (1, 1, 1, 1)
    drop(project, offered["proposal_id"])

    # Nor is the copy in CLAUDE.md offered in its twin's place.
    assert counts(sovara("lessons import .")) == (0, 0, 0, 4)
    notices = []
    assert RuleFiles(Path.cwd(), notices.append).count_to_propose(project.client, project.name) == 0
    assert "leaves out 3 changes that someone dropped" in notices[-1]
    found = problems(project)
    assert sorted(message.split('"')[1] for message in found) == ["Tests", "Tools"]
    assert all("not delivered here" in each and "was dropped" in each for each in found)

    # Once the section has been back, deleting it is a new change.
    Path("CLAUDE.md").unlink()
    put({"AGENTS.md": first})
    assert (counts(sovara("lessons import .")), problems(project)) == ((0, 0, 0, 0), [])
    put({"AGENTS.md": second})
    assert counts(sovara("lessons import .")) == (1, 1, 1, 0)


@on_sqlite
def test_a_rule_dropped_from_a_split_section_can_be_had_back(sovara, project):
    Repository.new(Path())
    put({"AGENTS.md": "## Git\n- Sign every commit.\n- Rebase before you merge.\n"})
    project.apply(sovara("lessons import .")["proposal_id"])
    (whole,) = project.ls(recursive=True).lessons
    project.land(
        project.split([Rule(lesson_id=whole.lesson_id, lines=1, title="A", when_to_use="B")])
    )
    rules = "## Git\n- Sign every commit today.\n- Rebase before you merge it.\n- Write no fax.\n"
    put({"AGENTS.md": rules})
    offered = sovara("lessons import .")
    assert counts(offered) == (1, 2, 0, 0)
    project.drop_changes(
        offered["proposal_id"],
        [c.lesson_id for c in project.diff(offered["proposal_id"]).changes if c.kind == "added"],
    )
    assert project.proposal(offered["proposal_id"]).title == "Import 2 lessons from AGENTS.md"
    project.apply(offered["proposal_id"])

    assert counts(sovara("lessons import .")) == (0, 0, 0, 1)
    assert counts(sovara("lessons import . --include-dropped")) == (1, 0, 0, 0)


@on_sqlite
def test_a_removal_by_hand_that_is_dropped_says_nothing_of_imports(sovara, project):
    Repository.new(Path())
    put({"AGENTS.md": "## Tools\nUse npm.\n## Tests\nRun the linter.\n"})
    project.apply(sovara("lessons import .")["proposal_id"])
    lessons = [each.lesson_id for each in project.ls(recursive=True).lessons]
    drop(project, project.remove(lesson_ids=lessons).proposal_id)

    put({"AGENTS.md": "## Tools\nUse npm.\n"})
    assert counts(sovara("lessons import .")) == (0, 0, 1, 0)


@on_sqlite
def test_a_piece_of_what_was_imported_and_split_in_one_proposal_counts_too(sovara, project):
    Repository.new(Path())
    put({"AGENTS.md": "## Git\n- Sign every commit.\n- Write no fax.\n"})
    key = sovara("lessons import .")["proposal_id"]
    (whole,) = project.ls(recursive=True, proposal=key).lessons
    rule = Rule(lesson_id=whole.lesson_id, lines=1, title="A", when_to_use="B")
    (rest,) = project.split([rule], proposal=key).rest
    drop(project, key, lambda change: change.lesson_id == rest.lesson_id)

    assert counts(sovara("lessons import .")) == (0, 0, 0, 1)
    assert counts(sovara("lessons import . --include-dropped")) == (1, 0, 0, 0)
