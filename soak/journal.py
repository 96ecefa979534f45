"""What the clients asked and were told, and what was done to the servers, on one clock."""

import time
from dataclasses import dataclass, field
from typing import NamedTuple

_EPOCH = time.time() - time.monotonic()

ANSWERED = "answered"
REFUSED = "refused"  # Nothing was listening, so nothing was sent.
CUT_OFF = "cut off"
NO_DATABASE = "no database"
NOT_APPROVED = "not approved"

PROTECTED = "protected/"
APPROVERS = ("first-approver", "second-approver")

# How long nothing may happen before it counts as a hang. A busy machine stays well within it.
PATIENCE_SECONDS = 300


def now():
    """Close to the time of day, but it never steps back."""
    return _EPOCH + time.monotonic()


class Plan(NamedTuple):
    """What a proposal was asked to do in a folder. Titles are unique; `writes` gives contents."""

    folder: str
    writes: dict
    removes: tuple


class Apply(NamedTuple):
    """One attempt. Only an acknowledged one has a revision."""

    proposal_id: str
    replica: int
    began: float
    ended: float
    outcome: str
    revision_id: str | None


class Approval(NamedTuple):
    """One attempt, pinned to the proposal's revision. `plan` is what that revision holds."""

    proposal_id: str
    approver: str
    plan: Plan
    began: float
    outcome: str


class Read(NamedTuple):
    kind: str
    replica: int
    began: float
    ended: float
    revision_id: str
    folder: str
    lessons: dict


class Outage(NamedTuple):
    """A kill of a replica, or a stop of the database, which has no `replica`."""

    kind: str
    replica: int | None
    at: float


class Delivery(NamedTuple):
    """A lesson that a follower gave to a session, in an answer that was not taken back."""

    session: str
    lesson_id: str
    revision_id: str


@dataclass
class Journal:
    plans: dict[str, Plan] = field(default_factory=dict)
    applies: list[Apply] = field(default_factory=list)
    approvals: list[Approval] = field(default_factory=list)
    edited_at: dict[str, float] = field(default_factory=dict)
    """For each proposal that was edited after an approval, when the last edit was sent."""
    reads: list[Read] = field(default_factory=list)
    outages: list[Outage] = field(default_factory=list)
    follower_kills: list[int] = field(default_factory=list)
    """For each, how many entries were waiting to be forwarded."""
    follower_reads: list[Read] = field(default_factory=list)
    deliveries: list[Delivery] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """The sessions that reported one to a follower."""
    taken_back: list[str] = field(default_factory=list)
    """The IDs of the requests whose answers a follower was told to forget."""
    unexpected_errors: list[str] = field(default_factory=list)

    def acknowledged(self):
        return [attempt for attempt in self.applies if attempt.outcome == ANSWERED]
