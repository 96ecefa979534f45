"""`sovara mcp` with what real hosts send it, and what they keep from it."""

import json
import socket
import subprocess
from urllib.request import getproxies

import pytest

from sovara_cli.client import logins
from tests.assistants.test_mcp import LESSON, call, initialize, request
from tests.support.servers import SOVARA, clean_environment


@pytest.mark.parametrize("files", ['["db/a.sql"]', "db/a.sql", ["db/a.sql"]])
def test_numbers_lists_and_switches_may_come_as_text(sovara, project, files):
    given = LESSON | {"content": "[1]", "trigger_files": '["db/*.sql"]', "always": "False"}
    saved = json.loads(call(sovara, "propose_lesson", **given))
    draft = {"proposal": saved["proposal_id"]}

    lesson = project.get(saved["lesson_id"], **draft)
    assert (lesson.content, lesson.triggers.files, lesson.always) == ("[1]", ("db/*.sql",), False)
    assert "Kumquats" in call(sovara, "preview_proposal", files=files, limit="3", part="", **draft)


@pytest.mark.parametrize(("name", "text"), [("limit", "many"), ("files", "['a.py']")])
def test_text_that_is_no_such_value_is_refused(sovara, name, text):
    assert name in call(sovara, "retrieve_lessons", failing=True, **{name: text})["message"]


def test_a_ping_and_a_cancellation_do_not_wait_for_a_call():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        environment = clean_environment(SOVARA_SERVER_URL=url, SOVARA_API_KEY="token")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([*SOVARA, "mcp"], env=environment, **pipes) as process:

            def next_reply(*messages):
                process.stdin.writelines(f"{json.dumps(message)}\n" for message in messages)
                process.stdin.flush()
                return json.loads(process.stdout.readline())["id"]

            def listing(key, **arguments):
                return request("tools/call", key, name="list_lessons", arguments=arguments)

            def cancel(key):
                method = "notifications/cancelled"
                return {"jsonrpc": "2.0", "method": method, "params": {"requestId": key}}

            assert next_reply(initialize("2025-11-25")) == 1
            calls = listing("stuck", project="shop"), listing("queued"), listing("kept")
            assert next_reply(*calls, request("ping", "ping")) == "ping"
            assert next_reply(cancel("queued"), cancel("unknown"), cancel("stuck")) == "kept"
            process.stdin.close()
            assert (process.stdout.read(), process.wait()) == ("", 0)


def test_without_the_keyring_it_reads_as_the_hook_does(
    terminal, home, server, project, client, follower
):
    project.publish("Refunds", "Within 30 days.")
    logins.add(home, logins.Login(server.url, False, None, client.derive_token().token))

    assert "30 days" in call(terminal, "retrieve_lessons", text="refunds", project=project.name)
    refusal = call(terminal, "propose_lesson", failing=True, project=project.name, **LESSON)
    assert "keyring" in refusal["message"]


def test_a_variable_that_a_host_left_empty_cancels_no_proxy(terminal, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:3128")
    monkeypatch.setenv("https_proxy", "")
    terminal("mcp")
    assert getproxies()["https"] == "http://127.0.0.1:3128"
