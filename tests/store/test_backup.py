"""Backup, restore and check."""

import gzip
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import text

from sovara_cli import Client
from sovara_server.process import maintenance
from tests.support import sample
from tests.support.corpus import Project, numbered
from tests.support.databases import copy_of
from tests.support.in_process import InProcessServer
from tests.support.servers import Server
from tests.support.terminal import spawn


@pytest.fixture(scope="module")
def filled_once(new_database):
    with closing(InProcessServer(new_database())) as server:
        sample.fill(server.client)
    return server.location


@pytest.fixture
def filled(filled_once, tmp_path):
    with closing(InProcessServer(copy_of(filled_once, tmp_path))) as server:
        yield server


def test_a_laptops_lessons_move_to_a_team_server_and_back(terminal, home, tmp_path, new_database):
    terminal("server config embedding_model none")
    with Client() as local:
        sample.fill(local)
        before = sample.everything(local)
    team = Server(tmp_path, new_database())

    assert terminal("server backup laptop.backup")["publications"] == 11
    assert (tmp_path / "laptop.backup").stat().st_mode & 0o777 == 0o600
    assert terminal("server restore laptop.backup --database", team.database)["projects"] == 2
    with team:
        assert sample.everything(team.client()) == before
        terminal("server backup laptop.backup --database", team.database)
    terminal("server restore laptop.backup --database back.db")

    with Server(tmp_path, "back.db") as back:
        assert sample.everything(back.client(team.token)) == before


def test_a_backup_taken_while_publishing_is_one_whole_moment(own_server, tmp_path):
    project = Project.new(own_server.client())
    project.publish_all(numbered(1_000))
    counts = []

    with ThreadPoolExecutor(1) as pool:
        publishing = pool.submit(lambda: [project.publish(f"Lesson {n}") for n in range(150)])
        while not publishing.done():
            counts.append(maintenance.back_up(own_server.database, tmp_path / "b").publications)
            maintenance.restore(str(tmp_path / f"{len(counts)}.db"), tmp_path / "b")

    assert len(publishing.result()) == 150
    assert any(1 < count < 151 for count in counts)


def test_restore_and_backup_never_overwrite_data(terminal, filled, tmp_path):
    before = sample.everything(filled.client)
    terminal("server backup saved --database", filled.location)
    (tmp_path / "notes.txt").write_text("mine")

    again = terminal("server restore saved --database", filled.location)
    over = terminal("server backup notes.txt --database", filled.location)
    missing = terminal("server backup other --database typo.db")

    assert "already has projects" in again.error["message"]
    assert "not a sovara backup" in over.error["message"]
    assert missing.error["code"] == "not_found" and not (tmp_path / "typo.db").exists()
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert sample.everything(filled.client) == before


def test_a_backup_goes_through_a_link_and_never_replaces_a_special_file(terminal, tmp_path):
    terminal("server restore --database a.db", sample.DATABASES / "0001.backup")
    (tmp_path / "link").symlink_to("elsewhere")
    os.mkfifo(tmp_path / "pipe")

    assert terminal("server backup link --database a.db")["projects"] == 1
    assert (tmp_path / "link").is_symlink() and (tmp_path / "elsewhere").is_file()
    assert "not a sovara backup" in spawn("server backup pipe --database a.db").error["message"]
    assert "no folder typo" in terminal("server backup typo/b --database a.db").error["message"]


def test_a_backup_says_when_it_is_of_the_local_database(sovara, home):
    sovara("server token --name a")

    assert f"the local server's database: {home.database}" in sovara("server backup saved").stderr


def test_check_reports_a_damaged_file_as_a_finding(terminal, tmp_path):
    terminal("server restore --database a.db", sample.DATABASES / "0001.backup")
    whole = (tmp_path / "a.db").read_bytes()
    (tmp_path / "a.db").write_bytes(whole[:8_192].ljust(len(whole), b"\xff"))

    outcome = terminal("server check --database a.db")

    assert (outcome.code, "damaged" in outcome.stdout) == (6, True)


def edited(change):
    return lambda data: gzip.compress(change(gzip.decompress(data)))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda data: data[:900] + b"x" + data[901:], "damaged"),
        (lambda data: b"", "not a sovara backup"),
        (edited(lambda text: b"".join(text.splitlines(True)[:-2])), "cut short"),
        (edited(lambda text: text.replace(b"Theirs.", b"Forged.")), "fails its check"),
        (edited(lambda text: text.replace(b'"schema":"0', b'"schema":"9')), "newer release"),
        (edited(lambda text: text.replace(b'"head_seq":7', b'"head_seq":"x"')), "damaged"),
        (edited(lambda text: text.replace(b'"head_seq":7', b'"head_seq":' + b"9" * 19)), "damaged"),
        (edited(lambda text: text.replace(b'"digest":"', b'"digest":5,"x":"')), "damaged"),
    ],
)
def test_a_spoilt_backup_restores_nothing(terminal, tmp_path, spoil, cause):
    (tmp_path / "spoilt").write_bytes(spoil((sample.DATABASES / "0001.backup").read_bytes()))

    outcome = terminal("server restore spoilt --database new.db")

    assert (outcome.code, cause in outcome.error["message"]) == (1, True)
    assert not (tmp_path / "new.db").exists()


@pytest.mark.parametrize(
    ("fault", "problem"),
    [
        ("DELETE FROM revisions WHERE seq = 2", "unbroken line"),
        ("UPDATE projects SET head_revision_id = 'ff'", "not its last revision"),
        ("DELETE FROM lesson_versions WHERE from_seq = 3", "no longer holds"),
        (
            "UPDATE lesson_versions SET document = replace(document, '*.sql', '*')",
            "no longer holds",
        ),
        ("UPDATE lesson_versions SET document = '{' WHERE from_seq = 1", "can't be read"),
        ("UPDATE lesson_versions SET to_seq = 2147483647 WHERE from_seq = 2", "no longer holds"),
        ("UPDATE lesson_versions SET path = 'z/'", "wrong keys"),
        ("DELETE FROM folder_versions WHERE path = 'c/'", "doesn't exist"),
        ("UPDATE proposals SET status = 'open' WHERE applied_seq = 1", "whether it was applied"),
        ("UPDATE projects SET stored_settings = '['", "settings can't be read"),
        ("UPDATE proposal_lessons SET document = '{'", "can't be read"),
    ],
)
def test_check_finds_planted_faults(terminal, filled, fault, problem):
    assert terminal("server check --database", filled.location)["ok"]
    with filled.database.write() as connection:
        connection.execute(text(fault))

    outcome = terminal("server check --database", filled.location)

    assert (outcome.code, problem in outcome.stdout) == (6, True)
