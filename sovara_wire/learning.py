"""The messages about learning from runs: capture, candidates, reflection and gaps."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from sovara_wire.codec import Request
from sovara_wire.edits import Edit
from sovara_wire.lessons import Enforce, Triggers
from sovara_wire.limits import GAPS_FOLDER
from sovara_wire.plans import CheckedPlan, GivenPlan
from sovara_wire.projects import LearningMode
from sovara_wire.reviews import ModelUse, ProposalTest
from sovara_wire.small_edits import SmallEdit
from sovara_wire.traces import TraceHead

CandidateState = Literal[
    "undecided", "chosen", "dismissed", "being_applied", "applied", "already_covered"
]
Decision = Literal["use", "add", "dismiss", "undo", "part"]


class Diagnosis(Struct, kw_only=True):
    """Why no lesson prevented a mistake. Only `missing` calls for a new one."""

    cause: Literal["missing", "not_retrieved", "ignored"] = "missing"
    lesson_id: str = ""
    edit: SmallEdit = SmallEdit()


class Suggestion(Struct, kw_only=True):
    """A rule, with evidence and the numbers of the steps that show it."""

    rule: str
    evidence: str
    steps: list[str]
    title: str = ""
    when_to_use: str = ""
    examples: list[str] = field(default_factory=list)
    scope: Literal["general", "personal", "one_off"] = "general"
    diagnosis: Diagnosis | None = None


class TraceFindings(Struct, kw_only=True):
    """What a model makes of one trace."""

    summary: str
    candidates: list[Suggestion]


class Brief(Struct):
    """What to ask an agent, so that it can hand in its own findings."""

    trace_id: str
    source: str | None
    step_count: int
    is_captured: bool
    instructions: str
    trace: dict[str, Any]
    schema: dict[str, Any]


class Capture(Request, kw_only=True):
    """`findings` are for one trace, as it was at `step_count` steps. Else the model reads.

    Findings that cite a step which the trace lacks are refused, so that their author can correct
    them. With `skip_bad_citations`, for an author who can't, only the citation is left out.
    """

    traces: Annotated[list[str], Meta(min_length=1, max_length=50)]
    findings: TraceFindings | None = None
    step_count: int | None = None
    skip_bad_citations: bool = False


class CandidateEvidence(Struct):
    trace_id: str
    steps: list[str]
    text: str


class Candidate(Struct, kw_only=True):
    """One wording of a rule. Similar candidates share a `group_id`.

    `lesson_id` is the lesson that has its very text, or that it became. `resembles` is a lesson
    that only reads like it. `plan` is what `propose` does with it; without one, it is added.
    """

    candidate_id: str
    group_id: str = ""
    rule: str
    title: str
    when_to_use: str
    examples: tuple[str, ...] = ()
    state: CandidateState
    already_documented: bool
    lesson_id: str | None
    resembles: str | None = None
    proposal_id: str | None
    reason: str | None
    decided_by: str | None
    decided_at: str | None
    evidence: list[CandidateEvidence]
    diagnosis: Diagnosis | None = None
    plan: CheckedPlan | None = None


class Dropped(Struct):
    rule: str
    reason: str


class Captured(Struct, kw_only=True):
    """`unchanged` names the traces that have not grown since their last capture."""

    trace_ids: list[str] = field(default_factory=list)
    summary: str
    candidates: list[Candidate]
    dropped: list[Dropped]
    unchanged: list[str]
    model: ModelUse | None


class ListCandidates(Request, kw_only=True):
    """By default, those that still need someone: undecided, chosen and being applied."""

    state: CandidateState | Literal["all"] | None = None
    trace: str | None = None


class Candidates(Struct):
    candidates: list[Candidate]


class Decide(Request, kw_only=True):
    """`add` chooses them as new lessons, whatever their plans were, and may name their `path`."""

    candidate_ids: Annotated[list[str], Meta(min_length=1, max_length=1_000)]
    decision: Decision
    path: str = ""


class ReadRelated(Request, kw_only=True):
    """`candidates` are IDs, with commas between them. By default, the chosen and the undecided."""

    candidates: str = ""


class RelatedLesson(Struct, kw_only=True):
    lesson_id: str
    path: str
    title: str
    when_to_use: str
    content: str
    examples: tuple[str, ...]
    triggers: Triggers
    enforce: Enforce | None
    inherited: bool


class PlacingBrief(Struct, kw_only=True):
    """`related` has the IDs of each candidate's `lessons`. An edit is guarded by `revision_id`."""

    revision_id: str
    instructions: str
    candidates: list[Candidate]
    candidates_not_shown: int
    related: dict[str, list[str]]
    lessons: list[RelatedLesson]
    folders: list[str]


class PlaceCandidates(Request, kw_only=True):
    """Without `plans` the model makes them: for `candidate_ids`, or the chosen that need one."""

    plans: Annotated[list[GivenPlan], Meta(max_length=1_000)] | None = None
    candidate_ids: Annotated[list[str], Meta(max_length=1_000)] = field(default_factory=list)


class PlacedCandidates(Struct):
    candidates: list[Candidate]
    model: ModelUse | None


class ProposeCandidates(Request, kw_only=True):
    """`path` is for the new lessons whose plans name no folder."""

    path: str = "captured"


class Placement(Struct):
    candidate_id: str
    action: Literal["added", "updated", "already_covered", "not_placed"]
    lesson_id: str | None
    reason: str | None = None
    plan: CheckedPlan | None = None


class ProposedCandidates(Struct):
    proposal_id: str | None
    revision_id: str
    placements: list[Placement]


class ChangeMode(Request, kw_only=True):
    mode: LearningMode


class ModeStatus(Struct):
    """`cases` counts those with an expected answer."""

    mode: LearningMode
    cases: int
    automatic_allowed: bool
    message: str


class FlaggedRun(TraceHead, kw_only=True):
    reasons: list[str]
    step: str | None
    trusted: bool


class Flagged(Struct):
    mode: LearningMode
    runs: list[FlaggedRun]


class Reflected(Struct, kw_only=True):
    summary: str
    runs: int
    trace_ids: list[str] = field(default_factory=list)
    proposal_id: str | None = None
    changes: list[str] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    applied: bool = False
    outcome: str = ""
    test: ProposalTest | None = None
    model: ModelUse | None = None


class Gap(Struct):
    gap_id: str
    trace_id: str
    step: str
    question: str
    answer: str


class Gaps(Struct):
    gaps: list[Gap]


class DraftGap(Edit, kw_only=True):
    """The content is the gap's answer unless given. It supplies a missing title or situation."""

    gap_id: str
    path: str = GAPS_FOLDER
    content: str | None = None
    title: str | None = None
    when_to_use: str | None = None
