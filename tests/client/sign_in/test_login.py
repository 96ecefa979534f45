"""Signing in and out, and where the token is kept."""

import os
import select
import stat
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sovara_cli.client import logins, system_keyring
from tests.support.refusals import refused
from tests.support.remote_hosts import TOKEN
from tests.support.servers import SOVARA, Server, clean_environment
from tests.support.terminal import spawn

URL, OTHER = "https://sovara.example", "https://other.example"


def test_a_real_server_is_signed_in_to_used_and_left(terminal, login, keyring, home, tmp_path):
    with Server(tmp_path) as server:
        refused(login(server.url, token="wrong"), "not_signed_in", "not valid", 4)
        assert (keyring.callers, home.path.exists()) == (set(), False)

        outcome = login(f"{server.url}/", token=f"\ufeff{server.token}\r")
        assert (outcome["server"], outcome["stored_in"]) == (server.url, "keyring")
        assert (outcome["user"]["name"], outcome.stderr) == ("admin", "")
        assert keyring.secrets == {server.url: server.token}
        assert server.token not in outcome.stdout + home.logins.read_text()
        assert terminal("status")["server"] == server.url

    signed_out = terminal("logout").json
    assert signed_out == {"server": server.url, "token_removed": True, "copies_removed": 0}
    assert (keyring.secrets, logins.read(home)) == ({}, {})


def test_what_a_pipe_gets_from_making_a_token_signs_in(terminal, login, keyring, tmp_path):
    with Server(tmp_path) as server:
        made = terminal("server token --name ops --database", server.database)
        assert login(server.url, token=made.stdout)["user"]["name"] == "ops"
        made = terminal("tokens create --name viewer --role reader --all-projects")
        assert login(server.url, token=made.stdout)["user"]["name"] == "viewer"
        assert keyring.secrets == {server.url: made["token"]}


def test_a_terminal_is_asked_for_the_token_and_does_not_show_it(keyring, home):
    screen, device = os.openpty()
    shown = b""
    with subprocess.Popen(
        [*SOVARA, "login", "--url", URL],
        env=clean_environment(SOVARA_HOME=home.path, NO_COLOR=1),
        stdin=device,
        stdout=device,
        stderr=device,
        start_new_session=True,
    ) as process:
        try:
            for awaited, typed in [(f"Token for {URL}: ", f"{TOKEN}\n"), ("laptop (reader)", "")]:
                while awaited.encode() not in shown:
                    assert select.select([screen], [], [], 20)[0], shown
                    shown += os.read(screen, 1024)
                os.write(screen, typed.encode())
            assert process.wait(20) == 0
        finally:
            process.kill()
            os.close(screen)
            os.close(device)
    assert TOKEN.encode() not in shown
    assert keyring.secrets == {URL: TOKEN}


def test_nothing_prompts_without_a_terminal(terminal, hosts):
    error = refused(terminal("login --url", URL, stdin=TOKEN), "usage", "no terminal", 2)
    assert "--with-token" in error["hint"]
    assert hosts.asked == []


@pytest.mark.parametrize(
    ("typed", "cause"),
    [(" ", "No token"), (f"{TOKEN}\n{TOKEN}", "not one token"), ("x" * 5_000, "not one token")],
    ids=["blank", "two lines", "long"],
)
def test_what_is_not_a_token_is_not_sent(login, hosts, typed, cause):
    refused(login(URL, token=typed), "usage", cause, 2)
    assert hosts.asked == []


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ("Absent", "none was found"),
        ("Disabled", "did not keep"),
        ("Locked", "it is locked"),
        ("Crashing", "without an answer"),
        ("Misspelt", "AttributeError"),
        ("Stuck", "did not answer"),
    ],
)
def test_with_no_usable_keyring_a_private_file_is_used_and_announced(
    terminal, login, keyring, home, monkeypatch, kind, cause
):
    keyring.become(kind)
    if kind == "Stuck":
        monkeypatch.setattr(system_keyring, "PATIENCE_SECONDS", 0.5)

    outcome = login(URL)

    assert outcome["stored_in"] == "file"
    assert cause in outcome.stderr
    assert str(home.logins) in outcome.stderr
    assert stat.S_IMODE(home.logins.stat().st_mode) == 0o600
    callers = keyring.callers
    assert terminal("status")["server"] == URL
    assert keyring.callers == callers


