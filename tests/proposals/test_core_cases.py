"""Faults that users of similar tools have met, ruled out against a real server."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sovara_wire.errors import MergeConflict, SovaraError, StaleProduction
from tests.support.corpus import Project, numbered
from tests.support.terminal import spawn


def apply_at_once(project, edits, **guards):
    """Each proposal's result or error, in order."""
    start = threading.Barrier(len(edits))

    def apply(saved):
        start.wait(30)
        try:
            return project.apply(saved.proposal_id, **guards)
        except SovaraError as error:
            return error

    with ThreadPoolExecutor(len(edits)) as pool:
        return list(pool.map(apply, edits))


def test_a_second_lesson_with_the_same_title_overwrites_nothing(sovara):
    create = "lessons create --title 'Refund window' --when-to-use Refunds --path support/"
    for content in ("14 days", "30 days"):
        saved = sovara(create, "--content", content)
        assert sovara("lessons proposals apply", saved["proposal_id"]).code == 0

    lessons = sovara("lessons ls support")["lessons"]
    assert sorted((lesson["title"], lesson["content"]) for lesson in lessons) == [
        ("Refund window", "14 days"),
        ("Refund window", "30 days"),
    ]


def test_retrieval_follows_an_edit_and_a_move_at_once_and_after_a_restart(own_server):
    def found(text):
        with own_server.client() as client:
            return [(h.lesson_id, h.path, h.title) for h in client.retrieve("p", text).lessons]

    with own_server.client() as client:
        project = Project(client, client.create_project("p").name)
        key = project.publish("Pin the kumquat driver", "Use 1.2.", "Upgrades", path="old")
        assert found("kumquat") == [(key, "old/", "Pin the kumquat driver")]
        saved = project.update(key, title="Pin the papaya driver")
        project.land(project.move(lesson_ids=[key], to="new", proposal=saved.proposal_id))

    for change in (lambda: None, own_server.restart):
        change()
        current = [(key, "new/", "Pin the papaya driver")]
        assert found("papaya") == found("pin the driver") == current
        assert found("kumquat") in ([], current)


def test_racing_to_add_one_lesson_leaves_one_copy(project):
    for attempt in range(5):
        edits = [project.propose(f"Vacuum {attempt}", path="db") for _ in range(2)]
        results = apply_at_once(project, edits)

        [refusal] = [result for result in results if isinstance(result, SovaraError)]
        winner = edits[1 - results.index(refusal)].lesson_id
        live = [one for one in project.ls("db").lessons if one.title == f"Vacuum {attempt}"]
        assert [one.lesson_id for one in live] == [winner]
        assert isinstance(refusal, MergeConflict)
        assert winner in refusal.message
        assert refusal.details["conflicts"][0]["production"]["lesson_id"] == winner


def test_eight_proposals_applied_at_once_all_land_in_one_line(project):
    edits = [project.propose(f"Rule {n}", path="rules") for n in range(8)]
    results = apply_at_once(project, edits)

    line = project.history().publications[::-1]
    assert sorted(entry.revision_id for entry in line) == sorted(r.revision_id for r in results)
    added = {saved.proposal_id: saved.lesson_id for saved in edits}
    for number, entry in enumerate(line, 1):
        held = {one.lesson_id for one in project.ls("rules", at=entry.revision_id).lessons}
        assert held == {added[earlier.proposal_id] for earlier in line[:number]}


def test_of_eight_proposals_that_expect_one_production_exactly_one_lands(project):
    edits = [project.propose(f"Rule {n}") for n in range(8)]
    results = apply_at_once(project, edits, expected_production=project.head())

    assert sum(isinstance(result, StaleProduction) for result in results) == 7
    assert len(project.ls().lessons) == len(project.history().publications) == 1


@pytest.fixture
def overtaken(project):
    """A lesson as it was read, just before someone else changed it."""
    read = project.get(project.publish("Timeout", "10 s"))
    project.land(project.update(read.lesson_id, content="20 s"))
    return read


def test_an_update_from_a_stale_read_is_refused(sovara, project, overtaken):
    guard = f"--expected-revision {overtaken.revision_id}"
    outcome = sovara(f"lessons update {overtaken.lesson_id} --content '30 s' {guard}")

    assert (outcome.code, outcome.error["code"]) == (3, "stale_revision")
    assert project.get(overtaken.lesson_id).content == "20 s"
    assert project.proposals().proposals == []


def send_chunked(http, method, path, body):
    encoded = json.dumps(body).encode()
    response = http.request(method, path, content=iter([encoded[:9], encoded[9:]]))
    assert response.request.headers["Transfer-Encoding"] == "chunked"
    return response


