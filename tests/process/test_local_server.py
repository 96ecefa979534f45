import json
import os
import resource
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from sovara_cli import Client
from sovara_cli.client import local_server
from sovara_server.process import local_worker
from sovara_server.process.foreground import open_database
from sovara_server.store.database import Database
from sovara_wire.errors import StorageFull
from sovara_wire.home import Home
from tests.support import disks
from tests.support.servers import SOVARA, clean_environment, wait_until
from tests.support.terminal import Outcome, spawn


def test_first_command_starts_a_private_server_that_later_ones_reuse(terminal, home):
    terminal("projects create --name support")
    first = home.running_server()

    assert [project["name"] for project in terminal("projects")["projects"]] == ["support"]
    assert home.running_server() == first
    assert home.path.stat().st_mode & 0o777 == 0o700
    assert home.state.stat().st_mode & 0o777 == 0o600
    assert httpx.get(f"{first.url}/v1/projects", trust_env=False).status_code == 401


def test_ten_commands_at_once_end_with_one_server(home):
    with ThreadPoolExecutor(10) as pool:
        outcomes = list(pool.map(lambda _: spawn("status", SOVARA_HOME=home.path), range(10)))

    assert {outcome["server"] for outcome in outcomes} == {home.running_server().url}


def test_stop_keeps_the_data_and_an_open_client_carries_on(terminal, home):
    with Client() as client:
        client.create_project("kept")
        assert terminal("server stop").json == {"stopped": True}
        assert terminal("server stop").json == {"stopped": False}

        assert [project.name for project in client.projects().projects] == ["kept"]


def test_stale_state_gets_no_token_sent_and_no_process_killed(terminal, home):
    home.create()
    bystander = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        stranger.setblocking(False)
        port = stranger.getsockname()[1]
        stale = {"port": port, "token": "old", "version": "0.0.1", "pid": bystander.pid}
        home.state.write_text(json.dumps(stale))
        home.server_lock.touch()

        assert terminal("server stop").json == {"stopped": False}
        assert terminal("projects").json == {"projects": []}
        with pytest.raises(BlockingIOError):
            stranger.accept()
    assert bystander.poll() is None
    bystander.communicate(b"\n")


def test_a_killed_server_is_replaced(terminal, home):
    terminal("projects create --name kept")
    os.kill(home.running_server().pid, signal.SIGKILL)
    wait_until(lambda: not home.server_is_alive())

    assert len(terminal("projects")["projects"]) == 1


@pytest.mark.parametrize(("running", "replaced"), [("0.0.1", True), ("999.0.0", False)])
def test_only_a_newer_version_replaces_it(terminal, home, running, replaced):
    terminal("projects")
    before = home.running_server()
    home.state.write_text(json.dumps(before._replace(version=running)._asdict()))

    terminal("projects")

    assert (home.running_server().pid != before.pid) == replaced


def test_it_stops_when_idle(home):
    home.create()
    script = home.path / "impatient.py"
    script.write_text(
        "from sovara_server.process import local_worker\n"
        "local_worker.IDLE_SECONDS = 1\n"
        "if __name__ == '__main__':\n"
        "    from sovara_server.process import local\n"
        "    local.main(local.Home())\n"
    )
    with subprocess.Popen([sys.executable, script]) as process:
        wait_until(home.running_server)
        assert process.wait(30) == 0
    assert local_worker.IDLE_SECONDS == 30 * 60


def test_a_damaged_database_is_named_and_left_alone(terminal, home):
    home.create()
    home.database.write_text("not a database, but somebody's notes " * 100)

    outcome = terminal("projects")

    assert outcome.code == 5
    assert "not a database" in outcome.error["message"]
    assert home.database.read_text().startswith("not a database, but")


@pytest.fixture
def small_home(tmp_path):
    """A home that is alone on a small disk."""
    with disks.small_disk(tmp_path / "disk") as disk:
        yield Home(disk)
        local_server.stop(Home(disk))


# With 32 KiB free there is room for SQLite's shared memory or for the state file, but not both.
@pytest.mark.parametrize(("is_new", "free"), [(True, 0), (False, 0), (False, 32_768)])
def test_a_full_disk_is_named_and_freeing_it_is_enough(small_home, is_new, free):
    with Client(home=small_home.path) as client:
        if not is_new:
            client.create_project("kept")
            local_server.stop(small_home)
            # The next start would empty the log, and so free whatever room it took.
            small_home.log.unlink()
            assert list(small_home.path.glob("sovara.db*")) == [small_home.database]
        spare = disks.fill(small_home.path, leaving=free)

        with pytest.raises(StorageFull, match="disk"):
            client.projects()

        spare.unlink()
        client.create_project("later")
        assert len(client.projects().projects) == (1 if is_new else 2)


