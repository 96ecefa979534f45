"""From an OTLP export to sovara's spans, by the GenAI conventions. Nothing here is redacted."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1 import trace_pb2

from sovara_wire.otlp import messages
from sovara_wire.otlp.decoding import attributes, plain
from sovara_wire.spans import Span, SpanKind

Export = ExportTraceServiceRequest | ExportLogsServiceRequest
EXPORTS: dict[str, type[Export]] = {
    "traces": ExportTraceServiceRequest,
    "logs": ExportLogsServiceRequest,
}
BAD_IDS = "without a valid trace ID and span ID"
_KINDS: dict[str, SpanKind] = {
    "chat": "model",
    "completion": "model",
    "text_completion": "model",
    "generate_content": "model",
    "execute_tool": "tool",
    "invoke_agent": "agent",
    "invoke_workflow": "agent",
    "create_agent": "other",
    "embedding": "other",
    "embeddings": "other",
    "rerank": "other",
    "retrieval": "other",
}
_FAILING_LABELS = ("fail", "failed", "failure", "incorrect")
_LATEST = 2**63 - 1


class Converted(NamedTuple):
    spans: list[Span]
    invalid: int
    """How many spans or events had unusable IDs."""


class _Event(NamedTuple):
    name: str
    attributes: dict[str, Any]
    body: Any = None
    time: int = 0


def size(export: Export) -> int:
    """How many spans or log records it holds."""
    if isinstance(export, ExportLogsServiceRequest):
        return sum(
            len(scope.log_records) for group in export.resource_logs for scope in group.scope_logs
        )
    return sum(len(scope.spans) for group in export.resource_spans for scope in group.scope_spans)


def convert(export: Export) -> Converted:
    if isinstance(export, ExportLogsServiceRequest):
        return _from_logs(export)
    spans, invalid = [], 0
    for group in export.resource_spans:
        resource = attributes(group.resource.attributes)
        for scope in group.scope_spans:
            for span in scope.spans:
                if _are_valid(span.trace_id, span.span_id):
                    spans.append(_span(span, resource))
                else:
                    invalid += 1
    return Converted(spans, invalid)


def _span(given: trace_pb2.Span, resource: dict[str, Any]) -> Span:
    fields = attributes(given.attributes)
    events = [_Event(event.name, attributes(event.attributes)) for event in given.events]
    has_parent = _are_valid(given.trace_id, given.parent_span_id)
    span = Span(
        run=given.trace_id.hex(),
        span_id=given.span_id.hex(),
        parent_id=given.parent_span_id.hex() if has_parent else None,
        is_root=not has_parent or bool(given.flags & trace_pb2.SPAN_FLAGS_CONTEXT_IS_REMOTE_MASK),
        conversation=_conversation(fields) or _conversation(resource),
        start=min(given.start_time_unix_nano, _LATEST),
        end=min(given.end_time_unix_nano, _LATEST),
    )
    kind = _KINDS.get(str(fields.get("gen_ai.operation.name") or fields.get("llm.request.type")))
    _read_events(span, events)
    if kind == "agent" and given.status.code == given.status.STATUS_CODE_ERROR:
        # pydantic-ai records no messages on a model's call that fails, so only this has them.
        fields.setdefault("gen_ai.input.messages", fields.get("pydantic_ai.all_messages"))
    if kind == "tool":
        key, name = fields.get("gen_ai.tool.call.id"), fields.get("gen_ai.tool.name")
        name = name or given.name.removeprefix("execute_tool ")
        # The second names are those of pydantic-ai's earlier releases.
        arguments = fields.get("gen_ai.tool.call.arguments", fields.get("tool_arguments"))
        result = fields.get("gen_ai.tool.call.result", fields.get("tool_response"))
        span.input = [messages.tool_call(key, name, arguments)]
        span.output = [messages.tool_result(key, name, result)]
    elif kind == "other":
        span.input, span.output = [], []
    else:
        asked, answered = messages.in_attributes(fields)
        # An instrumentation may send both forms. Instructions alone don't replace the events.
        if any(part.kind != "system" for part in asked):
            span.input = asked
        else:
            span.input = [*asked, *span.input]
        span.output = answered or span.output
    span.kind = kind or ("model" if span.input or span.output else "other")
    if span.kind != "other":
        span.error = _error(given.status, fields, events)
    return span


def _from_logs(export: ExportLogsServiceRequest) -> Converted:
    """Log records that are not GenAI events are dropped."""
    by_span: dict[tuple[str, str], list[_Event]] = defaultdict(list)
    invalid = 0
    scopes = (scope for group in export.resource_logs for scope in group.scope_logs)
    for record in (record for scope in scopes for record in scope.log_records):
        fields = attributes(record.attributes)
        name = record.event_name or str(fields.get("event.name"))
        if not name.startswith("gen_ai."):
            continue
        if not _are_valid(record.trace_id, record.span_id):
            invalid += 1
            continue
        time = min(record.time_unix_nano or record.observed_time_unix_nano, _LATEST)
        event = _Event(name, fields, plain(record.body), time)
        by_span[record.trace_id.hex(), record.span_id.hex()].append(event)
    spans = []
    for (run, parent), events in by_span.items():
        first = events[0]
        # The same batch gets the same ID when it is sent again.
        key = f"{parent}-{first.time:x}-{len(events):x}-{len(first.name):x}"
        span = Span(run=run, span_id=key, parent_id=parent, kind="events", start=first.time)
        span.conversation = _conversation(first.attributes)
        _read_events(span, events)
        spans.append(span)
    return Converted(spans, invalid)


def _read_events(span: Span, events: Iterable[_Event]) -> None:
    for event in events:
        if event.name == "gen_ai.evaluation.result":
            label = str(event.attributes.get("gen_ai.evaluation.score.label")).lower()
            span.failed_evaluation |= label in _FAILING_LABELS
        elif event.name.startswith("gen_ai."):
            asked, answered = messages.in_event(event.name, event.attributes, event.body)
            span.input += asked
            span.output += answered


def _error(status: trace_pb2.Status, fields: dict[str, Any], events: list[_Event]) -> str:
    """Empty unless the span failed. Stack traces are left out."""
    raised = [event.attributes for event in events if event.name == "exception"]
    has_failed = status.code == status.STATUS_CODE_ERROR or fields.get("error.type") or raised
    if status.code == status.STATUS_CODE_OK or not has_failed:
        return ""
    said = [raised[-1].get(f"exception.{name}") for name in ("type", "message")] if raised else []
    exception = ": ".join(str(text) for text in said if text)
    return exception or status.message or str(fields.get("error.type") or "It failed.")


def _conversation(fields: dict[str, Any]) -> str | None:
    name = fields.get("gen_ai.conversation.id") or fields.get("session.id")
    return str(name) if name else None


def _are_valid(trace_id: bytes, span_id: bytes) -> bool:
    return (len(trace_id), len(span_id)) == (16, 8) and any(trace_id) and any(span_id)
