"""A lesson past its `expires_at` reaches no agent, and upkeep says so."""

import json
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from sovara_server.following.copies import Copies
from sovara_server.indexing import engine
from sovara_server.indexing.embedding_model import Model
from sovara_server.search.index import Index
from sovara_wire import endpoints, expiry
from sovara_wire.errors import Invalid
from sovara_wire.following import Upstream
from sovara_wire.lessons import Triggers
from sovara_wire.retrieval import AgentCall, Retrieve, Withdrawn
from tests.search.test_pure_search import INDEX, LESSONS, search
from tests.support.corpus import Project
from tests.support.in_process import InProcessServer
from tests.web.conftest import link, visitor  # noqa: F401

PAST = "2020-01-31"
END_OF_MARCH = "2130-03-31T23:59:59Z"
on_sqlite = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


def in_days(days):
    return (datetime.now(UTC) + timedelta(days=days)).isoformat()


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("2130-03-31", END_OF_MARCH),
        (" 2130/3/31 ", END_OF_MARCH),
        ("31.03.2130", END_OF_MARCH),
        ("03.04.2130", "2130-04-03T23:59:59Z"),
        ("3/31/2130", END_OF_MARCH),
        ("31-Mar-2130", END_OF_MARCH),
        ("March 31, 2130", END_OF_MARCH),
        (END_OF_MARCH, END_OF_MARCH),
        ("2130-03-31 17:00", "2130-03-31T17:00:00Z"),
        ("3/31/2130 12:30 AM", "2130-03-31T00:30:00Z"),
        ("2130-03-31T01:00:00.123+02:00", "2130-03-30T23:00:00Z"),
        ("2130-03-31 21:59:43.10 -5", "2130-04-01T02:59:43Z"),
        ("9999-12-31", "9999-12-31T23:59:59Z"),
        ("Never", None),
        ("", None),
    ],
)
def test_a_date_is_read_as_people_write_it(text, stored):
    assert expiry.stored(text) == stored
    assert expiry.state(stored, time.time()) is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("04/03/2130", "write 2130-03-04 or 2130-04-03"),
        ("90d", "would move each time"),
        *((text, "not a date") for text in ("2130-02-30", "3/31/30", "90", "-1d", "soon")),
        ("2130-03-31T25:00", "not a date"),
        ("2130-03-31+02:00", "not a date"),
        ("9999-12-31T23:00-05:00", "not a date"),
    ],
)
def test_what_is_not_one_fixed_time_is_refused(text, cause):
    with pytest.raises(Invalid, match=cause):
        expiry.stored(text)


@given(
    st.lists(st.none() | st.integers(1, 5), min_size=len(LESSONS), max_size=len(LESSONS)),
    st.lists(st.integers(0, 6), min_size=1, max_size=3),
)
def test_the_answer_is_as_if_expired_lessons_were_removed(seconds, times):
    lessons = [
        replace(lesson, expires_at=second and f"1970-01-01T00:00:0{second}Z")
        for lesson, second in zip(LESSONS, seconds, strict=True)
    ]
    index, asked = Index.of(lessons), {"text": "gift card refund", "files": ["db/old/a.py"]}
    for now in times:
        left = [each for each, end in zip(lessons, seconds, strict=True) if not end or end > now]
        assert search(index.unexpired(now), **asked) == search(Index.of(left), **asked)
        assert index.unexpired(now) is index.unexpired(now)


def test_an_index_in_which_nothing_expires_is_used_as_it_is():
    assert INDEX.unexpired(time.time()) is INDEX


@pytest.fixture(params=["server", "copy"])
def ask(request, server, project, tmp_path):
    """Retrieves in this process, so that a test can move the engine's clock."""
    if request.param == "copy":
        upstream = Upstream(server.url, server.token, {})
        with closing(Copies(tmp_path / "copies", Model("none"))) as copies:
            yield lambda **fields: copies.retrieve(upstream, project.name, Retrieve(**fields))
    else:
        with closing(InProcessServer(server.database)) as replica:
            send = partial(replica.client.call, endpoints.RETRIEVE, project=project.name)
            yield lambda **fields: send(Retrieve(**fields))


@pytest.fixture
def pass_the_end_of_march(monkeypatch):
    clock = SimpleNamespace(**vars(time) | {"time": lambda: expiry.moment(END_OF_MARCH) + 1})
    return lambda: monkeypatch.setattr(engine, "time", clock)


@on_sqlite
def test_it_stops_without_a_publication_and_each_session_is_told_once(
    project, ask, pass_the_end_of_march
):
    rule = {"always": True, "enforce": "block", "triggers": Triggers(commands=("git push",))}
    key = project.publish("Freeze", expires_at=END_OF_MARCH, **rule)
    push = partial(ask, command="git push", session="hook", call=AgentCall(can_refuse=True))
    prompt = partial(ask, text="Freeze", session="agent")
    assert push().refusal == "block"
    assert prompt().lessons[0].lesson_id == key

    pass_the_end_of_march()

    for answer in (push(), prompt()):
        assert (answer.refusal, answer.lessons) == (None, [])
        assert answer.withdrawn == [Withdrawn(key, "Freeze")]
    assert push().withdrawn == prompt().withdrawn == []
    assert ask(text="Freeze", why_not=key[:6]).why_not.reason == "expired"


