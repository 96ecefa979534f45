"""Listing candidates, and deciding on them."""

import time
from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from sovara_server.access.call import Caller, ProjectCall
from sovara_server.background.jobs import Jobs
from sovara_server.corpus import ids
from sovara_server.layers.stack import Stack
from sovara_server.learning.candidate_plans import give_plan, plan_for, wording_for
from sovara_server.learning.placing_checks import PLAN_FAULTS, Production, addition_instead
from sovara_server.learning.resemblance import as_lesson, same_text
from sovara_server.learning.traces import expire, find_trace
from sovara_server.services import serves
from sovara_server.store import candidates
from sovara_server.store.candidates import CandidateRow, EvidenceRow
from sovara_server.store.database import Connection
from sovara_server.store.sql import timestamp
from sovara_wire import endpoints, expiry
from sovara_wire.errors import Invalid, Locked, NotAllowed, NotFound
from sovara_wire.learning import (
    Candidate,
    CandidateEvidence,
    Candidates,
    CandidateState,
    Decide,
    Decision,
    ListCandidates,
)
from sovara_wire.plans import CheckedPlan, Plan

_WAITING = ("undecided", "chosen", "being_applied")
_PROPOSED = ("being_applied", "applied")
_STATE_AFTER: dict[Decision, CandidateState] = {
    "use": "chosen",
    "dismiss": "dismissed",
    "undo": "undecided",
}


@serves(endpoints.LIST_CANDIDATES)
def list_candidates(call: ProjectCall, request: ListCandidates) -> Candidates:
    """List candidates, group by group, those with the most evidence first."""
    expire(call)
    with call.database.read() as connection:
        rows = candidates.every(connection, call.project.project_id)
        if request.trace is not None:
            key = find_trace(connection, call, request.trace).trace_id
            rows = [row for row in rows if any(seen.trace_id == key for seen in row.evidence)]
    states = _WAITING if request.state is None else (request.state,)
    return Candidates(
        grouped(visible(call, (row for row in rows if row.state in states or "all" in states)))
    )


def grouped(found: list[Candidate]) -> list[Candidate]:
    evidence: Counter[str] = Counter()
    for candidate in found:
        evidence[candidate.group_id] += len(candidate.evidence)
    places = {key: place for place, (key, _) in enumerate(evidence.most_common())}
    return sorted(found, key=lambda each: (places[each.group_id], -len(each.evidence)))


@serves(endpoints.DECIDE)
def decide(call: ProjectCall, jobs: Jobs, request: Decide) -> Candidates:
    """Use or dismiss candidates, have them added as new lessons, undo that, or part them."""
    if request.path and request.decision != "add":
        raise Invalid("Only the decision `add` takes a path.")
    expire(call)
    with call.write() as (connection, project):
        rows = to_decide(connection, call, dict.fromkeys(request.candidate_ids))
        for row in rows:
            if request.decision == "part":
                row.group_id = ids.new_id()
            else:
                require_open(connection, call, jobs, row)
                _record(call.caller, Production(connection, project), row, request)
            candidates.save(connection, project.project_id, row)
    return Candidates(visible(call, rows))


def _record(caller: Caller, production: Production, row: CandidateRow, request: Decide) -> None:
    # Choosing one again that was judged to be covered overrules that.
    overrules = request.decision == "use" and row.state == "already_covered" and row.plan
    if request.decision == "add" or overrules:
        plan = production.checked(Plan(action="add", path=request.path), "user", "")
        give_plan(caller, row, plan, production.revision)
        return
    if request.decision != "use":
        row.plan = row.plan_revision = None
    row.state, row.reason, row.proposal_id = _STATE_AFTER[request.decision], None, None
    row.decided_by, row.decided_at = caller.user, timestamp()


def to_decide(
    connection: Connection, call: ProjectCall, typed_ids: Iterable[str]
) -> list[CandidateRow]:
    """The candidates with these IDs, in order, if the caller may decide on them all."""
    rows = {
        row.candidate_id: row
        for row in candidates.every(connection, call.project.project_id)
        if _visible_evidence(call.caller, row) is not None
    }
    found = [_find(rows, typed) for typed in typed_ids]
    if not all(may_decide(call.caller, row) for row in found):
        raise NotAllowed(
            "This candidate also came from other users' runs, so only a publisher can decide on it."
        )
    return found


def chosen(connection: Connection, call: ProjectCall) -> list[CandidateRow]:
    found = [row for row in unproposed(connection, call) if row.state == "chosen"]
    if not found:
        raise Invalid(
            "No candidate is chosen.", hint="Choose some with `sovara candidates use ID`."
        )
    return found


