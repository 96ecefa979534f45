"""The hook waits for a local server that is starting or busy, and not for a broken one."""

import json
import os
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from sovara_cli import Client
from sovara_cli.assistants.hook import handling, state_files
from sovara_cli.assistants.setup import supported
from sovara_cli.client import local_server
from sovara_wire.home import take_lock
from tests.assistants.hooks import Hook
from tests.support.corpus import Project

LESSON = "Within 30 days."


@pytest.fixture
def hook(terminal, tmp_path, home):
    terminal("server config embedding_model none")
    (tmp_path / ".sovara.toml").write_text('project = "p"\nserver = "local"\n')
    return Hook(tmp_path, SOVARA_HOME=home.path)


@pytest.fixture
def published(hook):
    with Client() as client:
        client.create_project("p")
        Project(client, "p").publish("Refunds", LESSON)


@contextmanager
def held_up(home, mode):
    """Keeps the server waiting for its database, as a large one or a busy machine would."""
    with closing(sqlite3.connect(home.database, isolation_level=None)) as connection:
        connection.execute(f"PRAGMA locking_mode={mode}")
        connection.execute("BEGIN IMMEDIATE")
        yield
        connection.execute("ROLLBACK")


def last_error(home):
    return state_files.HookState(home).last_error("claude")


def test_the_longest_wait_ends_before_the_hosts_own_limit():
    assert handling.EXTENDED_DEADLINE_SECONDS + 2 <= supported._TIMEOUT_SECONDS


def test_prompts_are_served_by_a_server_that_starts_slowly(hook, published, home):
    local_server.stop(home)

    with ThreadPoolExecutor() as pool:
        with held_up(home, "EXCLUSIVE"):
            first = pool.submit(hook.prompt, "refunds", session_id="first")
            time.sleep(0.5)
            second = pool.submit(hook.prompt, "refunds", session_id="second")
            time.sleep(handling.DEADLINE_SECONDS + 0.8)

        assert (LESSON in first.result(), LESSON in second.result()) == (True, True)


def test_the_prompt_that_replaces_an_older_release_is_served(hook, published, home):
    older = home.running_server()._replace(version="0.0.1")
    home.state.write_text(json.dumps(older._asdict()))

    assert LESSON in hook.prompt("refunds")
    assert home.running_server().pid != older.pid


def test_a_start_that_outlasts_one_prompt_serves_the_next(hook, published, home):
    local_server.stop(home)

    with held_up(home, "EXCLUSIVE"):
        assert hook.prompt("refunds") == ""

    assert "left alone" not in last_error(home)[1]
    assert LESSON in hook.prompt("refunds")


def test_a_running_server_that_is_still_at_work_is_waited_for(hook, published, home):
    with ThreadPoolExecutor() as pool:
        with held_up(home, "NORMAL"):
            answer = pool.submit(hook.prompt, "refunds")
            time.sleep(handling.DEADLINE_SECONDS + 1)

        assert LESSON in answer.result()


def test_a_frozen_server_is_given_up_on_and_left_alone(hook, published, home):
    local_server.stop(home)
    assert LESSON in hook.prompt("refunds")
    group = home.running_server().pid

    os.killpg(group, signal.SIGSTOP)
    try:
        assert hook.prompt("refunds", session_id="later") == ""
        failure = last_error(home)
        assert hook.prompt("refunds", session_id="later") == ""
    finally:
        os.killpg(group, signal.SIGCONT)

    assert f"timed out after {handling.DEADLINE_SECONDS} s" in failure[1]
    assert last_error(home) == failure


def test_a_server_that_cannot_start_is_left_alone(hook, home):
    home.database.write_text("not a database " * 100)

    assert hook.prompt("refunds") == ""
    failure = last_error(home)
    assert hook.prompt("refunds") == ""

    assert "not a database" in failure[1]
    assert last_error(home) == failure


def test_a_start_that_never_ends_is_left_alone(hook, home):
    stuck = take_lock(home.server_lock, 0)
    state_files.HookState(home).starting(anew=True)
    long_ago = time.time() - state_files.START_SECONDS - 1
    os.utime(home.path / "hooks/starting", (long_ago, long_ago))

    assert hook.prompt("refunds") == ""
    failure = last_error(home)
    assert hook.prompt("refunds") == ""
    os.close(stuck)

    assert f"timed out after {handling.DEADLINE_SECONDS} s" in failure[1]
    assert last_error(home) == failure
