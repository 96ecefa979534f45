"""A proposal against production: diff, conflicts, resolve and apply."""

from sovara_server.access.call import ProjectCall
from sovara_server.corpus import changes, edits, paths
from sovara_server.corpus.merge import Merged
from sovara_server.corpus.overlay import Overlay
from sovara_server.corpus.settlement import Settlement
from sovara_server.indexing.engine import Engine
from sovara_server.layers.stack import Stack
from sovara_server.proposals import guards, lifecycle, lookup, saved_results, saving
from sovara_server.proposals.learned_caps import require_within_caps
from sovara_server.proposals.merging import merged
from sovara_server.proposals.rehearsing import rehearse_merge
from sovara_server.proposals.requirements import Requirements
from sovara_server.proposals.secret_scan import SecretCheck
from sovara_server.proposals.sync_closing import close_merged
from sovara_server.protection.policy import follow_moves
from sovara_server.services import serves
from sovara_server.store import history, overlays, projects, proposals, syncs, trials
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_server.store.proposals import ProposalRow
from sovara_wire import endpoints
from sovara_wire.changes import Change, LessonChange
from sovara_wire.errors import MergeConflict, SyncMoved
from sovara_wire.plurals import counted
from sovara_wire.proposals import Applied, Apply, Conflicts, Diff, Proposal, Resolve


@serves(endpoints.DIFF)
def diff(call: ProjectCall, proposal: str) -> Diff:
    """Show what applying a proposal would do to production now, or what it did."""
    with call.read() as (connection, project):
        found = lookup.find_proposal(connection, project, proposal)
        overlay, clashes = merged(connection, project, found)
        standing = Requirements(connection, project, call.caller).of(found, overlay)
        described = changes.describe(overlay)
        ends_trial_of = _overlapping_trial(connection, project, found, overlay)
        if project.parent_ids and found.status == "open":
            _add_inherited_content(connection, Stack.read(connection, project), described)
    return Diff(
        **guards.current_revisions(project, found),
        title=lifecycle.title_of(found),
        status=found.status,
        conflicts=clashes,
        changes=described,
        folders_added=sorted(overlay.created_folders()),
        folders_removed=sorted(overlay.removed_folders()),
        requirements=standing.requirements,
        waits_for_me=standing.waits_for_me,
        ends_trial_of=ends_trial_of,
    )


def _overlapping_trial(
    connection: Connection, project: ProjectRow, proposal: ProposalRow, overlay: Overlay
) -> str | None:
    trial = project.running_trial
    if trial is None or trial.proposal_id == proposal.proposal_id or proposal.status != "open":
        return None
    pinned = trials.pinned(connection, trial.trial_id)
    return trial.proposal_id if _overlaps(pinned, overlay) else None


def _add_inherited_content(connection: Connection, stack: Stack, described: list[Change]) -> None:
    """A replacement is a new lesson, so its own change can't show the sentences that it removes."""
    added = (each for each in described if isinstance(each, LessonChange) and each.kind == "added")
    replacing = [
        (each, each.after.replaces) for each in added if each.after and each.after.replaces
    ]
    inherited = stack.find(connection, {key for _, key in replacing})
    for change, key in replacing:
        if lesson := inherited[key]:
            change.inherited_content = lesson.content


@serves(endpoints.CONFLICTS)
def conflicts(call: ProjectCall, proposal: str) -> Conflicts:
    """List a proposal's conflicts with production."""
    with call.read() as (connection, project):
        found = lookup.find_proposal(connection, project, proposal)
        clashes = merged(connection, project, found).conflicts
    return Conflicts(**guards.current_revisions(project, found), conflicts=clashes)


@serves(endpoints.RESOLVE)
def resolve(call: ProjectCall, engine: Engine, proposal: str, request: Resolve) -> Proposal:
    """Settle conflicts and move a proposal onto current production. Publishes nothing."""
    check = SecretCheck(allowed=request.allow_secret)
    settled = rehearse_merge(call, proposal, Settlement(request.take, request.resolutions))

    def work(connection: Connection, project: ProjectRow) -> Proposal:
        found = lookup.find_proposal(connection, project, proposal)
        guards.require_own(call.caller, found)
        guards.check_proposal(connection, project, found, request.expected_revision)
        guards.require_open(found)
        guards.check_production(connection, project, found, request.expected_production)
        stored = overlays.load(connection, found.proposal_id)
        result = merged(connection, project, found, stored=stored)
        summary = f"Settled {counted(len(result.conflicts), 'conflict')}"
        listed, settlement = result.conflicts, Settlement(request.take, request.resolutions)
        if listed:
            result = merged(connection, project, found, settlement, stored=stored)
        settlement.check_names(listed)
        overlay = without_conflicts(result, project, found, "nothing was changed")
        saving.rewrite(call, connection, project, found, overlay, check, stored=stored)
        proposals.record(connection, found, "resolved", call.caller.user, summary)
        return lifecycle.shown(call, connection, project, found)

    resolved = saving.in_transaction(call, check, work)
    engine.embed_soon(settled)
    return resolved


