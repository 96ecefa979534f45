"""How fast retrieval is, and what it costs in memory, as the corpus grows."""

import os
import statistics
import sys
from contextlib import closing
from functools import partial
from itertools import count

from benchmarks.corpora import Writer
from benchmarks.harness import Http, medians, megabytes, milliseconds, process, server_with_lessons
from benchmarks.peers import Mem0OnPgvector, SameEmbedder, mem0_environment
from tests.support.postgres import Cluster

_calls = count()
_ROUNDS = 200


def run(report, folder, options):
    writer = Writer(seed=2)
    figures = {}
    for size, bar in ((1_000, 8), (10_000, 10), (100_000, None)):
        with server_with_lessons(folder, size, options) as server:
            search = _searcher(server, writer)
            if bar is None:
                medians(search, rounds=200)
            else:
                _against_mem0(report, folder, options, size, bar, search, writer)
            if size == 10_000:
                _triggers(report, server)
                _after_apply(report, server, writer)
            else:
                _miss(server)()
            figures[size] = medians(search, rounds=200)[0], megabytes(server)
            if size == 10_000:
                report.bar("server memory at 10,000 lessons, MB", figures[size][1], at_most=400)
                _restart(report, folder, server, writer)
    for what, unit, middle, large in zip(
        ("search time", "memory"), ("ms", "MB"), figures[10_000], figures[100_000], strict=True
    ):
        detail = f"{large:.1f} {unit} against {middle:.1f} {unit}"
        report.bar(f"{what} at 100,000 over 10,000", large / middle, at_most=10, detail=detail)


def _against_mem0(report, folder, options, size, bar, search, writer):
    if options.pgvector is None:
        report.note(f"search at {size:,} lessons is not compared with mem0: give --pgvector")
        return

    def compare(peer):
        ours, theirs = medians(search, lambda: peer.search(writer.query()), rounds=_ROUNDS)
        return theirs / ours, f"{ours:.2f} ms over HTTP against {theirs:.2f} ms in process"

    with Cluster(options.pgvector.resolve()) as cluster:
        open_peer = partial(Mem0OnPgvector, folder, size, cluster.programs, cluster.new_database())
        with closing(open_peer()) as untuned, closing(open_peer(tuned=True)) as tuned:
            untuned.fill(Writer(seed=size).lessons(size), options.stock / f"mem0-{size}.dump")
            name = f"search at {size:,} lessons, times faster than mem0 on pgvector"
            ratio, detail = compare(tuned)
            tuned.require_indexed(_ROUNDS)
            report.bar(f"{name}, tuned to use HNSW", ratio, at_least=bar, detail=detail)
            ratio, detail = compare(untuned)
            report.note(f"{name}, with `hnsw: true` alone: {ratio:.3f}  {detail}")
            share = statistics.mean(_agreement(tuned, untuned, writer.query()) for _ in range(50))
    report.note(f"tuned, mem0 finds {share:.0%} of the ten results that it finds untuned")
    report.note("mem0 runs without spaCy, so it spends no time on entities or lemmas")
    embedder = SameEmbedder()
    (embedding,) = medians(lambda: embedder.embed(writer.query()), rounds=_ROUNDS)
    report.note(f"every time includes embedding the query, which takes {embedding:.2f} ms")


def _agreement(peer, reference, query):
    """The share of the reference's results that the peer finds too."""
    found = {result["id"] for result in peer.results(query)}
    return statistics.mean(result["id"] in found for result in reference.results(query))


def _session():
    return f"session-{next(_calls) // 20}"


def _searcher(server, writer):
    http = Http(server, "bench")

    def search():
        answer = http.post("retrieve", text=writer.query(), session=_session())
        assert not answer["keywords_only"], answer["notices"]

    return search


def _miss(server):
    http = Http(server, "bench")

    def miss():
        number = next(_calls)
        file, command = f"web/widgets/view{number}.tsx", f"npm run lint -- --shard {number}"
        assert not http.post("retrieve", files=[file], command=command, session=_session())[
            "lessons"
        ]

    return miss


def _missed_read(server):
    """As the hook asks."""
    http = Http(server, "bench")

    def miss():
        number = next(_calls)
        call = {"can_refuse": True, "request_id": str(number)}
        asked = {"read_files": [f"web/widgets/view{number}.tsx"], "task": "Fix the widget"}
        answer = http.post(
            "retrieve", **asked, session=_session(), call=call, checkout={}, prompt=True
        )
        assert not answer["prompt"]

    return miss


def _triggers(report, server):
    http = Http(server)
    for name, miss in (("trigger miss", _miss), ("the hook's missed read", _missed_read)):
        ours, floor = medians(miss(server), lambda: http.get("/healthz"), rounds=1_000)
        detail = f"{ours:.3f} ms against {floor:.3f} ms"
        report.bar(f"{name} over /healthz", ours / floor, at_most=3, detail=detail)


def _after_apply(report, server, writer):
    http, search = Http(server, "bench"), _searcher(server, writer)
    _, first, warm = medians(lambda: http.publish(writer.lesson()), search, search, rounds=60)
    detail = f"{first:.2f} ms against {warm:.2f} ms"
    report.bar("first search after an apply", first / warm, at_most=3, detail=detail)


def _restart(report, folder, server, writer):
    def restart():
        server.kill()
        return milliseconds(lambda: _searcher(server.start(), writer)())

    ours = statistics.median(restart() for _ in range(5))
    environment = os.environ | mem0_environment(folder)
    (theirs,) = medians(process(sys.executable, "-c", "import mem0", env=environment), rounds=5)
    detail = f"{ours:.0f} ms against {theirs:.0f} ms"
    report.bar(
        "restart to first answer over `import mem0`", ours / theirs, at_most=2, detail=detail
    )
