"""The protocol, and who may use it."""

import gzip
import json

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from sovara_wire import limits
from sovara_wire.otlp import decoding
from tests.support.otlp import CONVERSATION, conversation, export, span, steps

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
PROTOBUF = {"Content-Type": "application/x-protobuf"}
GZIP = PROTOBUF | {"Content-Encoding": "gzip"}


def test_gzipped_protobuf_is_stored_apart_from_spans_with_bad_ids(project, http):
    document = decoding.parse_json(json.dumps(export(*conversation(), span(0, 0, 1, 2))), "It")
    body = decoding.from_json(document, ExportTraceServiceRequest, "It").SerializeToString()

    reply = http.post("/v1/traces", content=gzip.compress(body), headers=GZIP)

    assert (reply.status_code, reply.headers["Content-Type"]) == (200, "application/x-protobuf")
    partial = ExportTraceServiceResponse.FromString(reply.content).partial_success
    assert partial.rejected_spans == 1 and "span ID" in partial.error_message
    assert steps(project) == CONVERSATION


def test_a_refusal_is_a_status_in_the_requests_encoding(project, http):
    too_many = ExportTraceServiceRequest()
    scope = too_many.resource_spans.add().scope_spans.add()
    for _ in range(limits.SPANS + 1):
        scope.spans.add()
    for body, headers, status, cause in [
        (b"\xff", PROTOBUF, 400, "not valid OTLP"),
        (b"plain", GZIP, 400, "gzip"),
        (gzip.compress(bytes(limits.REQUEST_BYTES + 1), 1), GZIP, 413, "inflated"),
        (too_many.SerializeToString(), PROTOBUF, 413, "20,000"),
        (b"", PROTOBUF | {"Content-Encoding": "zstd"}, 415, "gzip"),
        (b"", PROTOBUF | {"Authorization": ""}, 401, "no token"),
    ]:
        reply = http.post("/v1/traces", content=body, headers=headers)
        assert reply.status_code == status and cause in Status.FromString(reply.content).message
    for document in ([], {"resourceSpans": 3}, {"resourceSpans": [3]}, export({"traceId": 1})):
        reply = http.post("/v1/traces", json=document)
        assert reply.status_code == 400 and "not valid OTLP" in reply.json()["message"]
    assert http.post("/v1/traces", content=b"{}").status_code == 415


def test_what_is_not_about_a_model_is_accepted_and_makes_no_trace(project, send):
    assert send(export(span(1, None, 1, 2, {"session.id": "s"}, error="Slow"))) == {}
    assert send({}) == send({"resourceMetrics": []}, "metrics") == send({}, "logs") == {}
    assert project.traces().traces == []


def test_roles_owners_and_archiving_hold_as_for_other_traces(project, http, send):
    def token(role, name):
        made = project.client.create_token(f"{name}-{project.name}", role, project=project.name)
        return {"Authorization": f"Bearer {made.token}"}

    first, second = export(*conversation()[:6]), export(*conversation()[6:])
    assert http.post("/v1/traces", json=first, headers=token("reader", "r")).status_code == 403
    send(first, headers=token("proposer", "owner"))

    refused = send(second, headers=token("proposer", "other"))["partialSuccess"]

    assert refused["rejectedSpans"] == "4" and "another user" in refused["errorMessage"]
    assert steps(project) == CONVERSATION[:4]
    project.client.archive_project(project.name)
    assert http.post("/v1/traces", json=second).status_code == 410
