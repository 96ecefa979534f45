"""OTLP over HTTP: its encodings, replies and errors. The spans go to the service for spans."""

import gzip
import io
import zlib
from collections import Counter
from typing import Any, Literal, get_args

import falcon

from sovara_server.access.call import ProjectCall
from sovara_wire import codec, limits
from sovara_wire.errors import Invalid, SovaraError, TooLarge, over_limit
from sovara_wire.spans import RecordSpans

Signal = Literal["traces", "logs", "metrics"]
PATH = "/v1/projects/{project}/v1/"
"""An exporter adds /v1/ and the signal's name to the URL that it is given."""
PROTOBUF, JSON = "application/x-protobuf", "application/json"


class Unsupported(Invalid):
    http_status = 415


def receive(
    call: ProjectCall, signal: Signal, body: bytes, req: falcon.Request, resp: falcon.Response
) -> None:
    encoding = _media_type(req)
    if encoding not in (PROTOBUF, JSON):
        raise Unsupported(f"OTLP's Content-Type is {PROTOBUF} or {JSON}.")
    # Metrics are accepted and dropped, so that one endpoint can serve an SDK's every exporter.
    rejected, warning = Counter[str](), ""
    if signal != "metrics":
        rejected, warning = _record(call, signal, _inflated(body, req), encoding)
    causes = [f"Rejected {count:,} {cause}." for cause, count in rejected.items()]
    message = " ".join(filter(None, [*causes, warning]))
    resp.content_type = encoding
    resp.data = _success(signal, rejected.total(), message, encoding)


def described() -> dict[str, Any]:
    """The routes for OpenAPI. OTLP's own specification defines their bodies."""
    bodies: dict[str, Any] = {"content": {PROTOBUF: {}, JSON: {"schema": {"type": "object"}}}}
    project = {"name": "project", "in": "path", "required": True, "schema": {"type": "string"}}
    responses = {
        "200": {"description": "Done.", **bodies},
        "default": {"description": "An error.", **bodies},
    }
    common = {"parameters": [project], "requestBody": bodies, "responses": responses}
    return {
        PATH + signal: {
            "post": {
                "operationId": f"export_{signal}",
                "summary": f"Receive {signal} from an OpenTelemetry exporter.",
                "description": "Needs the proposer role.",
                **common,
            }
        }
        for signal in get_args(Signal)
    }


def send_failure(error: SovaraError, req: falcon.Request, resp: falcon.Response) -> None:
    """As a google.rpc.Status, in the request's encoding."""
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTracePartialSuccess

    message = " ".join(filter(None, [error.message, error.hint]))
    if _media_type(req) == PROTOBUF:
        # Status is in another package. This message has its text in the same field, the second.
        resp.data = ExportTracePartialSuccess(error_message=message).SerializeToString()
        resp.content_type = PROTOBUF
    else:
        # With the API's usual form beside it, which OTLP's clients ignore.
        resp.data = codec.encode({"message": message, **error.to_json()})


def _record(
    call: ProjectCall, signal: Signal, body: bytes, encoding: str
) -> tuple[Counter[str], str]:
    from sovara_server.learning.spans import record_spans
    from sovara_server.learning.waiting_spans import NO_CONTENT
    from sovara_wire.otlp import conversion, decoding

    kind = conversion.EXPORTS[signal]
    if encoding == PROTOBUF:
        export = decoding.from_protobuf(body, kind, "The request")
    else:
        export = decoding.from_json(decoding.parse_json(body, "The request"), kind, "The request")
    if (count := conversion.size(export)) > limits.SPANS:
        raise over_limit("The request", count, limits.SPANS, "spans or log records")
    spans, invalid = conversion.convert(export)
    rejected = +Counter({conversion.BAD_IDS: invalid})
    if not spans:
        return rejected, ""
    recorded = record_spans(call, RecordSpans(spans=spans))
    is_silent = any(trace.title == NO_CONTENT for trace in recorded.traces)
    return rejected + Counter(recorded.rejected), f"{NO_CONTENT}." if is_silent else ""


def _success(signal: Signal, rejected: int, message: str, encoding: str) -> bytes:
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

    if encoding == JSON:
        name = "rejectedSpans" if signal == "traces" else "rejectedLogRecords"
        partial = {name: str(rejected), "errorMessage": message}
        return codec.encode({"partialSuccess": partial} if message else {})
    # Each signal's reply has the same fields under the same numbers.
    reply = ExportTraceServiceResponse()
    if message:
        reply.partial_success.rejected_spans = rejected
        reply.partial_success.error_message = message
    return reply.SerializeToString()


def _inflated(body: bytes, req: falcon.Request) -> bytes:
    compression = (req.get_header("Content-Encoding") or "identity").strip().lower()
    if compression in ("identity", "none"):
        return body
    if compression != "gzip":
        raise Unsupported("The only compression that OTLP may use here is gzip.")
    most = limits.REQUEST_BYTES
    try:
        inflated = gzip.GzipFile(fileobj=io.BytesIO(body)).read(most + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise Invalid("The request is not valid gzip.") from error
    if len(inflated) > most:
        raise TooLarge(
            f"The request is over the limit of {most // limits.MIB} MiB once it is inflated.",
            hint="Lower the exporter's OTEL_BSP_MAX_EXPORT_BATCH_SIZE.",
            limit=most,
        )
    return inflated


def _media_type(req: falcon.Request) -> str:
    return (req.content_type or "").partition(";")[0].strip().lower()
