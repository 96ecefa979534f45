"""Approving one revision of a proposal."""

from sovara_server.access.call import ProjectCall
from sovara_server.corpus.settlement import Settlement
from sovara_server.proposals import guards, lifecycle, publishing
from sovara_server.proposals.merging import merged
from sovara_server.proposals.rehearsing import rehearse_merge
from sovara_server.proposals.requirements import Requirements
from sovara_server.protection.coverage import change_marks
from sovara_server.services import serves
from sovara_server.store import proposals, protection
from sovara_server.store.protection import Approval
from sovara_wire import endpoints
from sovara_wire.errors import NotAllowed
from sovara_wire.proposals import Pinned, Proposal
from sovara_wire.protection import first_way_out


@serves(endpoints.APPROVE)
def approve(call: ProjectCall, proposal: str, request: Pinned) -> Proposal:
    """Approve what a proposal would publish now. Publishes nothing."""
    caller = call.caller
    rehearse_merge(call, proposal, Settlement())
    with guards.changing(call, proposal, request.expected_revision) as (connection, project, found):
        guards.require_open(found)
        guards.check_production(connection, project, found, request.expected_production)
        result = merged(connection, project, found)
        standing = Requirements(connection, project, caller).of(found, result.overlay)
        if caller.user_id in found.editor_ids:
            raise NotAllowed(
                f"{caller.user} wrote or edited this proposal, and so can't approve it.",
                hint=first_way_out(standing.requirements) or "Ask someone else to approve it.",
            )
        overlay = publishing.without_conflicts(result, project, found, "nothing was approved")
        if standing.requirements and not standing.is_approver:
            folders = " or ".join(each.name for each in standing.requirements)
            hint = f"`sovara lessons proposals show {found.proposal_id}` names the approvers."
            if any(each.project for each in standing.requirements):
                hint += (
                    " For a parent's folder, they need a publisher's token in both projects, and "
                    "a server-wide admin must have made the one for this project."
                )
            raise NotAllowed(f"{caller.user} is not an approver of {folders}.", hint=hint)
        marks = frozenset(change_marks(overlay).values())
        approval = Approval(caller.user_id, caller.user, found.revision_id, caller.token_id, marks)
        earlier = protection.approvals_of(connection, found.proposal_id)
        protection.save_approval(connection, found.proposal_id, approval)
        # The same approval from another of the user's tokens is no news.
        if approval not in (each._replace(token_id=caller.token_id) for each in earlier):
            proposals.record(connection, found, "approved", caller.user)
        return lifecycle.shown(call, connection, project, found)
