"""The copy as the hook meets it: through a real local server, with a real team server."""

import httpx
import pytest

from sovara_cli.client import local_server
from sovara_wire import following
from sovara_wire.following import Upstream
from tests.support.corpus import Project
from tests.support.servers import Server


def local_http(home):
    state = local_server.ensure_running(home)
    return httpx.Client(base_url=state.url, headers={"Authorization": f"Bearer {state.token}"})


def ask(http, upstream, project, **request):
    headers = {following.HEADER: following.encode(upstream)}
    return http.post(f"/v1/projects/{project}/retrieve", json=request, headers=headers)


@pytest.fixture
def team(tmp_path):
    with Server(tmp_path, f"sqlite:///{tmp_path}/team.db") as running:
        yield running


def test_a_restarted_local_server_answers_while_the_team_server_is_away(home, team):
    local_server.change_setting(home, "embedding_model", "none")
    project = Project.new(team.client())
    lesson = project.publish("Refunds")
    upstream = Upstream(team.url, team.token, {})
    with local_http(home) as http:
        first = ask(http, upstream, project.name, text="refunds", session="a").json()
        assert [hit["lesson_id"] for hit in first["lessons"]] == [lesson]
        assert "out_of_touch_seconds" not in first
        # Neither a team server nor another token of the local one fetches a URL for its caller.
        other = http.post("/v1/tokens", json={"name": "other", "role": "admin"}).json()["token"]
        http.headers["Authorization"] = f"Bearer {other}"
        assert ask(http, upstream, project.name, text="refunds").status_code == 403
        header = {following.HEADER: following.encode(upstream)}
        read = http.get(f"/v1/projects/{project.name}/lessons/{lesson}", headers=header)
        assert read.status_code == 403
    with team.http() as http:
        assert ask(http, upstream, project.name, text="refunds").status_code == 403
        assert http.get("/v1/copies").status_code == 404
    local_server.stop(home)
    assert [each.session for each in project.deliveries(lesson).deliveries] == ["a"]
    team.kill()

    with local_http(home) as http:
        later = ask(http, upstream, project.name, text="refunds", session="b").json()
        assert later["lessons"] == first["lessons"]
        assert later["out_of_touch_seconds"] >= 0
        assert any(team.url in notice for notice in later["notices"])
        (status,) = http.get("/v1/copies").json()["copies"]
        assert (status["project"], status["lessons"], status["queued"]) == (project.name, 1, 1)
        assert "Can't get an answer" in status["last_error"]

        garbled = {following.HEADER: "not base64 of JSON"}
        refused = http.post("/v1/projects/x/retrieve", json={"text": "a"}, headers=garbled)
        assert refused.json()["error"]["code"] == "invalid"

        removed = http.post("/v1/copies/remove", json={"url": team.url}).json()["copies"]
        assert [each["project"] for each in removed] == [project.name]
        assert http.get("/v1/copies").json() == {"copies": []}
    local_server.stop(home)
    assert list(home.copies.iterdir()) == []
