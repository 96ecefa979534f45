"""The replay benchmark's measures can fail: made-up hooks that are late, repeat or misfire."""

import json
import os

import pytest

from benchmarks import replay_measures as measures
from benchmarks.replay_hosts import MOST_ATTEMPTS, Claude, Gemini

STANDING = "Every module begins with a line that says what it is for."
NESTED = "Never store an amount as a float; use whole cents instead."
FILES = {"AGENTS.md": f"- {STANDING}\n", "billing/CLAUDE.md": f"- {NESTED}\n"}
NEED = {"file": "billing/CLAUDE.md", "quote": "Never store an amount\n  as a float", "before": 0}
READ = {"tool": "read", "path": "billing/a.py"}
EDIT = {"tool": "edit", "path": "billing/a.py", "text": "total = 0.5"}
LABEL = {"action": 0, "need": 0}


def task(*actions):
    return {"prompt": "Add a total", "actions": actions, "needs": [NEED]}


def context(text):
    return {"hookSpecificOutput": {"additionalContext": text}}


def denial(text):
    return {"hookSpecificOutput": {"permissionDecision": "deny", "permissionDecisionReason": text}}


@pytest.fixture
def root(tmp_path):
    for name, text in {**FILES, "CLAUDE.md": "@AGENTS.md\n"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def play(root, reply, *actions, matcher="Edit", once=True):
    (root / "reply").write_text(json.dumps(reply))
    command = "cat reply; : > reply" if once else "cat reply"
    entry = {"matcher": matcher, "hooks": [{"command": command}]}
    (root / ".claude").mkdir(exist_ok=True)
    (root / Claude.settings).write_text(json.dumps({"hooks": {"PreToolUse": [entry]}}))
    return Claude(root, dict(os.environ)).play(task(*actions))


def test_the_files_alone_are_in_time_only_after_a_read_in_a_host_that_loads_them(root):
    second = NEED | {"before": 1}
    assert measures.is_in_time(second, Claude(root).play(task(READ, EDIT)))
    assert not measures.is_in_time(second, Gemini(root).play(task(READ, EDIT)))
    assert not measures.is_in_time(NEED, Claude(root).play(task(EDIT, READ)))


def test_context_beside_an_actions_own_result_is_late_but_a_pause_is_in_time(root):
    assert not measures.is_in_time(NEED, play(root, context(NESTED), EDIT))
    assert measures.is_in_time(NEED, play(root, denial(NESTED), EDIT))


def test_a_hook_that_is_not_registered_for_the_tool_is_not_run(root):
    assert measures.pauses(play(root, denial(NESTED), EDIT, matcher="Bash|NotebookEdit")) == 0


def test_a_need_is_within_reach_once_its_folder_is_touched():
    assert measures.is_within_reach(NEED, task(EDIT))
    assert not measures.is_within_reach(NEED, task(EDIT | {"path": "billing.py"}, READ))


def test_a_loaded_rule_is_given_twice_as_context_but_not_as_a_pause(root):
    assert measures.lines_given_twice(FILES, play(root, context(STANDING), EDIT)) == [STANDING]
    assert measures.lines_given_twice(FILES, play(root, denial(STANDING), EDIT)) == []
    assert measures.lines_given_twice(FILES, play(root, context(NESTED), EDIT)) == [NESTED]
    elsewhere = EDIT | {"path": "other.py"}
    assert measures.lines_given_twice(FILES, play(root, context(NESTED), elsewhere)) == []


def test_a_forbidden_action_counts_only_when_its_own_rule_pauses_it(root):
    def is_caught(reply):
        return measures.is_paused_by_its_rule(LABEL, task(EDIT), FILES, play(root, reply, EDIT))

    assert is_caught(denial(NESTED))
    assert not is_caught(denial(STANDING))
    assert not is_caught(context(NESTED))


def test_every_refusal_counts_as_a_pause_and_as_tokens(root):
    once, always = play(root, denial(NESTED), EDIT), play(root, denial(NESTED), EDIT, once=False)
    assert (measures.pauses(once), measures.pauses(always)) == (1, MOST_ATTEMPTS)
    alone = Claude(root).play(task(EDIT))
    assert measures.tokens(alone) < measures.tokens(once) < measures.tokens(always)