@on_sqlite
@pytest.mark.parametrize("ask", ["server"], indirect=True)
def test_an_expired_lesson_is_still_in_its_revision_and_can_be_renewed(
    project, ask, pass_the_end_of_march
):
    key = project.publish("Freeze", always=True, expires_at=END_OF_MARCH)
    project.publish("Old sale", always=True, expires_at=PAST)
    pass_the_end_of_march()

    assert ask().lessons == []
    assert [hit.title for hit in ask(at=project.head()).lessons] == ["Freeze"]
    project.land(project.update(key, expires_at="never"))
    assert [hit.title for hit in ask().lessons] == ["Freeze"]


@on_sqlite
def test_a_span_counts_from_the_edit(sovara, project):
    created = project.publish("Sale", expires_at="2w")
    updated = sovara("lessons update", created, "--expires", "90d")["proposal_id"]

    for proposal, days in ((None, 14), (updated, 90)):
        stored = project.get(created, proposal=proposal).expires_at
        assert expiry.moment(stored) == pytest.approx(expiry.moment(in_days(days)), abs=60)


FILES = {
    "a.md": "---\ntitle: Sale\nwhen_to_use: Prices\nexpires_at: {}\n---\nHalf price.\n",
    "a.csv": "title,content,when_to_use,Expires\nSale,Half price.,Prices,{}\n",
    "a.jsonl": '{{"id": 1, "title": "Sale", "content": "Half price.", "when_to_use": "Prices", '
    '"expires_at": {}}}\n',
}


@on_sqlite
@pytest.mark.parametrize("name", FILES)
def test_a_file_sets_it_once_and_can_clear_it(sovara, project, name):
    def imported(value):
        text = json.dumps(value) if name == "a.jsonl" else value or ""
        Path(name).write_text(FILES[name].format(text))
        result = sovara("lessons import", name)
        assert result["skipped"] == []
        return result["proposal_id"]

    # A file's source is its path in the nearest repository, which must not be one above the test.
    Path(".git").mkdir()
    project.apply(imported("2130-03-31"))
    assert project.ls().lessons[0].expires_at == END_OF_MARCH
    assert imported("2130-03-31") is None
    assert project.ls(proposal=imported(None)).lessons[0].expires_at is None


@on_sqlite
def test_a_bare_date_is_no_change_at_the_next_sync(sovara, project):
    Path("lessons").mkdir()
    Path("lessons/a.md").write_text(FILES["a.md"].format("2130-03-31"))

    project.apply(sovara("lessons sync lessons")["proposal_id"])

    assert project.ls().lessons[0].expires_at == END_OF_MARCH
    assert sovara("lessons sync lessons")["proposal_id"] is None


@on_sqlite
def test_an_import_refuses_a_span(project):
    lesson = {"title": "Sale", "content": "Half price.", "when_to_use": "Prices"}
    with pytest.raises(Invalid, match="would move each time"):
        project.publish_all([lesson | {"expires_at": "90d"}])


@on_sqlite
def test_upkeep_the_pages_and_exports_know_of_it(sovara, project, visitor):  # noqa: F811
    saved = project.propose("Old sale", expires_at=PAST)
    assert [each.code for each in project.review(saved.proposal_id).findings] == ["expired"]
    project.land(saved)
    soon = project.publish("Freeze", "Deploy nothing.", expires_at=in_days(3))
    project.publish("Contract", "Ask legal first.", expires_at=in_days(30))

    project.publish("Old sale", path="again")

    found = {(each.code, *each.lesson_ids) for each in project.validate().findings}
    assert found == {("expired", saved.lesson_id), ("expires_soon", soon)}

    reader = visitor("reader")
    page = reader.get("lessons?expiring=1").text
    assert f"Expires {in_days(3)[:10]}" in page
    assert "Old sale" in page
    assert "Contract" not in page
    assert f"expired on {PAST}" in reader.get(f"lessons/{saved.lesson_id}").text

    assert sovara("lessons export own")["lessons"] == 4
    assert sovara("lessons export other --format agents-md")["not_carried"]["expired_lessons"] == 1
    assert Path("other/AGENTS.md").read_text().count("What to know of Old sale") == 1

    assert "has expired" in sovara.text("lessons prune")
    project.apply(sovara("lessons prune --propose")["proposal_id"])
    assert project.tree() == ["Contract", "Freeze", "again/", "again/Old sale"]


@on_sqlite
def test_an_expired_replacement_hides_the_inherited_lesson_until_it_is_removed(project, client):
    parent = Project.new(client)
    key = parent.publish("Refunds", always=True)
    project.extend_project(parent.name)
    project.land(project.update(key, title="Refunds in the sale", expires_at=PAST))

    assert project.titles("Refunds") == []
    (finding,) = project.validate().findings
    assert f"inherited lesson {key[:8]} stays off" in finding.message

    project.land(project.prune(propose=True))
    assert project.titles("Refunds") == ["Refunds"]


@on_sqlite
def test_an_expired_switch_off_says_that_it_still_holds(project, client):
    parent = Project.new(client)
    key = parent.publish("Refunds")
    project.extend_project(parent.name)
    project.land(project.remove(lesson_ids=[key]))
    (switch_off,) = project.ls().lessons
    project.land(project.update(switch_off.lesson_id, expires_at=PAST))

    (finding,) = project.validate().findings

    assert f"inherited lesson {key[:8]} stays off" in finding.message
    assert project.titles("Refunds") == []
