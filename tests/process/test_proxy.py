"""The shipped proxy configuration, in real nginx before a real server."""

import json
import select
from contextlib import ExitStack

import pytest

from sovara_server.process.serving import THREADS
from sovara_wire import limits
from tests.support import proxy as nginx
from tests.support.corpus import Project
from tests.support.servers import Server, wait_until

BODY_SECONDS = 3


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    nginx.require()
    with Server(tmp_path_factory.mktemp("proxied")) as running:
        yield running


@pytest.fixture
def proxy(server):
    with nginx.Proxy(server.port, body_seconds=BODY_SECONDS) as running:
        yield running


@pytest.fixture
def http(proxy, server, project):
    with proxy.http(server.token) as connected:
        connected.base_url = f"{proxy.url}/v1/projects/{project.name}"
        yield connected


def stall(proxy, server, path, framing):
    connection = proxy.connect()
    head = f"POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {server.token}\r\n"
    connection.sendall(f"{head}Expect: 100-continue\r\n{framing}".encode())
    assert b" 100 " in connection.recv(1_000)
    return connection


def test_stalled_uploads_block_nobody_and_are_cut_off(proxy, server, project, http):
    proposal = project.propose("Refunds").proposal_id
    path = f"/v1/projects/{project.name}/proposals/{proposal}/apply"
    # Each has sent what would be a whole apply with no guards, were it to end there.
    framings = ["Content-Length: 40\r\n\r\n{}", "Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n"]

    with ExitStack() as stack:
        stalled = [
            stack.enter_context(stall(proxy, server, path, framing))
            for framing in framings * (THREADS + 1)
        ]
        assert http.post("/retrieve", json={"text": "refund"}).status_code == 200
        assert select.select(stalled, [], [], 0)[0] == [], "it was answered only after a cut"

        assert [connection.recv(1_000) for connection in stalled] == [b""] * len(stalled)
    wait_until(lambda: proxy.log.read_text().count('"status": "408"') == len(stalled))
    assert project.proposal(proposal).status == "open"


def test_a_chunked_apply_keeps_its_guards(project, http):
    saved = project.propose("Refunds")

    def apply(revision):
        chunks = [b'{"expected_revision":', f' "{revision}"}}'.encode()]
        return http.post(f"/proposals/{saved.proposal_id}/apply", content=iter(chunks))

    assert apply("0000").json()["error"]["code"] == "stale_revision"
    assert apply(saved.revision_id).json()["revision_id"] == project.head()


@pytest.mark.parametrize("frame", [bytes, lambda body: iter([body])], ids=["sized", "chunked"])
def test_the_largest_request_passes_and_a_larger_one_is_told_the_limit(http, frame):
    largest = b'{"text": "refund"}'.ljust(limits.REQUEST_BYTES)

    assert http.post("/retrieve", content=frame(largest)).status_code == 200
    refused = http.post("/retrieve", content=frame(largest + b" "))
    assert (refused.status_code, refused.json()["error"]["limit"]) == (413, limits.REQUEST_BYTES)


def test_odd_names_and_the_longest_path_arrive_unchanged(proxy, server, client):
    project = Project(client, client.create_project("50% off? #1 é").name)
    path = "/".join(["𠀀" * 100] * 10)
    project.publish("Refunds", path=path)

    with proxy.http(server.token) as http:
        listing = http.get("/v1/projects/50%25 off%3F %231 é/lessons", params={"path": path})

    assert [lesson["title"] for lesson in listing.json()["lessons"]] == ["Refunds"]


def test_failures_are_explained_and_logged_without_users_text(proxy, server, project, http):
    http.post("/retrieve?path=quince", content=b"kumquat".ljust(1_000_000))
    http.post("/retrieve?path=quince", content=bytes(limits.REQUEST_BYTES + 1))
    server.kill()
    try:
        down = http.post("/retrieve?path=quince", json={"text": "kumquat"})
    finally:
        server.start()

    assert down.json()["error"]["code"] == "unreachable"
    assert http.get("/lessons").status_code == 200
    wait_until(lambda: '"status": "200"' in proxy.log.read_text())
    log = proxy.log.read_text()
    entries = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    assert {entry["status"] for entry in entries} == {"400", "413", "502", "200"}
    for text in ("quince", "kumquat", project.name, server.token):
        assert text not in log
