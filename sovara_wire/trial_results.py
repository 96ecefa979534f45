"""What a trial has shown so far. Only sessions whose lessons differ between the sides count."""

from typing import Literal

from msgspec import Struct

from sovara_wire.trials import Trial

Verdict = Literal["not_enough_evidence", "proposal_better", "production_better"]


class SideResult(Struct, kw_only=True):
    """`sessions` is the sum of the next three. One that waits has no outcome yet."""

    sessions: int
    successes: int
    failures: int
    waiting: int
    success_rate: float | None
    """From 0 to 1. If the share changed, both sides' rates weight the shares alike."""

    @property
    def shown_rate(self) -> str:
        return "-" if self.success_rate is None else f"{self.success_rate:.1%}"


class Difference(Struct, kw_only=True):
    """The proposal's success rate less production's, with a 95% interval for every look."""

    estimate: float
    low: float
    high: float


class OutcomeSources(Struct, kw_only=True):
    """How many outcomes came from where."""

    publishers: int = 0
    """Traces that a publisher recorded or annotated, and that nobody else has written to since."""
    other_traces: int = 0
    hook: int = 0


class TrialFinding(Struct, kw_only=True):
    """What one trial has found. `difference` is null until there are outcomes on both sides."""

    trial: Trial
    production: SideResult
    proposal: SideResult
    difference: Difference | None
    verdict: Verdict
    sources: OutcomeSources
    conclusion: str
    """The verdict and the difference, in sentences."""
    notes: list[str]
    """What the result rests on, and what it leaves out."""


class TrialResult(TrialFinding, kw_only=True):
    """The finding of a proposal's latest trial."""

    proposal_is_open: bool
    is_outdated: bool
    """The proposal is no longer at the revision that was tried."""
    earlier: list[TrialFinding]
    """The proposal's earlier trials, newest first, and ten at most."""
