"""A lost reply changes nothing: the client asks again, and the server does the work once."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import httpx
import msgspec
import pytest
from sqlalchemy import func, select, text

from sovara_cli import Client
from sovara_cli.client.settings import Remote
from sovara_server.access import receipts
from sovara_server.deliveries import plain_answers, sessions
from sovara_server.store import tables
from sovara_server.store.database import Database
from sovara_wire.cases import NewCase
from sovara_wire.edits import ImportedLesson
from sovara_wire.endpoints import ENDPOINTS, FORWARD
from sovara_wire.errors import AlreadyDone, ApprovalRequired, Invalid, NotFound, Unreachable
from sovara_wire.forwarding import Forward
from sovara_wire.plans import GivenPlan
from sovara_wire.spans import Part, Span
from sovara_wire.tightening import Rule
from sovara_wire.traces import NewStep
from tests.support.corpus import Project, numbered
from tests.support.in_process import InProcessServer
from tests.support.lossy_proxy import LossyProxy, first_reply_to_each_write
from tests.support.runs import failed_run, findings
from tests.support.servers import Server, wait_until

LESSON = {"title": "T", "content": "C", "when_to_use": "W"}


def every_write(client):
    """Yields each call's result."""
    yield client.create_project("support")
    project = Project(client, "support")
    yield client.rename_project("support", "helpdesk")
    yield client.create_project("company")
    yield client.extend_project("support", "company")
    yield client.extend_project("support", "company", remove=True)
    yield client.archive_project("support")
    yield client.archive_project("support", undo=True)
    yield project.settings(limit=7)
    yield (token := client.create_token("ci", "reader", project="support"))
    yield client.revoke_token(token.token_id)
    # No event happens while it exists, so nothing is sent. Its secret is new each time.
    webhook = project.add_webhook("https://receiver.invalid/hook", public_url="https://a.invalid")
    yield webhook.address
    yield project.remove_webhook(webhook.webhook_id)
    yield client.derive_token()
    yield client.sign_in_link().url.partition("/ui")[2].partition("code=")[0]
    yield client.fetch_model()
    yield client.call(FORWARD, Forward(follower_id="f0", batch=1), project="support")
    yield from edits_and_proposals(project)
    yield from learning(project)
    yield from approvals(project)


def edits_and_proposals(project):
    yield (first := project.propose("Refunds", path="a"))
    lesson, key = first.lesson_id, first.proposal_id
    yield (other := project.propose("Shipping", proposal=key))
    yield (unwanted := project.propose("Unwanted", proposal=key))
    yield project.drop_changes(key, [unwanted.lesson_id])
    yield project.rename_proposal(key, "Two lessons")
    yield project.comment(key, "Looks right.")
    yield project.close_proposal(key, reason="Not yet")
    yield project.reopen_proposal(key)
    yield (added := project.add_cases([NewCase(input="refunds", contains=["know"])]))
    yield project.preview(key, "refunds")
    yield project.review(key)
    yield project.test(key, agent=lambda question: "I know.")
    yield project.remove_cases([added.cases[0].case_id])
    yield project.run_trial(key, share=20).share
    yield len(project.run_trial(key, share=30).shares)
    yield project.stop_trial(key).end_reason
    yield project.apply(key)
    yield project.get_many([lesson])
    yield project.retrieve("refunds", session="one")
    yield project.retrieve("refunds", session="one", reset_session=True)
    yield (clashing := project.update(lesson, content="Ours."))
    project.land(project.update(lesson, content="Theirs."))
    yield project.resolve(clashing.proposal_id, take="proposal")
    yield project.create_proposal(title="Empty")
    yield project.mkdir("empty")
    yield project.move(path="a", to="b")
    yield project.copy(path="a", to="c")
    yield project.split([Rule(lesson_id=lesson, title="Whole", when_to_use="Splitting")])
    yield project.merge(other.lesson_id, lesson)
    yield (removal := project.remove(lesson_ids=[lesson]))
    removed_at = project.land(removal)
    yield project.retrieve("shipping", session="one")
    yield project.revert(removed_at)
    yield project.import_lessons([ImportedLesson(**fields) for fields in numbered(201)])
    yield project.sync("files", path="synced", source="files", mode="apply")
    yield project.validate()
    yield project.prune(propose=True)


def approvals(project):
    yield project.protect("billing", approvers=["lead"])
    with pytest.raises(ApprovalRequired) as refused:
        project.sync("files", path="billing", source="billing", separate=True, mode="apply")
    yield refused.value.to_json()
    token = project.client.create_token("lead", "publisher", project=project.name).token
    # The same connection, which may be in this process, with the approver's token.
    destination = project.client._subject.destination
    admin, destination.remote = destination.remote, Remote(destination.remote.url, token)
    yield project.approve(refused.value.details["proposal_id"])
    destination.remote = admin


