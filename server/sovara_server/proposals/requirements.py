"""What protected folders require of a proposal, and how much of that it has."""

from typing import NamedTuple

from msgspec.structs import replace

from sovara_server.access.call import Caller
from sovara_server.corpus.overlay import Overlay
from sovara_server.corpus.user_names import name_key
from sovara_server.layers.stack import Stack
from sovara_server.proposals import saved_results
from sovara_server.proposals.merging import merged
from sovara_server.proposals.recent import Recent
from sovara_server.protection.approvers import Approvers
from sovara_server.protection.coverage import Touched, change_marks, touched_folders
from sovara_server.store import protection
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_server.store.proposals import ProposalRow
from sovara_server.store.protection import Approval
from sovara_server.store.trials import Approver, Clearance
from sovara_wire.errors import ApprovalRequired, GateFailed, GateStale
from sovara_wire.plurals import counted
from sovara_wire.protection import Requirement, approvals_from, first_way_out
from sovara_wire.reviews import ProposalTest

_MOST_REMEMBERED_CHANGES = 100_000
_TOUCHED: Recent[list[Touched]] = Recent(
    _MOST_REMEMBERED_CHANGES, lambda found: sum(len(each.change_marks) for each in found)
)


class Standing(NamedTuple):
    """A proposal's requirements, and the caller's part in them."""

    requirements: list[Requirement]
    is_approver: bool = False
    waits_for_me: bool = False


