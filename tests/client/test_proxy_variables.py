"""The proxy that the environment names is used for a remote server, and never for loopback."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.serving import in_background
from tests.support.terminal import spawn


@pytest.fixture
def proxied(monkeypatch):
    """What a proxy was asked for. The environment names it, and it answers 502 to everything."""
    asked = []

    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(502)

        do_POST = do_CONNECT = do_GET

        def log_message(self, *_):
            pass

    with in_background(ThreadingHTTPServer(("127.0.0.1", 0), Refusing)) as proxy:
        for spell in (str.upper, str.lower):
            monkeypatch.delenv(spell("NO_PROXY"), raising=False)
            for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"):
                monkeypatch.setenv(spell(name), f"http://127.0.0.1:{proxy.server_port}")
        yield asked


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_loopback_server_is_reached_without_the_proxy(server, signed_in, proxied, host):
    settings = signed_in | {"SOVARA_SERVER_URL": f"http://{host}:{server.port}"}
    assert spawn("lessons ls", **settings)["lessons"] == []
    assert proxied == []


def test_the_local_server_is_started_and_reached_without_the_proxy(terminal, proxied):
    # A model would be downloaded through the proxy, as it should be.
    assert terminal("server config embedding-model none").code == 0
    assert terminal("projects create --name p")["name"] == "p"
    assert terminal("server stop").code == 0
    assert proxied == []


def test_a_remote_server_is_reached_through_the_proxy(proxied):
    # A reserved name that never resolves: only the proxy is contacted.
    url = "http://sovara.invalid"
    outcome = spawn("projects", SOVARA_SERVER_URL=url, SOVARA_ALLOW_HTTP=url, SOVARA_API_KEY="key")

    assert (outcome.code, outcome.error["code"]) == (5, "unreachable")
    assert "502" in outcome.error["message"]
    assert set(proxied) == {"http://sovara.invalid/v1/projects"}
