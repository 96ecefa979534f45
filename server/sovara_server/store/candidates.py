"""Candidate lessons, each with the evidence of every trace that taught it.

What a trace said is only in its rows of evidence, so that it goes when the trace does.
"""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, and_, select

from sovara_server.corpus import validation
from sovara_server.store.sql import InsertUnlessPresent, as_json
from sovara_server.store.tables import candidate_evidence, candidates, proposals, traces
from sovara_wire.learning import CandidateState, Diagnosis, Suggestion
from sovara_wire.plans import CheckedPlan

_ADD = InsertUnlessPresent(candidates)
_STORED = ("state", "lesson_id", "proposal_id", "reason", "decided_by", "decided_at")


class _Document(msgspec.Struct):
    rule: str
    title: str
    when_to_use: str
    group_id: str
    rule_hash: str
    examples: list[str] = msgspec.field(default_factory=list)
    diagnosis: Diagnosis | None = None
    plan: CheckedPlan | None = None
    plan_revision: str | None = None


class EvidenceRow(NamedTuple):
    """What one trace says in support of a candidate."""

    trace_id: str
    author_id: str
    suggestion: Suggestion
    capture_job: str | None = None


@dataclass
class CandidateRow:
    """Change its fields, then `save` it."""

    candidate_id: str
    wording: Suggestion
    group_id: str
    rule_hash: str
    """Outlasts the wording, which a dismissed candidate loses with its last trace."""
    state: CandidateState = "undecided"
    lesson_id: str | None = None
    proposal_id: str | None = None
    reason: str | None = None
    decided_by: str | None = None
    decided_at: str | None = None
    evidence: list[EvidenceRow] = field(default_factory=list)
    plan: CheckedPlan | None = None
    plan_revision: str | None = None
    """The revision of production that the plan's author read."""


def hash_of(rule: str, when_to_use: str) -> str:
    """The same rule for another situation is another candidate."""
    return validation.digest(
        validation.without_spacing(rule), validation.without_spacing(when_to_use)
    ).hex()


def every(connection: Connection, project_id: str) -> list[CandidateRow]:
    """Oldest first. A proposed one's state follows its proposal."""
    evidence, by_candidate = candidate_evidence.c, defaultdict(list)
    its_trace = and_(
        traces.c.project_id == evidence.project_id, traces.c.trace_id == evidence.trace_id
    )
    with_authors = (
        select(evidence.candidate_id, evidence.trace_id, traces.c.author_id, evidence.document)
        .add_columns(traces.c.capture_job)
        .join_from(candidate_evidence, traces, its_trace)
        .where(evidence.project_id == project_id)
        .order_by(traces.c.number)
    )
    for key, trace_id, author_id, stored, job in connection.execute(with_authors):
        by_candidate[key].append(EvidenceRow(trace_id, author_id, _suggestion_from(stored), job))
    table = candidates.c
    its_proposal = and_(
        proposals.c.project_id == table.project_id, proposals.c.proposal_id == table.proposal_id
    )
    statement = (
        select(proposals.c.status, table.candidate_id, table.document, *table[*_STORED])
        .join_from(candidates, proposals, its_proposal, isouter=True)
        .where(table.project_id == project_id)
        .order_by(table.number, table.candidate_id)
    )
    found = []
    for status, key, stored, *rest in connection.execute(statement):
        kept = _document_from(stored)
        wording = Suggestion(
            rule=kept.rule,
            title=kept.title,
            when_to_use=kept.when_to_use,
            examples=kept.examples,
            diagnosis=kept.diagnosis,
            evidence="",
            steps=[],
        )
        candidate = CandidateRow(key, wording, kept.group_id, kept.rule_hash, *rest)
        candidate.evidence = by_candidate[key]
        candidate.plan, candidate.plan_revision = kept.plan, kept.plan_revision
        if status == "closed":
            candidate.state, candidate.proposal_id, candidate.lesson_id = "chosen", None, None
        elif status == "applied" and candidate.state == "being_applied":
            candidate.state = "applied"
        found.append(candidate)
    return found


def add_unless_present(connection: Connection, project_id: str, candidate: CandidateRow) -> None:
    row = {
        "project_id": project_id,
        "candidate_id": candidate.candidate_id,
        "number": time.time_ns() // 1000,
    }
    connection.execute(_ADD.on(connection), row | _values(candidate))


def save(connection: Connection, project_id: str, candidate: CandidateRow) -> None:
    chosen = candidates.update().filter_by(
        project_id=project_id, candidate_id=candidate.candidate_id
    )
    connection.execute(chosen.values(_values(candidate)))


def save_evidence(
    connection: Connection, project_id: str, candidate_id: str, trace_id: str, seen: Suggestion
) -> None:
    """A trace gives a candidate one piece of evidence, its latest."""
    key = {"project_id": project_id, "candidate_id": candidate_id, "trace_id": trace_id}
    connection.execute(candidate_evidence.delete().filter_by(**key))
    connection.execute(candidate_evidence.insert(), key | {"document": as_json(seen)})


def forget_trace(connection: Connection, project_id: str, trace_id: str, *, wholly: bool) -> None:
    """Drop its evidence, or only that for undecided candidates, and the words that it gave them.

    A wording that somebody chose stays theirs. Of a dismissed one, only the hash stays.
    """
    its_evidence = {"project_id": project_id, "trace_id": trace_id}
    if not connection.execute(select(candidate_evidence).filter_by(**its_evidence)).first():
        return
    for row in every(connection, project_id):
        others = [seen for seen in row.evidence if seen.trace_id != trace_id]
        if others == row.evidence or not (wholly or row.state == "undecided"):
            continue
        key = {"project_id": project_id, "candidate_id": row.candidate_id}
        connection.execute(candidate_evidence.delete().filter_by(**key, trace_id=trace_id))
        if row.state == "undecided" and not others:
            connection.execute(candidates.delete().filter_by(**key))
        elif row.state in ("undecided", "dismissed"):
            row.wording = others[0].suggestion if others else _NO_WORDS
            row.plan = None
            save(connection, project_id, row)
        elif row.plan is not None and row.plan.made_by == "user":
            # Its author had read the trace, and may have retold it.
            row.plan = msgspec.structs.replace(row.plan, reason="")
            save(connection, project_id, row)


_NO_WORDS = Suggestion(rule="", evidence="", steps=[])
_suggestion_from = msgspec.json.Decoder(Suggestion).decode
_document_from = msgspec.json.Decoder(_Document).decode


def _values(row: CandidateRow) -> dict[str, object]:
    words = row.wording
    document = _Document(
        rule=words.rule,
        title=words.title,
        when_to_use=words.when_to_use,
        group_id=row.group_id,
        rule_hash=row.rule_hash,
        examples=words.examples,
        diagnosis=words.diagnosis,
        plan=row.plan,
        plan_revision=row.plan_revision,
    )
    return {name: getattr(row, name) for name in _STORED} | {"document": as_json(document)}
