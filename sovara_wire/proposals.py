"""The messages about a proposal."""

from typing import Any, Literal

from msgspec import Struct, field

from sovara_wire.changes import Change, Conflict, Side
from sovara_wire.codec import Request
from sovara_wire.lessons import PageSize
from sovara_wire.protection import Requirement
from sovara_wire.reviews import ProposalTest, Review
from sovara_wire.trials import RunningTrial

Status = Literal["open", "closed", "applied"]
StatusFilter = Literal["open", "closed", "applied", "all"]


class ProposalHead(Struct, kw_only=True):
    proposal_id: str
    title: str
    status: Status
    author: str
    revision_id: str
    created_at: str
    updated_at: str
    requirements: list[Requirement] = field(default_factory=list)
    """One for each protected folder that an open proposal touches."""
    waits_for_me: bool = False
    """It needs an approval that the caller can give."""
    trial: RunningTrial | None = None
    """The trial of this proposal that is running now."""


class Proposal(ProposalHead, kw_only=True):
    production_revision_id: str
    review: Review | None
    test: ProposalTest | None


class ListProposals(Request, kw_only=True):
    status: StatusFilter = "open"
    waiting_for_me: bool = False
    limit: PageSize = 1_000
    cursor: str | None = None


class Proposals(Struct):
    proposals: list[ProposalHead]
    next_cursor: str | None


class CreateProposal(Request, kw_only=True):
    title: str | None = None
    allow_secret: bool = False


class Action(Request, kw_only=True):
    expected_revision: str | None = None


class Rename(Action, kw_only=True):
    title: str
    allow_secret: bool = False


class Comment(Action, kw_only=True):
    body: str
    allow_secret: bool = False


class Close(Action, kw_only=True):
    reason: str | None = None
    allow_secret: bool = False


class DropChanges(Action, kw_only=True):
    lesson_ids: list[str]


class RunReview(Action, kw_only=True):
    model: bool = True


class Pinned(Action, kw_only=True):
    expected_production: str | None = None


class Apply(Pinned, kw_only=True):
    require_pass: bool = False


class Resolve(Pinned, kw_only=True):
    """`resolutions` settle the conflicts that they name, and `take` the rest."""

    take: Side | None = None
    resolutions: dict[str, dict[str, Any]] = field(default_factory=dict)
    allow_secret: bool = False


class Applied(Struct):
    """`published` is false if there was nothing to change. Production then keeps its revision."""

    proposal_id: str
    revision_id: str
    published: bool = True


class Conflicts(Struct, kw_only=True):
    proposal_id: str
    revision_id: str
    production_revision_id: str
    conflicts: list[Conflict]


class Diff(Conflicts, kw_only=True):
    title: str
    status: Status
    changes: list[Change]
    # In full, since `changes` leaves out the folders that another change implies.
    folders_added: list[str]
    folders_removed: list[str]
    requirements: list[Requirement] = field(default_factory=list)
    """One for each protected folder that an open proposal touches."""
    waits_for_me: bool = False
    """It needs an approval that the caller can give."""
    ends_trial_of: str | None = None
    """Another proposal, whose running trial touches the same lessons or needs a folder that this
    one removes. Applying this one would end that trial."""


class Event(Struct):
    kind: str
    author: str
    at: str
    revision_id: str
    body: str | None


class Timeline(Struct):
    events: list[Event]
