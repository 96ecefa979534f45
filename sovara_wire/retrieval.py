"""The messages that ask for lessons."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, field, structs

from sovara_wire import limits
from sovara_wire.codec import Request
from sovara_wire.conversation import Message
from sovara_wire.lessons import ListedLesson, PageSize
from sovara_wire.trials import TrialSide

Count = Annotated[int, Meta(ge=1)]
Score = Annotated[float, Meta(ge=0, le=1_000)]
Name = Annotated[str, Meta(max_length=256, pattern=r"^[^\x00]+$")]
ModelState = Literal["ready", "loading", "not_downloaded", "downloading", "unavailable", "off"]
Milliseconds = Annotated[int, Meta(ge=0, le=3_600_000)]
CheckoutState = Literal["loaded", "loads_later", "not_loaded", "gone"]
Refusal = Literal["pause", "block"]


class AgentCall(Request, kw_only=True):
    """The agent's tool call that a session's request is about.

    With `failed`, the request's text is the error, and the outcome is recorded. Nothing counts
    as delivered unless `shown`, nor after `wait_ms`, nor if a later request lists this one's
    `request_id` as `abandoned`. With `can_refuse`, the call has not run yet and the answer may
    refuse it. A refusal's reason always counts as shown.

    Three fields tell a repeated call from one that was issued beside it. `turn` names the model's
    reply that made the call, `input_hash` is the same whenever the call's input is, and
    `elapsed_ms` is how long ago the host announced the call.
    """

    call_id: Name | None = None
    failed: bool = False
    shown: bool = True
    request_id: Name | None = None
    abandoned: Annotated[list[Name], Meta(max_length=limits.ABANDONED_REQUESTS)] = field(
        default_factory=list
    )
    wait_ms: Milliseconds = 3_600_000
    can_refuse: bool = False
    turn: Name | None = None
    input_hash: Name | None = None
    elapsed_ms: Milliseconds = 0


class Written(Request, kw_only=True):
    """Text that is about to be written. It is matched, and never stored or logged."""

    file: str = ""
    text: str


class Checkout(Request, kw_only=True):
    """The agent's repository, and what its rule files say of the lessons in `to_check`.

    With `for_hook`, the answer fills `max_characters`, and the rest follows later. Without it, the
    answer is the usual one, less the rules that are `gone` or that came from another repository.
    With `dropped`, the host no longer has the rules that earlier requests reported as `loaded`.
    """

    repository: str | None = None
    for_hook: bool = True
    dropped: bool = False
    checked: dict[str, CheckoutState] = field(default_factory=dict)


class InheritedFrom(Struct):
    project: str
    revision_id: str


class Retrieve(Request, kw_only=True):
    """A `session` gets each lesson once. With `repeat` it gets all that fit, each time.

    `files` are about to change. `read_files` are read or searched, and a folder among them ends
    with a slash. `task` only orders the lessons that are due anyway. `command_parts` are the
    separate commands within `command`: a lesson that none of them fires pauses at most.
    """

    text: str | None = None
    messages: list[Message] = field(default_factory=list)
    """The conversation so far, oldest first. A `text` is read as the user's next message."""
    files: list[str] = field(default_factory=list)
    read_files: list[str] = field(default_factory=list)
    written: list[Written] = field(default_factory=list)
    command: str | None = None
    command_parts: list[str] = field(default_factory=list)
    task: str | None = None
    checkout: Checkout | None = None
    path: str | None = None
    paths: list[str] = field(default_factory=list)
    """Folders to search together, with `path` if that is given too."""
    at: str | list[str | InheritedFrom] | None = None
    """A revision to answer at, or one for each layer. The session is then ignored."""
    limit: Count | None = None
    max_tokens: Count | None = None
    max_lessons: Count | None = None
    max_characters: Annotated[int, Meta(ge=4_000, le=limits.ANSWER)] | None = None
    min_score: Score | None = None
    session: str | None = None
    reset_session: bool = False
    repeat: bool = False
    call: AgentCall | None = None
    compact: bool = False
    explain: bool = False
    why_not: str | None = None
    prompt: bool = False
    with_personal: bool = False
    """Has the local server add its user's personal project. Other servers ignore it."""

    @property
    def is_from_hook(self) -> bool:
        if self.compact or self.repeat or self.why_not is not None:
            return False
        if self.checkout is not None:
            return self.checkout.for_hook
        return self.call is not None and self.call.can_refuse


