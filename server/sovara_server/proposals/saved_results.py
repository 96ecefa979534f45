"""A proposal's saved review and test, each of which holds only for what it looked at."""

from typing import TypeVar

from sovara_server.layers.stack import Stack
from sovara_server.store import proposals
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_server.store.proposals import ProposalRow
from sovara_wire import codec
from sovara_wire.errors import GateFailed, GateStale, GateUntested
from sovara_wire.reviews import ProposalTest, Review

SavedResult = TypeVar("SavedResult", Review, ProposalTest)
_COLUMNS = {Review: "review", ProposalTest: "gate"}


def saved(
    connection: Connection, project: ProjectRow, proposal: ProposalRow, kind: type[SavedResult]
) -> SavedResult | None:
    stored = proposals.saved_results(connection, proposal).get(_COLUMNS[kind])
    if stored is None:
        return None
    found = codec.decode(stored, kind, "The saved result")
    # Once applied, it is the record of what the publisher could see.
    found.stale = (
        found.stale
        if proposal.status == "applied"
        else _is_stale(connection, found, project, proposal)
    )
    return found


def save(
    connection: Connection, project: ProjectRow, proposal: ProposalRow, result: SavedResult
) -> SavedResult:
    """One that is stale already is kept as such, unless that would replace a fresh one."""
    result.stale = _is_stale(connection, result, project, proposal)
    earlier = saved(connection, project, proposal, type(result))
    if not result.stale or earlier is None or earlier.stale:
        stored = codec.encode(result).decode()
        proposals.save_result(connection, proposal, _COLUMNS[type(result)], stored)
    return result


def record_staleness(connection: Connection, project: ProjectRow, proposal: ProposalRow) -> None:
    """Just before an apply, record which results were stale at that moment."""
    for column, stored in proposals.saved_results(connection, proposal).items():
        kind: type[Review | ProposalTest] = Review if column == "review" else ProposalTest
        result: Review | ProposalTest = codec.decode(stored, kind, "The saved result")
        result.stale = _is_stale(connection, result, project, proposal)
        proposals.save_result(connection, proposal, column, codec.encode(result).decode())


def require_pass(connection: Connection, project: ProjectRow, proposal: ProposalRow) -> None:
    """Answers that a proposer handed in prove nothing, since it could have made them up."""
    test = saved(connection, project, proposal, ProposalTest)
    run = f"`sovara lessons proposals test {proposal.proposal_id}`"
    # A test that was saved as passed, though no case did, is from before that became a failure.
    outdated = test is not None and test.verdict == "passed" and not test.passed_with
    if test is None or test.stale or outdated or test.answered_by == "proposer":
        raise GateStale(
            "The proposal has no up-to-date test; nothing was published.", hint=f"Run {run}."
        )
    if test.verdict != "passed":
        error = GateFailed if test.verdict == "failed" else GateUntested
        raise error(
            f"Nothing was published, since the test's verdict is {test.summary}",
            hint=f"See {run}.",
            gate=test,
        )


def versions(stack: Stack, proposal: ProposalRow) -> dict[str, str]:
    """The fields in which a result records what it looked at."""
    return {
        "revision_id": proposal.revision_id,
        "production_revision_id": stack.project.head_revision_id,
        "cases_version": stack.project.cases_version,
        "layers_version": stack.position if stack.ancestors else "",
    }


def _is_stale(
    connection: Connection,
    result: Review | ProposalTest,
    project: ProjectRow,
    proposal: ProposalRow,
) -> bool:
    now = versions(Stack.read(connection, project), proposal)
    return any(getattr(result, name) != version for name, version in now.items())
