"""OTLP's two encodings, read into the official protobuf messages."""

import base64
import json
import re
from collections.abc import Iterable
from typing import Any, TypeVar

from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

from sovara_wire.errors import Invalid
from sovara_wire.traces import clean

MessageT = TypeVar("MessageT", bound=Message)
_ID_FIELDS = {"traceId", "spanId", "parentSpanId", "trace_id", "span_id", "parent_span_id"}
_HEX_ID = re.compile(r"(?:[0-9a-fA-F]{16}){1,2}")


def from_protobuf(data: bytes, kind: type[MessageT], what: str) -> MessageT:
    try:
        return kind.FromString(data)
    except DecodeError as error:
        raise Invalid(f"{what} is not valid OTLP in protobuf.") from error


def parse_json(data: bytes | str, what: str) -> dict[str, Any]:
    """A document in protobuf's own JSON mapping, for `from_json`."""
    try:
        document = json.loads(data, object_hook=as_protobuf_maps_it)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{what} is not valid JSON: {error}.") from error
    if not isinstance(document, dict):
        raise Invalid(f"{what} is not valid OTLP: it must be a JSON object.")
    return document


def from_json(document: dict[str, Any], kind: type[MessageT], what: str) -> MessageT:
    try:
        return json_format.ParseDict(document, kind(), ignore_unknown_fields=True)
    except json_format.ParseError as error:
        # The cause may quote a value.
        raise Invalid(f"{what} is not valid OTLP: {clean(str(error), 400)}") from error
    except (SystemError, OverflowError) as error:
        # Protobuf lets these through, for half of a character in a name and for infinity.
        raise Invalid(f"{what} is not valid OTLP: a name or a number can't be read.") from error


def attributes(pairs: Iterable[KeyValue]) -> dict[str, Any]:
    return {pair.key: plain(pair.value) for pair in pairs}


def plain(value: AnyValue) -> Any:
    """As JSON would hold it. Bytes are left out."""
    match value.WhichOneof("value"):
        case "array_value":
            return list(map(plain, value.array_value.values))
        case "kvlist_value":
            return attributes(value.kvlist_value.values)
        case None | "bytes_value":
            return None
        case field:
            return getattr(value, field)


def as_protobuf_maps_it(fields: dict[str, Any]) -> dict[str, Any]:
    # OTLP writes IDs in hex, where protobuf expects base64.
    for name in _ID_FIELDS.intersection(fields):
        if isinstance(fields[name], str) and _HEX_ID.fullmatch(fields[name]):
            fields[name] = base64.b64encode(bytes.fromhex(fields[name])).decode()
    # An exporter that cuts a long text can leave half of an emoji, which protobuf refuses.
    if isinstance(text := fields.get("stringValue"), str):
        fields["stringValue"] = text.encode(errors="replace").decode()
    return fields
