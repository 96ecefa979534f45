"""For the hook, the local server reaches a team server by the CLI's rules and variables."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import trustme

from sovara_cli.assistants.hook.state_files import HookState
from tests.assistants.hooks import Hook
from tests.support.local_servers import without_a_model
from tests.support.remote_hosts import LESSON, TOKEN, RemoteHosts

ROUTE = "/v1/projects/p/feed"


@pytest.fixture
def served(terminal, tmp_path, home, monkeypatch, follower):
    """Whether the CLI, and the hook, get an answer from a URL."""

    def ask(url):
        signed_in = {"SOVARA_SERVER_URL": url, "SOVARA_API_KEY": TOKEN}
        for name, value in signed_in.items():
            monkeypatch.setenv(name, value)
        settings = {name: value for name, value in os.environ.items() if "SOVARA_" in name}
        hook = Hook(tmp_path, SOVARA_PROJECT="p", **settings)
        return terminal("status").code == 0, LESSON in hook.prompt("refund")

    return ask


@pytest.fixture
def only_proxy(monkeypatch):
    def choose(variable, url):
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        if variable:
            monkeypatch.setenv(variable, url)

    return choose


@pytest.fixture
def nearby(tls):
    """A mock that can be reached directly, by a name that doesn't count as loopback."""
    with RemoteHosts(tls) as mock:
        mock.url = f"http://127.1:{mock.server_port}"
        yield mock


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "ALL_PROXY", "all_proxy"])
def test_the_proxy_is_used(served, hosts, nearby, only_proxy, monkeypatch, variable):
    only_proxy(variable, hosts.url)
    monkeypatch.setenv("SOVARA_ALLOW_HTTP", nearby.url)

    assert served(nearby.url) == (True, True)
    assert (nearby.url + ROUTE, TOKEN) in hosts.asked and nearby.asked == []


@pytest.mark.parametrize("variable", ["NO_PROXY", None])
def test_an_exempt_server_is_reached_directly(
    served, hosts, nearby, only_proxy, monkeypatch, variable
):
    if variable:
        monkeypatch.setenv(variable, f"other.example, {nearby.url}")
    else:
        only_proxy(None, None)
    monkeypatch.setenv("SOVARA_ALLOW_HTTP", nearby.url)

    assert served(nearby.url) == (True, True)
    assert hosts.asked == []


def test_tls_is_tunnelled_and_the_proxy_sees_no_token(served, hosts):
    assert served("https://sovara.example") == (True, True)
    assert {("sovara.example:443", None), (ROUTE, TOKEN)} <= {*hosts.asked}
    assert ("sovara.example:443", TOKEN) not in hosts.asked


def test_a_proxy_that_cannot_be_used_is_named_and_not_bypassed(
    served, terminal, hosts, nearby, only_proxy, monkeypatch, home
):
    only_proxy("ALL_PROXY", hosts.url.replace("http://", "ftp://me:hunter2@"))
    monkeypatch.setenv("SOVARA_ALLOW_HTTP", nearby.url)

    assert served(nearby.url) == (False, False)
    assert nearby.asked == []
    for message in (terminal("status").error["message"], HookState(home).last_error("claude")[1]):
        assert ("proxy" in message, "hunter2" in message) == (True, False)


@pytest.mark.parametrize(
    ("file", "folder", "trusted"),
    [(None, "roots", True), ("ca.pem", None, True), ("another.pem", "roots", False)],
)
def test_the_same_roots_are_trusted(served, tls, tmp_path, monkeypatch, file, folder, trusted):
    Path("roots").mkdir()
    Path("roots/ca.pem").write_bytes(Path("ca.pem").read_bytes())
    subprocess.run(["openssl", "rehash", "roots"], check=True)
    trustme.CA().cert_pem.write_to_path("another.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / file) if file else "")
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path / folder) if folder else "")

    with RemoteHosts(tls, direct_tls=True) as mock:
        assert served(mock.url) == (trusted, trusted)


def test_the_default_roots_are_certifis(terminal, with_key, tls, tmp_path, home, monkeypatch):
    """A stand-in for the package holds the private CA, which the system doesn't trust."""
    Path("packages/certifi").mkdir(parents=True)
    Path("packages/certifi/__init__.py").touch()
    Path("packages/certifi/cacert.pem").write_bytes(Path("ca.pem").read_bytes())
    monkeypatch.delenv("SSL_CERT_FILE")
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "packages"))
    monkeypatch.syspath_prepend(tmp_path / "packages")
    monkeypatch.delitem(sys.modules, "certifi", raising=False)

    with RemoteHosts(tls, direct_tls=True) as mock:
        with_key(mock.url)
        assert terminal("status").code == 0
        # It starts a local server of its own, which sees the stand-in too.
        settings = {name: value for name, value in os.environ.items() if "SOVARA_" in name}
        without_a_model(home)
        assert LESSON in Hook(tmp_path, SOVARA_PROJECT="p", **settings).prompt("refund")


def test_no_redirect_is_followed(served, hosts):
    hosts.redirect_to = "https://other.example/elsewhere"

    assert served("https://sovara.example") == (False, False)
    assert "other.example:443" not in dict(hosts.asked)


def test_no_token_goes_over_plain_http_unasked(served, hosts):
    assert served("http://sovara.example") == (False, False)
    assert hosts.asked == []
