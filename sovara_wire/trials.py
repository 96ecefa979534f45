"""The messages about a trial, which gives a share of sessions a proposal before it is applied."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from sovara_wire.codec import Request

DEFAULT_DAYS = 14
MOST_DAYS = 90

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
END_REASONS: dict[EndReason, str] = {
    "stopped": "it was stopped",
    "expired": "its end date came",
    "applied": "the proposal was applied",
    "closed": "the proposal was closed",
    "production_changed": "production changed a lesson or folder that it touches",
    "requirements_unmet": "a protected folder needs an approval or a test that it lacks",
    "erased": "a text was erased from its lessons",
    "archived": "the project was archived",
    "restored": "the project was restored from a backup",
}


class RunTrial(Request, kw_only=True):
    """Starts a trial, which takes a `share`, or changes the one that is running."""

    share: Annotated[int, Meta(ge=1, le=100)] | None = None
    ends: str | None = None
    """A date, a time, or a span from now such as 30d."""
    expected_revision: str | None = None
    expected_production: str | None = None


class RunningTrial(Struct, frozen=True, kw_only=True):
    """All that is needed to tell that a trial runs, and which sessions get its proposal."""

    trial_id: str
    proposal_id: str
    revision_id: str
    """The revision of the proposal that it serves, whatever has been saved since."""
    share: int
    """The percentage of sessions that get the proposal."""
    ends_at: str


class TrialSide(Struct):
    trial_id: str
    side: Side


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


def typed_share(number: str) -> int | None:
    """None unless it is a whole percentage from 1 to 100."""
    if number.isdecimal() and len(number) <= 3 and 1 <= int(number) <= 100:
        return int(number)
    return None
