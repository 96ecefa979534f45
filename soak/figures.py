"""How much work was done, and how much of it the outages really hit."""

from collections import Counter

from soak.checker import newest_before
from soak.journal import ANSWERED, CUT_OFF, NO_DATABASE


def figures(journal, final):
    outages = Counter(outage.kind for outage in journal.outages)
    outcomes = Counter(attempt.outcome for attempt in journal.applies)
    attempts = Counter(attempt.proposal_id for attempt in journal.applies)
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
