"""Starting, changing and stopping a trial."""

from datetime import datetime, timedelta

from sovara_server.access.call import ProjectCall
from sovara_server.corpus.ids import quoted
from sovara_server.corpus.overlay import Overlay
from sovara_server.corpus.settlement import Settlement
from sovara_server.indexing.engine import Engine
from sovara_server.proposals import guards
from sovara_server.proposals.publishing import require_publishable
from sovara_server.proposals.rehearsing import rehearse_merge
from sovara_server.proposals.requirements import Requirements
from sovara_server.services import serves
from sovara_server.store import proposals, trials
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_server.store.proposals import ProposalRow
from sovara_server.store.sql import timestamp
from sovara_server.store.trials import Clearance, TrialRow
from sovara_server.trials.watching import notice_trial
from sovara_wire import endpoints, expiry
from sovara_wire.errors import Duplicate, Invalid, NotFound, StaleRevision
from sovara_wire.proposals import Action
from sovara_wire.trials import DEFAULT_DAYS, MOST_DAYS, RunTrial, Trial

_COMMAND = "sovara lessons proposals trial"


@serves(endpoints.RUN_TRIAL)
def run_trial(call: ProjectCall, engine: Engine, proposal: str, request: RunTrial) -> Trial:
    """Give a share of sessions production with a proposal applied, or change that trial."""
    if request.share is None and request.ends is None:
        raise Invalid("Give a share, an end date or both.")
    ends_at = None if request.ends is None else _end_date(request.ends)
    engine.embed_soon(rehearse_merge(call, proposal, Settlement()))
    with guards.changing(call, proposal, request.expected_revision) as (connection, project, found):
        guards.require_open(found)
        guards.check_production(connection, project, found, request.expected_production)
        trial = trials.unended(connection, project.project_id)
        if trial is not None and trial.is_past_its_end:
            trials.end(connection, trial, "expired", trials.SERVER, found)
            trial = None
        if trial is None:
            trial = _start(call, connection, project, found, request.share, ends_at)
        elif trial.proposal_id == found.proposal_id:
            _change(call, connection, project, found, trial, request.share, ends_at)
        else:
            raise Duplicate(
                f"Proposal {trial.proposal_id} is on trial, and a project runs one trial at a "
                "time; nothing was changed.",
                hint=f"Wait for it to end, or run `{_COMMAND} {trial.proposal_id} --stop`.",
                proposal_id=trial.proposal_id,
                trial_id=trial.trial_id,
            )
    notice_trial()
    return trial.shown()


@serves(endpoints.STOP_TRIAL)
def stop_trial(call: ProjectCall, proposal: str, request: Action) -> Trial:
    """Stop a proposal's trial at once. One that has already ended stays as it is."""
    with guards.changing(call, proposal, request.expected_revision) as (connection, _, found):
        trials.end_with(connection, found, "stopped", call.caller.user)
        return latest_trial(connection, found).shown()


def latest_trial(connection: Connection, proposal: ProposalRow) -> TrialRow:
    trial = trials.latest_of(connection, proposal.project_id, proposal.proposal_id)
    if trial is None:
        raise NotFound(
            f"Proposal {proposal.proposal_id} has had no trial.", hint=_how_to_start(proposal)
        )
    return trial


def _start(
    call: ProjectCall,
    connection: Connection,
    project: ProjectRow,
    proposal: ProposalRow,
    share: int | None,
    ends_at: str | None,
) -> TrialRow:
    if share is None:
        raise Invalid(
            f"Proposal {proposal.proposal_id} is not on trial, so there is no end date to change.",
            hint=_how_to_start(proposal),
        )
    ends_at = ends_at or timestamp(timedelta(days=DEFAULT_DAYS))
    _require_in_time(timestamp(), ends_at)
    overlay, clearance = _cleared(call, connection, project, proposal, "no trial was started")
    if not overlay.lessons:
        raise Invalid("The proposal changes no lesson, so a trial would have nothing to compare.")
    user = call.caller.user
    trial = trials.create(
        connection,
        proposal,
        overlay,
        author=user,
        share=share,
        ends_at=ends_at,
        clearance=clearance,
    )
    proposals.record(connection, proposal, "trial_started", user, _summary(trial))
    return trial


def _change(
    call: ProjectCall,
    connection: Connection,
    project: ProjectRow,
    proposal: ProposalRow,
    trial: TrialRow,
    share: int | None,
    ends_at: str | None,
) -> None:
    """Reaching more sessions, or for longer, needs all that starting needs."""
    old_share = trial.shares[-1].share
    share, ends_at = share or old_share, ends_at or trial.ends_at
    if (share, ends_at) == (old_share, trial.ends_at):
        return
    _require_in_time(trial.started_at, ends_at)
    if share > old_share or ends_at > trial.ends_at:
        overlay, clearance = _cleared(
            call, connection, project, proposal, "the trial was not changed"
        )
        # Approvals and tests are of the proposal as it is now, so they must be of what is served.
        if overlay.lessons != trials.pinned(connection, trial.trial_id).lessons:
            raise StaleRevision(
                f"The trial serves revision {trial.revision_id}, and the proposal has been edited "
                "since, so the trial can't be given a larger share or a later end; nothing was "
                "changed.",
                hint=f"To try the edits, run `{_COMMAND} {proposal.proposal_id} --stop`, and "
                "start a new trial.",
                **guards.current_revisions(project, proposal),
            )
        trial.set_clearance(clearance)
    if share != old_share:
        trial.set_share(share)
    trial.ends_at = ends_at
    trials.save(connection, trial)
    proposals.record(connection, proposal, "trial_changed", call.caller.user, _summary(trial))


def _cleared(
    call: ProjectCall,
    connection: Connection,
    project: ProjectRow,
    proposal: ProposalRow,
    outcome: str,
) -> tuple[Overlay, Clearance]:
    overlay, _ = require_publishable(call, connection, project, proposal, outcome)
    return overlay, Requirements(connection, project, call.caller).clearance(proposal, overlay)


def _end_date(typed: str) -> str:
    ends_at = expiry.stored(expiry.counted_from_now(typed), field="ends")
    if ends_at is None:
        raise Invalid(
            "A trial must have an end date.",
            hint="Give a date or a length of time, such as 30d.",
            field="ends",
        )
    if ends_at <= timestamp():
        raise Invalid(
            f"ends is {quoted(typed)}, which is not in the future.",
            hint="To end a trial now, use --stop.",
            field="ends",
        )
    return ends_at


def _require_in_time(started_at: str, ends_at: str) -> None:
    latest = datetime.fromisoformat(started_at) + timedelta(days=MOST_DAYS)
    if datetime.fromisoformat(ends_at) > latest:
        raise Invalid(
            f"A trial lasts at most {MOST_DAYS} days, so this one must end by "
            f"{expiry.shown(latest.isoformat())}.",
            field="ends",
        )


def _summary(trial: TrialRow) -> str:
    return (
        f"{trial.shares[-1].share}% of sessions get revision {trial.revision_id} until "
        f"{expiry.shown(trial.ends_at)}"
    )


def _how_to_start(proposal: ProposalRow) -> str:
    return f"Start one with `{_COMMAND} {proposal.proposal_id} --share 20`."
