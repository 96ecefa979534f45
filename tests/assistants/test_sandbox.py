"""Commands in a sandbox like Codex's, made of Linux's namespaces."""

import json
import shutil
import subprocess

import pytest

from tests.support.servers import SOVARA, clean_environment, free_port

READ_ONLY = 'mount --bind "$SOVARA_HOME" "$SOVARA_HOME" && mount -o remount,bind,ro "$SOVARA_HOME"'


@pytest.fixture
def sandboxed(home):
    home.create()

    def run(flag, set_up, **environment):
        start = ["unshare", "--map-root-user", flag, "sh", "-c", f'{set_up} && exec "$@"', "sh"]
        environment["SOVARA_HOME"] = home.path
        options = {"capture_output": True, "text": True, "env": clean_environment(**environment)}
        if not shutil.which("unshare") or subprocess.run([*start, "true"], **options).returncode:
            pytest.skip("this system allows no such namespace")
        return subprocess.run([*start, *SOVARA, "projects"], **options)

    return run


def test_a_read_only_home_is_named_but_a_running_server_is_used(sandboxed, terminal):
    done = sandboxed("--mount", READ_ONLY)
    error = json.loads(done.stderr)["error"]
    assert (done.returncode, "read-only" in error["message"]) == (5, True)
    assert "MCP tools" in error["hint"]

    terminal("projects create --name shop")
    assert "shop" in sandboxed("--mount", READ_ONLY).stdout


def test_a_missing_network_is_named(sandboxed, signed_in):
    error = json.loads(sandboxed("--net", "true", **signed_in).stderr)["error"]
    assert "no network access" in error["message"] and "MCP tools" in error["hint"]


def test_a_server_that_is_down_is_blamed_on_a_sandbox_only_in_one(terminal, monkeypatch):
    monkeypatch.setenv("SOVARA_SERVER_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("SOVARA_API_KEY", "token")
    monkeypatch.delenv("CODEX_SANDBOX_NETWORK_DISABLED", raising=False)
    assert terminal("projects").error["hint"] == "Is the server running?"
    monkeypatch.setenv("CODEX_SANDBOX_NETWORK_DISABLED", "1")
    assert "MCP tools" in terminal("projects").error["hint"]
