"""What an erasure means for the proposals, approvals and trials that it touches."""

from sovara_server.corpus import ids
from sovara_server.proposals.merging import merged
from sovara_server.protection.coverage import change_marks
from sovara_server.store import proposals, protection, tables, trials
from sovara_server.store.database import Connection
from sovara_server.store.erasing import Plan
from sovara_server.store.projects import ProjectRow
from sovara_server.store.proposals import ProposalRow


def edited_proposals(connection: Connection, plan: Plan) -> list[ProposalRow]:
    """Those that could still be applied, oldest first."""
    found = []
    for key in plan.edited_proposal_ids():
        found += proposals.starting(connection, plan.project_id, key)
    return sorted((each for each in found if each.status != "applied"), key=lambda x: x.number)


def move_revisions(connection: Connection, plan: Plan, author: str) -> None:
    """So that no approval, test or pinned apply holds for words that nobody has read."""
    for proposal in edited_proposals(connection, plan):
        proposal.revision_id = ids.new_id()
        proposals.record(connection, proposal, "erased", author, "A text was erased from it")


def end_trial(connection: Connection, plan: Plan, author: str) -> None:
    """So that no agent gets words that nobody has read."""
    rewritten = {each.key["trial_id"] for each in plan.changes[tables.trial_lessons]}
    trial = trials.unended(connection, plan.project_id)
    if trial is not None and trial.trial_id in rewritten:
        trials.end(connection, trial, "erased", author)


def drop_old_marks(connection: Connection, project: ProjectRow) -> None:
    """An approval keeps only the hashes of changes that its proposal would still make."""
    for key in protection.approved_proposal_ids(connection, project.project_id):
        (proposal,) = proposals.starting(connection, project.project_id, key)
        current = change_marks(merged(connection, project, proposal).overlay).values()
        for approval in protection.approvals_of(connection, key):
            kept = approval.change_marks.intersection(current)
            if kept != approval.change_marks:
                protection.save_approval(connection, key, approval._replace(change_marks=kept))
