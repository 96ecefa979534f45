"""The messages about a trial, which gives a share of sessions a proposal before it is applied."""

from typing import Literal

from msgspec import Struct

Side = Literal["production", "proposal"]
EndReason = Literal[
    "stopped",
    "expired",
    "applied",
    "closed",
    "production_changed",
    "requirements_unmet",
    "erased",
    "archived",
    "restored",
]


class RunningTrial(Struct, frozen=True, kw_only=True):
    """All that is needed to tell that a trial runs, and which sessions get its proposal."""

    trial_id: str
    proposal_id: str
    revision_id: str
    """The revision of the proposal that it serves, whatever has been saved since."""
    share: int
    """The percentage of sessions that get the proposal."""
    ends_at: str


class Share(Struct):
    share: int
    since: str


class Trial(RunningTrial, frozen=True, kw_only=True):
    status: Literal["running", "ended"]
    started_by: str
    started_at: str
    shares: list[Share]
    """Every share that it has had, oldest first."""
    ended_at: str | None = None
    end_reason: EndReason | None = None
