"""Imported rules through the real hook: none comes twice, stale, or not at all."""

from pathlib import Path

import pytest

from sovara_cli.assistants.mcp.arguments import Retrieve
from sovara_cli.assistants.mcp.tools import retrieve_lessons
from tests.assistants.hooks import Hook
from tests.support.repository import Repository
from tests.support.rule_files import put

NPM = "Install with npm."


@pytest.fixture
def hook(tmp_path, home, sovara, as_local, project):
    Repository.new(tmp_path)
    put({"AGENTS.md": f"# Tools\n{NPM}\n", "CLAUDE.md": "@AGENTS.md\n"})
    project.apply(sovara("lessons import .")["proposal_id"])
    return Hook(tmp_path, SOVARA_HOME=home.path, **as_local)


def at_prompt(hook, host, session):
    event = "BeforeAgent" if host == "gemini" else "UserPromptSubmit"
    return str(hook(host, hook_event_name=event, prompt="Say hello", session_id=session))


def test_a_standing_rule_goes_only_to_a_host_that_lacks_it(hook):
    assert NPM not in at_prompt(hook, "claude", "a")
    assert NPM in at_prompt(hook, "gemini", "b")


def test_the_checkout_wins_over_an_imported_rule(hook):
    put({"AGENTS.md": "# Tools\nInstall with pnpm.\n"})
    assert NPM not in at_prompt(hook, "gemini", "a")
    Path("AGENTS.md").unlink()
    assert NPM not in at_prompt(hook, "claude", "b")
    put({"AGENTS.md": f"# Tools\n{NPM}\n"})
    assert NPM in at_prompt(hook, "gemini", "c")


@pytest.mark.parametrize(
    ("command", "decision"),
    [
        ("cat api/a.py", None),
        ("sed -n 1,9p api/a.py", None),
        ("grep -n x api/a.py", None),
        ("cat api/a.py | head", "deny"),
        ("cat api/a.py AGENTS.md", "deny"),
        ("grep -rn x api", "deny"),
        ("wc -l api/a.py", "deny"),
    ],
)
def test_claude_loads_a_folders_rules_after_a_lone_read(hook, sovara, project, command, decision):
    put({"api/CLAUDE.md": "# Routes\nName each route.\n", "api/a.py": ""})
    project.apply(sovara("lessons import .")["proposal_id"])

    assert hook.bash(command) == ""
    hook.tool("Edit", file_path="api/a.py")

    assert hook.decision == decision


def test_retrieve_leaves_out_what_the_checkout_has_changed(
    hook, sovara, project, borrow, shared_local_server
):
    borrow(shared_local_server.port, shared_local_server.token)

    def is_given(flags=""):
        by_command = str(sovara(f"lessons retrieve hello {flags}"))
        by_tool = retrieve_lessons(project.client, project.name, Retrieve(text="hello"))
        assert (NPM in by_command) == (NPM in by_tool)
        return NPM in by_command

    settings = f'project = "{project.name}"\n'
    put({".sovara.toml": settings})
    assert is_given()
    put({"AGENTS.md": "# Tools\nInstall with pnpm.\n"})
    assert not is_given("--session s")
    put({"AGENTS.md": f"# Tools\n{NPM}\n"})
    assert is_given("--session s")
    put({".sovara.toml": f'{settings}repository = "example.com/another"\n'})
    assert not is_given()
    put({".sovara.toml": 'project = "another"\n', "AGENTS.md": ""})
    assert is_given()


def test_a_resumed_copilot_session_has_lost_its_nested_rules(hook, sovara, project):
    put({"api/AGENTS.md": "# Routes\nName each route.\n"})
    project.apply(sovara("lessons import .")["proposal_id"])

    def call(event, tool):
        return hook("copilot", event, sessionId="s", toolName=tool, toolArgs={"path": "api/a.py"})

    assert call("postToolUse", "view") == call("preToolUse", "edit") == {}
    assert hook("copilot", "sessionStart", sessionId="s", source="resume") == {}
    assert "Name each route." in call("preToolUse", "edit")["permissionDecisionReason"]