def learning(project):
    yield project.learning_mode("suggest")
    yield project.reflect()
    yield project.record_trace([NewStep(kind="user", text=f"Step {n}") for n in range(150)])
    asked = [Part(kind="user", text="Hello")]
    yield project.record_spans([Span(run="a" * 32, span_id="1", kind="model", input=asked)])
    with project.trace("long-run") as run:
        for number in range(150):
            run.step("assistant", f"Step {number}")
    yield project.probe("long-run")
    yield (trace := failed_run(project, trace_id="run-1"))
    yield project.annotate(trace, step="3", feedback="up")
    yield project.draft_gap(project.gaps().gaps[0].gap_id)
    yield project.teach(trace, "2", "Migrate first.")
    yield (captured := project.capture(trace, findings=findings("Seed the database.")))
    yield project.decide("use", [captured.candidates[0].candidate_id])
    plan = GivenPlan(candidate_id=captured.candidates[0].candidate_id, action="add")
    yield project.place_candidates(plans=[plan])
    yield project.propose_candidates()
    yield project.remove_trace(trace)
    yield project.erase("Step 149")
    yield project.erasures()
    yield project.proposals(status="all")
    yield project.history()


def comparable(result):
    """Without what differs between any two runs: IDs, secrets and times."""
    encoded = msgspec.json.encode(result).decode()
    return re.sub(r"[0-9a-f]{8,}|\d{4}-\d\d-\d\dT[\d:]+Z", "…", encoded)


def row_counts(location):
    # A link that nobody received expires in two minutes, so links keep no receipt.
    counted = [
        table for name, table in tables.metadata.tables.items() if name != "browser_sessions"
    ]
    with closing(Database(location)) as database, database.read() as connection:
        return {
            table.name: connection.scalar(select(func.count()).select_from(table))
            for table in counted
        }


def test_every_write_gives_the_same_result_when_its_first_reply_is_lost(tmp_path, new_database):
    Path("files").mkdir()
    Path("files/a.md").write_text("---\ntitle: A\nwhen_to_use: Always\n---\nDo A.\n")
    with closing(InProcessServer(new_database())) as undisturbed:
        expected = list(map(comparable, every_write(undisturbed.client)))

    with (
        Server(tmp_path, new_database()) as server,
        LossyProxy(server.url, first_reply_to_each_write()) as proxy,
        Client(proxy.url, server.token) as client,
    ):
        found = list(map(comparable, every_write(client)))

    assert found == expected
    assert row_counts(server.database) == row_counts(undisturbed.location)
    for route in ENDPOINTS.values():
        pattern = re.sub(r"{\w+}", "[^/]+", route.path)
        lost = (path for method, path in proxy.lost if method == route.method)
        assert route.method == "GET" or any(re.fullmatch(pattern, path) for path in lost), route


@pytest.fixture
def proxy(server):
    """Loses every reply until a test says otherwise."""
    with LossyProxy(server.url, lambda *_: True) as running:
        yield running


@pytest.fixture
def behind_proxy(server, project, proxy):
    with Client(proxy.url, server.token) as client:
        yield Project(client, project.name)


def test_steps_that_were_stored_unanswered_are_not_repeated(project, proxy, behind_proxy):
    with behind_proxy.trace("run") as run:
        for number in range(150):
            run.step("user", f"Step {number}")
        wait_until(lambda: proxy.lost)
        assert project.probe("run").step_count == 100
        proxy.loses = lambda *_: False

    assert run.flush()
    assert [step.text for step in project.probe("run").steps] == [f"Step {n}" for n in range(150)]


def test_a_session_still_gets_what_an_unanswered_retrieval_held(project, proxy, behind_proxy):
    project.publish("Refunds")
    removed = project.publish("Shipping")
    project.retrieve("shipping", session="one")
    project.land(project.remove(lesson_ids=[removed]))
    with pytest.raises(Unreachable):
        behind_proxy.retrieve("refunds", session="one")
    proxy.loses = lambda *_: False

    answer = behind_proxy.retrieve("what about refunds?", session="one")

    assert [hit.title for hit in answer.lessons] == ["Refunds"]
    assert [lesson.title for lesson in answer.withdrawn] == ["Shipping"]
    again = behind_proxy.retrieve("refunds", session="one")
    assert (again.lessons, again.withdrawn) == ([], [])