def test_a_stopped_server_leaves_its_database_in_one_file(terminal, home):
    terminal("projects create --name kept")
    terminal("server stop")

    assert list(home.path.glob("sovara.db*")) == [home.database]


def test_a_server_that_the_system_ends_tidies_up_too(terminal, home):
    terminal("projects create --name kept")

    os.kill(home.running_server().pid, signal.SIGTERM)
    wait_until(lambda: not home.server_is_alive())

    assert list(home.path.glob("sovara.db*")) == [home.database]
    assert not home.state.exists()


def test_a_hang_up_leaves_the_same_server_running(terminal, home):
    terminal("projects create --name kept")
    before = home.running_server()

    os.kill(before.pid, signal.SIGHUP)

    with pytest.raises(AssertionError, match="never held"):
        wait_until(lambda: home.running_server() != before, seconds=1)
    assert len(terminal("projects")["projects"]) == 1


@pytest.mark.parametrize("closing", [">&-", "2>&-"])
def test_a_command_works_with_a_closed_stream(terminal, home, closing):
    line = ["sh", "-c", f'"$@" {closing}', "sh", *SOVARA, "projects", "create", "--name", "kept"]

    ran = subprocess.run(line, env=clean_environment(SOVARA_HOME=home.path), capture_output=True)

    assert (ran.returncode, ran.stderr) == (0, b"")
    assert len(terminal("projects")["projects"]) == 1


def test_a_server_with_no_room_to_announce_itself_exits(small_home):
    location = str(small_home.database)
    # Kept open, so that the server needs no more room for the database.
    with closing(open_database(location)) as database, database.read():
        disks.fill(small_home.path)

        with pytest.raises(StorageFull, match="No space left"):
            local_server.ensure_running(small_home)

    assert not small_home.server_is_alive()


def test_a_server_that_cannot_use_its_database_can_be_stopped(terminal, home):
    terminal("projects")
    with closing(Database(str(home.database))) as database, database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")

    assert terminal("server stop").json == {"stopped": True}
    assert not home.server_is_alive()


@pytest.mark.parametrize("most_bytes", [0, 2_000])
def test_files_that_cannot_grow_are_a_full_disk(terminal, home, most_bytes):
    terminal("projects create --name kept")
    terminal("server stop")

    done = subprocess.run(
        [*SOVARA, "projects"],
        env=clean_environment(SOVARA_HOME=home.path, PYTHONDONTWRITEBYTECODE=1),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes)),
        capture_output=True,
        text=True,
    )

    refused = Outcome(done.returncode, done.stdout, done.stderr)
    assert (refused.code, refused.error["code"]) == (5, "storage_full")
    assert len(terminal("projects")["projects"]) == 1


def test_on_windows_it_starts_with_a_hidden_console(home, monkeypatch):
    """With DETACHED_PROCESS it would have none, and its worker would open a visible one."""

    class NotStarted(Exception):
        pass

    def popen(*_, creationflags, **__):
        raise NotStarted(creationflags)

    monkeypatch.setattr(subprocess, "DETACHED_PROCESS", 0x00000008, raising=False)
    monkeypatch.setattr(subprocess, "CREATE_NO_WINDOW", 0x08000000, raising=False)
    monkeypatch.setattr(subprocess, "Popen", popen)

    with pytest.raises(NotStarted) as caught:
        local_server.ensure_running(home)
    assert caught.value.args == (0x08000000,)


def test_a_port_in_use_is_refused(server, home):
    outcome = spawn("server run --port", server.port, SOVARA_HOME=home.path)

    assert outcome.code == 1
    assert "in use" in outcome.error["message"]


def test_demo_runs_the_loop_and_leaves_the_home_alone(terminal, home):
    steps = terminal("demo")["steps"]

    paused, allowed = (step["output"] for step in steps if "hook claude" in step["command"])
    assert paused.startswith("Paused")
    assert "never with pip install" in paused
    assert "no objection" in allowed
    answers = [step["output"] for step in steps if "money back" in step["command"]]
    assert "14 days" in answers[0]
    assert "30 days" in answers[1]
    assert [step["exit_code"] for step in steps].count(3) == 1
    assert not home.path.exists()
