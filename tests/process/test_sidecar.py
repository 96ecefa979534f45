"""`sovara server run --follow`, as real processes."""

import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from wsgiref.simple_server import make_server

import falcon
import falcon.testing
import pytest

from sovara_cli.client import logins
from sovara_server.process import foreground, passing_on
from sovara_wire.errors import NotAllowed, NotSignedIn, Unreachable
from tests.support.corpus import Project
from tests.support.servers import Server, free_port, wait_until
from tests.support.serving import in_background


class Sidecar(Server):
    def __init__(self, folder, team, token, **environment):
        super().__init__(folder, cold=True, SOVARA_API_KEY=token, **environment)
        self.token, self._followed = token, team.url

    def arguments(self):
        return ["--follow", self._followed]

    def is_ready(self):
        with self.http() as http:
            return http.get("/readyz").status_code == 200

    def terminate(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(30) == 0


def test_an_agent_changes_only_its_url_and_outlives_the_team_server(tmp_path):
    (tmp_path / "agent").mkdir()
    with Server(tmp_path) as team, team.client() as admin:
        project = Project.new(admin)
        lesson_id = project.publish("Refunds", always=True)
        first_revision = project.head()
        project.publish("Shipping", always=True)
        own = admin.create_token("agent", "proposer", project=project.name)
        reader = admin.create_token("reader", "reader", project=project.name).token
        sidecar = Sidecar(tmp_path / "agent", team, own.token, SOVARA_PROJECT=project.name)
        with sidecar, sidecar.client() as own_client, sidecar.client(reader) as other_client:
            agent, other = Project(own_client, project.name), Project(other_client, project.name)
            wait_until(sidecar.is_ready)

            # What the copy can't answer goes on, with the caller's token and never the sidecar's.
            assert agent.titles("hello", at=first_revision) == ["Refunds"]
            assert other.titles("hello") == ["Refunds", "Shipping"]
            with own_client.trace(project.name, "run-1") as run:
                run.step("user", "Hello")
            assert run.flush(30)
            assert [trace.trace_id for trace in project.traces().traces] == ["run-1"]
            assert agent.tree() == project.tree()
            with pytest.raises(NotAllowed):
                other.propose("Sneaky")
            with sidecar.client("sovara_wrong") as stranger, pytest.raises(NotSignedIn):
                stranger.retrieve(project.name, "hello")
            with sidecar.http(reader) as http:
                assert http.get("/metrics").status_code == 401
            with sidecar.http() as http:
                metrics = http.get("/metrics").text
                assert "/retrieve" in metrics and 'route="relayed"' in metrics

            team.kill()
            assert agent.titles("hello", session="a") == ["Refunds", "Shipping"]
            with pytest.raises(Unreachable, match=f"Can't connect to {team.url}"):
                other.titles("hello")

            sidecar.restart()
            wait_until(sidecar.is_ready)
            assert agent.titles("hello", session="a") == []
            answer = agent.retrieve("hello", session="b")
            assert len(answer.lessons) == 2
            assert "local copy" in answer.notices[-1]
            with own_client.trace(project.name, "run-2") as run:
                run.step("user", "Anyone there?")

            # After a failed poll the next is 15 seconds away, so only the shutdown can forward.
            team.start()
            assert project.deliveries(lesson_id).deliveries == []
            assert run.flush(30)
            assert {trace.trace_id for trace in project.traces().traces} == {"run-1", "run-2"}
            sidecar.terminate()
            delivered = project.deliveries(lesson_id).deliveries
            assert sorted((each.session, each.user) for each in delivered) == [
                ("a", "agent"),
                ("b", "agent"),
            ]

            admin.revoke_token(own.token_id)
            sidecar.start()
            wait_until(lambda: "was deleted" in sidecar.log.read_text())
            assert not sidecar.is_ready()
            with pytest.raises(NotSignedIn):
                agent.titles("hello")

    home = tmp_path / "agent" / "server-home"
    assert not (home / "sovara.db").exists()
    for file in [sidecar.log, *(path for path in home.rglob("*") if path.is_file())]:
        assert own.token.encode() not in file.read_bytes()
        assert b"What to know" not in file.read_bytes()
    assert "Traceback" not in sidecar.log.read_text()


def relayed_to(url):
    app = falcon.App()
    app.add_sink(passing_on.Relay(url).pass_on)
    return falcon.testing.TestClient(app)


def test_a_request_goes_on_unchanged_and_gains_no_other_callers_cookie():
    seen = []

    def record(environ, start_response):
        body = environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"] or 0))
        seen.append(SimpleNamespace(environ=environ, body=body))
        start_response("409 Conflict", [("Set-Cookie", "a=1"), ("Set-Cookie", "b=2")])
        return [b"no"]

    with in_background(make_server("127.0.0.1", 0, record)) as team:
        relay = relayed_to(f"http://127.0.0.1:{team.server_port}/base")
        headers = {"Authorization": "Bearer t", "Idempotency-Key": "k", "Sovara-Follow": "x"}
        reply = relay.post(
            "/v1/caf%C3%A9%3F", query_string="p=a%2Fb+c&q=", headers=headers, body="{}"
        )
        relay.get("/v1/next")
        with pytest.raises(Exception, match="no such route"):
            passing_on.Relay("http://127.0.0.1:1/base").pass_on(
                falcon.testing.create_req(path="/v1/../../other"), falcon.Response()
            )

    first, second = seen
    assert (reply.status_code, reply.text, set(reply.cookies)) == (409, "no", {"a", "b"})
    assert first.environ["PATH_INFO"].encode("latin-1").decode() == "/base/v1/café?"
    assert (first.environ["QUERY_STRING"], first.body) == ("p=a%2Fb+c&q=", b"{}")
    assert first.environ["HTTP_AUTHORIZATION"] == "Bearer t"
    assert first.environ["HTTP_IDEMPOTENCY_KEY"] == "k"
    assert "HTTP_SOVARA_FOLLOW" not in first.environ
    assert not second.environ.keys() & {"HTTP_COOKIE", "HTTP_AUTHORIZATION"}


def test_a_server_that_hangs_holds_only_so_many_threads(monkeypatch):
    monkeypatch.setattr(passing_on, "RELAY_THREADS", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor(1) as pool:
        silent.settimeout(30)
        relay = passing_on.Relay(f"http://127.0.0.1:{silent.getsockname()[1]}")
        reply = falcon.Response()
        waiting = pool.submit(relay.pass_on, falcon.testing.create_req(), reply)
        with silent.accept()[0], pytest.raises(Unreachable, match="already waiting"):
            relay.pass_on(falcon.testing.create_req(), falcon.Response())
        waiting.result()
    # As from a proxy, so that the client sends it again with the same idempotency key.
    assert reply.status_code == 502


TEAM = "https://team.invalid"


@pytest.fixture
def followed(monkeypatch):
    """What the command would follow. Nothing is contacted."""
    upstreams = []
    monkeypatch.setattr(foreground, "follow", lambda upstream, *_, **__: upstreams.append(upstream))
    return upstreams


@pytest.mark.parametrize(
    ("flags", "variables", "says"),
    [
        (TEAM, {}, "not signed in"),
        ("team", {}, "not a valid URL"),
        ("http://team.invalid", {"SOVARA_API_KEY": "k"}, "plain HTTP"),
        ("http://localhost:8787", {"SOVARA_API_KEY": "k"}, "this server would listen on"),
        (f"{TEAM} --workers 2", {"SOVARA_API_KEY": "k"}, "one worker"),
        (f"{TEAM} --database team.db", {"SOVARA_API_KEY": "k"}, "be used with --database"),
        (TEAM, {"SOVARA_API_KEY": "k", "SOVARA_SERVER_URL": "https://b.invalid"}, "is not sent"),
    ],
)
def test_a_wrong_set_up_is_refused(terminal, monkeypatch, followed, flags, variables, says):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert says in terminal(f"server run --follow {flags}").error["message"]
    assert followed == []


def test_the_token_is_the_key_or_else_the_login(terminal, monkeypatch, followed, home):
    logins.add(home, logins.Login(TEAM, allow_http=False, token="saved", hook_token="reader"))
    assert terminal(f"server run --follow {TEAM}/").code == 0
    monkeypatch.setenv("SOVARA_API_KEY", "key")
    monkeypatch.setenv("SOVARA_SERVER_URL", "http://127.0.0.1:8787")
    assert terminal(f"server run --follow {TEAM}").code == 0
    assert [(each.url, each.token) for each in followed] == [(TEAM, "saved"), (TEAM, "key")]


def test_two_sidecars_cannot_share_a_folder(terminal, monkeypatch):
    monkeypatch.setenv("SOVARA_API_KEY", "key")
    monkeypatch.setattr(foreground.serving, "serve", lambda *_, **__: None)
    monkeypatch.setattr(foreground, "_LOCK_SECONDS", 0)
    command = f"server run --port 0 --follow http://127.0.0.1:{free_port()}"
    assert terminal(command).code == 0
    assert "Another sidecar" in terminal(command).error["message"]
