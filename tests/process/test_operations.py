"""Running a team server: replicas, restarts, metrics, TLS, shutdown and a full disk."""

import re
import signal
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
import trustme
from sqlalchemy import inspect

from sovara_server.process import maintenance
from sovara_server.store.database import Database
from sovara_wire.errors import StorageFull, Unreachable
from tests.support import disks, postgres, sample
from tests.support.corpus import Project
from tests.support.servers import SOVARA, Server, clean_environment, wait_until
from tests.support.terminal import spawn


def test_processes_that_start_together_migrate_once(new_database, home):
    url = new_database()

    def start(_):
        return spawn("server token --name a --database", url, SOVARA_HOME=home.path)["token"]

    with ThreadPoolExecutor(5) as pool:
        assert len(set(pool.map(start, range(5)))) == 5


def test_a_read_after_an_apply_sees_it_on_every_replica(tmp_path, new_database):
    url = new_database()
    with Server(tmp_path, url) as first, Server(tmp_path, url, flags=["--workers=2"]) as second:
        here = Project.new(first.client())
        for number in range(10):
            # A new connection each time, so that both workers get some.
            there = Project(second.client(), here.name)
            here.publish(f"kumquat{number}")
            assert there.titles(f"kumquat{number}", limit=1) == [f"kumquat{number}"]

        with second.http() as http:
            metrics = http.get("/metrics").text
    assert re.search(r'_count{method="POST",route="\S+/retrieve",status="200"} 10.0', metrics)


def test_it_recovers_by_itself_after_the_database_restarts(cluster, tmp_path):
    with postgres.Cluster() as own, Server(tmp_path, own.new_database()) as server:
        project, http = Project.new(server.client()), server.http()
        project.publish("Refunds")

        own.stop("immediate")
        with pytest.raises(Unreachable, match="can't use its database") as caught:
            project.ls()
        assert str(own.port) not in str(caught.value.to_json())
        assert (http.get("/healthz").status_code, http.get("/readyz").status_code) == (200, 503)

        own.start()
        assert project.titles("refunds") == ["Refunds"]
        assert http.get("/readyz").status_code == 200
        own.stop()
        own.start()
        assert project.publish("With no failed request in between")
        assert own.password not in server.log.read_text()


def test_a_database_that_cannot_be_used_is_explained(terminal, cluster):
    url = cluster.new_database()
    wrong = terminal("server check --database", url.replace(cluster.password, "guess"))
    latin = terminal("server token --name a --database", cluster.new_database("ENCODING LATIN1"))

    assert (wrong.code, "password authentication failed" in wrong.stderr) == (5, True)
    assert "guess" not in wrong.stderr
    assert "needs UTF8" in latin.error["message"]
    assert terminal("server check --database mysql://host/name").code == 2


@pytest.mark.parametrize(
    "typed",
    [
        "",
        " ",
        ":memory:",
        "host=db password=hunter2",
        "postgresql:/sovara:hunter2@db/sovara",
        "postgresql//sovara:hunter2@db/sovara",
        "sovara@db",
        "db:5432",
    ],
)
def test_a_mistyped_database_never_becomes_an_sqlite_file(terminal, monkeypatch, tmp_path, typed):
    by_flag = terminal("server token --name a --database", typed)
    monkeypatch.setenv("SOVARA_DATABASE_URL", typed)
    by_variable = terminal("server token --name a")

    assert (by_flag.code, by_variable.code) == (2, 2)
    assert "hunter2" not in by_flag.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("table", ["tokens", "alembic_version"])
def test_another_programs_database_is_left_alone(terminal, new_database, table):
    url = new_database()
    with Database(url).write() as connection:
        connection.exec_driver_sql(f"CREATE TABLE {table} AS SELECT 'ae1027a6' AS version_num")

    refused = terminal("server token --name a --database", url)

    assert f"{table} belongs to another program" in refused.error["message"]
    with Database(url).read() as connection:
        assert inspect(connection).get_table_names() == [table]


