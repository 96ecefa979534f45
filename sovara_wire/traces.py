"""The messages about traces: records of what an agent did."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from sovara_wire import limits
from sovara_wire.codec import Request
from sovara_wire.credentials import redact
from sovara_wire.edits import NewLesson
from sovara_wire.lessons import PageSize

StepKind = Literal["user", "assistant", "tool", "retrieval", "system"]
Label = Literal["success", "failure", "unresolved"]
Thumb = Literal["up", "down"]
DEEPEST = 15
# A scan of megabytes holds other requests up, so only this much of each end of a text is read.
_SCANNED_END = 200_000
_LONGEST_CREDENTIAL = 16_000
_CUT = "\n…\n"


class NewStep(Request, kw_only=True):
    """`text` is the message, or a tool's input. A deeper step is part of the one before it."""

    kind: StepKind
    text: str = ""
    name: str | None = None
    output: str = ""
    error: bool = False
    depth: Annotated[int, Meta(ge=0, le=DEEPEST)] = 0
    lesson_ids: Annotated[list[str], Meta(max_length=200)] = field(default_factory=list)


class Step(NewStep, kw_only=True, omit_defaults=False, forbid_unknown_fields=False):
    step: str
    feedback: Thumb | None = None


class RecordTrace(Request, kw_only=True):
    """`start` is how many steps come before these; those already stored are skipped."""

    trace_id: str | None = None
    source: str | None = None
    start: Annotated[int, Meta(ge=0, le=limits.STEPS)] | None = None
    steps: list[NewStep] = field(default_factory=list)


class TraceHead(Struct, kw_only=True):
    trace_id: str
    title: str
    source: str | None
    author: str
    step_count: int
    errors: int
    label: Label | None
    groundtruth: str | None
    summary: str | None
    updated_at: str


class Recorded(TraceHead, kw_only=True):
    added: int
    last_step: str


class ListTraces(Request, kw_only=True):
    limit: PageSize = 1_000
    cursor: str | None = None


class Traces(Struct):
    traces: list[TraceHead]
    next_cursor: str | None


class OfTrace(Request, kw_only=True):
    """The ID is no part of the URL, since a caller's own may hold any character."""

    trace: str


class Probe(OfTrace, kw_only=True):
    step: str | None = None
    cursor: Annotated[int, Meta(ge=0, le=limits.STEPS)] = 0


class Trace(TraceHead, kw_only=True):
    steps: list[Step]
    next_cursor: int | None


class Annotate(OfTrace, kw_only=True):
    label: Label | None = None
    groundtruth: str | None = None
    step: str | None = None
    feedback: Thumb | None = None


class Teach(NewLesson, kw_only=True):
    trace: str
    step: str
    content: str
    title: str | None = None
    when_to_use: str | None = None


def cleaned(step: NewStep) -> NewStep:
    """As a step is sent, and again as it is stored."""
    name = step.name and clean(step.name, limits.NAME)
    return replace(step, name=name, text=clean(step.text), output=clean(step.output))


def clean(text: str, most: int = limits.STEP_TEXT) -> str:
    """Without credentials or card numbers, and cut in the middle if it is long."""
    storable = text.replace("\0", "").encode(errors="replace").decode()
    if len(storable) > 2 * _SCANNED_END:
        return ends(_redacted_ends(storable), most)
    # It is redacted before the cut, since half of a credential can't be recognised.
    return ends(redact(storable), most) if storable else ""


def _redacted_ends(text: str) -> str:
    """`text` has no NUL, so one can mark where its ends meet."""
    head, tail = text[:_SCANNED_END], text[-_SCANNED_END:]
    # Together, since one end may name a secret that the other repeats.
    parts = redact(f"{head}\n\0\n{tail}").split("\0")
    head, tail = parts if len(parts) == 2 else (redact(head), redact(tail))
    # Half of a credential may be left on either side of the cut.
    return head[:-_LONGEST_CREDENTIAL] + _CUT + tail[_LONGEST_CREDENTIAL:]


def ends(text: str, most: int) -> str:
    half = (most - len(_CUT)) // 2
    return text if len(text) <= most else text[:half] + _CUT + text[-half:]
