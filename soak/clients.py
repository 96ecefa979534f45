"""The load: clients that edit, apply and read, and write down all that they are told."""

import random
import threading
import time
from contextlib import contextmanager
from itertools import count

import httpx

from soak.deployment import PROJECT
from soak.journal import ANSWERED, CUT_OFF, NO_DATABASE, REFUSED, Apply, Plan, Read, now
from sovara_cli import Client
from sovara_wire.edits import ImportedLesson
from sovara_wire.errors import Unreachable

TIMEOUT_SECONDS = 120
_SHARE_LEFT_OPEN = 0.05
_SHARE_IN_A_SESSION = 0.1


class Author:
    """One client. Only it writes to its folder, so no apply may end in a conflict."""

    def __init__(self, number, seed, servers, journal):
        self.folder = f"client-{number}/"
        self.applying_on = None
        self._random = random.Random(f"{seed} client {number}")
        self._journal = journal
        # It retries by itself, so that the journal has every attempt.
        self._clients = [
            Client(one.url, one.token, timeout=TIMEOUT_SECONDS, retry=False) for one in servers
        ]
        self._drafts = count()

    def work(self, stopping):
        try:
            while not stopping.is_set():
                self._round()
        except Exception as error:
            self._journal.unexpected_errors.append(f"{self.folder} stopped: {error!r}")
        finally:
            self.close()

    def close(self):
        for client in self._clients:
            client.close()

    def _round(self):
        try:
            saved = self.propose(self._any_replica())
            # Some stay open, as do those whose edits were cut off. None of them may be published.
            if self._random.random() < _SHARE_LEFT_OPEN:
                return
            self.apply(saved, self._any_replica)
            for replica in self._random.sample(range(len(self._clients)), len(self._clients)):
                self.read(replica, self._random.choice(["list", "retrieve"]), self._newest_folder())
        except Unreachable as error:
            _failure_kind(error)
            self._back_off()

    def propose(self, replica):
        """Rewrite two lessons, add a third, and remove the third of the time before."""
        client, draft = self._clients[replica], next(self._drafts)
        titles = [f"{self.folder} {name}" for name in ("left", "right", f"note {draft}")]
        writes = {title: f"Draft {draft} of the advice in {title}." for title in titles}
        old = [
            lesson
            for lesson in self.read(replica, "retrieve", self.folder)
            if lesson.title not in writes
        ]
        lessons = [
            ImportedLesson(
                title=title,
                content=content,
                when_to_use="When advice is wanted",
                path=self.folder,
                source_key=title,
            )
            for title, content in writes.items()
        ]
        saved = client.import_lessons(PROJECT, lessons)
        if old:
            ids = [lesson.lesson_id for lesson in old]
            saved = client.remove(PROJECT, lesson_ids=ids, proposal=saved.proposal_id)
        removes = tuple(lesson.title for lesson in old)
        self._journal.plans[saved.proposal_id] = Plan(self.folder, writes, removes)
        return saved

    def apply(self, saved, choose_replica):
        """Try until a replica acknowledges it, as a CI job would."""
        deadline = now() + TIMEOUT_SECONDS
        while not self._try_apply(saved, choose_replica()):
            if now() > deadline:
                raise TimeoutError(f"no replica acknowledged proposal {saved.proposal_id}")
            self._back_off()

    def _try_apply(self, saved, replica):
        began, self.applying_on = now(), replica
        try:
            applied = self._clients[replica].apply(
                PROJECT, saved.proposal_id, expected_revision=saved.revision_id
            )
            outcome, revision_id = ANSWERED, applied.revision_id
        except Unreachable as error:
            outcome, revision_id = _failure_kind(error), None
        finally:
            self.applying_on = None
        self._journal.applies.append(
            Apply(saved.proposal_id, replica, began, now(), outcome, revision_id)
        )
        return outcome == ANSWERED

    def read(self, replica, kind, folder):
        """A listing comes from the database, and a retrieval from the replica's own index."""
        client, began = self._clients[replica], now()
        if kind == "list":
            reply = client.ls(PROJECT, folder)
        else:
            # A session makes it write deliveries too. Each is new, so nothing is held back.
            session = f"{folder}{began}" if self._random.random() < _SHARE_IN_A_SESSION else None
            reply = client.retrieve(PROJECT, "advice", path=folder, min_score=0, session=session)
        ended, lessons = now(), {lesson.title: lesson.content for lesson in reply.lessons}
        read = Read(kind, replica, began, ended, reply.revision_id, folder, lessons)
        self._journal.reads.append(read)
        return reply.lessons

    def _newest_folder(self):
        """Where a replica that lags would be most wrong."""
        newest = next(one for one in reversed(self._journal.applies) if one.outcome == ANSWERED)
        return self._journal.plans[newest.proposal_id].folder

    def _any_replica(self):
        return self._random.randrange(len(self._clients))

    def _back_off(self):
        time.sleep(self._random.uniform(0.02, 0.4))


def _failure_kind(error):
    """Raises what no kill or restart explains, such as a request that hangs."""
    if isinstance(error.__cause__, httpx.ConnectError):
        return REFUSED
    if isinstance(error.__cause__, httpx.NetworkError | httpx.RemoteProtocolError):
        return CUT_OFF
    if "can't use its database" in error.message:
        return NO_DATABASE
    raise RuntimeError(error.message) from error


@contextmanager
def running_clients(number, seed, servers, journal):
    """Each finishes the apply that it has begun before the block is left."""
    authors = [Author(each, seed, servers, journal) for each in range(number)]
    stopping = threading.Event()
    threads = [threading.Thread(target=one.work, args=[stopping], daemon=True) for one in authors]
    for thread in threads:
        thread.start()
    try:
        yield authors
    finally:
        stopping.set()
    for thread in threads:
        thread.join()
