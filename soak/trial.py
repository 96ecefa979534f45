"""One soak on one deployment, from the first edit to the verdict and its figures."""

from collections import Counter
from typing import NamedTuple

from soak.approval_checks import check_approvals
from soak.checker import Fault, check, newest_before
from soak.clients import running_clients
from soak.deployment import PROJECT
from soak.final_state import FinalState, read_final_state
from soak.follower_checks import Followed, check_followers
from soak.followers import read_followed, running_agents, started_followers
from soak.journal import ANSWERED, CUT_OFF, NO_DATABASE, NOT_APPROVED, PROTECTED, Journal
from soak.kills import Disruptor, Stalled, wait_for
from soak.webhooks import Announced, check_announced, listening

_KILLS_THAT_REACH_EVERY_CASE = 50


class Result(NamedTuple):
    journal: Journal
    final: FinalState
    followed: Followed
    announced: Announced
    figures: dict
    faults: list


def run(deployment, *, seed, kills, clients=32, followers=0, on_progress=lambda killed: None):
    journal = Journal()
    with (
        listening(deployment, PROJECT) as read_announced,
        started_followers(followers, deployment.servers) as following,
    ):
        with running_clients(clients, seed, deployment.servers, journal) as authors:
            folders = [author.folder for author in authors]
            with running_agents(following, folders, journal, seed):
                try:
                    Disruptor(deployment, authors, journal, seed).run(kills, on_progress)
                    _await_every_kind_of_work(journal, folders, followers)
                except Stalled as error:
                    journal.unexpected_errors.append(str(error))
        final = read_final_state(deployment, PROJECT)
        followed = read_followed(deployment, following, folders, final.head[1])
        announced = read_announced()
    logs = [follower.home.log for follower in following]
    counted = figures(journal, final, announced)
    faults = [
        *check(journal, final),
        *check_followers(journal, final, followed),
        *check_approvals(journal, final),
        *check_announced(journal, final, announced),
        *(Fault("unexpected", error) for error in journal.unexpected_errors),
        *(Fault("server", problem) for problem in deployment.problems(logs)),
    ]
    # A reply may already be on its way when the signal arrives, so a few kills do miss.
    if counted["kills that cut off an apply"] * 2 < counted["kills"]:
        faults.append(Fault("too gentle", "most kills cut off no apply, so this proves little"))
    if kills >= _KILLS_THAT_REACH_EVERY_CASE and not counted["of those, after such an edit"]:
        faults.append(
            Fault("too gentle", "no proposal was applied after its approval was outdated")
        )
    return Result(journal, final, followed, announced, counted, faults)


def _await_every_kind_of_work(journal, folders, followers):
    """On a busy machine, a short run's kills can be over before some of the work has begun."""
    if followers:
        wait_for(
            lambda: journal.follower_kills and journal.deliveries,
            "no follower both delivered lessons and was killed",
        )
    if any(folder.startswith(PROTECTED) for folder in folders):
        wait_for(
            lambda: any(approval.outcome == ANSWERED for approval in journal.approvals),
            "no approval was acknowledged",
        )


def figures(journal, final, announced):
    """How much work was done, and how much of it the outages really hit."""
    outages = Counter(outage.kind for outage in journal.outages)
    outcomes = Counter(attempt.outcome for attempt in journal.applies)
    refused = [attempt for attempt in journal.applies if attempt.outcome == NOT_APPROVED]
    attempts = Counter(one.proposal_id for one in journal.applies if one.outcome != NOT_APPROVED)
    approvals = Counter(approval.outcome for approval in journal.approvals)
    events = len({message.message_id for message in announced.messages})
    return {
        "kills": outages["kill"],
        "kills that cut off an apply": _kills_that_hit(journal),
        "database crashes": outages["crash"],
        "clean database restarts": outages["clean stop"],
        "applies acknowledged": outcomes[ANSWERED],
        "applies retried": sum(number > 1 for number in attempts.values()),
        "retried though already committed, at least": _retried_after_commit(journal, final),
        "attempts cut off by a kill": outcomes[CUT_OFF],
        "attempts that lost the database": outcomes[NO_DATABASE],
        "publications in the protected folder": sum(
            journal.plans[ack.proposal_id].folder.startswith(PROTECTED)
            for ack in journal.acknowledged()
        ),
        "approvals acknowledged": approvals[ANSWERED],
        "approvals cut off by a kill": approvals[CUT_OFF],
        "proposals edited after their approval": len(journal.edited_at),
        "applies refused for want of approval": len(refused),
        "of those, after such an edit": sum(
            one.began > journal.edited_at.get(one.proposal_id, one.began) for one in refused
        ),
        "reads checked": len(journal.reads),
        "kills of followers": len(journal.follower_kills),
        "entries that were queued at those kills": sum(journal.follower_kills),
        "followers' answers checked": len(journal.follower_reads),
        "followers' answers taken back": len(journal.taken_back),
        "deliveries by followers": len(journal.deliveries),
        "failures reported to followers": len(journal.failures),
        "events that reached the webhook": events,
        "repeats among its messages": len(announced.messages) - events,
    }


def _kills_that_hit(journal):
    cut = [attempt for attempt in journal.applies if attempt.outcome == CUT_OFF]
    return sum(
        any(one.replica == outage.replica and one.began < outage.at < one.ended for one in cut)
        for outage in journal.outages
    )


def _retried_after_commit(journal, final):
    """Where a retry could have published twice: its revision was known of before it was sent."""
    positions = final.positions()
    known_before = newest_before([*journal.acknowledged(), *journal.reads], positions)
    return sum(
        0 < positions.get(ack.revision_id, 0) <= known_before(ack.began)
        for ack in journal.acknowledged()
    )
