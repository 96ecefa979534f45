"""Local servers that follow the team's, each with an agent at work, killed now and then."""

import random
import threading
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count

import httpx

from soak.deployment import PROJECT
from soak.final_state import connect
from soak.follower_checks import Followed
from soak.journal import PATIENCE_SECONDS, Delivery, Read, now
from soak.local_server import FollowingServer
from tests.support.servers import wait_until

_SHARE_TAKEN_BACK = 0.1
_SHARE_FAILED = 0.1
_SECONDS_BETWEEN_KILLS = (1, 10)


class Agent:
    """It asks as a hook does: an answer that it didn't get is abandoned with the next request."""

    def __init__(self, number, follower, folders, journal, seed):
        self._number, self._follower, self._folders = number, follower, folders
        self._journal = journal
        self._random = random.Random(f"{seed} agent {number}")
        self._numbers = count()

    def work(self, stopping):
        unwanted = []
        while not stopping.wait(self._random.uniform(0.02, 0.1)):
            session = f"agent-{self._number}-{next(self._numbers)}"
            request_id, delivered = self._read(session)
            if self._random.random() < _SHARE_TAKEN_BACK:
                unwanted.append((session, request_id))
            else:
                self._journal.deliveries += delivered
            if self._random.random() < _SHARE_FAILED:
                self._ask(session, {"call_id": "1", "failed": True, "shown": False}, text="Error")
                self._journal.failures.append(session)
            # Most wait so long that they have been forwarded already.
            if len(unwanted) > 5:
                self._take_back(*unwanted.pop(0))
        for each in unwanted:
            self._take_back(*each)

    def _read(self, session):
        began, folder = now(), self._random.choice(self._folders)
        request_id, answer = self._ask(session, {}, **question(folder))
        revision_id, hits = answer["revision_id"], answer["lessons"]
        lessons = {hit["title"]: hit["content"] for hit in hits}
        read = Read("follower's answer", self._number, began, now(), revision_id, folder, lessons)
        self._journal.follower_reads.append(read)
        return request_id, [Delivery(session, hit["lesson_id"], revision_id) for hit in hits]

    def _take_back(self, session, request_id):
        self._ask(session, {"shown": False}, abandoned=[request_id], text="Nothing")
        self._journal.taken_back.append(request_id)

    def _ask(self, session, call, abandoned=(), **fields):
        """Try until it is answered. Returns the last request's ID, and its answer."""
        abandoned, deadline = list(abandoned), now() + PATIENCE_SECONDS
        while now() < deadline:
            request_id = f"request-{next(self._numbers)}"
            sent = call | {"request_id": request_id, "abandoned": abandoned}
            try:
                response = self._follower.retrieve(session=session, call=sent, **fields)
            except httpx.ConnectError:
                pass
            except (httpx.NetworkError, httpx.RemoteProtocolError):
                abandoned.append(request_id)
            else:
                # Only until it first has a copy does a follower need the team server.
                if response.status_code != 503 or self._has_read():
                    return request_id, response.raise_for_status().json()
            time.sleep(0.1)
        raise TimeoutError(f"follower {self._number} gave no answer")

    def _has_read(self):
        return any(read.replica == self._number for read in self._journal.follower_reads)


def question(folder):
    return {"text": "advice", "path": folder, "min_score": 0}


@contextmanager
def started_followers(number, servers):
    """They are shared out among the replicas, and each has a reader's token."""
    with ExitStack() as stack, servers[0].client() as client:
        followers = []
        for each in range(number):
            server, name = servers[each % len(servers)], f"follower-{each}"
            token = client.create_token(name, "reader", project=PROJECT).token
            follower = FollowingServer(server.log.parent / name, server.url, token, PROJECT)
            followers.append(stack.enter_context(follower))
        yield followers


@contextmanager
def running_agents(followers, folders, journal, seed):
    """Every follower is up again, and every answer settled, before the block is left."""
    stopping, threads = threading.Event(), []

    def run(work, *arguments):
        try:
            work(*arguments, stopping)
        except Exception as error:
            journal.unexpected_errors.append(f"a follower's thread stopped: {error!r}")

    for number, follower in enumerate(followers):
        agent = Agent(number, follower, folders, journal, seed)
        chance = random.Random(f"{seed} follower {number}")
        for task in ([agent.work], [_kill_now_and_then, follower, chance, journal]):
            threads.append(threading.Thread(target=run, args=task, daemon=True))
            threads[-1].start()
    try:
        yield
    finally:
        stopping.set()
        for thread in threads:
            thread.join()


def _kill_now_and_then(follower, chance, journal, stopping):
    """Each time with something in its queue, and whatever state the team server is in."""
    while not stopping.wait(0.05):
        if queued := follower.queued():
            follower.kill()
            journal.follower_kills.append(queued)
            follower.start()
            stopping.wait(chance.uniform(*_SECONDS_BETWEEN_KILLS))


def read_followed(deployment, followers, folders, revision_id):
    """Once the followers have caught up with that revision, and have nothing left to forward."""
    for follower in followers:
        _await_catching_up(follower, revision_id)
    with closing(connect(deployment.database)) as connection:
        deliveries = connection.execute(
            "SELECT session, lesson_id, revision_id FROM deliveries"
            " LEFT JOIN revisions USING (project_id, seq) WHERE session LIKE 'agent-%'"
        ).fetchall()
        failures = connection.execute("SELECT session FROM outcomes").fetchall()

    def answers(ask):
        return {folder: ask(**question(folder)).json() for folder in folders}

    with deployment.servers[0].http() as http:
        team = answers(lambda **body: http.post(f"/v1/projects/{PROJECT}/retrieve", json=body))
    return Followed(
        [Delivery(*row) for row in deliveries],
        [session for (session,) in failures],
        team,
        [answers(follower.retrieve) for follower in followers],
    )


def _await_catching_up(follower, revision_id):
    """One that never does is left to the checker, which says what it lacks."""

    def has_caught_up():
        answer = follower.retrieve(text="advice").json()
        return answer.get("revision_id") == revision_id and not follower.queued()

    with suppress(AssertionError):
        wait_until(has_caught_up, PATIENCE_SECONDS)