class Requirements:
    """Reads the policy once, for any number of a project's proposals in one transaction."""

    def __init__(self, connection: Connection, project: ProjectRow, caller: Caller) -> None:
        self._connection, self._project, self._caller = connection, project, caller
        self._stack = Stack.read(connection, project)
        self._approvers = Approvers(connection, caller)

    def of(self, proposal: ProposalRow, overlay: Overlay | None = None) -> Standing:
        """`overlay` is the proposal merged into production, if that is at hand."""
        has_policy = any(layer.protected_folders for layer in self._stack.layers)
        if not has_policy or proposal.status != "open":
            return Standing([])
        if overlay is None:
            every_touched = self._recently_touched(proposal)
        else:
            every_touched = touched_folders(self._connection, self._stack, overlay)
        approvals = protection.approvals_of(self._connection, proposal.proposal_id)
        caller, requirements = self._caller, []
        is_approver = waits_for_me = False
        for touched in every_touched:
            if touched.project.project_id != self._project.project_id:
                # An ancestor's cases don't run here, so only its approvals are asked for.
                if not touched.folder.approvals:
                    continue
                touched = touched._replace(folder=replace(touched.folder, require_pass=False))
            requirement = self._requirement(proposal, touched, approvals)
            requirements.append(requirement)
            if self._may_approve(proposal, touched, caller.user_id, caller.user, caller.token_id):
                is_approver = True
                is_short = len(requirement.approved_by) < touched.folder.approvals
                waits_for_me |= is_short and caller.user not in requirement.approved_by
        return Standing(requirements, is_approver, waits_for_me and caller.has("publisher"))

    def require_met(self, proposal: ProposalRow, overlay: Overlay, outcome: str) -> None:
        unmet = [each for each in self.of(proposal, overlay).requirements if each.missing]
        if not unmet:
            return
        needs = ", and ".join(f"{each.name} needs {' and '.join(each.missing)}" for each in unmet)
        raise ApprovalRequired(
            f"{needs}; {outcome}.",
            hint=_next_step(proposal, unmet) + self._tokens_to_make(unmet),
            proposal_id=proposal.proposal_id,
            revision_id=proposal.revision_id,
            requirements=unmet,
        )

    def clearance(self, proposal: ProposalRow, overlay: Overlay) -> Clearance:
        """The approvals and the test that the proposal has now, whether or not it needs them."""
        marks, approvers = change_marks(overlay), []
        for approval in protection.approvals_of(self._connection, proposal.proposal_id):
            if approval.revision_id == proposal.revision_id:
                unseen = [key for key in overlay.lessons if marks[key] not in approval.change_marks]
                approvers.append(Approver(approval.user_name, approval.token_id, unseen))
        return Clearance(approvers, passed_test=self._missing_test(proposal) is None)

    def _tokens_to_make(self, unmet: list[Requirement]) -> str:
        """A sentence for the hint, if someone who is asked for an approval can't give it."""
        names = {name for each in unmet for name in each.waiting_for}
        unable = self._approvers.unable(self._project.project_id, names)
        if not unable:
            return ""
        return f" An admin must first make a publisher's token for {', '.join(unable)}."

    def _recently_touched(self, proposal: ProposalRow) -> list[Touched]:
        """Only for showing. Approving and publishing pass an overlay, and never come here."""

        def compute() -> list[Touched]:
            overlay = merged(self._connection, self._project, proposal).overlay
            return touched_folders(self._connection, self._stack, overlay)

        layers = ((each.stored_protection, each.last_erasure_id) for each in self._stack.layers)
        return _TOUCHED.get((proposal.revision_id, self._stack.position, *layers), compute)

    def _requirement(
        self, proposal: ProposalRow, touched: Touched, approvals: list[Approval]
    ) -> Requirement:
        folder = touched.folder
        approved_by, outdated = [], []
        for approval in approvals:
            given_by = approval.user_id, approval.user_name, approval.token_id
            if not self._may_approve(proposal, touched, *given_by):
                continue
            # The revision can stay the same while production moves, and the merge with it.
            saw_it_all = touched.change_marks <= approval.change_marks
            if saw_it_all and approval.revision_id == proposal.revision_id:
                approved_by.append(approval.user_name)
            else:
                outdated.append(approval.user_name)

        publishers = self._approvers.publishers(touched.project.project_id)
        editors = [publishers[key] for key in proposal.editor_ids if key in publishers]
        done = set(map(name_key, [*approved_by, *editors]))
        waiting_for = [name for name in folder.approvers if name_key(name) not in done]
        missing = []
        if (short := folder.approvals - len(approved_by)) > 0:
            if folder.approvers and len(waiting_for) < short:
                wanted = approvals_from(folder.approvals, folder.approvers)
                missing.append(
                    f"{wanted}, but nobody can approve a proposal that they wrote or edited"
                )
            else:
                missing.append(approvals_from(short, waiting_for, more=bool(approved_by)))
        if folder.require_pass and (test := self._missing_test(proposal)):
            missing.append(test)
        is_own = touched.project.project_id == self._project.project_id
        names = {layer.project_id: layer.name for layer in self._stack.layers}
        return Requirement(
            folder=folder,
            project=None if is_own else names[touched.project.project_id],
            approved_by=approved_by,
            outdated=outdated,
            waiting_for=waiting_for if short > 0 else [],
            missing=missing,
        )

    def _may_approve(
        self, proposal: ProposalRow, touched: Touched, user_id: str, name: str, token_id: str
    ) -> bool:
        """Asked again at each apply, so an approval ends with its user's right to give it."""
        if user_id in proposal.editor_ids:
            return False
        return self._approvers.counts_for(touched, name, token_id)

    def _missing_test(self, proposal: ProposalRow) -> str | None:
        try:
            saved_results.require_pass(self._connection, self._project, proposal)
        except GateStale:
            return "a fresh, passing test"
        except GateFailed as error:
            return f"a passing test (its verdict is {error.details['gate'].summary})"
        test = saved_results.saved(self._connection, self._project, proposal, ProposalTest)
        assert test is not None
        # The verdict weighs gains against losses, and any publisher can add a case that gains.
        if lost := sum(not outcome.passed_with for outcome in test.changed):
            return f"a test in which it breaks no case (it breaks {counted(lost, 'case')})"
        is_own_word = test.answerer_id is None or test.answerer_id in proposal.editor_ids
        if test.answered_by != "server" and is_own_word:
            return "a test whose answers come from someone who didn't write or edit it"
        return None


def _next_step(proposal: ProposalRow, unmet: list[Requirement]) -> str:
    command, key = "sovara lessons proposals", proposal.proposal_id
    if way_out := first_way_out(unmet):
        return way_out
    if any(len(each.approved_by) < each.folder.approvals for each in unmet):
        ask = f"Ask them to run `{command} approve {key}`."
        if outdated := sorted({name for each in unmet for name in each.outdated}):
            return f"What it would publish has changed since {', '.join(outdated)} approved. {ask}"
        return ask
    return f"Run `{command} test {key}`."