def test_guards_hold_in_a_chunked_body(http, project, overtaken):
    body = {"content": "30 s", "expected_revision": overtaken.revision_id}
    refused = send_chunked(http, "PATCH", f"/lessons/{overtaken.lesson_id}", body)
    assert (refused.status_code, refused.json()["error"]["code"]) == (409, "stale_revision")

    apply = f"/proposals/{project.update(overtaken.lesson_id, content='30 s').proposal_id}/apply"
    refused = send_chunked(http, "POST", apply, {"expected_production": overtaken.revision_id})
    assert (refused.status_code, refused.json()["error"]["code"]) == (409, "stale_production")
    assert project.get(overtaken.lesson_id).content == "20 s"

    assert send_chunked(http, "POST", apply, {"expected_production": project.head()}).is_success


def test_a_connection_is_kept_only_if_the_body_was_read(http):
    for path in ("/proposals", "/learning/reflect"):
        read = http.post(path, json={})
        refused = http.post(path, json={}, headers={"Authorization": "Bearer wrong"})
        assert read.status_code != 404
        assert [each.headers.get("Connection") for each in (read, refused)] == [None, "close"]


def test_a_script_can_read_and_resolve_a_conflict_with_stdin_closed(project, signed_in):
    key = project.publish("Timeout", "timeout 10 s")
    first, second = (project.update(key, content=f"timeout {n} s").proposal_id for n in (20, 30))

    assert spawn("lessons proposals apply", first, **signed_in).code == 0
    refused = spawn("lessons proposals apply", second, **signed_in)
    assert (refused.code, refused.error["code"]) == (3, "merge_conflict")
    [conflict] = refused.error["conflicts"]
    values = [conflict[side] for side in ("base", "production", "proposal")]
    assert values == ["timeout 10 s", "timeout 20 s", "timeout 30 s"]

    assert spawn("lessons proposals resolve --take proposal", second, **signed_in).code == 0
    assert spawn("lessons proposals apply", second, **signed_in).code == 0
    assert project.get(key).content == "timeout 30 s"


@pytest.fixture
def proxied(monkeypatch):
    """What a proxy was asked for. The environment names it, and it answers 502 to everything."""
    asked = []

    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(502)

        do_POST = do_CONNECT = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        for spell in (str.upper, str.lower):
            monkeypatch.delenv(spell("NO_PROXY"), raising=False)
            for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"):
                monkeypatch.setenv(spell(name), f"http://127.0.0.1:{proxy.server_port}")
        yield asked
        proxy.shutdown()


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_loopback_server_is_reached_without_the_proxy(server, signed_in, proxied, host):
    settings = signed_in | {"SOVARA_SERVER_URL": f"http://{host}:{server.port}"}
    assert spawn("lessons ls", **settings)["lessons"] == []
    assert proxied == []


def test_the_local_server_is_started_and_reached_without_the_proxy(terminal, proxied):
    # A model would be downloaded through the proxy, as it should be.
    assert terminal("server config embedding-model none").code == 0
    assert terminal("projects create --name p")["name"] == "p"
    assert terminal("server stop").code == 0
    assert proxied == []


def test_a_remote_server_is_reached_through_the_proxy(proxied):
    # A reserved name that never resolves: only the proxy is contacted.
    url = "http://sovara.invalid"
    outcome = spawn("projects", SOVARA_SERVER_URL=url, SOVARA_ALLOW_HTTP=url, SOVARA_API_KEY="key")

    assert (outcome.code, outcome.error["code"]) == (5, "unreachable")
    assert "502" in outcome.error["message"]
    assert set(proxied) == {"http://sovara.invalid/v1/projects"}


def test_readers_see_whole_revisions_while_200_lessons_are_applied(server, project):
    def edition(number):
        lessons = numbered(200, content=f"Walrus edition {number}.")
        return [lesson | {"source_key": lesson["title"]} for lesson in lessons]

    editions = {project.publish_all(edition(0)): "Walrus edition 0."}
    reading, finished = threading.Barrier(5), threading.Event()

    def read():
        with server.client() as client:

            def ask():
                return client.retrieve(
                    project.name, "walrus", limit=50, max_tokens=8000, min_score=0
                )

            answers = [ask()]
            reading.wait(30)
            while not finished.is_set():
                answers.append(ask())
            return [*answers, ask()]

    with ThreadPoolExecutor(4) as pool:
        readers = [pool.submit(read) for _ in range(4)]
        try:
            reading.wait(30)
            for number in range(1, 4):
                editions[project.publish_all(edition(number))] = f"Walrus edition {number}."
        finally:
            finished.set()

    for reader in readers:
        answers = reader.result()
        assert answers[-1].revision_id == project.head()
        for answer in answers:
            assert [hit.content for hit in answer.lessons] == [editions[answer.revision_id]] * 50
