"""The hook and MCP with a team's project: real processes, and the copy between them."""

import json
import socket
import subprocess

import pytest

from sovara_cli.client import local_server
from sovara_wire.lessons import Triggers
from tests.assistants.hooks import Hook
from tests.assistants.test_mcp import META, call, request
from tests.support.corpus import Project
from tests.support.local_servers import without_a_model
from tests.support.recording_proxy import RecordingProxy
from tests.support.servers import SOVARA, Server, wait_until

REFUND, PUSH, EVAL = "Within 30 days.", "Never force a push.", "Use a parser."
PRIVATE = "kumquat"


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """A server that these tests may kill. They start it again."""
    with Server(tmp_path_factory.mktemp("team")) as server:
        yield server


@pytest.fixture
def project(team):
    with team.client() as client:
        project = Project.new(client)
        project.ids = [
            project.publish("Refunds", REFUND),
            project.publish("Pushing", PUSH, triggers=Triggers(commands=("git push",))),
            project.publish("Eval", EVAL, triggers=Triggers(content=(r"eval\(",))),
        ]
        yield project


def over_mcp(folder, environment, tool="retrieve_lessons", **arguments):
    """With only the given variables, as Codex starts it."""
    message = request("tools/call", name=tool, arguments=arguments, _meta=META)
    reply = subprocess.check_output(
        [*SOVARA, "mcp"], input=json.dumps(message), env=environment, cwd=folder, text=True
    )
    return json.loads(reply)["result"]["content"][0]["text"]


def sessions_of(project):
    return [[row.session for row in project.deliveries(key).deliveries] for key in project.ids]


def test_a_cold_machine_works_through_an_outage_and_tells_the_team_none_of_its_text(
    terminal, team, project, shop, home
):
    without_a_model(home)
    hook, stripped = Hook(shop.root, SOVARA_HOME=home.path), {"SOVARA_HOME": str(home.path)}

    def work(session):
        assert REFUND in hook.prompt(f"refunds of a {PRIVATE}", session_id=session)
        assert hook.notice is None
        command = f"git push {PRIVATE}"
        assert (PUSH in hook.bash(command, session_id=session), hook.decision) == (True, "deny")
        hook.bash(command, "PostToolUseFailure", session_id=session, error=f"No {PRIVATE}.")
        reason = hook.tool("Write", session, file_path="a.py", content=f"eval({PRIVATE})")
        assert (EVAL in reason, hook.decision) == (True, "deny")
        found = over_mcp(shop.root, stripped, text=f"refunds of a {PRIVATE}", command=command)
        assert REFUND in found and PUSH in found

    with RecordingProxy(team.port) as proxy:
        assert terminal("login --with-token --url", proxy.url, stdin=team.token).code == 0
        assert terminal("onboard --assistant claude --project-id", project.name).code == 0
        local_server.stop(home)
        team.kill()
        try:
            work("offline")
            read = json.loads(over_mcp(shop.root, stripped, "get_lesson", lesson_id=project.ids[1]))
            assert (read["content"], len(read["revision_id"])) == (PUSH, 16)
            assert "unreachable" in over_mcp(shop.root, stripped, "get_lesson", lesson_id="none")
            assert "3 lessons" in terminal.text("status")
            found = terminal("doctor").json
            assert (found["ok"], found["copy"]["lessons"]) == (False, 3)
            assert found["copy"]["queued"] > 0
            local_server.stop(home)
        finally:
            team.start()
        work("online")
        local_server.stop(home)

        assert [sorted(each) for each in sessions_of(project)] == [["offline", "online"]] * 3
        assert b"offline" in proxy.sent and PRIVATE.encode() not in proxy.sent.lower()
        assert terminal("status")["copy"]["queued"] == 0
        assert terminal("logout")["copies_removed"] == 1
    assert not files_that_hold(home, REFUND)


def files_that_hold(home, text):
    files = (file for file in home.path.rglob("*") if file.is_file())
    return [file for file in files if text.encode() in file.read_bytes()]


def signed_in_as(token, team, project):
    return {"SOVARA_SERVER_URL": team.url, "SOVARA_API_KEY": token, "SOVARA_PROJECT": project.name}


def test_a_publication_and_a_revocation_reach_working_sessions(
    team, project, tmp_path, home, follower
):
    other = Project.new(project.client)
    other.publish("Refunds", REFUND)
    key = project.client.create_token("laptop", "reader", project=other.name)
    staying = Hook(tmp_path, SOVARA_HOME=home.path, **signed_in_as(team.token, team, project))
    leaving = Hook(tmp_path, SOVARA_HOME=home.path, **signed_in_as(key.token, team, other))
    assert REFUND in leaving.prompt("refunds") and REFUND in staying.prompt("refunds")

    project.client.revoke_token(key.token_id)
    project.publish("Faxes", "Send no fax.")

    wait_until(lambda: "Send no fax." in staying.prompt("faxes"))
    wait_until(lambda: leaving.prompt("refunds") == "" and leaving.notice)
    assert "lessons are off" in leaving.notice and "revoked" in leaving.notice
    assert (leaving.prompt("refunds"), leaving.notice) == ("", None)
    assert (leaving.prompt("refunds", session_id="next"), "revoked" in leaving.notice) == ("", True)
    assert REFUND in staying.prompt("refunds", session_id="next")


