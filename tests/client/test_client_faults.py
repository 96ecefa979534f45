"""A network or a proxy that misbehaves gives one clear error."""

from itertools import chain, repeat

import httpx
import pytest

from sovara_cli import Client, SovaraError
from tests.support.refusals import refused

URL = "https://lessons.example"
PAGE = "<html><h1>Something went wrong</h1></html>"


@pytest.fixture
def route(respx_mock, monkeypatch):
    monkeypatch.setenv("SOVARA_SERVER_URL", URL)
    monkeypatch.setenv("SOVARA_API_KEY", "a-token")
    monkeypatch.setenv("SOVARA_PROJECT", "support")
    return respx_mock.route(host="lessons.example")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (httpx.ConnectTimeout("late"), "it timed out"),
        (httpx.ReadTimeout("late"), "timed out"),
        (httpx.ConnectError("Connection refused"), "Connection refused"),
        (httpx.ReadError("Connection reset by peer"), "broke: Connection reset by peer"),
        (httpx.RemoteProtocolError("Server disconnected."), "broke: Server disconnected."),
        (httpx.Response(502, html=PAGE), "HTTP 502 Bad Gateway"),
        (httpx.Response(404, html=PAGE), "HTTP 404"),
        (httpx.Response(200, html=PAGE), "did not come from a sovara server"),
        (httpx.Response(200, text='{"proposal_id": "7be2", "revis'), "cut short"),
        (httpx.Response(200, json={"status": "fine"}), "did not come from a sovara server"),
        (httpx.Response(409, text='{"error": {"code": "stale_rev'), "HTTP 409"),
        (httpx.Response(503, json={"error": {"code": 503, "message": "Down"}}), "HTTP 503"),
        (httpx.Response(504, json={"error": {"code": "Timeout", "message": "Late"}}), "HTTP 504"),
        (httpx.Response(500, text="[" * 100_000), "HTTP 500"),
        (httpx.Response(302, headers={"Location": f"{URL}/login"}), "never followed"),
    ],
)
def test_a_fault_is_exit_5_and_names_the_server(terminal, route, home, fault, cause):
    route.mock(side_effect=repeat(fault))

    outcome = terminal("lessons proposals apply 7be2")

    assert URL in refused(outcome, "unreachable", cause, 5)["message"]
    assert len(outcome.stderr.splitlines()) == 1
    assert "<html>" not in outcome.stderr
    assert [call.request.method for call in route.calls].count("POST") == 1
    assert not home.database.exists()


@pytest.mark.parametrize(
    ("status", "code", "exit_code"),
    [(401, "not_signed_in", 4), (403, "not_signed_in", 4), (413, "too_large", 1)],
)
def test_a_proxy_s_refusal_keeps_its_meaning(terminal, route, status, code, exit_code):
    route.respond(status, html=PAGE)
    refused(terminal("lessons ls"), code, f"HTTP {status}", exit_code)


def test_only_a_lost_write_warns_that_it_may_have_happened(terminal, route):
    route.mock(side_effect=httpx.ReadTimeout("late"))
    assert "may have been carried out" in terminal("lessons mkdir a").error["hint"]
    assert terminal("lessons ls").error["hint"] == "Try again."


def test_a_listing_that_breaks_between_pages_prints_nothing(terminal, route):
    page = {"revision_id": "r1", "folders": ["a/"], "lessons": [], "next_cursor": "more"}
    route.mock(
        side_effect=chain([httpx.Response(200, json=page)], repeat(httpx.ReadError("reset")))
    )
    refused(terminal("lessons ls"), "unreachable", "reset", 5)


def test_an_error_from_a_newer_server_keeps_its_code_and_details(route):
    sent = {"error": {"code": "frozen", "message": "Frozen.", "hint": None, "until": "Monday"}}
    route.respond(422, json=sent)
    with Client() as client, pytest.raises(SovaraError) as failure:
        client.projects()
    assert failure.value.to_json() == sent


@pytest.mark.parametrize(("version", "writes"), [("0.1.0", 1), ("0.2.0", 4)])
def test_a_write_is_sent_again_only_to_a_server_that_keeps_receipts(route, version, writes):
    def answer(request):
        if request.method == "GET":
            return httpx.Response(200, json={"version": version})
        return httpx.Response(504, html=PAGE)

    route.mock(side_effect=answer)

    with Client() as client, pytest.raises(SovaraError, match="HTTP 504"):
        client.mkdir("support", "a")

    sent = [call.request for call in route.calls if call.request.method == "POST"]
    assert len(sent) == writes
    assert len({request.headers["Idempotency-Key"] for request in sent}) == 1
