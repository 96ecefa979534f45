"""Plain HTTP, redirects and certificates."""

from pathlib import Path

import pytest
import trustme

from sovara_cli import Client
from sovara_wire.errors import Usage
from tests.support.refusals import refused
from tests.support.remote_hosts import TOKEN, RemoteHosts

PLAIN = "http://sovara.example"


@pytest.mark.parametrize("url", [PLAIN, "http://localhost.example", "http://127.0.0.1.example"])
def test_no_token_goes_over_plain_http_unasked(terminal, login, hosts, with_key, url):
    assert "--allow-http" in refused(login(url), "usage", "plain HTTP", 2)["hint"]
    with pytest.raises(Usage, match="plain HTTP"):
        Client(url, TOKEN)
    with_key(url)
    assert f"SOVARA_ALLOW_HTTP={url}" in refused(terminal("status"), "usage", url, 2)["hint"]
    assert hosts.asked == []


def test_a_login_s_opt_in_holds_for_that_url_until_logout(terminal, login, hosts, with_key):
    assert login(PLAIN, "--allow-http").code == 0
    assert login(PLAIN).code == 0
    assert terminal("status")["server"] == PLAIN
    assert hosts.asked == [(f"{PLAIN}/v1/status", TOKEN)] * 3
    with_key(f"{PLAIN}:8080")
    refused(terminal("status"), "usage", "plain HTTP", 2)
    with_key(PLAIN)
    assert terminal("status").code == 0
    assert terminal("logout").code == 0
    refused(terminal("status"), "usage", "plain HTTP", 2)


def test_the_variable_s_opt_in_is_not_kept_by_a_login(terminal, login, monkeypatch):
    monkeypatch.setenv("SOVARA_ALLOW_HTTP", f"{PLAIN}:80/")
    assert login(PLAIN).code == 0
    monkeypatch.delenv("SOVARA_ALLOW_HTTP")
    refused(terminal("status"), "usage", "plain HTTP", 2)


@pytest.mark.parametrize("value", ["1", "*", "sovara.example", f"{PLAIN}:81", f"{PLAIN}/team"])
def test_the_variable_must_name_the_url(terminal, hosts, with_key, monkeypatch, value):
    with_key(PLAIN)
    monkeypatch.setenv("SOVARA_ALLOW_HTTP", value)
    refused(terminal("status"), "usage", "plain HTTP", 2)
    assert hosts.asked == []
    monkeypatch.setenv("SOVARA_ALLOW_HTTP", PLAIN)
    assert terminal("status")["server"] == PLAIN


def test_python_opts_in_by_keyword_for_the_url_that_it_names(hosts, with_key):
    with Client(PLAIN, f"{TOKEN} ", allow_http=True) as client:
        assert client.status().server == PLAIN
    assert hosts.asked == [(f"{PLAIN}/v1/status", TOKEN)]
    with_key(PLAIN)
    with pytest.raises(Usage, match="only together with a URL"):
        Client(allow_http=True)


@pytest.mark.parametrize("target", ["/elsewhere", "http://other.example/v1/status"])
def test_a_redirect_is_never_followed(login, hosts, home, target):
    hosts.redirect_to = target
    refused(login(hosts.url), "unreachable", "never followed", 5)
    assert hosts.asked == [("/v1/status", TOKEN)]
    assert not home.logins.exists()


@pytest.fixture(params=["loopback", "remote"])
def secured(request, tls, hosts):
    """A URL whose certificate the private CA signed, and the mock behind it."""
    if request.param == "remote":
        yield "https://sovara.example", hosts
        return
    with RemoteHosts(tls, direct_tls=True) as mock:
        yield mock.url, mock
    assert hosts.asked == []


def test_a_private_ca_is_trusted_only_through_ssl_cert_file(login, secured, monkeypatch):
    url, mock = secured
    with monkeypatch.context() as patch:
        trustme.CA().cert_pem.write_to_path("another.pem")
        patch.setenv("SSL_CERT_FILE", "another.pem")
        refused(login(url), "unreachable", "not trusted", 5)
        patch.delenv("SSL_CERT_FILE")
        assert "SSL_CERT_FILE" in refused(login(url), "unreachable", "not trusted", 5)["hint"]
    assert TOKEN not in dict(mock.asked).values()

    assert login(url)["server"] == url
    assert ("/v1/status", TOKEN) in mock.asked


def test_a_certificate_for_another_name_is_refused(login, hosts):
    refused(login("https://third.example"), "unreachable", "mismatch", 5)
    assert hosts.asked == [("third.example:443", None)]


@pytest.mark.parametrize("file", ["missing.pem", "empty.pem"])
def test_a_bad_certificate_file_names_its_variable(login, secured, monkeypatch, file):
    Path("empty.pem").touch()
    monkeypatch.setenv("SSL_CERT_FILE", file)
    refused(login(secured[0]), "usage", "SSL_CERT_FILE", 2)
