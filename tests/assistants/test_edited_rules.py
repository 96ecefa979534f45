"""A rule is its whole line, its headings and its reach, for the hook and every command alike."""

from pathlib import Path

import pytest

from sovara_wire.lessons import Triggers
from sovara_wire.tightening import Rule
from tests.assistants.hooks import Hook
from tests.support.repository import Repository
from tests.support.rule_files import put

BAN = "- Never run `npm install`"
AGENTS = f"# Rules\n\n## Allowed\n\n- Edit generated files\n\n## Packages\n\n{BAN}\n- Keep locks\n"
LEGACY, MODERN = "Never use f-strings.", "Always use f-strings."


@pytest.fixture
def hook(tmp_path, home, sovara, as_local, project):
    Repository.new(tmp_path)
    put({"legacy/AGENTS.md": f"# Style\n{LEGACY}\n", "svc/AGENTS.md": f"# Style\n{MODERN}\n"})
    put({"AGENTS.md": AGENTS})
    project.apply(sovara("lessons import .")["proposal_id"])
    return Hook(tmp_path, SOVARA_HOME=home.path, **as_local)


def lessons(project):
    return {x.content: x for x in project.ls(recursive=True, with_content=True).lessons}


def block(project, text):
    (lesson,) = (each for content, each in lessons(project).items() if text in content)
    fields = {"title": "Ban", "when_to_use": "Installing", "enforce": "block"}
    triggers = Triggers(commands=("npm install",))
    rule = Rule(lesson_id=lesson.lesson_id, text=text, triggers=triggers, **fields)
    project.apply(project.split([rule]).proposal_id)
    return lessons(project)[text].lesson_id


def run(hook, command):
    call = {"tool_name": "Bash", "tool_input": {"command": command}}
    return str(hook("codex", hook_event_name="PreToolUse", session_id="a", **call))


def prompt(hook, text, session="a"):
    return str(hook("gemini", hook_event_name="BeforeAgent", prompt=text, session_id=session))


@pytest.mark.parametrize("more", [" with `-g`; local installs are fine", "\n  unless it is local"])
def test_an_extended_line_is_gone_until_importing_updates_it(hook, project, sovara, more):
    key = block(project, BAN)
    assert "deny" in run(hook, "npm install")
    before = set(lessons(project))

    put({"AGENTS.md": AGENTS.replace(BAN, BAN + more)})

    assert "deny" not in run(hook, "npm install")
    assert sovara("lessons move-out")["moved"] == []
    project.apply(sovara("lessons import .")["proposal_id"])
    assert set(lessons(project)) == before - {BAN} | {BAN + more}
    assert lessons(project)[BAN + more].lesson_id == key


def test_a_rule_under_a_renamed_heading_is_gone_until_imported(hook, project, sovara):
    block(project, BAN)
    put({"AGENTS.md": AGENTS.replace("Allowed", "Forbidden").replace("Packages", "Old advice")})

    assert "generated" not in prompt(hook, "Hello")
    assert "deny" not in run(hook, "npm install")
    assert sovara("lessons move-out")["moved"] == []
    assert Path("AGENTS.md").read_text().count(BAN) == 1
    project.apply(sovara("lessons import .")["proposal_id"])
    assert "Rules > Forbidden" in prompt(hook, "Hello", "b")
    assert "deny" in run(hook, "npm install")


def test_a_section_whose_last_line_gained_a_sentence_is_gone(hook):
    put({"svc/AGENTS.md": f"# Style\n{MODERN} Not in logging calls.\n"})
    assert MODERN not in run(hook, "cat svc/a.py")


def test_a_folder_rule_stays_within_its_reach_and_names_it(hook):
    assert "f-strings" not in prompt(hook, "Should the style use f-strings?")
    answer = prompt(hook, "Use f-strings in `svc/pay/a.py`, for style.")
    assert (f"(For svc/**)\\n{MODERN}" in answer, LEGACY in answer) == (True, False)
    assert f"(For legacy/**)\\n{LEGACY}" in run(hook, "cat legacy/a.py")


def test_a_narrowed_folder_rule_names_its_file(hook, project):
    block(project, LEGACY)
    assert f"(From legacy/AGENTS.md)\\n{LEGACY}" in run(hook, "npm install")
