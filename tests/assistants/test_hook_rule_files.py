"""Imported rules through the real hook: none comes twice, stale, or not at all."""

from pathlib import Path

import pytest

from tests.assistants.hooks import Hook
from tests.support.repository import Repository
from tests.support.rule_files import put

NPM = "Install with npm."


@pytest.fixture
def hook(tmp_path, home, signed_in, sovara, project):
    Repository.new(tmp_path)
    put({"AGENTS.md": f"# Tools\n{NPM}\n", "CLAUDE.md": "@AGENTS.md\n"})
    project.apply(sovara("lessons import .")["proposal_id"])
    return Hook(tmp_path, SOVARA_HOME=home.path, **signed_in)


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
