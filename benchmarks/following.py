"""What local copies cost: catching up as the corpus grows, and many followers' polls."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from statistics import median

from benchmarks.corpora import Writer
from benchmarks.harness import Http, behind_tls, cpu_seconds, milliseconds, server_with_lessons
from sovara_server.following.copies import Copies
from sovara_server.following.follower import Pace
from sovara_server.following.keeper import Keeper
from sovara_server.following.link import Link
from sovara_server.indexing.embedding_model import Model
from sovara_wire.following import Upstream
from sovara_wire.retrieval import Retrieve

SMALL, LARGE = 1_000, 100_000
FOLLOWERS = 200
SECONDS = 30
_WARM_UP, _ROUNDS = 5, 100


def run(report, folder, options):
    _catching_up(report, folder, options)
    _reaching_a_session(report, folder, options)
    _polling(report, folder, options)


def _catching_up(report, folder, options):
    with ExitStack() as stack:
        copies = []
        for size in (SMALL, LARGE):
            server = stack.enter_context(server_with_lessons(folder, size, options, embedded=False))
            copies.append(_catch_up_timer(report, stack, server, folder / f"copy-{size}", size))
        times = [[catch_up() for catch_up in copies] for _ in range(_WARM_UP + _ROUNDS)]
    small, large = map(median, zip(*times[_WARM_UP:], strict=True))
    name = f"catching up on one change at {LARGE:,} lessons, against {SMALL:,}"
    report.bar(name, large / small, at_most=1.5, detail=f"{large:.2f} ms against {small:.2f} ms")


def _catch_up_timer(report, stack, server, folder, size):
    """Returns a function that publishes a lesson, and times the poll that puts it in the copy."""
    http, writer = Http(server, "bench"), Writer(seed=5)
    link = stack.enter_context(closing(Link(Upstream(server.url, server.token, {}), "bench")))
    keeper = stack.enter_context(
        closing(Keeper(folder, server.url, "bench", Model("none"), time.time))
    )

    def poll():
        position = keeper.copy.state.position if keeper.copy else None
        keeper.note_contact(link.fetch(position, None, lambda: None), None)

    def catch_up():
        http.publish(writer.lesson())
        before = keeper.record.lessons
        took = milliseconds(poll)
        assert keeper.record.lessons == before + 1
        return took

    report.note(f"the first copy of {size:,} lessons: {milliseconds(poll) / 1000:.1f} s")
    return catch_up


def _reaching_a_session(report, folder, options):
    """Each publication comes just after the poll that brought the last, which is the worst time."""
    writer, waits = Writer(seed=6), []
    with (
        server_with_lessons(folder, SMALL, options, embedded=False) as server,
        closing(Copies(folder / "session" / "copies", Model("none"))) as copies,
    ):
        http, upstream = Http(server, "bench"), Upstream(server.url, server.token, {})

        def revision():
            request = Retrieve(text=writer.query(), session="working")
            return copies.retrieve(upstream, "bench", request).revision_id

        for _ in range(3):
            old = revision()
            http.publish(writer.lesson())
            published_at = time.monotonic()
            while revision() == old and time.monotonic() < published_at + SECONDS:
                time.sleep(0.05)
            waits.append(time.monotonic() - published_at)
    report.bar("seconds for a publication to reach a working session", max(waits), at_most=5)


def _polling(report, folder, options):
    """Each follower has its own token and TLS connection, and polls as a local server does."""
    server = server_with_lessons(folder, SMALL, options, embedded=False)
    with server, server.client() as client:
        keys = [client.create_token(f"f{n}", "reader", project="bench") for n in range(FOLLOWERS)]
        position = Http(server).get("/v1/projects/bench/feed")["position"]
    environment = {"SSL_CERT_FILE": str(behind_tls(server, folder))}
    pause, polls, stopping = Pace().poll_seconds, [], threading.Event()

    def follow(number):
        with closing(Link(Upstream(server.url, keys[number].token, environment), "bench")) as link:
            time.sleep(pause * number / FOLLOWERS)
            while not stopping.is_set():
                assert link.fetch(position, None, lambda: None) is None
                polls.append(number)
                stopping.wait(pause)

    with server, ThreadPoolExecutor(FOLLOWERS) as pool:
        try:
            followers = pool.map(follow, range(FOLLOWERS))
            time.sleep(2 * pause)
            began, cpu_before, polls_before = time.monotonic(), cpu_seconds(server), len(polls)
            time.sleep(SECONDS)
            cpu, seconds = cpu_seconds(server) - cpu_before, time.monotonic() - began
            measured = polls[polls_before:]
        finally:
            stopping.set()
        list(followers)
    assert len(set(measured)) == FOLLOWERS, "a follower got no answer"
    name = f"share of a core for {FOLLOWERS} followers with nothing to fetch"
    detail = f"{len(measured) / seconds:.0f} polls a second, of {cpu / len(measured) * 1000:.2f} ms"
    report.bar(name, cpu / seconds, at_most=0.1, detail=detail)