def test_a_refused_retrieval_does_not_lose_track_of_an_unanswered_one(project, proxy, behind_proxy):
    project.publish("Refunds")
    with pytest.raises(Unreachable):
        behind_proxy.retrieve("refunds", session="one")
    proxy.loses = lambda *_: False
    with pytest.raises(Invalid):
        behind_proxy.retrieve("refunds", session="one", limit=-1)

    assert behind_proxy.titles("refunds", session="one") == ["Refunds"]


@pytest.fixture
def in_process(new_database):
    with closing(InProcessServer(new_database())) as server:
        yield server


def test_a_retrieval_that_ends_after_its_caller_gave_up_delivers_nothing(in_process, monkeypatch):
    project = Project.new(in_process.client)
    project.publish("Refunds")
    reached, released = threading.Event(), threading.Event()
    choose, send, late = plain_answers.select, in_process.client._transport.http.request, []

    def choose_late(*arguments):
        reached.set()
        released.wait(8)
        return choose(*arguments)

    def time_out(*arguments, **options):
        late.append(pool.submit(send, *arguments, **options))
        assert reached.wait(8)
        raise httpx.ReadTimeout("timed out")

    monkeypatch.setattr(sessions, "time", SimpleNamespace(monotonic=lambda: 0))
    with ThreadPoolExecutor() as pool:
        with monkeypatch.context() as slow, pytest.raises(Unreachable):
            slow.setattr(plain_answers, "select", choose_late)
            slow.setattr(in_process.client._transport.http, "request", time_out)
            project.retrieve("refunds", session="one")
        # Just past the client's timeout. There is nothing yet for this request to take back.
        monkeypatch.setattr(sessions.time, "monotonic", lambda: 301)
        assert project.titles("shipping", session="one") == []
        released.set()
        assert late[0].result().status_code == 200

    assert project.titles("refunds", session="one") == ["Refunds"]


@pytest.mark.parametrize(
    ("route", "body"), [("/lessons", LESSON), ("/retrieve", {"text": "refunds", "session": "s"})]
)
def test_a_retry_that_races_the_first_attempt_gets_the_same_reply(http, project, route, body):
    project.publish("Refunds")

    def send(_):
        return http.post(route, json=body, headers={"Idempotency-Key": "one-key"}).json()

    with ThreadPoolExecutor(6) as pool:
        first, *others = pool.map(send, range(6))

    assert others == [first] * 5
    assert len(project.proposals().proposals) + len(first.get("lessons", [])) == 1


def test_a_key_stands_for_one_request_of_one_token(server, http, project):
    key = {"Idempotency-Key": "one-key"}
    token = project.client.create_token("other", "proposer", project=project.name).token
    http.post("/lessons", json=LESSON, headers=key)
    http.post("/lessons", json=LESSON | {"title": "Another"}, headers=key)
    http.post("/lessons", json=LESSON, headers=key | {"Authorization": f"Bearer {token}"})

    assert len(project.proposals().proposals) == 3


def test_a_refused_request_is_tried_afresh(http, project):
    request = {"json": {"path": "a", "destination": "b"}, "headers": {"Idempotency-Key": "k"}}
    assert http.post("/move", **request).status_code == 404
    project.land(project.mkdir("a"))

    assert http.post("/move", **request).status_code == 200


def test_deleting_expired_traces_does_not_count_as_the_request(in_process, monkeypatch):
    project = Project.new(in_process.client)
    failed_run(project)
    with in_process.database.write() as connection:
        connection.execute(text("UPDATE traces SET updated_at = '2000-01-01T00:00:00Z'"))
    monkeypatch.setattr(receipts, "_WAIT_FOR_REPLY_SECONDS", 0)
    monkeypatch.setattr("sovara_cli.client.sending.new_key", lambda: "one-key")

    for _ in range(2):
        with pytest.raises(NotFound):
            project.decide("use", ["abcdef12"])


def test_a_kept_reply_is_unreadable_in_the_database(server, project):
    with server.client() as client:
        token = client.create_token("ci", "reader", project=project.name).token

    with closing(Database(server.database)) as database, database.read() as connection:
        kept = b"".join(filter(None, connection.scalars(select(tables.receipts.c.reply))))
    assert kept
    assert token.encode() not in kept


def test_a_write_whose_reply_died_with_the_server_is_not_done_again(new_database, monkeypatch):
    monkeypatch.setattr(receipts, "_WAIT_FOR_REPLY_SECONDS", 0)
    monkeypatch.setattr("sovara_cli.client.sending.new_key", lambda: "one-key")
    with closing(InProcessServer(new_database())) as server:
        project = Project.new(server.client)
        project.mkdir("a")
        with server.database.write() as connection:
            connection.execute(text("UPDATE receipts SET reply = NULL"))

        with pytest.raises(AlreadyDone):
            project.mkdir("a")
        assert len(project.proposals().proposals) == 1