def test_no_copy_of_a_token_outlives_its_login(terminal, login, keyring, home):
    def on_disk():
        return any(TOKEN in file.read_text() for file in home.path.iterdir())

    for kind, in_file in [("Locked", True), ("Working", False), ("Locked", True)]:
        keyring.become(kind)
        assert (login(URL).code, on_disk()) == (0, in_file)
    keyring.become("Working")
    assert terminal("logout")["token_removed"]
    assert (keyring.secrets, on_disk()) == ({}, False)


def test_a_keyring_that_never_returns_hangs_no_command(login, keyring, hosts, home):
    assert login(URL)["stored_in"] == "keyring"
    keyring.become("Stuck")
    earlier = keyring.callers
    settings = {"SOVARA_HOME": home.path, "SOVARA_SERVER_URL": URL, "SOVARA_PROJECT": "support"}

    keyed = spawn("lessons ls", **settings, SOVARA_API_KEY=TOKEN, PYTHONPROFILEIMPORTTIME=1)
    assert hosts.asked[-1][0].startswith("/v1/projects/support/")
    assert "httpx" in keyed.stderr
    assert ("keyring" in keyed.stderr, keyring.callers) == (False, earlier)

    started = time.monotonic()
    error = refused(spawn("lessons ls", **settings), "not_signed_in", "did not answer", 4)
    assert time.monotonic() - started < 9
    assert "SOVARA_API_KEY" in error["hint"]
    [stuck] = keyring.callers - earlier
    with pytest.raises(ProcessLookupError):
        os.kill(stuck, 0)


def test_a_keyring_that_prints_and_never_exits_still_works(login, keyring):
    keyring.become("Untidy")
    assert login(URL)["stored_in"] == "keyring"


def test_the_working_directory_can_t_stand_in_for_the_keyring(login, keyring):
    Path("keyring.py").write_text("raise SystemExit")
    assert login(URL)["stored_in"] == "keyring"


@pytest.mark.parametrize(("kind", "cause"), [("Locked", "locked"), ("Disabled", "no longer has")])
def test_a_token_out_of_reach_is_exit_4(terminal, keyring, home, kind, cause):
    logins.add(home, logins.Login(URL, allow_http=False, token=None))
    keyring.become(kind)
    error = refused(terminal("projects"), "not_signed_in", cause, 4)
    assert f"sovara login --url {URL}" in error["hint"]
    assert not home.database.exists()


def test_a_logout_past_a_locked_keyring_can_be_finished_later(terminal, login, keyring, home):
    login(URL)
    keyring.become("Locked")
    outcome = terminal("logout")
    assert (outcome["token_removed"], logins.read(home)) == (False, {})
    assert f"sovara logout --url {URL}" in outcome.stderr

    keyring.become("Working")
    assert terminal("logout --url", URL)["token_removed"]
    assert keyring.secrets == {}


def test_a_logout_leaves_other_logins_alone(terminal, login, keyring):
    login(OTHER)
    login(URL)
    assert f"now {OTHER}" in terminal("logout").stderr
    assert OTHER in refused(terminal("logout --url", URL), "not_signed_in", URL, 4)["hint"]
    assert keyring.secrets == {OTHER: TOKEN}


def test_the_local_server_has_no_logout(terminal, keyring):
    refused(terminal("logout"), "not_signed_in", "local server", 4)
    assert keyring.callers == set()


def test_logins_at_the_same_moment_are_all_kept(home):
    wanted = {f"{URL}/{n}": logins.Login(f"{URL}/{n}", False, str(n)) for n in range(24)}
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda login: logins.add(home, login), wanted.values()))
    assert logins.read(home) == wanted
