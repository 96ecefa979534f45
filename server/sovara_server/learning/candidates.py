"""Listing candidates, and deciding on them."""

import time
from collections import Counter
from collections.abc import Iterable

from sovara_server.access.call import Caller, ProjectCall
from sovara_server.background.jobs import Jobs
from sovara_server.corpus import ids
from sovara_server.layers.stack import Stack
from sovara_server.learning.resemblance import as_lesson, same_text
from sovara_server.learning.traces import expire, find_trace
from sovara_server.services import serves
from sovara_server.store import candidates
from sovara_server.store.candidates import CandidateRow, EvidenceRow
from sovara_server.store.database import Connection
from sovara_server.store.sql import timestamp
from sovara_wire import endpoints, expiry
from sovara_wire.errors import Locked, NotAllowed, NotFound
from sovara_wire.learning import (
    Candidate,
    CandidateEvidence,
    Candidates,
    CandidateState,
    Decide,
    Decision,
    ListCandidates,
    Suggestion,
)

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
    """Use or dismiss candidates, undo that, or part them from their groups."""
    expire(call)
    with call.write() as (connection, project):
        every = candidates.every(connection, project.project_id)
        rows = {
            row.candidate_id: row
            for row in every
            if _visible_evidence(call.caller, row) is not None
        }
        chosen = [_find(rows, typed) for typed in dict.fromkeys(request.candidate_ids)]
        for row in chosen:
            if not may_decide(call.caller, row):
                raise NotAllowed("Others' runs taught this too, so a publisher decides on it.")
            if request.decision == "part":
                row.group_id = ids.new_id()
                candidates.save(connection, project.project_id, row)
                continue
            if row.state in _PROPOSED:
                raise Locked(
                    f"Candidate {row.candidate_id} is {row.state.replace('_', ' ')}.",
                    hint=f"Close or revert proposal {row.proposal_id} instead.",
                )
            require_not_capturing(connection, call, jobs, row)
            row.state, row.reason, row.proposal_id = _STATE_AFTER[request.decision], None, None
            row.decided_by, row.decided_at = call.caller.user, timestamp()
            candidates.save(connection, project.project_id, row)
    return Candidates(visible(call, chosen))


def may_decide(caller: Caller, row: CandidateRow) -> bool:
    return _visible_evidence(caller, row) == row.evidence


def decidable_ids(call: ProjectCall) -> set[str]:
    with call.database.read() as connection:
        rows = candidates.every(connection, call.project.project_id)
    return {row.candidate_id for row in rows if may_decide(call.caller, row)}


def require_not_capturing(
    connection: Connection, call: ProjectCall, jobs: Jobs, row: CandidateRow
) -> None:
    running = {each.capture_job for each in row.evidence}
    if any(jobs.is_running(connection, call.project.project_id, job) for job in running):
        raise Locked(
            "One of the candidate's traces is being captured.", hint="Wait for that to end."
        )


def visible(call: ProjectCall, rows: Iterable[CandidateRow]) -> list[Candidate]:
    """An uploader sees only its own traces' evidence, and in their wording."""
    found, listed = [], list(rows)
    with call.read() as (connection, project):
        named = {row.lesson_id for row in listed if row.lesson_id}
        lessons = Stack.read(connection, project).find(connection, named)
    for row in listed:
        if (evidence := _visible_evidence(call.caller, row)) is None:
            continue
        lesson = as_lesson(wording_for(call.caller, row))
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
        )
        found.append(shown)
    return found


def wording_for(caller: Caller, row: CandidateRow) -> Suggestion:
    own = None if caller.has("publisher") else _visible_evidence(caller, row)
    return own[0].suggestion if own else row.wording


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