def test_a_server_that_cannot_listen_migrates_nothing(terminal, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = terminal("server run --database new.db --port", taken.getsockname()[1])
    misspelt = terminal("server run --database new.db --host 127.0..1")

    assert "already in use" in busy.error["message"]
    assert "not a host's name" in misspelt.error["message"]
    assert not (tmp_path / "new.db").exists()


def raw_request(server, path, length):
    connection = socket.create_connection(("127.0.0.1", server.port))
    head = f"POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {server.token}\r\n"
    connection.sendall(f"{head}{length}\r\nExpect: 100-continue\r\n\r\n".encode())
    assert b" 100 " in connection.recv(1_000)
    return connection


def test_shutdown_finishes_the_requests_under_way(tmp_path, new_database):
    body = b'{"name": "late"}'
    with Server(tmp_path, new_database(), cold=True) as server:
        with raw_request(server, "/v1/projects", f"Content-Length: {len(body)}") as connection:
            server.process.send_signal(signal.SIGTERM)
            with pytest.raises(subprocess.TimeoutExpired):
                server.process.wait(0.5)
            connection.sendall(body)

            assert b"200 OK" in connection.recv(1_000)
        assert server.process.wait(30) == 0
    # Someone who copies an SQLite database's one file gets every change.
    if server.database.startswith("sqlite"):
        assert not Path(server.database.removeprefix("sqlite:///") + "-wal").exists()


@pytest.mark.parametrize("length", ["Content-Length: 40", "Transfer-Encoding: chunked"])
def test_an_apply_whose_guards_never_arrive_publishes_nothing(server, project, length):
    proposal = project.propose("Refunds").proposal_id
    path = f"/v1/projects/{project.name}/proposals/{proposal}/apply"
    applies = server.log.read_text().count("/apply")

    raw_request(server, path, length).close()

    wait_until(lambda: server.log.read_text().count("/apply") > applies)
    assert project.proposal(proposal).status == "open"


def test_tls(tmp_path, home):
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    issued.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    issued.private_key_pem.write_to_path(tmp_path / "key.pem")
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    server = Server(tmp_path, flags=["--tls-cert", "cert.pem", "--tls-key", "key.pem"])
    server.url = server.url.replace("http:", "https:")
    signed_in = {"SOVARA_SERVER_URL": server.url, "SOVARA_API_KEY": server.token}

    with server:
        assert spawn("projects", SSL_CERT_FILE="ca.pem", **signed_in).json == {"projects": []}
        with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
            httpx.get(server.url, verify=ssl.create_default_context(), trust_env=False)
    mismatched = spawn("server run --tls-cert ca.pem --tls-key key.pem", SOVARA_HOME=home.path)
    assert "Can't use ca.pem with key.pem" in mismatched.error["message"]


def test_it_listens_on_loopback_alone_by_default(own_server):
    # Another address on loopback could not be bound if the server had taken them all.
    socket.create_server(("127.0.0.2", own_server.port)).close()
    said = f"serving at http://127.0.0.1:{own_server.port}"
    wait_until(lambda: said in own_server.log.read_text())


@pytest.mark.parametrize("workers", ["1", "2"])
def test_it_answers_as_soon_as_it_says_that_it_is_serving(tmp_path, workers):
    line = [*SOVARA, "server", "run", "--port", "0", "--workers", workers, "--database", "a.db"]
    environment = clean_environment(SOVARA_HOME=tmp_path, SOVARA_EMBEDDING_MODEL="none")
    with subprocess.Popen(line, env=environment, cwd=tmp_path, stderr=subprocess.PIPE) as server:
        try:
            url = server.stderr.readline().decode().split()[-1]
            assert httpx.get(f"{url}/healthz", trust_env=False, timeout=60).is_success
        finally:
            server.terminate()


@pytest.fixture
def small_disk(tmp_path):
    with disks.small_disk(tmp_path / "disk") as disk:
        yield disk


def test_a_full_disk_is_named_and_leaves_the_store_whole(tmp_path, small_disk):
    spare = small_disk / "spare"
    spare.write_bytes(bytes(3_000_000))
    with Server(tmp_path, f"sqlite:///{small_disk}/sovara.db") as server:
        project, published = Project.new(server.client()), 0
        with pytest.raises(StorageFull, match="disk is full"):
            for published in range(1_000):
                project.publish(f"Refund {published}", "Text. " * 3_000)
        # Whatever room is left goes too, so that not even a delivery can be recorded.
        answers = [project.retrieve("refund", session=str(n), min_score=0) for n in range(200)]

        assert all(answer.lessons for answer in answers)
        assert "not recorded" in " ".join(answers[-1].notices)
        assert len(project.ls().lessons) == len(project.history().publications) == published > 0
        spare.unlink()
        project.publish("Room again")
        assert maintenance.check(server.database).problems == []


def test_a_backup_that_fills_the_disk_leaves_the_last_one(terminal, small_disk):
    terminal("server restore --database a.db", sample.DATABASES / "0001.backup")
    file = small_disk / "saved"
    terminal("server backup --database a.db", file)
    last = file.read_bytes()
    disks.fill(small_disk)

    refused = terminal("server backup --database a.db", file)

    assert refused.error["message"] == f"{file} can't be used: No space left on device."
    assert (file.read_bytes(), len(list(small_disk.iterdir()))) == (last, 2)


def test_a_read_only_database_and_an_unknown_option_are_explained(terminal, cluster, tmp_path):
    url = cluster.new_database()
    assert terminal("server check --database", f"{url}?bogus=1").code == 5
    with Server(tmp_path, url) as server:
        server.kill()
        server.database = f"{url}?options=-c%20default_transaction_read_only%3Don"
        with pytest.raises(Unreachable, match="can't use its database"):
            server.start().client().create_project("p")
