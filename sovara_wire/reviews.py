"""What reviews and tests find about a proposal."""

from typing import Literal

from msgspec import Struct, field

Severity = Literal["info", "warning", "error"]
Verdict = Literal["clean", "warnings", "errors"]
TestVerdict = Literal["passed", "failed", "untested"]


class Excerpt(Struct):
    """One side of a pair. `proposal_id` is set for a lesson in another open proposal."""

    lesson_id: str
    title: str
    content: str
    path: str
    proposal_id: str | None = None
    inherited_from: str | None = None
    """The name of the project whose lesson it is, if that is another."""


class Finding(Struct):
    code: str
    severity: Severity
    lesson_ids: list[str]
    message: str
    pair: list[Excerpt] = field(default_factory=list)


class Named(Struct):
    lesson_id: str
    title: str


class RetrievalChange(Struct):
    case_id: str
    input: str
    gained: list[Named]
    lost: list[Named]
    pushed_out: list[Named]


class ModelUse(Struct):
    name: str
    input_tokens: int = 0
    output_tokens: int = 0


class Feedback(Struct):
    lesson_id: str
    actionable: bool
    self_contained: bool
    well_scoped: bool
    consistent: bool
    feedback: str


class ModelReview(Struct):
    status: Literal["ran", "not_configured", "skipped", "failed"]
    message: str
    model: ModelUse | None = None
    feedback: list[Feedback] = field(default_factory=list)


class StartTokens(Struct):
    """An estimate for the always-on lessons, which every session starts with."""

    before: int
    after: int


class Review(Struct, kw_only=True):
    verdict: Verdict
    findings: list[Finding]
    stale: bool = False
    start_tokens: StartTokens | None = None
    cases: int
    retrieval_diff: list[RetrievalChange]
    model_review: ModelReview
    revision_id: str
    production_revision_id: str
    cases_version: str
    layers_version: str = ""
    """Stands for the projects that this one extends, and their revisions."""
    reviewed_at: str


class CaseOutcome(Struct):
    case_id: str
    input: str
    passed_with: bool
    passed_without: bool
    reason: str


class ProposalTest(Struct, kw_only=True):
    verdict: TestVerdict
    summary: str
    cases: int
    passed_with: int
    passed_without: int
    answers_passed: int = 0
    """Of `passed_with`, the cases that expect an answer."""
    skipped: int
    changed: list[CaseOutcome]
    answered_by: Literal["server", "publisher", "proposer"]
    answerer_id: str | None = None
    """The user who handed in the answers, unless they are the server's."""
    model: ModelUse | None
    stale: bool = False
    revision_id: str
    production_revision_id: str
    cases_version: str
    layers_version: str = ""
    tested_at: str
