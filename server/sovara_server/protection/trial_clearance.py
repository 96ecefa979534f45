"""Ending a trial that the protected folders would no longer allow."""

from sovara_server.access.call import Caller
from sovara_server.layers.stack import Stack
from sovara_server.protection.approvers import Approvers
from sovara_server.protection.coverage import change_marks, touched_folders
from sovara_server.store import projects, trials
from sovara_server.store.database import Connection
from sovara_server.store.trials import TrialRow


def is_cleared(connection: Connection, caller: Caller, trial: TrialRow) -> bool:
    """Whether the approvals and the test with which it began meet today's policy."""
    stack = Stack.read(connection, projects.get(connection, trial.project_id))
    if not any(layer.protected_folders for layer in stack.layers):
        return True
    approvers, clearance = Approvers(connection, caller), trial.clearance
    pinned = trials.pinned(connection, trial.trial_id)
    marks = change_marks(pinned)
    for touched in touched_folders(connection, stack, pinned):
        approvals = sum(
            approvers.counts_for(touched, each.name, each.token_id)
            for each in clearance.approvers
            if touched.change_marks.isdisjoint(marks[key] for key in each.unseen_lesson_ids)
        )
        # An ancestor's cases don't run here, so only its approvals are asked for.
        needs_test = touched.folder.require_pass and touched.project.project_id == trial.project_id
        if approvals < touched.folder.approvals or (needs_test and not clearance.passed_test):
            return False
    return True


def end_uncleared_trial(connection: Connection, caller: Caller, project_id: str) -> TrialRow | None:
    """Returns the trial that it ended, if any. The transaction must hold the project's row."""
    trial = trials.unended(connection, project_id)
    if trial is None or is_cleared(connection, caller, trial):
        return None
    trials.end(connection, trial, "requirements_unmet", caller.user)
    return trial
