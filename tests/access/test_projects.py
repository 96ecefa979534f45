"""Projects, and how a command finds its project and its server."""

from pathlib import Path

import pytest

from sovara_cli import Client
from tests.support.refusals import refused
from tests.support.servers import free_port


def chosen(sovara, *flags):
    return sovara("status", *flags)["project"]["name"]


def test_a_project_is_created_once_and_listed(sovara, project):
    name = f"{project.name} für 100% #1?"
    made = sovara("projects create --name", name).json
    assert made in sovara("projects")["projects"]
    assert sovara("projects list").json == sovara("projects").json
    assert chosen(sovara, "--project-id", name) == name
    again = refused(sovara("projects create --name", name), "duplicate", name)
    assert again["project_id"] == made["project_id"]


def test_a_name_matches_before_an_id_or_its_prefix(sovara, project):
    project_id = project.status().project.project_id
    assert chosen(sovara, "--project-id", project_id) == project.name
    assert chosen(sovara, "--project-id", project_id[:10]) == project.name
    sovara("projects create --name", project_id[:10])
    assert chosen(sovara, "--project-id", project_id[:10]) == project_id[:10]


def test_the_flag_goes_before_or_after_the_arguments(sovara, project, monkeypatch):
    monkeypatch.delenv("SOVARA_PROJECT")
    lesson = project.publish("Refunds")
    assert sovara(f"lessons get --project-id {project.name} {lesson}")["title"] == "Refunds"
    assert sovara(f"lessons get {lesson} --project-id {project.name}")["title"] == "Refunds"


def test_flag_then_variable_then_nearest_file(sovara, project, monkeypatch):
    flag, near, far = (project.client.create_project(project.name + end).name for end in "abc")
    Path("near/below").mkdir(parents=True)
    Path(".sovara.toml").write_text(f'project = "{far}"')
    Path("near/.sovara.toml").write_bytes(f'# Ours\r\nproject = "{near}"\r\n'.encode("utf-8-sig"))
    monkeypatch.chdir("near/below")

    assert chosen(sovara, "--project-id", flag) == flag
    assert chosen(sovara) == project.name
    monkeypatch.delenv("SOVARA_PROJECT")
    assert chosen(sovara) == near


def test_no_project_is_a_usage_error(sovara, monkeypatch):
    refused(sovara("lessons ls --project-id ''"), "usage", "No project", 2)
    monkeypatch.delenv("SOVARA_PROJECT")
    assert "--project-id" in refused(sovara("lessons ls"), "usage", "No project", 2)["hint"]
    assert sovara("status")["project"] is None


def test_an_unknown_project_is_never_created_on_the_way(sovara):
    error = refused(sovara("lessons mkdir a --project-id suport"), "not_found", "suport")
    assert "projects create --name suport" in error["hint"]
    assert "suport" not in [entry["name"] for entry in sovara("projects")["projects"]]


def test_projects_do_not_see_each_other(sovara, project):
    saved = project.propose("Refunds")
    revision = project.land(saved)
    other = project.client.create_project(f"{project.name}-other").name
    for line in (
        f"get {saved.lesson_id}",
        f"proposals show {saved.proposal_id}",
        f"ls --at {revision}",
    ):
        refused(sovara(f"lessons {line} --project-id {other}"), "not_found", line.split()[-1])


def test_status_and_the_python_client_find_the_same_server(sovara, server, project):
    project.publish("Refunds")
    project.propose("Returns")
    status = sovara("status").json
    assert (status["server"], status["user"]["name"]) == (server.url, "admin")
    assert (status["project"]["lessons"], status["project"]["open_proposals"]) == (1, 1)
    with Client() as client:
        assert client.status().server == server.url


def test_the_variable_beats_the_file_s_server(sovara, server):
    Path(".sovara.toml").write_text('server = "local"')
    assert sovara("status")["server"] == server.url


def test_a_key_without_a_server_is_a_usage_error(sovara, server, home, monkeypatch):
    monkeypatch.delenv("SOVARA_SERVER_URL")
    Path(".sovara.toml").write_text(f'server = "{server.url}"')
    refused(sovara("projects"), "usage", "SOVARA_SERVER_URL", 2)
    assert not home.path.exists()


def test_a_server_named_by_a_file_is_not_contacted_before_login(terminal, respx_mock):
    Path(".sovara.toml").write_text('server = "https://lessons.example"')
    refused(terminal("projects"), "not_signed_in", "https://lessons.example", 4)
    assert not respx_mock.calls


def test_a_server_that_is_down_is_no_reason_to_use_the_local_one(sovara, home, monkeypatch):
    monkeypatch.setenv("SOVARA_SERVER_URL", f"http://127.0.0.1:{free_port()}")
    refused(sovara("projects"), "unreachable", "Can't connect", 5)
    assert not home.path.exists()


def test_a_wrong_key_is_exit_4(sovara, monkeypatch):
    monkeypatch.setenv("SOVARA_API_KEY", "wrong")
    refused(sovara("projects"), "not_signed_in", "not valid", 4)


@pytest.mark.parametrize("url", ["", "lessons.example", "http://[::1", "http://a.example/\udcff"])
def test_a_bad_url_names_its_variable(sovara, respx_mock, monkeypatch, url):
    monkeypatch.setenv("SOVARA_SERVER_URL", url)
    refused(sovara("projects"), "usage", "SOVARA_SERVER_URL", 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"project = support", "line 1"),
        (b"project = 7", "project must be text"),
        (b'project = "caf\xe9"', "UTF-8"),
        (b"project = " + b"[" * 5_000, "TOML"),
        (b'server = "lessons.example"', "not a valid URL"),
    ],
    ids=["unquoted", "number", "Latin-1", "nested", "no scheme"],
)
def test_a_bad_settings_file_is_named(terminal, text, cause):
    Path(".sovara.toml").write_bytes(text)
    message = terminal("lessons ls").error["message"]
    assert ".sovara.toml" in message
    assert cause in message
