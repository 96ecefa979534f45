"""What the hook sends, and what it does when its input or its server misbehaves."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sovara_cli.assistants.hook.state_files import HookState
from sovara_cli.client import logins
from sovara_wire.errors import CopyExpired, CopyLoading, NotAllowed, NotSignedIn
from tests.assistants.hooks import Hook
from tests.support.servers import SOVARA, clean_environment
from tests.support.serving import in_background


class Listener(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        with suppress(OSError):
            self.server.answer(self.wfile, request)

    def do_GET(self):
        """It fails the check of its health."""

    def log_message(self, *_):
        pass


def drip(out, request):
    for byte in b"HTTP/":
        out.write(bytes([byte]))
        time.sleep(1)


@pytest.fixture
def mock(tmp_path, home, borrow):
    with in_background(ThreadingHTTPServer(("127.0.0.1", 0), Listener)) as listener:
        listener.requests = []
        listener.answer = lambda out, _: out.write(b'HTTP/1.0 200 OK\r\n\r\n{"prompt": ""}')
        listener.url = f"http://127.0.0.1:{listener.server_port}"
        borrow(listener.server_port, "token")
        listener.hook = Hook(tmp_path, SOVARA_HOME=home.path, SOVARA_PROJECT="p")
        yield listener


def test_what_goes_into_a_file_is_sent_only_as_written_text(mock, tmp_path):
    hook, text = mock.hook, "FILE TEXT"
    hook.bash("git log | head", "PostToolUseFailure", error=text)
    assert mock.requests == []

    edit = {"file_path": str(tmp_path / "a.py"), "content": text, "old_string": text}
    hook.claude("PreToolUse", tool_name="Write", tool_input=edit, transcript_path="/t")
    hook.claude(
        "PostToolUseFailure", tool_name="Edit", tool_input=edit, error=f"Not found.\n{text}"
    )
    hook.claude("PreToolUse", tool_name="Write", tool_input={"file_path": "/elsewhere/notes"})
    hook.bash(f"cat > a.py <<'EOF'\n{text}\nEOF\ngit push")
    hook.bash(f"echo '{text}' >> .env && printf \"{text}\" | tee b")
    hook.bash(f"cat > a <<'END-A' 3<<B\nEND\n{text}\nEND-A\n{text}\nB")
    hook.bash(f"apply_patch '*** Begin Patch\n*** Add File: a\n+{text}\n*** End Patch'")
    hook.bash(f"tee a <<< '{text}'; Set-Content b -Value '{text}'; '{text}' | Out-File c")

    assert [request["files"] for request in mock.requests[:3]] == [["a.py"], ["a.py"], []]
    assert mock.requests[3]["command"].endswith("git push")
    assert all(text in str(request["written"]) for request in mock.requests[3:])
    rest = str([request | {"written": []} for request in mock.requests])
    assert text not in rest and str(tmp_path) not in rest


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"\xff\xfe\x00",
        b"[]",
        b"[" * 100_000,
        b'{"hook_event_name": ["PreToolUse"], "session_id": 5}',
        b'{"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": 7}',
        b'{"hook_event_name": "UserPromptSubmit", "prompt": "\\ud800 \\u0000", "cwd": "\\u0000"}',
    ],
    ids=lambda data: repr(data[:30]),
)
@pytest.mark.parametrize("arguments", [["claude"], ["gemini"], ["--nonsense"], []], ids=str)
def test_any_input_exits_0_in_silence(mock, data, arguments):
    assert mock.hook.raw(data, *arguments) == {}


@pytest.mark.parametrize(
    "command", ["cat > a <<E" + "\n" * 99_000 + "x", "a <<" + "b" * 99_000], ids=len
)
def test_a_huge_here_document_is_read_in_time(mock, command):
    mock.hook.bash(command)

    assert len(mock.requests) == 1


def test_stdin_that_never_closes_is_given_up_on(home):
    environment = clean_environment(SOVARA_HOME=home.path)
    with subprocess.Popen(
        [*SOVARA, "hook", "claude"], stdin=subprocess.PIPE, env=environment
    ) as run:
        assert run.wait(10) == 0


def test_a_dripping_server_is_given_up_on_and_then_left_alone(mock, home):
    mock.answer = drip

    assert mock.hook.prompt("refund") == ""
    assert mock.hook.seconds < 4, "it waited for the server's five seconds"
    assert mock.hook.prompt("refund") == ""

    assert len(mock.requests) == 1
    _, message, hint = HookState(home).last_error("claude")
    assert ("timed out" in message, mock.url in message, "server stop" in hint) == (True,) * 3


@pytest.mark.parametrize(
    "reply", [b"", b"HTTP/1.0 502 Bad\r\n\r\n<html>", b"HTTP/1.0 200 OK\r\n\r\n[1]"]
)
def test_a_strange_reply_is_noted(mock, home, reply):
    mock.answer = lambda out, _: out.write(reply)

    assert mock.hook.prompt("refund") == ""
    assert HookState(home).last_error("claude")


@pytest.fixture
def following(mock):
    mock.hook.environment |= {"SOVARA_SERVER_URL": "https://sovara.example", "SOVARA_API_KEY": "k"}

    def reply_with(message):
        reply = b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(message).encode()
        mock.answer = lambda out, _: out.write(reply)

    return reply_with


def test_only_a_long_outage_is_told_and_a_deletion_after_it_too(mock, following):
    def notice(reply):
        following(reply)
        mock.hook.prompt("refund")
        return mock.hook.notice

    assert notice({"prompt": "", "out_of_touch_seconds": 3_599}) is None
    assert "2 hours" in notice({"prompt": "", "out_of_touch_seconds": 7_200})
    assert notice({"prompt": "", "out_of_touch_seconds": 7_300}) is None
    assert "It is gone." in notice(CopyExpired("It is gone.", copy_deleted=True).to_json())


def test_a_copy_that_is_loading_is_waited_for_once_and_used_as_soon_as_it_is_there(mock, following):
    following(CopyLoading("Not yet.").to_json())
    assert mock.hook.prompt("refund") == ""
    following({"prompt": "A lesson."})

    assert mock.hook.prompt("refund") == "A lesson."

    assert mock.requests[1]["call"]["wait_ms"] <= 1_000 < mock.requests[0]["call"]["wait_ms"]


def test_an_answer_that_never_arrived_is_delivered_again(mock, home, project, http):
    lesson = project.publish("Refunds", "Within 30 days.")
    mock.answer = lambda out, request: http.post("retrieve", json=request)
    mock.hook.prompt("refunds")
    assert len(project.deliveries(lesson).deliveries) == 1

    for note in (home.path / "hooks").glob("dead-*"):
        note.unlink()
    mock.answer = lambda out, request: out.write(
        b"HTTP/1.0 200 OK\r\n\r\n" + http.post("retrieve", json=request).content
    )

    assert "Within 30 days." in mock.hook.prompt("refunds")
    assert len(project.deliveries(lesson).deliveries) == 1
    late = {"text": "refunds", "session": "late", "call": {"wait_ms": 0}}
    assert http.post("retrieve", json=late).json()["lessons"] == []
    assert len(project.deliveries(lesson).deliveries) == 1


def test_the_task_goes_with_later_calls_and_is_kept_privately(mock, home):
    mock.hook.prompt("refund a gift card")
    mock.hook.tool("Read", file_path="billing/a.py")

    assert mock.requests[1]["task"] == "refund a gift card"
    assert [file.stat().st_mode & 0o777 for file in home.path.glob("hooks/session-*")] == [0o600]


def test_a_server_named_by_a_cloned_repository_is_not_contacted(mock, tmp_path, home):
    (tmp_path / ".sovara.toml").write_text(f'project = "p"\nserver = "{mock.url}"\n')

    assert Hook(tmp_path, SOVARA_HOME=home.path).prompt("refund") == ""

    assert mock.requests == []
    assert "sovara login" in HookState(home).last_error("claude")[2]


def test_it_uses_a_derived_token_that_ends_with_its_parent(
    terminal, server, project, tmp_path, home, follower
):
    project.publish("Refunds", "Within 30 days.")
    own = project.client.create_token("me", "publisher", project=project.name)
    assert terminal("login --with-token --url", server.url, stdin=own.token).code == 0
    derived = server.client(logins.read(home)[server.url].hook_token)
    hook = Hook(tmp_path, SOVARA_HOME=home.path, SOVARA_PROJECT=project.name)

    assert (derived.status().user.role, home.logins.stat().st_mode & 0o777) == ("reader", 0o600)
    with pytest.raises(NotAllowed):
        derived.derive_token()
    assert "Within 30 days." in hook.prompt("refunds")
    project.client.revoke_token(own.token_id)
    with pytest.raises(NotSignedIn, match="revoked"):
        derived.status()


def imported_for(**event):
    script = """
