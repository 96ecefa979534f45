"""A short soak on each database, and proof that its checker sees faults planted on purpose."""

import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from soak import trial
from soak.approval_checks import check_approvals
from soak.checker import check
from soak.clients import Author, ProtectedAuthor, protect_folder
from soak.deployment import PROJECT, Deployment, deployed
from soak.final_state import LIVE, connect, read_final_state
from soak.follower_checks import check_followers
from soak.journal import APPROVERS, Journal, now
from soak.webhooks import check_announced
from sovara_wire.errors import ApprovalRequired
from tests.support.servers import Server


def kinds(journal, final):
    return {fault.kind for fault in [*check(journal, final), *check_approvals(journal, final)]}


@pytest.fixture(scope="module")
def soaked(tmp_path_factory):
    with deployed("sqlite", tmp_path_factory.mktemp("soak")) as deployment:
        return trial.run(deployment, seed=1, kills=4, followers=1)


def test_sqlite_loses_nothing(soaked):
    assert soaked.faults == []
    assert soaked.figures["kills"] == 4
    assert soaked.figures["applies acknowledged"] >= soaked.figures["applies retried"] > 0
    assert soaked.figures["approvals acknowledged"] > 0
    assert {read.kind for read in soaked.journal.reads} == {"list", "retrieve"}


def test_three_replicas_over_postgresql_lose_nothing(cluster, tmp_path):
    # A cluster of its own, since it gets stopped.
    with deployed("postgresql", tmp_path, warm=True) as deployment:
        journal, *_, figures, faults = trial.run(deployment, seed=1, kills=4)

    assert faults == []
    assert {outage.kind for outage in journal.outages} == {"kill", "crash", "clean stop"}
    assert figures["attempts that lost the database"] > 0
    assert {read.replica for read in journal.reads} == {0, 1, 2}


def test_the_checker_loads_none_of_the_product():
    script = (
        "import soak.approval_checks, soak.checker, soak.follower_checks, soak.webhooks, sys;"
        " print([m for m in sys.modules if m.startswith('sovara')])"
    )
    root = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root).strip() == b"[]"


def test_a_read_that_misses_an_apply_is_stale_only_if_it_began_after(soaked):
    first = soaked.final.revisions[0].revision_id
    heard = min(ack.ended for ack in soaked.journal.acknowledged())
    empty = soaked.journal.reads[0]._replace(revision_id=first, lessons={}, ended=now())

    def judged(began):
        return kinds(replace(soaked.journal, reads=[empty._replace(began=began)]), soaked.final)

    assert (judged(heard - 1e-6), judged(heard + 1e-6)) == (set(), {"stale read"})


def test_a_read_with_the_right_revision_and_other_lessons_is_caught(soaked):
    read = next(read for read in soaked.journal.reads if read.lessons)
    torn = read._replace(lessons=dict(list(read.lessons.items())[1:]))
    assert kinds(replace(soaked.journal, reads=[torn]), soaked.final) == {"wrong read"}


def test_a_read_of_a_revision_off_the_line_is_caught(soaked):
    forked = soaked.journal.reads[-1]._replace(revision_id="elsewhere")
    assert kinds(replace(soaked.journal, reads=[forked]), soaked.final) == {"not one line"}


def test_history_in_another_order_than_it_happened_is_caught(soaked):
    oldest = soaked.final.revisions[1].proposal_id
    applies = [
        one._replace(began=now(), ended=now()) if one.proposal_id == oldest else one
        for one in soaked.journal.applies
    ]
    assert kinds(replace(soaked.journal, applies=applies), soaked.final) == {"not one line"}


def test_a_publication_that_nobody_asked_for_is_caught(soaked):
    newest = soaked.final.revisions[-1].proposal_id
    applies = [one for one in soaked.journal.applies if one.proposal_id != newest]
    assert kinds(replace(soaked.journal, applies=applies), soaked.final) - {"unapproved"} == {
        "unasked"
    }


def test_a_replica_that_ends_up_different_is_caught(soaked):
    (served,) = soaked.final.served

    def judged(**changes):
        return kinds(soaked.journal, soaked.final._replace(served=[served._replace(**changes)]))

    assert judged(history=served.history[:-1]) == {"not one line"}
    assert judged(lessons=served.lessons[:-1]) == {"wrong read"}


def test_a_follower_that_miscounts_or_answers_otherwise_is_caught(soaked):
    def judged(journal=soaked.journal, **changes):
        faults = check_followers(journal, soaked.final, soaked.followed._replace(**changes))
        return {fault.kind for fault in faults}

    counted, (answers,) = soaked.followed.deliveries, soaked.followed.follower_answers
    assert judged(deliveries=counted[1:]) == {"not counted"}
    assert judged(deliveries=counted + counted[:1]) == {"overcounted"}
    assert judged(failures=[*soaked.followed.failures, "agent-0-0"]) == {"overcounted"}
    assert judged(follower_answers=[answers | {"client-0/": {}}]) == {"wrong copy"}

    read = next(read for read in soaked.journal.follower_reads if read.lessons)
    for wrong, kind in (({"lessons": {}}, "wrong read"), ({"revision_id": "other"}, "wrong copy")):
        assert judged(replace(soaked.journal, follower_reads=[read._replace(**wrong)])) == {kind}


