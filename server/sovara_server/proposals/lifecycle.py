"""A proposal's life apart from its changes: title, status and conversation."""

from typing import Any

from sovara_server.access.call import ProjectCall
from sovara_server.corpus import validation
from sovara_server.proposals import guards, lookup, saved_results
from sovara_server.proposals.requirements import Requirements
from sovara_server.proposals.secret_scan import refuse_secrets
from sovara_server.services import serves
from sovara_server.store import proposals, protection, trials
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_server.store.proposals import ProposalRow
from sovara_wire import endpoints, limits
from sovara_wire.proposals import (
    Action,
    Close,
    Comment,
    CreateProposal,
    ListProposals,
    Proposal,
    ProposalHead,
    Proposals,
    Rename,
    Status,
    Timeline,
)
from sovara_wire.reviews import ProposalTest, Review

UNTITLED = "Untitled"


@serves(endpoints.CREATE_PROPOSAL)
def create_proposal(call: ProjectCall, request: CreateProposal) -> Proposal:
    """Open an empty proposal."""
    title = None if request.title is None else _title(request.title, request.allow_secret)
    with call.write() as (connection, project):
        proposal = proposals.draft(project, call.caller.user, call.caller.user_id)
        proposal.title = title
        proposals.record(connection, proposal, "created", call.caller.user)
        return shown(call, connection, project, proposal)


@serves(endpoints.LIST_PROPOSALS)
def list_proposals(call: ProjectCall, request: ListProposals) -> Proposals:
    """List proposals, newest first. With `waiting_for_me`, a page may be short or empty."""
    with call.read() as (connection, project):
        cursor = request.cursor
        after = lookup.find_proposal(connection, project, cursor) if cursor else None
        found = proposals.page(
            connection, project.project_id, request.status, after, request.limit + 1
        )
        requirements = Requirements(connection, project, call.caller)
        listed = found[: request.limit]
        page = [ProposalHead(**_head(project, each, requirements)) for each in listed]
    next_cursor = page[-1].proposal_id if len(found) > len(page) else None
    if request.waiting_for_me:
        page = [head for head in page if head.waits_for_me]
    return Proposals(page, next_cursor)


@serves(endpoints.SHOW_PROPOSAL)
def show_proposal(call: ProjectCall, proposal: str) -> Proposal:
    """Show a proposal and its last review."""
    with call.read() as (connection, project):
        return shown(call, connection, project, lookup.find_proposal(connection, project, proposal))


@serves(endpoints.TIMELINE)
def timeline(call: ProjectCall, proposal: str) -> Timeline:
    """List what happened to a proposal, oldest first."""
    with call.read() as (connection, project):
        found = lookup.find_proposal(connection, project, proposal)
        return Timeline(proposals.timeline(connection, found.proposal_id))


@serves(endpoints.RENAME)
def rename(call: ProjectCall, proposal: str, request: Rename) -> Proposal:
    """Change a proposal's title."""
    title = _title(request.title, request.allow_secret)
    with guards.changing(call, proposal, request.expected_revision) as (connection, project, found):
        guards.require_open(found)
        found.title = title
        proposals.record(connection, found, "renamed", call.caller.user, title)
        return shown(call, connection, project, found)


@serves(endpoints.COMMENT)
def comment(call: ProjectCall, proposal: str, request: Comment) -> Proposal:
    """Add a comment to a proposal's timeline."""
    body = validation.check_text("body", request.body, limits.COMMENT)
    refuse_secrets({"body": body}, allowed=request.allow_secret)
    changing = guards.changing(call, proposal, request.expected_revision, own_only=False)
    with changing as (connection, project, found):
        proposals.record(connection, found, "commented", call.caller.user, body)
        return shown(call, connection, project, found)


@serves(endpoints.CLOSE)
def close(call: ProjectCall, proposal: str, request: Close) -> Proposal:
    """Close a proposal without publishing it."""
    if request.reason is not None:
        validation.check_text("reason", request.reason, limits.NOTE)
        refuse_secrets({"reason": request.reason}, allowed=request.allow_secret)
    return _set_status(call, proposal, request, "closed", event="closed", body=request.reason)


@serves(endpoints.REOPEN)
def reopen(call: ProjectCall, proposal: str, request: Action) -> Proposal:
    """Reopen a closed proposal."""
    return _set_status(call, proposal, request, "open", event="reopened")


def shown(
    call: ProjectCall, connection: Connection, project: ProjectRow, proposal: ProposalRow
) -> Proposal:
    return Proposal(
        **_head(project, proposal, Requirements(connection, project, call.caller)),
        production_revision_id=project.head_revision_id,
        review=saved_results.saved(connection, project, proposal, Review),
        test=saved_results.saved(connection, project, proposal, ProposalTest),
    )


def title_of(proposal: ProposalRow) -> str:
    return proposal.title or UNTITLED


def _set_status(
    call: ProjectCall,
    typed: str,
    request: Action,
    status: Status,
    *,
    event: str,
    body: str | None = None,
) -> Proposal:
    with guards.changing(call, typed, request.expected_revision) as (connection, project, proposal):
        if proposal.status == "applied":
            guards.require_open(proposal)
        if proposal.status == "closed" and status == "open":
            # Closing is how an approver takes an approval back, and the author can reopen.
            protection.clear_approvals(connection, proposal.proposal_id)
        if status == "closed":
            trials.end_with(connection, proposal, "closed", call.caller.user)
        if proposal.status != status or body is not None:
            proposal.status = status
            proposals.record(connection, proposal, event, call.caller.user, body)
        return shown(call, connection, project, proposal)


def _title(title: str, allow_secret: bool) -> str:
    refuse_secrets({"title": title}, allowed=allow_secret)
    return validation.check_text("title", title, limits.TITLE)


def _head(project: ProjectRow, proposal: ProposalRow, requirements: Requirements) -> dict[str, Any]:
    standing = requirements.of(proposal)
    fields = vars(proposal) | standing._asdict() | {"title": title_of(proposal)}
    trial = project.running_trial
    fields["trial"] = trial if trial and trial.proposal_id == proposal.proposal_id else None
    return {name: fields[name] for name in ProposalHead.__struct_fields__}
