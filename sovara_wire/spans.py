"""What sovara keeps of OpenTelemetry's spans, from which the server makes traces."""

from collections.abc import Callable
from typing import Annotated, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from sovara_wire import limits
from sovara_wire.codec import Request
from sovara_wire.traces import Recorded, clean

RunId = Annotated[str, Meta(pattern=r"^[0-9a-f]{32}$", max_length=32)]
"""OpenTelemetry's trace ID. It is called a run here, since one of our traces can hold several."""
SpanId = Annotated[str, Meta(pattern=r"^[0-9a-f-]+$", max_length=64)]
Nanoseconds = Annotated[int, Meta(ge=0)]
SpanKind = Literal["model", "tool", "agent", "events", "other"]


class Part(Request, kw_only=True):
    """A message, a call of a tool with its arguments, or a call's result."""

    kind: Literal["user", "assistant", "system", "call", "result"]
    text: str = ""
    name: str = ""
    call_id: str = ""


class Span(Request, kw_only=True):
    """A tool's span has its call as `input`. `events` are log records about the parent span."""

    run: RunId
    span_id: SpanId
    parent_id: SpanId | None = None
    is_root: bool = False
    """It has no parent in its own process."""
    kind: SpanKind = "other"
    conversation: str | None = None
    start: Nanoseconds = 0
    end: Nanoseconds = 0
    input: list[Part] = field(default_factory=list)
    output: list[Part] = field(default_factory=list)
    error: str = ""
    failed_evaluation: bool = False

    @property
    def has_text(self) -> bool:
        return any(part.text for part in (*self.input, *self.output))


class RecordSpans(Request, kw_only=True):
    spans: Annotated[list[Span], Meta(max_length=limits.SPANS)] = field(default_factory=list)
    ended: Annotated[list[RunId], Meta(max_length=limits.SPANS)] = field(default_factory=list)
    """The runs of which no more will come, so that their spans need wait for nothing."""


class RecordedSpans(Struct, kw_only=True):
    traces: list[Recorded]
    rejected: dict[str, int]
    """How many spans were not stored, by cause."""


def cleaned_span(span: Span, clean_text: Callable[[str, int], str] = clean) -> Span:
    """As it is sent, and again as it is stored. Histories repeat, so pass a cached `clean`."""

    def cleaned_part(part: Part) -> Part:
        return Part(
            kind=part.kind,
            text=clean_text(part.text, limits.STEP_TEXT),
            name=clean_text(part.name, limits.NAME),
            call_id=clean_text(part.call_id, limits.SESSION),
        )

    name = span.conversation or ""
    # A name that was redacted or cut could be another conversation's too.
    is_usable = name.strip() and clean_text(name, limits.SESSION) == name
    return replace(
        span,
        conversation=name if is_usable else None,
        input=list(map(cleaned_part, span.input)),
        output=list(map(cleaned_part, span.output)),
        error=clean_text(span.error, limits.STEP_TEXT),
    )