def test_a_webhook_that_misses_invents_or_renames_an_event_is_caught(soaked):
    messages = soaked.announced.messages
    last = messages[-1]

    def judged(*heard):
        faults = check_announced(
            soaked.journal, soaked.final, soaked.announced._replace(messages=heard)
        )
        return {fault.kind for fault in faults}

    assert soaked.figures["events that reached the webhook"] >= 2 * len(soaked.final.applied) > 0
    assert judged(*messages, last) == set()
    assert judged(*(one for one in messages if one != last)) == {"lost event"}
    assert judged(*(one for one in messages if one.kind != "proposal.approved")) == {"lost event"}
    assert judged(*reversed(messages)) == {"event out of order"}
    for wrong in ({"message_id": "other"}, {"kind": "proposal.closed"}, {"is_signed": False}):
        assert judged(*messages, last._replace(**wrong)) == {"wrong event"}


class Bench:
    """A running server with two publications, in whose database faults are planted."""

    def __init__(self, deployment):
        self.deployment, self.journal = deployment, Journal()
        self.author = Author(0, 1, deployment.servers, self.journal)
        self.publish()
        self.publish()
        self._sound = connect("sqlite:///:memory:")
        with closing(connect(deployment.database)) as database:
            database.backup(self._sound)
        self._sound_applies = list(self.journal.applies)

    def publish(self):
        self.author.apply(self.author.propose(0), lambda: 0)

    def plant(self, script):
        with closing(connect(self.deployment.database)) as database:
            database.executescript(script)

    def roll_back(self):
        with closing(connect(self.deployment.database)) as database:
            self._sound.backup(database)

    def reset(self):
        self.roll_back()
        self.journal.applies, self.journal.reads = list(self._sound_applies), []

    def found(self):
        return kinds(self.journal, read_final_state(self.deployment, PROJECT))


@pytest.fixture(scope="module")
def shared_bench(tmp_path_factory):
    with deployed("sqlite", tmp_path_factory.mktemp("bench")) as deployment:
        bench = Bench(deployment)
        with closing(bench.author):
            yield bench


@pytest.fixture
def bench(shared_bench):
    shared_bench.reset()
    assert shared_bench.found() == set()
    return shared_bench


def test_a_database_that_forgets_an_acknowledged_apply_is_caught(bench):
    bench.publish()
    bench.roll_back()

    assert bench.found() == {"lost"}
    # What is left agrees with itself, so only the clients' journal can tell.
    assert list(bench.deployment.problems()) == []


def test_a_server_that_drops_one_lesson_of_an_apply_is_caught(bench):
    bench.plant(
        "CREATE TRIGGER leak BEFORE INSERT ON lesson_versions WHEN NEW.document LIKE '%right%'"
        " BEGIN SELECT RAISE(IGNORE); END"
    )
    bench.publish()

    assert bench.found() == {"half applied", "wrong read"}
    (problem,) = bench.deployment.problems()
    assert "`sovara server check` exited 6" in problem


@pytest.mark.parametrize(
    ("approvers", "edits"),
    [((), False), (APPROVERS[:1], False), (APPROVERS, True)],
    ids=["no approval", "too few", "edited since"],
)
def test_a_server_that_publishes_without_standing_approvals_is_caught(bench, approvers, edits):
    servers = bench.deployment.servers
    with closing(ProtectedAuthor(1, 1, servers, bench.journal, protect_folder(*servers))) as author:
        approved = author.propose(0)
        for approver in APPROVERS:
            author.approve(approved, approver)
        author.apply(approved, lambda: 0)

        saved = author.propose(0)
        for approver in approvers:
            author.approve(saved, approver)
        if edits:
            saved = author.edit(saved)
        with pytest.raises(ApprovalRequired):
            author.apply(saved, lambda: 0)
        assert bench.found() == set()

        bench.plant("UPDATE projects SET stored_protection = '[]'")
        author.apply(saved, lambda: 0)

    assert bench.found() == {"unapproved"}


def copying(table, which, changes):
    return (
        f"CREATE TEMP TABLE copied AS SELECT * FROM {table} WHERE {which};"
        f" UPDATE copied SET {changes}; INSERT INTO {table} SELECT * FROM copied"
    )


PLANTED = {
    "a second publication": (
        "repeated",
        copying("revisions", "seq = 2", "seq = 3, revision_id = 'again'"),
    ),
    "a removal left undone": (
        "half applied",
        f"UPDATE lesson_versions SET to_seq = {LIVE} WHERE document LIKE '%note%'",
    ),
    "rows of no revision": (
        "half applied",
        copying("lesson_versions", "to_seq = 2", "from_seq = 8, to_seq = 9"),
    ),
    "published but still open": ("half applied", "UPDATE proposals SET status = 'open'"),
    "a gap": ("not one line", "UPDATE revisions SET seq = -1 WHERE seq = 0"),
    "another head": ("not one line", "UPDATE projects SET head_revision_id = 'elsewhere'"),
}


@pytest.mark.parametrize(("kind", "script"), PLANTED.values(), ids=PLANTED)
def test_damaged_tables_are_caught(bench, kind, script):
    bench.plant(script)
    assert kind in bench.found()


def test_a_replica_that_lags_is_caught(bench, tmp_path):
    (leader,) = bench.deployment.servers
    bench.plant(f"VACUUM INTO '{tmp_path}/server.db'")

    with Server(tmp_path) as copy, closing(Author(1, 1, [leader, copy], bench.journal)) as reader:
        reader.read(1, "retrieve", bench.author.folder)
        assert kinds(bench.journal, read_final_state(Deployment([leader, copy]), PROJECT)) == set()
        bench.publish()
        reader.read(1, "retrieve", bench.author.folder)

    assert bench.found() == {"stale read"}
