"""The HTTP API: its fixed routes, and the token that nearly all of them need."""

import re
from collections import defaultdict

import pytest

from sovara_wire.endpoints import ENDPOINTS


@pytest.mark.parametrize("authorization", [None, "Bearer wrong", "Basic {token}", "{token}"])
def test_every_route_needs_a_token(server, project, authorization):
    saved = project.propose("Refunds")
    names = {"project": project.name, "proposal": saved.proposal_id, "lesson": saved.lesson_id}
    names = defaultdict(lambda: "0", names)
    targets = [(route.method, route.path) for route in ENDPOINTS.values()] + [("GET", "/metrics")]
    targets += [("GET", "/v1/nothing"), ("DELETE", "/v1/projects"), ("OPTIONS", "/v1/projects")]
    with server.http() as http:
        del http.headers["Authorization"]
        if authorization:
            http.headers["Authorization"] = authorization.format(token=server.token)
        for method, path in targets:
            response = http.request(method, re.sub(r"{(\w+)}", lambda m: names[m[1]], path))
            assert response.status_code == 401, path
            assert response.json()["error"]["code"] == "not_signed_in"


def test_health_and_the_description_of_every_route_need_none(server):
    with server.http() as http:
        del http.headers["Authorization"]
        assert http.get("/healthz").status_code == 200
        described = http.get("/openapi.json").json()["paths"]
    assert [
        route for route in ENDPOINTS.values() if route.method.lower() not in described[route.path]
    ] == []


def test_the_fixed_routes_answer_as_the_commands_do(sovara, http):
    lesson = {"title": "Window", "content": "30 days", "when_to_use": "A refund", "path": "a"}
    saved = http.post("/lessons", json=lesson).json()
    apply = f"/proposals/{saved['proposal_id']}/apply"

    # Sent in chunks, which a server can mistake for an empty body with no guard.
    stale = http.post(apply, content=iter([b'{"expected_revision":', b' "0000"}']))
    assert (stale.status_code, stale.json()["error"]["code"]) == (409, "stale_revision")

    assert http.post(apply).json() == sovara("lessons proposals apply", saved["proposal_id"]).json
    answer = http.post("/retrieve", json={"text": "refund"}).json()
    assert answer == sovara("lessons retrieve refund").json
    assert answer["lessons"][0]["lesson_id"] == saved["lesson_id"]


def test_a_wrong_route_or_method_is_an_error_like_any_other(http):
    assert http.get("/nothing").json()["error"]["code"] == "not_found"
    assert http.delete("/lessons").json()["error"]["code"] == "method_not_allowed"
