"""What a copy leaves on the disk, and how it recovers from damage."""

import os
import random
import re
import sqlite3
from contextlib import closing
from unittest.mock import Mock

import pytest

from sovara_server.indexing.vectors import text_hashes
from sovara_server.store import copies, vectors
from sovara_wire.errors import Unreachable
from tests.following.conftest import disconnected
from tests.support.corpus import numbered


def database_file(machine):
    (file,) = machine.folder.glob("*/lessons.db")
    return file


def test_only_the_user_can_read_it_and_it_holds_no_token_or_prompt(machine, project):
    project.publish("Refunds")
    before = os.umask(0)
    try:
        machine.ask(project, "refunds for PROMPTWORD", session="s")
    finally:
        os.umask(before)
    paths = [machine.folder, *machine.folder.rglob("*")]
    assert {path.suffix for path in paths} >= {".db", ".db-wal", ".json"}
    for path in paths:
        assert path.stat().st_mode & 0o777 == (0o700 if path.is_dir() else 0o600), path
    assert b"Refunds" in machine.stored_bytes()
    assert machine.token.encode() not in machine.stored_bytes()
    assert b"PROMPTWORD" not in machine.stored_bytes()


@pytest.mark.parametrize("seed", [16, 24])
def test_no_byte_of_an_old_lesson_or_its_vector_is_left(machine, project, seed, monkeypatch):
    """Lessons of many sizes come and go, so that SQLite moves rows from page to page.

    That often leaves bytes behind which deleting a row does not overwrite.
    """
    chance, current, serials = random.Random(seed), {}, iter(range(10**6))
    monkeypatch.setattr(type(machine.model), "loaded_id", "model")

    def new_lesson():
        mark = f"mark{next(serials):06}"
        content = f"{mark} " * chance.choice([1, 3, 10, 30, 60, 500])
        return {"title": mark, "content": content, "when_to_use": mark}

    for _ in range(6):
        leaving = chance.sample(sorted(current), len(current) * 2 // 5)
        if leaving:
            project.land(project.remove(lesson_ids=[current[title] for title in leaving]))
        project.publish_all([new_lesson() for _ in range(60)])
        current = {each.title: each.lesson_id for each in project.ls().lessons}
        with machine.team.database.write() as connection:
            for lesson in project.get_many(list(current.values())).lessons:
                vector = lesson.title.replace("mark", "vect").encode() * 77
                vectors.save(connection, "model", dict.fromkeys(text_hashes([lesson]), vector))
        machine.ask(project, files=["a.py"])
        machine.copies.sweep()
        for kind in (b"mark", b"vect"):
            found = set(re.findall(kind + rb"([0-9]{6})", machine.stored_bytes()))
            assert found == {title.removeprefix("mark").encode() for title in current}


def test_a_removed_lesson_is_overwritten_at_once(machine, project):
    lesson = project.publish("Refunds", "Within 30 days.")
    machine.ask(project, "refunds", session="s")
    project.land(project.remove(lesson_ids=[lesson]))
    machine.ask(project, "refunds")
    assert b"Within 30 days." not in machine.stored_bytes()


def test_a_search_cannot_store_the_vector_of_an_old_lesson(machine, project):
    lesson = project.get(project.publish("Refunds"))
    machine.ask(project, "refunds")
    (follower,) = machine.copies._followers.values()
    computed = dict.fromkeys([*text_hashes([lesson]), b"of an old text"], b"vector")
    with follower.keeper.copy.database.write() as connection:
        vectors.save(connection, "model", computed)
        assert vectors.load(connection, "model", computed).keys() == text_hashes([lesson])


def run_sql(statement):
    def damage(file):
        with closing(sqlite3.connect(file, isolation_level=None)) as connection:
            connection.execute(statement)

    return damage


DAMAGES = {
    "not a database": lambda file: file.write_bytes(b"junk" * 5_000),
    "missing": lambda file: file.unlink(),
    "a newer schema": run_sql("UPDATE alembic_version SET version_num = '9999'"),
    "a garbled state": run_sql("UPDATE copy_state SET document = x'00'"),
    "a garbled record": lambda file: file.parent.with_suffix(".json").write_text("{"),
}


def test_a_damaged_copy_is_fetched_again(machine, project):
    project.publish_all(numbered(3))
    expected = machine.ask(project, "rule 1")
    for name, damage in DAMAGES.items():
        machine.copies.close()
        damage(database_file(machine))
        machine.restart()
        assert machine.ask(project, "rule 1") == expected, name


def garble_table(file, table):
    with closing(sqlite3.connect(file)) as connection:
        (size,) = connection.execute("PRAGMA page_size").fetchone()
        query = "SELECT rootpage FROM sqlite_master WHERE tbl_name = ? AND rootpage"
        pages = connection.execute(query, [table]).fetchall()
    with file.open("r+b") as opened:
        for (page,) in pages:
            opened.seek((page - 1) * size)
            opened.write(b"?" * size)


def test_an_update_that_fails_once_costs_neither_the_copy_nor_its_queue(
    machine, project, monkeypatch
):
    lesson = project.publish("Refunds")
    machine.ask(project, "refunds", session="s")
    project.publish("Returns")
    with monkeypatch.context() as patch:
        patch.setattr(copies, "save_state", Mock(side_effect=Unreachable("It is locked.")))
        assert machine.titles(project, "refunds") == ["Refunds"]
    assert machine.titles(project, "returns") == ["Returns"]
    machine.copies.close()
    assert [each.session for each in project.deliveries(lesson).deliveries] == ["s"]


def test_damage_that_a_request_meets_is_repaired_by_the_next_poll(machine, project):
    project.publish("Refunds")
    machine.ask(project, "refunds")
    machine.copies.close()
    garble_table(database_file(machine), "deliveries")
    machine.restart()
    with pytest.raises(Unreachable):
        machine.ask(project, "refunds", session="s")
    assert machine.titles(project, "refunds", session="s") == ["Refunds"]


def test_a_copy_of_unknown_age_is_deleted(machine, project):
    project.publish("Refunds")
    machine.ask(project, "refunds")
    machine.copies.close()
    database_file(machine).parent.with_suffix(".json").unlink()
    machine.network = disconnected
    machine.restart()
    assert machine.stored_bytes() == b""
