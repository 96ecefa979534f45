"""Which server a command means, and which token goes to it."""

import subprocess
import sys
from pathlib import Path

import pytest

from sovara_cli import Client
from sovara_cli.client import logins
from tests.support.refusals import refused
from tests.support.remote_hosts import TOKEN

URL, OTHER = "https://sovara.example", "https://other.example"


def remember(home, *urls):
    for url in urls:
        logins.add(home, logins.Login(url, allow_http=False, token=f"{TOKEN} {url}"))


def test_variable_then_file_then_last_login_then_local(terminal, hosts, home, monkeypatch):
    def reached():
        server = terminal("status")["server"]
        assert hosts.asked[-1][1] == f"{TOKEN} {server}"
        return server

    with Client() as client:
        assert client.is_local
    remember(home, f"{URL}/third", URL, OTHER)
    assert reached() == OTHER
    remember(home, URL)
    assert reached() == URL
    Path(".sovara.toml").write_text('server = "local"')
    with Client() as client:
        assert client.is_local
    Path(".sovara.toml").write_text('server = "HTTPS://Other.Example:443/"')
    assert reached() == OTHER
    monkeypatch.setenv("SOVARA_SERVER_URL", f"{URL}/third")
    assert reached() == f"{URL}/third"


def test_the_key_beats_a_login(terminal, hosts, home, with_key):
    remember(home, URL)
    with_key(URL)
    assert terminal("status").code == 0
    assert hosts.asked[-1] == ("/v1/status", f"{TOKEN}-for-ci")


@pytest.mark.parametrize("named", [OTHER, f"{URL}:8443", f"{URL}/team"])
def test_a_login_opens_no_other_url_to_a_repository(terminal, hosts, keyring, home, named):
    remember(home, URL)
    Path(".sovara.toml").write_text(f'server = "{named}"')
    error = refused(terminal("status"), "not_signed_in", f"{named}, which .sovara.toml", 4)
    assert f"sovara login --url {named}" in error["hint"]
    assert (hosts.asked, keyring.callers) == ([], set())


def test_a_login_says_when_something_overrides_it(login, with_key):
    Path(".sovara.toml").write_text('server = "local"')
    assert "use the local server, which .sovara.toml names" in login(URL).stderr
    with_key(OTHER)
    assert f"use {OTHER}, which SOVARA_SERVER_URL names" in login(URL).stderr
    assert "SOVARA_API_KEY is set" in login(OTHER).stderr


@pytest.mark.parametrize(
    "text", ["", "[]", '{"logins": [7]}', '{"logins": [{"url": 7, "token": null}]}']
)
def test_damaged_logins_are_no_reason_to_use_the_local_server(terminal, home, with_key, text):
    home.create()
    home.logins.write_text(text)
    refused(terminal("status"), "invalid", str(home.logins))
    with_key(URL)
    assert terminal("status")["server"] == URL


def imported_by(script):
    prelude = "import sys; before = set(sys.modules)"
    program = f"{prelude}\n{script}\nprint(*set(sys.modules) - before)"
    return set(subprocess.check_output([sys.executable, "-c", program], text=True).split())


def test_choosing_a_server_needs_only_the_standard_library(home):
    logins.add(home, logins.Login("http://sovara.example", allow_http=True, token=None))
    modules = imported_by(
        "from sovara_cli.client.settings import Home, chosen_server, may_send_token\n"
        "choice = chosen_server(Home())\n"
        "assert choice.signed_in and may_send_token(choice.url, Home())"
    )
    packages = {name.partition(".")[0] for name in modules}
    assert packages - sys.stdlib_module_names == {"sovara_cli", "sovara_wire"}
    assert not packages & {"subprocess", "ssl", "http"}


def test_the_local_server_s_users_import_nothing_of_signing_in():
    modules = imported_by("from sovara_cli import Client; assert Client().is_local")
    assert "sovara_cli.client.settings" in modules
    signing_in = ("client.logins", "client.credentials", "keyring")
    assert [name for name in modules if name.endswith(signing_in)] == []
