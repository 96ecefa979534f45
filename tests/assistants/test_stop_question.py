"""The question at the end of a session that had a failure or a pause."""

import json
import os
import pty
import subprocess
import sys

import pytest

from sovara_cli.assistants.hook.event import Reply
from sovara_cli.assistants.hook.headless import is_headless
from sovara_cli.assistants.hook.hosts import HOSTS
from sovara_cli.assistants.hook.stop_question import stop_question
from sovara_cli.assistants.setup.supported import ASSISTANTS
from sovara_wire.lessons import Triggers
from tests.assistants.hooks import Hook

ATTENDED = {"CI": "", "CLAUDE_CODE_ENTRYPOINT": "cli", "CLAUDE_CODE_SESSION_ATTENDED": "1"}
on_sqlite = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


@pytest.fixture
def hook(tmp_path, home, as_local):
    (tmp_path / ".git").mkdir()
    return Hook(tmp_path, SOVARA_HOME=home.path, **as_local, **ATTENDED)


def fail(hook, command="make", **payload):
    hook.bash(command, "PostToolUseFailure", error="Exit code 1", **payload)


@on_sqlite
def test_it_is_asked_once_with_the_counts_and_not_when_headless(hook, project):
    project.publish("Pushing", triggers=Triggers(commands=("git push",)))
    fail(hook, "grep absent notes.txt")
    fail(hook, agent_id="helper")
    assert hook.claude("Stop") == ""

    fail(hook)
    hook.bash("git push")
    headless = Hook(hook.folder, **hook.environment | {"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"})
    assert headless.claude("Stop") == ""
    question = hook.claude("Stop")
    assert "1 failed call and 1 call that a lesson paused" in question
    assert "Nothing to propose" in question and len(question) < 500
    assert hook.claude("Stop") == ""
    assert project.traces().traces == []


@on_sqlite
def test_a_project_can_turn_it_off(hook, sovara):
    assert sovara("projects settings --no-ask-at-stop")["ask_at_stop"] is False
    fail(hook)
    assert hook.claude("Stop") == ""


def test_a_clean_session_starts_no_server_and_leaves_no_record(tmp_path, home):
    hook = Hook(tmp_path, SOVARA_HOME=home.path, SOVARA_PROJECT="shop", **ATTENDED)
    assert hook.claude("Stop") == ""
    written = [file.name for file in home.path.rglob("*") if file.is_file()]
    assert written == ["claude.fired"]


BLOCK = {"decision": "block", "reason": "Why?"}
ACTIVE, CONTEXT = {"stop_hook_active": True}, {"additionalContext": "Why?"}
# Each host's stop, the reply that it takes, and the stops at which nothing is asked.
STOPS = [
    (
        *("claude", "Stop", {}),
        {"hookSpecificOutput": {"hookEventName": "Stop", **CONTEXT}},
        [ACTIVE, {"agent_id": "a"}],
    ),
    ("codex", "Stop", {}, BLOCK, [ACTIVE, {"agent_id": "a"}]),
    (
        *("gemini", "AfterAgent", {"prompt_response": "Done."}),
        {"decision": "deny", "reason": "Why?"},
        [ACTIVE, {"prompt_response": "[no response text]"}],
    ),
    (
        *("cursor", "stop", {"status": "completed", "loop_count": 0}),
        {"followup_message": "Why?"},
        [{"loop_count": 1}, {"status": "aborted"}, {"status": "error"}],
    ),
    (
        *("copilot", "agentStop", {"stopReason": "end_turn"}),
        BLOCK,
        [ACTIVE, {"agentId": "a"}, {"stopReason": "abort"}],
    ),
    (
        *("copilot", "Stop", {"hook_event_name": "Stop", "transcript_path": "t"}),
        BLOCK | {"hookSpecificOutput": {"hookEventName": "Stop", **BLOCK}},
        [ACTIVE],
    ),
]


@pytest.mark.parametrize(("name", "stop", "payload", "expected", "unasked"), STOPS)
def test_each_hosts_stop(name, stop, payload, expected, unasked):
    host, reply = HOSTS[name], Reply()
    reply.stop_question = "Why?"
    event = host.read(payload, stop)
    assert event.stops and not event.retrieves
    assert json.loads(host.output(event, payload, reply)) == expected
    assert not any(host.read(payload | change, stop).stops for change in unasked)
    assert not host.read(payload, "SubagentStop").stops
    assert any(host.read(payload, each).stops for each in ASSISTANTS[name].hooks.entries)


@pytest.mark.parametrize(
    ("error", "has_failed"),
    [
        ("The user rejected this tool call.", False),
        ("Denied by preToolUse hook: Paused", False),
        ("make: Permission denied", True),
    ],
)
def test_a_refused_call_has_not_failed(error, has_failed):
    payload = {"toolName": "bash", "toolArgs": {"command": "make"}, "error": error}
    assert HOSTS["copilot"].read(payload, "postToolUseFailure").failed is has_failed


def test_the_question_is_not_taken_for_the_users_prompt():
    question = stop_question(2, 0, is_personal=True)
    assert "had 2 failed calls." in question and "--personal" in question
    event = HOSTS["cursor"].read({"prompt": question}, "beforeSubmitPrompt")
    assert not (event.is_prompt or event.retrieves)


@pytest.mark.parametrize(("source", "expected"), [("exec", True), ("cli", False)])
def test_codexs_transcript_says_how_it_was_started(tmp_path, monkeypatch, source, expected):
    transcript = tmp_path / "rollout.jsonl"
    transcript.write_text(json.dumps({"payload": {"source": source}}) + "\n{}\n")
    monkeypatch.delenv("CI", raising=False)
    assert is_headless("codex", {"transcript_path": str(transcript)}) is expected
    monkeypatch.setenv("CI", "true")
    assert is_headless("codex", {"transcript_path": str(transcript)})


@pytest.mark.skipif(sys.platform != "linux", reason="A piped input is seen only on Linux")
@pytest.mark.parametrize(
    ("flags", "is_piped", "expected"),
    [(["-i", "go"], False, False), (["--prompt=go"], False, True), ([], True, True)],
)
def test_a_hosts_command_line_says_how_it_was_started(tmp_path, flags, is_piped, expected):
    check = "from sovara_cli.assistants.hook.headless import *; print(is_headless('gemini', {}))"
    (tmp_path / "gemini").write_text(
        'sh -c \'"$PYTHON" -c "$CHECK" sovara hook gemini; exit 0\'; :'
    )
    terminal, its_side = pty.openpty()
    said = subprocess.check_output(
        ["sh", tmp_path / "gemini", *flags],
        stdin=subprocess.PIPE if is_piped else its_side,
        env=os.environ | {"CI": "", "PYTHON": sys.executable, "CHECK": check},
        text=True,
    )
    os.close(terminal)
    os.close(its_side)
    assert said.strip() == str(expected)