class ScoreParts(Struct, frozen=True):
    """The text score is `relevance`. A trigger scores 1 + `narrowness`."""

    keywords: float
    meaning: float
    """These two add up to how closely the text matches the lesson, which is at most 1."""
    narrowness: float | None
    floor: float
    subject: float = 0.0
    """The estimated probability that the text is on a subject that the lessons cover."""
    relevance: float = 0.0
    """The estimated probability that this lesson is relevant to the text."""


class Hit(ListedLesson, frozen=True, kw_only=True):
    score: float
    matched: tuple[str, ...]
    truncated: bool = False
    part: int | UnsetType = UNSET
    """Its number, when a long lesson comes in parts. All but the last are `truncated`."""
    newer_than: str | UnsetType = UNSET
    """The rule file that it was imported from, if the lesson has been changed since."""
    explain: ScoreParts | UnsetType = UNSET
    examples: tuple[str, ...] | UnsetType = UNSET  # type: ignore[assignment]
    """Always left out, since agents read hits."""

    def __post_init__(self) -> None:
        structs.force_setattr(self, "examples", UNSET)


class Withdrawn(Struct):
    lesson_id: str
    title: str


class LeftOut(Struct):
    lesson_id: str
    title: str
    reason: str


class ExampleOffer(Struct):
    """An example that would help the request to find the lesson, and the command that adds it."""

    message: str
    example: str
    replaces: str | None
    """The example to remove, if the lesson has no room for another."""
    command: str
    """For a POSIX shell. The CLI and MCP add the flags that name the project and the proposal."""
    personal: bool = False


class WhyNot(Struct):
    lesson_id: str
    reason: str
    message: str
    explain: ScoreParts
    add_example: ExampleOffer | None = None


class ToCheck(Struct):
    """An imported lesson's text, to look for in the checkout's rule file."""

    lesson_id: str
    file: str
    text: str
    section: str = ""
    """The key of its section, which holds the headings above it."""
    title: str = ""
    """Its section's title when it was imported, if that is still known."""
    whole: bool = False
    """Whether it is all of its section, and not a rule that was split off it."""


class Answer(Struct, kw_only=True):
    """With a `refusal`, `prompt` is its whole reason. With `to_check`, nothing was delivered."""

    revision_id: str
    lessons: list[Hit]
    withdrawn: list[Withdrawn]
    left_out: list[LeftOut]
    keywords_only: bool
    notices: list[str]
    refusal: Refusal | None = None
    to_check: list[ToCheck] = field(default_factory=list)
    inherited_from: list[InheritedFrom] = field(default_factory=list)
    prompt: str | UnsetType = UNSET
    why_not: WhyNot | UnsetType = UNSET
    unavailable: str | UnsetType = UNSET
    """Why there are no lessons, when a client goes on without its server. No server sets it."""
    out_of_touch_seconds: int | UnsetType = UNSET
    """From a local copy that can't reach its team server: how long ago it last did."""
    trial: TrialSide | UnsetType = UNSET
    """The running trial, and the side that the session is on. Don't show it to the agent."""


class ModelStatus(Struct):
    name: str
    state: ModelState
    reason: str | None
    received_bytes: int
    total_bytes: int


class ListDeliveries(Request, kw_only=True):
    limit: PageSize = 1_000
    cursor: Annotated[str, Meta(pattern=r"^[0-9]{1,18}\.[^\x00]+$")] | None = None


class Delivery(Struct):
    session: str
    user: str
    revision_id: str
    matched: str
    delivered_at: str
    withdrawn_at: str | None
    missed_at: str | None
    trial_id: str | None = None
    """Set if the lesson came as that trial has it, and not as it was in the revision."""


class Deliveries(Struct):
    lesson_id: str
    deliveries: list[Delivery]
    next_cursor: str | None
