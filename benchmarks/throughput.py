"""Retrievals and applies a second, as clients are added, on both databases."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from types import SimpleNamespace

from benchmarks.corpora import Writer
from benchmarks.harness import Http, default_server, project_with_lessons
from tests.support import postgres

SECONDS = 4


def run(report, folder, options):
    _measure(report, "SQLite", default_server(folder))
    if postgres.programs() is None:
        report.note("PostgreSQL: skipped, since it is not installed")
        return
    with postgres.Cluster() as cluster:
        _measure(report, "PostgreSQL", default_server(folder, cluster.new_database()))


def _measure(report, name, server):
    # Clients get a process of their own, so that they share no interpreter lock with setting up.
    with server, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as load:
        project_with_lessons(server, "bench", Writer(seed=3).lessons(1_000))
        Http(server, "bench").post("retrieve", text="warm the index up")
        address = SimpleNamespace(port=server.port, token=server.token)
        for work in ("retrievals", "applies"):
            results = [load.submit(_load, address, work, n).result() for n in (1, 8, 64)]
            rates, errors = zip(*results, strict=True)
            detail = (
                ", ".join(f"{rate:.0f}" for rate in rates) + " a second with 1, 8 and 64 clients"
            )
            share = rates[-1] / max(rates)
            report.bar(f"{name} {work} at 64 over the peak", share, at_least=0.8, detail=detail)
            report.bar(f"{name} {work}: errors", sum(errors), at_most=0)


def _load(address, work, clients):
    writer = Writer(seed=f"{work}{clients}")
    inputs = [writer.query() if work == "retrievals" else writer.lesson() for _ in range(10_000)]
    start = time.monotonic()

    def client(number):
        http, done, errors = Http(address, "bench"), 0, 0
        while time.monotonic() - start < SECONDS and len(inputs) > clients:
            try:
                if work == "applies":
                    http.publish(inputs.pop())
                else:
                    http.post("retrieve", text=inputs.pop(), session=f"{number}-{done // 20}")
                done += 1
            except (RuntimeError, OSError):
                http, errors = Http(address, "bench"), errors + 1
        return done, errors

    with ThreadPoolExecutor(clients) as pool:
        done, errors = map(sum, zip(*pool.map(client, range(clients)), strict=True))
    return done / (time.monotonic() - start), errors
