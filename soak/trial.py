"""One soak on one deployment, from the first edit to the verdict and its figures."""

from collections import Counter
from typing import NamedTuple

from soak.checker import Fault, check, newest_before
from soak.clients import running_clients
from soak.deployment import PROJECT
from soak.final_state import FinalState, read_final_state
from soak.follower_checks import Followed, check_followers
from soak.followers import read_followed, running_agents, started_followers
from soak.journal import ANSWERED, CUT_OFF, NO_DATABASE, Journal
from soak.kills import Disruptor, Stalled
from soak.webhooks import Announced, check_announced, listening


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
        *check_announced(final, announced),
        *(Fault("unexpected", error) for error in journal.unexpected_errors),
        *(Fault("server", problem) for problem in deployment.problems(logs)),
    ]
    # A reply may already be on its way when the signal arrives, so a few kills do miss.
    if counted["kills that cut off an apply"] * 2 < counted["kills"]:
        faults.append(Fault("too gentle", "most kills cut off no apply, so this proves little"))
    if followers and not (journal.follower_kills and journal.deliveries):
        faults.append(Fault("too gentle", "no follower both delivered lessons and was killed"))
    return Result(journal, final, followed, announced, counted, faults)


def figures(journal, final, announced):
    """How much work was done, and how much of it the outages really hit."""
    outages = Counter(outage.kind for outage in journal.outages)
    outcomes = Counter(attempt.outcome for attempt in journal.applies)
    attempts = Counter(attempt.proposal_id for attempt in journal.applies)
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