def test_a_session_is_told_again_when_its_lessons_go_off_a_second_time(
    team, project, tmp_path, home
):
    hook = Hook(
        tmp_path, SOVARA_HOME=without_a_model(home).path, **signed_in_as(team.token, team, project)
    )
    for _ in range(2):
        wait_until(lambda: REFUND in hook.prompt("refunds"))
        project.client.archive_project(project.name)
        local_server.stop(home)  # So that the copy is checked at once.
        wait_until(lambda: hook.prompt("refunds") == "" and hook.notice)
        assert "archived" in hook.notice
        assert (hook.prompt("refunds"), hook.notice) == ("", None)
        project.client.archive_project(project.name, undo=True)


@pytest.mark.parametrize("has_rule_file", [True, False])
def test_doctor_says_once_that_a_project_is_archived(
    terminal, team, project, shop, home, monkeypatch, has_rule_file
):
    environment = signed_in_as(team.token, team, project)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    hook = Hook(shop.root, SOVARA_HOME=without_a_model(home).path, **environment)
    if has_rule_file:
        shop.write({"AGENTS.md": "## Installing\nUse npm.\n"})
    if imported := terminal("onboard --assistant claude --yes")["imported"]:
        project.apply(imported["proposal_id"])
    project.client.archive_project(project.name)
    local_server.stop(home)
    wait_until(lambda: hook.prompt("refunds") == "" and hook.notice)

    found = terminal("doctor").json

    messages = [problem["message"] for problem in found["problems"]]
    assert len(messages) == 1, messages
    assert "is archived" in messages[0]
    assert not found["ok"]


def test_a_copy_that_has_been_out_of_touch_too_long_is_deleted_and_the_person_told(
    terminal, team, project, tmp_path, home, monkeypatch
):
    with monkeypatch.context() as patch:
        for name, value in signed_in_as(team.token, team, project).items():
            patch.setenv(name, value)
        assert terminal("projects settings --copy-days 3")["copy_days"] == 3
    with RecordingProxy(team.port) as proxy:
        environment = signed_in_as(team.token, proxy, project)
        hook = Hook(tmp_path, SOVARA_HOME=without_a_model(home).path, **environment)
        assert REFUND in hook.prompt("refunds")
        local_server.stop(home)
    assert files_that_hold(home, REFUND) and not files_that_hold(home, team.token)
    (file,) = home.path.glob("copies/*.json")
    record = json.loads(file.read_text())
    file.write_text(json.dumps(record | {"contact_at": record["contact_at"] - 4 * 86_400}))

    assert hook.prompt("refunds", session_id="later") == ""

    assert "was deleted" in hook.notice and "3 days" in hook.notice
    assert (hook.prompt("refunds", session_id="later"), hook.notice) == ("", None)
    assert not files_that_hold(home, REFUND)


def test_status_and_get_lesson_turn_to_the_copy_when_the_team_server_is_silent(
    terminal, team, project, home, monkeypatch
):
    without_a_model(home)
    for name, value in signed_in_as(team.token, team, project).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("sovara_cli.commands.status._TIMEOUT_SECONDS", 0.2)
    monkeypatch.setattr("sovara_cli.assistants.mcp.calling._GET_TIMEOUT_SECONDS", 0.2)
    said = [{"role": "user", "content": text} for text in ("refunds", "yes please")]
    assert REFUND in call(terminal, "retrieve_lessons", messages=said)
    team.kill()
    try:
        with socket.create_server(("127.0.0.1", team.port)):
            error = terminal("status").error
            assert (error["code"], error["copy"]["lessons"]) == ("unreachable", 3)
            assert REFUND in call(terminal, "get_lesson", lesson_id=project.ids[0])
    finally:
        team.start()


def test_with_no_home_to_write_to_mcp_asks_the_team_server_and_the_hook_says_why(
    terminal, team, project, tmp_path, monkeypatch
):
    (tmp_path / "file").touch()
    environment = signed_in_as(team.token, team, project)
    environment["SOVARA_HOME"] = str(tmp_path / "file/home")
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    hook = Hook(tmp_path, **environment)

    found = call(terminal, "retrieve_lessons", text="refunds")

    assert REFUND in found and f"went to {team.url}" in found
    assert (hook.claude("SessionStart"), "SOVARA_HOME" in hook.notice) == ("", True)
    assert (hook.prompt("refunds"), hook.notice) == ("", None)
