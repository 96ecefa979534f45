"""Taking in OpenTelemetry's spans, whether an exporter sent them or a file held them."""

from functools import cache

from sovara_server.access.call import ProjectCall
from sovara_server.learning import trace_writing, waiting_spans
from sovara_server.learning.traces import head
from sovara_server.services import serves
from sovara_server.store import spans
from sovara_wire import endpoints
from sovara_wire.errors import Invalid
from sovara_wire.spans import RecordedSpans, RecordSpans, cleaned_span
from sovara_wire.traces import Recorded, clean


@serves(endpoints.RECORD_SPANS)
def record_spans(call: ProjectCall, request: RecordSpans) -> RecordedSpans:
    """Add spans to their traces, redacted. Exporters send OTLP to …/v1/traces instead."""
    for span in request.spans:
        if span.kind == "tool" and [part.kind for part in span.input] != ["call"]:
            raise Invalid("A tool's span must have one call as its input.")
    clean_once, caller = cache(clean), call.caller
    given = [cleaned_span(span, clean_once) for span in request.spans]
    sender = spans.Sender(
        call.project.project_id, caller.user_id, caller.user, caller.has("publisher")
    )
    with call.write() as (connection, project):
        trace_writing.remove_expired(connection, project)
        waiting_spans.place_overdue(connection, project)
        spans.add(connection, sender, given)
        placing = waiting_spans.Placing(connection, project, sender)
        runs = {span.run for span in given}.union(request.ended)
        placing.place(runs, ended=request.ended, arrived=given)
    recorded = [
        Recorded(**head(trace), added=added, last_step=trace.last_step)
        for trace, added in placing.added
    ]
    return RecordedSpans(traces=recorded, rejected=dict(placing.rejected))
