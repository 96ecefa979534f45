"""The wording and the plan that a candidate has for one caller."""

from msgspec.structs import replace

from sovara_server.access.call import Caller
from sovara_server.store.candidates import CandidateRow
from sovara_server.store.sql import timestamp
from sovara_wire.learning import Suggestion
from sovara_wire.plans import CheckedPlan
from sovara_wire.small_edits import SmallEdit


def wording_for(caller: Caller, row: CandidateRow) -> Suggestion:
    """An uploader gets the words of its own trace."""
    own = [each for each in row.evidence if caller.owns(each.author_id)]
    return own[0].suggestion if own and not caller.has("publisher") else row.wording


def plan_for(caller: Caller, row: CandidateRow) -> CheckedPlan | None:
    """Its stored plan, or else the edit that its diagnosis calls for.

    A plan repeats the wording that it was made for, so an uploader with other words doesn't get it.
    """
    wording = wording_for(caller, row)
    if row.plan is not None and _words(wording) == _words(row.wording):
        return row.plan
    diagnosis = wording.diagnosis
    if diagnosis is None or diagnosis.cause == "missing" or diagnosis.edit == SmallEdit():
        return None
    return CheckedPlan(
        action="edit",
        made_by="diagnosis",
        lesson_id=diagnosis.lesson_id,
        edit=diagnosis.edit,
    )


def give_plan(caller: Caller, row: CandidateRow, plan: CheckedPlan, revision: str) -> None:
    """Also chooses the candidate, since only a chosen one's words outlast its traces."""
    if row.state != "chosen" or plan.made_by == "user":
        row.decided_by, row.decided_at = caller.user, timestamp()
    row.state, row.reason, row.proposal_id = "chosen", None, None
    row.wording, row.plan, row.plan_revision = wording_for(caller, row), plan, revision


def _words(wording: Suggestion) -> Suggestion:
    return replace(wording, evidence="", steps=[])
