"""A trial's result: its sessions' outcomes, the difference between the sides, and the verdict."""

from collections import Counter
from datetime import timedelta

import numpy as np
from msgspec import structs

from sovara_server.access.call import ProjectCall
from sovara_server.proposals import lookup
from sovara_server.services import serves
from sovara_server.store import trial_outcomes, trials
from sovara_server.store.trial_outcomes import Tally
from sovara_server.trials import explaining, interval
from sovara_server.trials.lifecycle import latest_trial
from sovara_wire import endpoints
from sovara_wire.trial_results import (
    Difference,
    OutcomeSources,
    SideResult,
    TrialFinding,
    TrialResult,
    Verdict,
)
from sovara_wire.trials import Side, Trial

QUIET_FOR = timedelta(minutes=30)
_MOST_EARLIER = 10
_SIDES: tuple[Side, ...] = ("production", "proposal")
_VERDICTS: dict[int, Verdict] = {
    1: "proposal_better",
    0: "not_enough_evidence",
    -1: "production_better",
}


@serves(endpoints.TRIAL_RESULT)
def trial_result(call: ProjectCall, proposal: str) -> TrialResult:
    """Show what a proposal's latest trial has found so far. It may be read as often as you like."""
    with call.read() as (connection, project):
        found = lookup.find_proposal(connection, project, proposal)
        trial = latest_trial(connection, found)
        tallied = [
            (each.shown(), list(trial_outcomes.tallies(connection, each.trial_id, QUIET_FOR)))
            for each in (trial, *trials.earlier_than(connection, trial, _MOST_EARLIER))
        ]
    hook_counts = project.settings.outcomes
    latest, *earlier = (judge(each, tallies, hook_counts=hook_counts) for each, tallies in tallied)
    return TrialResult(
        **structs.asdict(latest),
        proposal_is_open=found.status == "open",
        is_outdated=found.revision_id != trial.revision_id,
        earlier=earlier,
    )


def judge(trial: Trial, tallies: list[Tally], *, hook_counts: bool) -> TrialFinding:
    judged = [tally for tally in tallies if tally.success is not None]
    percents = sorted({tally.share for tally in judged})
    shares, counts = np.array(percents) / 100, np.zeros((len(percents), 2, 2))
    sources: Counter[str] = Counter()
    for side, share, success, source, sessions in judged:
        counts[percents.index(share), _SIDES.index(side), success] += sessions
        sources[source] += sessions
    result = TrialFinding(
        trial=trial,
        production=_side_result("production", tallies),
        proposal=_side_result("proposal", tallies),
        difference=None,
        verdict="not_enough_evidence",
        sources=OutcomeSources(**sources),
        conclusion="",
        notes=[],
    )
    if found := interval.compare(shares, counts):
        result.production.success_rate = found.production
        result.proposal.success_rate = found.proposal
        estimate = found.proposal - found.production
        result.difference = Difference(estimate=estimate, low=found.low, high=found.high)
        result.verdict = _VERDICTS[interval.winner(shares, counts[np.newaxis])[0]]
    result.conclusion = explaining.conclusion(result)
    result.notes = explaining.notes(result, hook_counts=hook_counts)
    return result


def _side_result(side: Side, tallies: list[Tally]) -> SideResult:
    outcomes: Counter[int | None] = Counter()
    for tally in tallies:
        if tally.side == side:
            outcomes[tally.success] += tally.sessions
    successes, failures = outcomes[1], outcomes[0]
    return SideResult(
        sessions=outcomes.total(),
        successes=successes,
        failures=failures,
        waiting=outcomes[None],
        success_rate=successes / (successes + failures) if successes or failures else None,
    )