def unproposed(connection: Connection, call: ProjectCall) -> list[CandidateRow]:
    """Those that the caller may decide on: the chosen first, then the undecided."""
    every = candidates.every(connection, call.project.project_id)
    rows = [row for row in every if may_decide(call.caller, row)]
    return [row for state in ("chosen", "undecided") for row in rows if row.state == state]


def may_decide(caller: Caller, row: CandidateRow) -> bool:
    return _visible_evidence(caller, row) == row.evidence


def decidable_ids(call: ProjectCall) -> set[str]:
    with call.database.read() as connection:
        rows = candidates.every(connection, call.project.project_id)
    return {row.candidate_id for row in rows if may_decide(call.caller, row)}


def require_open(connection: Connection, call: ProjectCall, jobs: Jobs, row: CandidateRow) -> None:
    """That a decision on it can be changed now."""
    if row.state == "applied":
        raise Locked(
            f"Candidate {row.candidate_id} has already been applied.",
            hint=f"Revert proposal {row.proposal_id} instead.",
        )
    if row.state == "being_applied":
        raise Locked(
            f"Candidate {row.candidate_id} is being applied.",
            hint=f"First take it out, with `sovara lessons proposals drop {row.proposal_id} "
            f"--lesson {row.lesson_id}`, or close that proposal.",
        )
    running = {each.capture_job for each in row.evidence}
    if any(jobs.is_running(connection, call.project.project_id, job) for job in running):
        raise Locked(
            "One of the candidate's traces is being captured.",
            hint="Try again when that capture has finished.",
        )


def visible(call: ProjectCall, rows: Iterable[CandidateRow]) -> list[Candidate]:
    """An uploader sees only its own traces' evidence, and in their wording."""
    found, listed = [], list(rows)
    with call.read() as (connection, project):
        named = {row.lesson_id for row in listed if row.lesson_id}
        lessons = Stack.read(connection, project).find(connection, named)
        production = Production(connection, project)
        plans = {row.candidate_id: _shown_plan(call.caller, production, row) for row in listed}
    for row in listed:
        if (evidence := _visible_evidence(call.caller, row)) is None:
            continue
        wording = wording_for(call.caller, row)
        lesson = as_lesson(wording)
        related = None if row.state in _PROPOSED else lessons.get(row.lesson_id or "")
        if related and expiry.state(related.expires_at, time.time()) == "expired":
            related = None
        documented = related is not None and same_text(related.content, lesson.content)
        shown = Candidate(
            candidate_id=row.candidate_id,
            group_id=row.group_id,
            rule=lesson.content,
            title=lesson.title,
            when_to_use=lesson.when_to_use,
            examples=lesson.examples,
            state=row.state,
            already_documented=documented,
            lesson_id=row.lesson_id if documented or row.state in _PROPOSED else None,
            resembles=row.lesson_id if related and not documented else None,
            proposal_id=row.proposal_id,
            reason=row.reason,
            decided_by=row.decided_by,
            decided_at=row.decided_at,
            evidence=[
                CandidateEvidence(each.trace_id, each.suggestion.steps, each.suggestion.evidence)
                for each in evidence
            ],
            diagnosis=wording.diagnosis,
            plan=plans[row.candidate_id],
        )
        found.append(shown)
    return found


def _shown_plan(caller: Caller, production: Production, row: CandidateRow) -> CheckedPlan | None:
    """A diagnosis is checked now, so that a person sees what `propose` would make of it."""
    plan = plan_for(caller, row)
    if plan is None:
        return None
    if plan is row.plan:
        # Its author may have retold a trace that this caller may not read.
        is_private = plan.made_by == "user" and not may_decide(caller, row)
        return replace(plan, reason="") if is_private else plan
    if row.state not in ("undecided", "chosen"):
        return None
    try:
        return production.checked(plan, plan.made_by, production.revision)
    except PLAN_FAULTS as error:
        return addition_instead(plan.made_by, error.message)


def _visible_evidence(caller: Caller, row: CandidateRow) -> list[EvidenceRow] | None:
    if not row.wording.rule:
        return None
    own = [each for each in row.evidence if caller.owns(each.author_id)]
    return own if own or caller.has("publisher") else None


def _find(rows: dict[str, CandidateRow], typed: str) -> CandidateRow:
    row = ids.find_by_prefix(rows, typed, "candidate")
    if row is None:
        raise NotFound(
            f"There is no candidate {ids.quoted(typed)}.", hint="See `sovara candidates`."
        )
    return row
