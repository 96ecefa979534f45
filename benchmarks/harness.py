"""Timing, reporting, and a plain HTTP client that adds little to what it measures."""

import json
import math
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import msgspec
import trustme

from benchmarks.corpora import Writer
from tests.support.corpus import Project
from tests.support.servers import Server

SOVARA = str(Path(sys.executable).with_name("sovara"))


class Report:
    def __init__(self):
        self.misses = 0

    def note(self, text):
        print(f"      {text}", flush=True)

    def bar(self, name, value, *, at_least=None, at_most=None, detail=""):
        met = value >= at_least if at_most is None else value <= at_most
        if not met:
            self.misses += 1
        wanted = f">= {at_least}" if at_most is None else f"<= {at_most}"
        print(f"{'ok  ' if met else 'MISS'}  {name}: {value:.3f} ({wanted})  {detail}", flush=True)


class Http:
    def __init__(self, server, project=""):
        self._connection = HTTPConnection("127.0.0.1", server.port, timeout=600)
        self._headers = {"Authorization": f"Bearer {server.token}"}
        self._prefix = f"/v1/projects/{project}/"

    def get(self, path):
        return self._exchange("GET", path, None)

    def post(self, route, **body):
        return self._exchange("POST", self._prefix + route, msgspec.json.encode(body))

    def search(self, text):
        answer = self.post("retrieve", text=text)
        assert not answer["keywords_only"], answer["notices"]

    def publish(self, lesson):
        return self.post(f"proposals/{self.post('lessons', **lesson)['proposal_id']}/apply")

    def _exchange(self, method, path, body):
        self._connection.request(method, path, body, self._headers)
        response = self._connection.getresponse()
        data = response.read()
        if response.status != 200:
            raise RuntimeError(f"{path}: HTTP {response.status} {data[:300]}")
        return json.loads(data)


def milliseconds(action):
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def medians(*actions, rounds, warm_up=3):
    """The actions take turns, so that a busy moment hurts them alike."""
    times = [[milliseconds(action) for action in actions] for _ in range(warm_up + rounds)]
    return [statistics.median(column) for column in zip(*times[warm_up:], strict=True)]


def process(*arguments, **options):
    return lambda: subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL, **options)


def plain_programs():
    """With sovara's own dependencies alone: beside `rich`, httpx is slower to import."""
    return Path(subprocess.check_output(["scripts/environment", "demo"], text=True).strip())


def project_with_lessons(server, name, lessons):
    project = Project(server.client(), name)
    project.client.create_project(name)
    project.publish_all(lessons)
    return project


def default_server(folder, database=None, **options):
    """A server as users run it, with the default model."""
    return Server(folder, database, SOVARA_EMBEDDING_MODEL="", **options)


def server_with_lessons(folder, size, options, *, embedded=True):
    """A server whose project `bench` has that many lessons. Each corpus is built only once.

    One that is not `embedded` has no model, and is built many times faster.
    """
    stock = options.stock / (str(size) if embedded else f"{size}-without-vectors")
    return stocked_server(folder, stock, lambda: Writer(seed=size).lessons(size), embedded=embedded)


def stocked_server(folder, stock, make_lessons, *, embedded=True):
    """A server on a copy of the database in `stock`, which is first built if need be."""
    new_server = default_server if embedded else Server
    if not (stock / "done").exists():
        stock.mkdir(parents=True)
        lessons = make_lessons()
        with new_server(stock) as server:
            took = milliseconds(lambda: project_with_lessons(server, "bench", lessons))
        work = "import, embed and apply" if embedded else "import and apply"
        print(f"      {work} {len(lessons):,} lessons: {took / 1000:.1f} s", flush=True)
        (stock / "done").touch()
    own = Path(tempfile.mkdtemp(dir=folder))
    copy_database(stock, own)
    return new_server(own)


def copy_database(source, destination):
    with (
        closing(sqlite3.connect(source / "server.db")) as original,
        closing(sqlite3.connect(destination / "server.db")) as copy,
    ):
        original.backup(copy)


def behind_tls(server, folder):
    """From its next start. Returns the file of the authority that signed its certificate."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    issued = authority.issue_cert("127.0.0.1")
    issued.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    issued.private_key_pem.write_to_path(folder / "key.pem")
    server.flags = ["--tls-cert", folder / "cert.pem", "--tls-key", folder / "key.pem"]
    server.url = server.url.replace("http:", "https:")
    return folder / "ca.pem"


def cpu_seconds(server):
    """Used so far by every process of the server."""
    return sum(sum(each.cpu_times()[:2]) for each in _processes(server.process.pid))


def megabytes(server):
    """Resident memory of every process of the server."""
    return memory(server.process.pid)[0]


def memory(pid):
    """RSS and PSS of a process and its children, in MB. Only Linux tells the PSS."""
    parts = [each.memory_full_info() for each in _processes(pid)]
    resident = sum(part.rss for part in parts)
    proportional = sum(getattr(part, "pss", math.nan) for part in parts)
    return resident / 2**20, proportional / 2**20


def _processes(pid):
    # Here, so that the parts which measure no process run in the development environment.
    import psutil

    first = psutil.Process(pid)
    return [first, *first.children(recursive=True)]
