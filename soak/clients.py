"""The load: clients that edit, apply and read, and write down all that they are told."""

import random
import threading
import time
from contextlib import contextmanager
from itertools import count

import httpx

from soak.deployment import PROJECT
from soak.journal import (
    ANSWERED,
    APPROVERS,
    CUT_OFF,
    NO_DATABASE,
    NOT_APPROVED,
    PATIENCE_SECONDS,
    PROTECTED,
    REFUSED,
    Apply,
    Approval,
    Plan,
    Read,
    now,
)
from sovara_cli import Client
from sovara_wire.edits import ImportedLesson
from sovara_wire.errors import ApprovalRequired, Unreachable

_SHARE_LEFT_OPEN = 0.05
_SHARE_IN_A_SESSION = 0.1
_SHARE_APPLIED_EARLY = 0.3
_SHARE_EDITED_AFTER_APPROVAL = 0.4
_ONE_PROTECTED_IN = 4


class Author:
    """One client. Only it writes to its folder, so no apply may end in a conflict."""

    def __init__(self, number, seed, servers, journal):
        self.folder = f"client-{number}/"
        self.applying_on = None
        self._random = random.Random(f"{seed} client {number}")
        self._journal = journal
        self._clients = [_connect(server, server.token) for server in servers]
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
            self._publish(saved)
            for replica in self._random.sample(range(len(self._clients)), len(self._clients)):
                self.read(replica, self._random.choice(["list", "retrieve"]), self._newest_folder())
        except Unreachable as error:
            _failure_kind(error)
            self._back_off()

    def _publish(self, saved):
        self.apply(saved, self._any_replica)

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
        saved = self._write(client, writes)
        if old:
            ids = [lesson.lesson_id for lesson in old]
            saved = client.remove(PROJECT, lesson_ids=ids, proposal=saved.proposal_id)
        removes = tuple(lesson.title for lesson in old)
        self._journal.plans[saved.proposal_id] = Plan(self.folder, writes, removes)
        return saved

    def _write(self, client, writes, proposal_id=None):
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
        return client.import_lessons(PROJECT, lessons, proposal=proposal_id)

    def apply(self, saved, choose_replica):
        """Try until a replica answers, as a CI job would. Raises a refusal."""
        self._until_answered(lambda: self._try_apply(saved, choose_replica()))

    def _until_answered(self, attempt):
        deadline = now() + PATIENCE_SECONDS
        while attempt() != ANSWERED:
            if now() > deadline:
                raise TimeoutError(f"no replica answered in {PATIENCE_SECONDS} s")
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
        except ApprovalRequired:
            refused = Apply(saved.proposal_id, replica, began, now(), NOT_APPROVED, None)
            self._journal.applies.append(refused)
            raise
        finally:
            self.applying_on = None
        self._journal.applies.append(
            Apply(saved.proposal_id, replica, began, now(), outcome, revision_id)
        )
        return outcome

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


class ProtectedAuthor(Author):
    """It works in the protected folder, and often applies what is not approved as it stands."""

    def __init__(self, number, seed, servers, journal, approver_tokens):
        super().__init__(number, seed, servers, journal)
        self.folder = PROTECTED + self.folder
        self._approvers = {
            name: [_connect(server, token) for server in servers]
            for name, token in approver_tokens.items()
        }

    def close(self):
        super().close()
        for clients in self._approvers.values():
            for client in clients:
                client.close()

    def _publish(self, saved):
        """An apply that should have been refused, and wasn't, is left for the checker to find."""
        is_edited = False
        while True:
            for approver in self._random.sample(APPROVERS, len(APPROVERS)):
                # Early, it has too few approvals, or only some that an edit has outdated.
                is_early = is_edited or self._random.random() < _SHARE_APPLIED_EARLY
                if is_early and self._is_let_through(saved):
                    return
                self.approve(saved, approver)
            is_edited = self._random.random() < _SHARE_EDITED_AFTER_APPROVAL
            if not is_edited:
                break
            saved = self.edit(saved)
        self.apply(saved, self._any_replica)

    def _is_let_through(self, saved):
        try:
            self.apply(saved, self._any_replica)
        except ApprovalRequired:
            return False
        return True

    def approve(self, saved, approver):
        self._until_answered(lambda: self._try_approve(saved, approver))

    def _try_approve(self, saved, approver):
        client, began = self._approvers[approver][self._any_replica()], now()
        try:
            client.approve(PROJECT, saved.proposal_id, expected_revision=saved.revision_id)
            outcome = ANSWERED
        except Unreachable as error:
            outcome = _failure_kind(error)
        plan = self._journal.plans[saved.proposal_id]
        self._journal.approvals.append(Approval(saved.proposal_id, approver, plan, began, outcome))
        return outcome

    def edit(self, saved):
        """Reword one of the proposal's lessons."""
        plan = self._journal.plans[saved.proposal_id]
        title = self._random.choice(list(plan.writes))
        rewrite = {title: f"{plan.writes[title]} Reworded."}
        self._journal.edited_at[saved.proposal_id] = now()
        saved = self._write(self._clients[self._any_replica()], rewrite, saved.proposal_id)
        self._journal.plans[saved.proposal_id] = plan._replace(writes=plan.writes | rewrite)
        return saved


def protect_folder(server):
    """Make every approver's approval necessary there. Returns their tokens, by name."""
    with server.client() as client:
        tokens = {
            name: client.create_token(name, "publisher", project=PROJECT, user=name).token
            for name in APPROVERS
        }
        client.protect(PROJECT, PROTECTED, approvers=list(APPROVERS), approvals=len(APPROVERS))
    return tokens


def _connect(server, token):
    # The authors retry by themselves, so that the journal has every attempt.
    return Client(server.url, token, timeout=PATIENCE_SECONDS, retry=False)


def _failure_kind(error):
    """Raises what no kill or restart explains, such as a request that hangs."""
    if isinstance(error.__cause__, httpx.ConnectError):
        return REFUSED
    if isinstance(error.__cause__, httpx.NetworkError | httpx.RemoteProtocolError):
        return CUT_OFF
    # On a busy machine, a request can also wait in vain for a connection to the database.
    if "its database" in error.message:
        return NO_DATABASE
    raise RuntimeError(error.message) from error


@contextmanager
def running_clients(number, seed, servers, journal):
    """Each finishes the apply that it has begun before the block is left."""
    tokens, authors = protect_folder(servers[0]), []
    for each in range(number):
        if (each + 1) % _ONE_PROTECTED_IN == 0:
            authors.append(ProtectedAuthor(each, seed, servers, journal, tokens))
        else:
            authors.append(Author(each, seed, servers, journal))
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
