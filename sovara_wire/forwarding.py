"""What a local copy tells the team server of its deliveries and outcomes.

No field holds a prompt, a command or written text.
"""

from typing import Annotated

from msgspec import Meta, Struct, field

from sovara_wire import limits
from sovara_wire.codec import Request
from sovara_wire.retrieval import Name

MOST_IN_A_BATCH = 500

_Hex = Annotated[str, Meta(pattern=r"^[0-9a-f]{1,64}\Z")]
_Number = Annotated[int, Meta(ge=0, lt=10**18)]
_Time = Annotated[
    str, Meta(pattern=r"^[0-9]{4}-[01][0-9]-[0-3][0-9]T[0-2][0-9]:[0-5][0-9]:[0-6][0-9]Z\Z")
]
_InOneBatch = Meta(max_length=MOST_IN_A_BATCH)


class DeliveryKey(Request, kw_only=True):
    lesson_id: _Hex
    session: Name
    number: _Number


class ForwardedDelivery(DeliveryKey, kw_only=True):
    """A delivery as it now stands. It is sent again after a miss or a withdrawal."""

    revision_id: _Hex
    wording: Annotated[bytes, Meta(min_length=16, max_length=16)]
    """The hash of the lesson's own text."""
    matched: Annotated[str, Meta(max_length=2 * limits.PATTERN, pattern=r"^[^\x00]+$")]
    """The lesson's own trigger, or another reason such as `text`."""
    tokens: Annotated[int, Meta(ge=0, le=1_000_000)]
    delivered_at: _Time
    withdrawn_at: _Time | None = None
    missed_at: _Time | None = None
    trial_id: _Hex | None = None


class ForwardedFailure(Request, kw_only=True):
    session: Name
    call_id: Name
    fingerprint: _Hex
    covered: bool
    at: _Time


class AffectedSession(Request, kw_only=True):
    """A session that a trial affected, as it now stands. Its side follows from the `share`."""

    trial_id: _Hex
    session: Name
    share: Annotated[int, Meta(ge=1, le=100)]
    affected_at: _Time
    hook_seen_at: _Time | None = None
    hook_failed: bool = False


class Forward(Request, kw_only=True):
    """`follower_id` is the copy's own random ID, and `batch` rises with each request it makes."""

    follower_id: _Hex
    batch: _Number
    deliveries: Annotated[list[ForwardedDelivery], _InOneBatch] = field(default_factory=list)
    taken_back: Annotated[list[DeliveryKey], _InOneBatch] = field(default_factory=list)
    failures: Annotated[list[ForwardedFailure], _InOneBatch] = field(default_factory=list)
    affected: Annotated[list[AffectedSession], _InOneBatch] = field(default_factory=list)


class Forwarded(Struct):
    last_batch: int
    """The follower's highest so far. If that is above the request's, the request was ignored."""
