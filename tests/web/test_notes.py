"""What the pages hold for a day is bounded, expires, and is one token's alone."""

from contextlib import closing

import pytest
from sqlalchemy import select

from sovara_server.access import receipts
from sovara_server.store import tables
from sovara_server.store.database import Database


@pytest.fixture
def database(server):
    with closing(Database(server.database)) as opened:
        yield opened


@pytest.fixture
def note(database, project):
    def named(key, token="ours", kind="draft"):
        token_id = project.name + token
        return receipts.Note(database, token_id=token_id, kind=kind, key=key, project_id=None)

    return named


@pytest.mark.parametrize(("limit", "value"), [("_MOST_NOTES", 3), ("_MOST_NOTE_BYTES", 3_500)])
def test_many_notes_push_out_only_that_tokens_own(note, monkeypatch, limit, value):
    monkeypatch.setattr(receipts, limit, value)
    others = [note("0", token="theirs"), note("0", kind="shown")]
    ours = [note(str(number)) for number in range(6)]

    for each in (*others, *ours):
        each.keep(b"x" * 1_000)

    assert all(each.kept() for each in others) and ours[-1].kept()
    assert sum(each.exists() for each in ours) == 3
    assert note("5", token="theirs").kept() is None


def test_a_note_is_unreadable_after_a_day_and_the_next_one_deletes_it(database, note):
    long_ago = "2000-01-01T00:00:00Z"
    note("old").keep(b"A password")
    with database.write() as connection:
        connection.execute(tables.receipts.update().values(created_at=long_ago))
    assert note("old").kept() is None

    note("new", token="theirs").keep(b"Another")
    with database.read() as connection:
        assert long_ago not in connection.scalars(select(tables.receipts.c.created_at)).all()
