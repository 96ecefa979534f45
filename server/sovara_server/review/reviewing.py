"""Running the checks, and saving what they found against the revisions that they read."""

from functools import partial

from sovara_server.access.call import ProjectCall
from sovara_server.background.jobs import Jobs, Progress
from sovara_server.indexing.engine import Engine
from sovara_server.language_model.gateway import Gateway
from sovara_server.proposals import guards, saved_results
from sovara_server.proposals.merged_proposal import (
    MergedProposal,
    merge_into_production,
    unapplied_proposal_id,
)
from sovara_server.proposals.saved_results import SavedResult
from sovara_server.review.checks import CHECKS
from sovara_server.review.model_review import model_findings, model_review
from sovara_server.review.retrieval_diff import Replayed, replay, retrieval_diff
from sovara_server.search import budget
from sovara_server.search.index import Index
from sovara_server.services import serves
from sovara_server.store import proposals
from sovara_server.store.sql import timestamp
from sovara_wire import endpoints
from sovara_wire.errors import ModelFailed
from sovara_wire.jobs import Job
from sovara_wire.plurals import counted
from sovara_wire.proposals import RunReview
from sovara_wire.retrieval import Hit
from sovara_wire.reviews import Finding, Review, StartTokens, Verdict


@serves(endpoints.REVIEW)
def review(
    call: ProjectCall,
    engine: Engine,
    gateway: Gateway,
    jobs: Jobs,
    proposal: str,
    request: RunReview,
) -> Job:
    """Start a review, whose result is saved with the proposal. It never blocks an apply."""
    key = unapplied_proposal_id(call, proposal, request.expected_revision)
    return jobs.start(call, "review", partial(run_review, call, engine, gateway, key, request))


def run_review(
    call: ProjectCall,
    engine: Engine,
    gateway: Gateway,
    proposal_id: str,
    request: RunReview,
    progress: Progress,
) -> Review:
    merged = merge_into_production(call, engine, proposal_id, request.expected_revision)
    result = review_of(merged, replay(merged, progress), gateway, progress, request.model)
    summary = f"{result.verdict}: {counted(len(result.findings), 'finding')}"
    save_result(call, proposal_id, result, "reviewed", summary)
    if result.model_review.status == "failed":
        raise ModelFailed(
            result.model_review.message,
            hint="The results of the other checks were saved. Pass --no-model to run only those.",
        )
    return result


def review_of(
    merged: MergedProposal,
    replayed: list[Replayed],
    gateway: Gateway,
    progress: Progress,
    with_model: bool,
) -> Review:
    changes = retrieval_diff(merged, replayed)
    by_check = progress.each(lambda check: list(check(merged)), CHECKS)
    opinion = model_review(merged, gateway, progress, with_model)
    findings = [finding for found in by_check for finding in found]
    findings += model_findings(merged, opinion)
    return Review(
        verdict=verdict_of(findings),
        findings=findings,
        start_tokens=StartTokens(_start_tokens(merged.production), _start_tokens(merged.index)),
        cases=len(merged.cases),
        retrieval_diff=changes,
        model_review=opinion,
        reviewed_at=timestamp(),
        **merged.versions(),
    )


def _start_tokens(index: Index) -> int:
    return sum(budget.tokens(each.shown_as(Hit, score=0, matched=())) for each in index.always)


def save_result(
    call: ProjectCall, proposal_id: str, result: SavedResult, event: str, summary: str
) -> None:
    with guards.changing(call, proposal_id, None, own_only=False) as (connection, project, found):
        saved_results.save(connection, project, found, result)
        proposals.record(connection, found, event, call.caller.user, summary)


def verdict_of(findings: list[Finding]) -> Verdict:
    severities = {finding.severity for finding in findings}
    if "error" in severities:
        return "errors"
    return "warnings" if "warning" in severities else "clean"