import os, sys
before, leave = set(sys.modules), os._exit
os._exit = lambda code: (print(*set(sys.modules) - before, flush=True), leave(code))
from sovara_cli.__main__ import main
sys.argv[1:] = ["hook", "claude"]
main()
"""
    run = [sys.executable, "-c", script]
    return set(subprocess.check_output(run, input=json.dumps(event), text=True).split())


def test_a_read_imports_nothing_slow(mock, tmp_path, home):
    (tmp_path / ".sovara.toml").write_text('project = "p"\n')
    logins.add(home, logins.Login(mock.url, False, None, "token"))
    read = {"hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": {"path": "a.py"}}

    first, second = imported_for(**read), imported_for(**read)

    assert (len(mock.requests), "tomllib" in first) == (2, True)
    assert not second & {"tomllib", "typing", "socket", "hashlib", "dataclasses"}


def test_a_read_for_a_team_behind_tls_parses_no_url(mock, tmp_path, home):
    (tmp_path / ".sovara.toml").write_text('project = "a-b"\nserver = "https://sovara.example"\n')
    logins.add(home, logins.Login("https://sovara.example", False, None, "token"))
    read = {"hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": {"path": "a.py"}}

    assert not imported_for(**read) & {"urllib.parse", "ipaddress"}
    assert len(mock.requests) == 1


def test_it_imports_no_third_party_module(mock, tmp_path, home, monkeypatch):
    (tmp_path / ".sovara.toml").write_text('project = "p"\n')
    monkeypatch.setenv("HTTPS_PROXY", mock.url)
    logins.add(home, logins.Login("https://sovara.example", False, None, "token"))

    imported = imported_for(hook_event_name="UserPromptSubmit", prompt="refund")

    assert len(mock.requests) == 1 and "ssl" not in imported
    outside = {name.partition(".")[0] for name in imported} - sys.stdlib_module_names
    assert outside == {"sovara_cli", "sovara_wire"}
