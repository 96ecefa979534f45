"""Uploading the spans of runs that have ended."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from sovara_cli.client.sending import Sender
from sovara_wire import codec, endpoints, limits
from sovara_wire.spans import RecordedSpans, RecordSpans, Span, cleaned_span
from sovara_wire.traces import Recorded, clean

_BATCH_SPANS, _BATCH_BYTES = 1_000, 4 * limits.MIB


async def record_spans(sender: Sender, project: str, spans: Iterable[Span]) -> RecordedSpans:
    """Add whole runs to their traces, redacted. What is already stored adds nothing."""
    traces: dict[str, Recorded] = {}
    rejected: Counter[str] = Counter()
    requests = _requests(spans)
    while request := await sender.transport.work(lambda: next(requests, None)):
        reply = await sender.send(endpoints.RECORD_SPANS, request, project=project)
        rejected.update(reply.rejected)
        for trace in reply.traces:
            if earlier := traces.get(trace.trace_id):
                trace.added += earlier.added
            traces[trace.trace_id] = trace
    return RecordedSpans(traces=list(traces.values()), rejected=dict(rejected))


def _requests(spans: Iterable[Span]) -> Iterator[RecordSpans]:
    runs: dict[str, list[Span]] = defaultdict(list)
    for span in sorted(spans, key=lambda span: span.start):
        runs[span.run].append(span)
    request, size = RecordSpans(), 0
    for run, its_spans in runs.items():
        clean_once = cache(clean)
        # The server holds a span until its ancestors have come, so a root is sent last.
        for span in sorted(its_spans, key=lambda span: (span.is_root, span.end)):
            cleaned = cleaned_span(span, clean_once)
            length = len(codec.encode(cleaned))
            if request.spans and (
                len(request.spans) == _BATCH_SPANS or size + length > _BATCH_BYTES
            ):
                yield request
                request, size = RecordSpans(), 0
            request.spans.append(cleaned)
            size += length
        request.ended.append(run)
    yield request
