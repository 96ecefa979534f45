"""Operations about proposals."""

from collections.abc import Sequence
from typing import Any, TypedDict, Unpack

from sovara_cli.client.reading import RetrieveOptions, retrieval_request
from sovara_cli.client.sending import Sender
from sovara_wire import endpoints
from sovara_wire.changes import Side
from sovara_wire.edits import Saved
from sovara_wire.proposals import (
    Action,
    Applied,
    Apply,
    Close,
    Comment,
    Conflicts,
    CreateProposal,
    Diff,
    DropChanges,
    ListProposals,
    Pinned,
    Proposal,
    Proposals,
    Rename,
    Resolve,
    StatusFilter,
    Timeline,
)
from sovara_wire.retrieval import Answer
from sovara_wire.trial_results import TrialResult
from sovara_wire.trials import RunTrial, Trial


class Guard(TypedDict, total=False):
    expected_revision: str | None


class TextOptions(Guard, total=False):
    allow_secret: bool


class Guards(Guard, total=False):
    expected_production: str | None


class TrialOptions(Guards, total=False):
    share: int | None
    ends: str | None


class ResolveOptions(Guards, total=False):
    take: Side | None
    resolutions: dict[str, dict[str, Any]]
    allow_secret: bool


async def proposals(
    sender: Sender, project: str, *, status: StatusFilter = "open", waiting_for_me: bool = False
) -> Proposals:
    """List proposals, newest first. The list is complete."""
    request = ListProposals(status=status, waiting_for_me=waiting_for_me)
    return await sender.all_pages(endpoints.LIST_PROPOSALS, request, "proposals", project=project)


async def create_proposal(
    sender: Sender, project: str, *, title: str | None = None, allow_secret: bool = False
) -> Proposal:
    """Open an empty proposal."""
    request = CreateProposal(title=title, allow_secret=allow_secret)
    return await sender.send(endpoints.CREATE_PROPOSAL, request, project=project)


async def proposal(sender: Sender, project: str, proposal_id: str) -> Proposal:
    """Read a proposal, with its last review."""
    return await sender.send(endpoints.SHOW_PROPOSAL, project=project, proposal=proposal_id)


async def timeline(sender: Sender, project: str, proposal_id: str) -> Timeline:
    """List what happened to a proposal, oldest first."""
    return await sender.send(endpoints.TIMELINE, project=project, proposal=proposal_id)


async def diff(sender: Sender, project: str, proposal_id: str) -> Diff:
    """Show what applying a proposal would do to production now, or what it did."""
    return await sender.send(endpoints.DIFF, project=project, proposal=proposal_id)


async def conflicts(sender: Sender, project: str, proposal_id: str) -> Conflicts:
    """List a proposal's conflicts with production."""
    return await sender.send(endpoints.CONFLICTS, project=project, proposal=proposal_id)


async def preview(
    sender: Sender,
    project: str,
    proposal_id: str,
    text: str | None = None,
    **options: Unpack[RetrieveOptions],
) -> Answer:
    """Show what `retrieve` would answer once the proposal is applied."""
    return await sender.send(
        endpoints.PREVIEW, retrieval_request(text, options), project=project, proposal=proposal_id
    )


async def drop_changes(
    sender: Sender,
    project: str,
    proposal_id: str,
    lesson_ids: Sequence[str],
    **guard: Unpack[Guard],
) -> Saved:
    """Take these lessons' changes out of the proposal."""
    # A lone ID is a sequence too, of characters that each start some other lesson's ID.
    named = [lesson_ids] if isinstance(lesson_ids, str) else list(lesson_ids)
    request = DropChanges(lesson_ids=named, **guard)
    return await sender.send(endpoints.DROP_CHANGES, request, project=project, proposal=proposal_id)


async def rename_proposal(
    sender: Sender, project: str, proposal_id: str, title: str, **options: Unpack[TextOptions]
) -> Proposal:
    """Change a proposal's title."""
    return await sender.send(
        endpoints.RENAME, Rename(title=title, **options), project=project, proposal=proposal_id
    )


async def comment(
    sender: Sender, project: str, proposal_id: str, body: str, **options: Unpack[TextOptions]
) -> Proposal:
    """Add a comment to a proposal's timeline."""
    request = Comment(body=body, **options)
    return await sender.send(endpoints.COMMENT, request, project=project, proposal=proposal_id)


async def close_proposal(
    sender: Sender,
    project: str,
    proposal_id: str,
    *,
    reason: str | None = None,
    **options: Unpack[TextOptions],
) -> Proposal:
    """Close a proposal without publishing it."""
    return await sender.send(
        endpoints.CLOSE, Close(reason=reason, **options), project=project, proposal=proposal_id
    )


async def reopen_proposal(
    sender: Sender, project: str, proposal_id: str, **guard: Unpack[Guard]
) -> Proposal:
    """Reopen a closed proposal."""
    return await sender.send(
        endpoints.REOPEN, Action(**guard), project=project, proposal=proposal_id
    )


async def resolve(
    sender: Sender, project: str, proposal_id: str, **options: Unpack[ResolveOptions]
) -> Proposal:
    """Settle any conflicts, and move the proposal onto current production."""
    return await sender.send(
        endpoints.RESOLVE, Resolve(**options), project=project, proposal=proposal_id
    )


async def approve(
    sender: Sender, project: str, proposal_id: str, **guards: Unpack[Guards]
) -> Proposal:
    """Approve what the proposal would publish now. Nothing is published."""
    return await sender.send(
        endpoints.APPROVE, Pinned(**guards), project=project, proposal=proposal_id
    )


async def run_trial(
    sender: Sender, project: str, proposal_id: str, **options: Unpack[TrialOptions]
) -> Trial:
    """Give `share` percent of sessions the proposal, or change its running trial."""
    return await sender.send(
        endpoints.RUN_TRIAL, RunTrial(**options), project=project, proposal=proposal_id
    )


async def trial_result(sender: Sender, project: str, proposal_id: str) -> TrialResult:
    """Show what the proposal's latest trial has found. You may read it as often as you like."""
    return await sender.send(endpoints.TRIAL_RESULT, project=project, proposal=proposal_id)


async def stop_trial(
    sender: Sender, project: str, proposal_id: str, **guard: Unpack[Guard]
) -> Trial:
    """Stop the proposal's trial. A trial that has already ended stays as it is."""
    return await sender.send(
        endpoints.STOP_TRIAL, Action(**guard), project=project, proposal=proposal_id
    )


async def apply(
    sender: Sender, project: str, proposal_id: str, **guards: Unpack[Guards]
) -> Applied:
    """Publish the proposal. Safe to retry."""
    return await sender.send(
        endpoints.APPLY, Apply(**guards), project=project, proposal=proposal_id
    )