@serves(endpoints.APPLY)
def apply(call: ProjectCall, engine: Engine, proposal: str, request: Apply) -> Applied:
    """Publish a proposal, whole or not at all. Applying it again returns the first result."""
    engine.embed_soon(rehearse_merge(call, proposal, Settlement()))
    with guards.changing(call, proposal, request.expected_revision) as (connection, project, found):
        if found.status == "applied":
            return _first_result(connection, found)
        guards.require_open(found)
        guards.check_production(connection, project, found, request.expected_production)
        if request.require_pass:
            saved_results.require_pass(connection, project, found)
        revision_id = publish(call, connection, project, found)
        return Applied(found.proposal_id, revision_id, published=found.applied_seq is not None)


def publish(
    call: ProjectCall, connection: Connection, project: ProjectRow, proposal: ProposalRow
) -> str:
    """The one place where production changes. Returns the revision that production is then at.

    A proposal that would change nothing counts as applied, but gets no revision in history.
    Every refusal comes before the first write.
    """
    overlay, sync = require_publishable(
        call, connection, project, proposal, "nothing was published"
    )
    if sync is not None:
        syncs.record(connection, sync)
        syncs.delete_pending(connection, proposal.proposal_id)
    if overlay:
        revision = history.publish(
            connection,
            project,
            overlay,
            proposal_id=proposal.proposal_id,
            title=lifecycle.title_of(proposal),
            author=call.caller.user,
            proposed_by=proposal.author,
            git_commit=sync.commit.id if sync and sync.commit else None,
        )
        follow_moves(connection, project, overlay, call.caller.user)
        proposal.applied_seq, revision_id = revision.seq, revision.revision_id
        summary = f"Published as revision {revision_id}"
    else:
        proposal.base_seq, revision_id = project.head_seq, project.head_revision_id
        summary = "It changes nothing, so nothing was published"
    if project.stored_trial is not None:
        _end_overtaken_trial(connection, proposal, overlay, call.caller.user)
    overlays.clear(connection, proposal.proposal_id)
    saved_results.record_staleness(connection, project, proposal)
    proposal.status = "applied"
    proposals.record(connection, proposal, "applied", call.caller.user, summary)
    if sync is not None:
        close_merged(call, connection, project, sync.key)
    return revision_id


def require_publishable(
    call: ProjectCall,
    connection: Connection,
    project: ProjectRow,
    proposal: ProposalRow,
    outcome: str,
) -> tuple[Overlay, syncs.Pending | None]:
    """All that a proposal needs before it reaches agents, in production or in a trial.

    Returns what it would change in production, and the sync that it completes, if any.
    A refusal ends with `outcome`, which says what did not happen.
    """
    call.caller.require("publisher")
    result = merged(connection, project, proposal)
    overlay = without_conflicts(result, project, proposal, outcome)
    sync = syncs.pending_of(connection, proposal.proposal_id)
    if sync is not None and syncs.head(connection, sync.key)[0] != sync.version:
        raise SyncMoved(
            "A later sync of these files has been published, and this proposal would undo it.",
            hint="Run `sovara lessons sync` again.",
        )
    require_within_caps(project.snapshot(connection), overlay, project.settings)
    Requirements(connection, project, call.caller).require_met(proposal, overlay, outcome)
    return overlay, sync


def _end_overtaken_trial(
    connection: Connection, applied: ProposalRow, published: Overlay, user: str
) -> None:
    """A trial goes on only while its changes still fit production exactly as they were pinned."""
    trial = trials.unended(connection, applied.project_id)
    if trial is None:
        return
    if trial.proposal_id == applied.proposal_id:
        trials.end(connection, trial, "applied", user, applied)
        return
    pinned = trials.pinned(connection, trial.trial_id)
    production = projects.get(connection, applied.project_id).snapshot(connection)
    if _overlaps(pinned, published) or edits.duplicates(production, pinned):
        trials.end(connection, trial, "production_changed", user)


def _overlaps(pinned: Overlay, published: Overlay) -> bool:
    folders_used = paths.with_ancestors(lesson.path for lesson in pinned.results())
    shares_lessons = not pinned.lessons.keys().isdisjoint(published.lessons)
    return shares_lessons or not folders_used.isdisjoint(published.removed_folders())


def _first_result(connection: Connection, proposal: ProposalRow) -> Applied:
    seq = proposal.base_seq if proposal.applied_seq is None else proposal.applied_seq
    revision = history.revision(connection, proposal.project_id, seq)
    assert revision is not None
    published = proposal.applied_seq is not None
    return Applied(proposal.proposal_id, revision.revision_id, published=published)


def without_conflicts(
    result: Merged, project: ProjectRow, proposal: ProposalRow, outcome: str
) -> Overlay:
    if not result.conflicts:
        return result.overlay
    raise MergeConflict(
        f"The proposal has {counted(len(result.conflicts), 'conflict')} with production; "
        f"{outcome}. {result.conflicts[0].message}",
        hint=f"Read `sovara lessons proposals conflicts {proposal.proposal_id}`, then settle them "
        "with `resolve` and --take production, --take proposal or --resolutions-file.",
        conflicts=result.conflicts,
        **guards.current_revisions(project, proposal),
    )
