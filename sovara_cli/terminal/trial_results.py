"""A trial's result. `scope` is the flag that names the project."""

from sovara_cli.terminal import trials
from sovara_cli.terminal.text import bold, next_step, safe, short, table, when
from sovara_wire.trial_results import SideResult, TrialFinding, TrialResult

_HEADERS = ("side", "affected sessions", "succeeded", "failed", "no outcome yet", "success rate")
_OUTDATED = "The proposal has changed since, and no session in the trial got the later edits."


def describe(result: TrialResult, scope: str) -> str:
    rows = [_row("Production", result.production), _row("Proposal", result.proposal)]
    parts = [
        trials.describe(result.trial),
        _OUTDATED if result.is_outdated else None,
        table(_HEADERS, rows),
        bold(safe(result.conclusion)),
        safe("\n".join(result.notes)),
        *map(_earlier, result.earlier),
        _next_step(result, scope),
    ]
    return "\n\n".join(filter(None, parts))


def _row(name: str, side: SideResult) -> list[str]:
    counts = side.sessions, side.successes, side.failures, side.waiting
    return [name, *(f"{count:,}" for count in counts), side.shown_rate]


def _earlier(finding: TrialFinding) -> str:
    trial = finding.trial
    return (
        f"An earlier trial, of revision {short(trial.revision_id)}, began on "
        f"{when(trial.started_at)}:\n{safe(finding.conclusion)}"
    )


def _next_step(result: TrialResult, scope: str) -> str | None:
    trial, proposals = result.trial, "sovara lessons proposals"
    key, is_running = trial.proposal_id[:8] + scope, trial.status == "running"
    if not result.proposal_is_open:
        return None
    if is_running and result.verdict == "production_better":
        return next_step("To stop the trial", f"{proposals} trial {key} --stop")
    if result.is_outdated and result.verdict != "not_enough_evidence":
        # The verdict is no reason to publish or to reject edits that were never tried.
        return next_step("To read the proposal as it is now", f"{proposals} diff {key}")
    if result.verdict == "proposal_better":
        # The guard keeps edits that were never tried from being published on this evidence.
        command = f"{proposals} apply {key} --expected-revision {trial.revision_id[:8]}"
        return next_step("To give every session the revision that was tried", command)
    if result.verdict == "production_better":
        return next_step("To reject the proposal", f"{proposals} close {key}")
    if is_running:
        return next_step("You can look again as often as you like", f"{proposals} trial {key}")
    return next_step("To start another trial", f"{proposals} trial {key} --share {trial.share}")
