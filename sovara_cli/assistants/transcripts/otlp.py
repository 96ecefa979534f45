"""Files of OTLP in JSON: one batch, a list of them, or one a line as the Collector writes them."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import IO, Any

from sovara_cli.assistants.transcripts.records import array_items, require_utf8
from sovara_wire import limits
from sovara_wire.errors import Invalid, TooLarge
from sovara_wire.spans import Span, cleaned_span
from sovara_wire.traces import clean

_OPENING = re.compile(
    rb'\s*(?P<list>\[\s*)?\{\s*"resource_?(Spans|Logs|Metrics)"\s*:', re.IGNORECASE
)
_SIGNALS = {
    "resourceSpans": "traces",
    "resourceLogs": "logs",
    "resource_spans": "traces",
    "resource_logs": "logs",
}
_LONGEST = limits.REQUEST_BYTES
# Each call of a model repeats the history, whose texts are then redacted and held only once.
_REMEMBERED_TEXTS = 10_000


def is_otlp(file: IO[bytes]) -> bool:
    return _opening(file) is not None


def read_spans(file: IO[bytes], name: str, skipped: Counter[str]) -> list[Span]:
    """Redacted. A run that has nothing to do with a model is left out."""
    from sovara_wire.otlp import conversion, decoding

    clean_once = lru_cache(_REMEMBERED_TEXTS)(clean)
    found: list[Span] = []
    opening = _opening(file)
    is_list = opening is not None and opening["list"]
    for what, document in _listed(file, name) if is_list else _documents(file, name, skipped):
        for signal in sorted({_SIGNALS[key] for key in document if key in _SIGNALS}):
            export = decoding.from_json(document, conversion.EXPORTS[signal], what)
            spans, invalid = conversion.convert(export)
            skipped += Counter({conversion.BAD_IDS: invalid})
            found += (cleaned_span(span, clean_once) for span in spans)
    wanted = {span.run for span in found if span.kind != "other"}
    if not wanted:
        raise Invalid(
            f"{name} holds no usable spans of a model, a tool or an agent.",
            hint="sovara reads spans that follow OpenTelemetry's GenAI conventions.",
            skipped=skipped.total(),
        )
    return [span for span in found if span.run in wanted]


def rename_conversations(spans: list[Span], trace_id: str) -> None:
    """Several get ID-1, ID-2 and so on, in the order in which they began."""
    if not trace_id.strip() or clean(trace_id, limits.SESSION) != trace_id:
        raise Invalid("trace_id is empty, is too long or seems to hold a credential.")
    names: dict[str, str | None] = {}
    for span in sorted(spans, key=lambda span: span.start):
        names[span.run] = names.get(span.run) or span.conversation
    distinct = dict.fromkeys(name or run for run, name in names.items())
    numbers = {name: number for number, name in enumerate(distinct, 1)}
    for span in spans:
        number = numbers[names[span.run] or span.run]
        span.conversation = trace_id if len(numbers) == 1 else f"{trace_id}-{number}"


def _opening(file: IO[bytes]) -> re.Match[bytes] | None:
    start = file.tell()
    opening = file.read(4096).removeprefix(codecs.BOM_UTF8)
    file.seek(start)
    return _OPENING.match(opening)


def _listed(file: IO[bytes], name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    from sovara_wire.otlp.decoding import as_protobuf_maps_it

    start = file.read(4096).removeprefix(codecs.BOM_UTF8)
    for number, document in enumerate(array_items(start, file, name, as_protobuf_maps_it), 1):
        what = f"Item {number:,} of {name}"
        if not isinstance(document, dict):
            raise Invalid(f"{what} is not valid OTLP: it must be a JSON object.")
        yield what, document


def _documents(
    file: IO[bytes], name: str, skipped: Counter[str]
) -> Iterator[tuple[str, dict[str, Any]]]:
    from sovara_wire.otlp.decoding import parse_json

    is_lines = False
    for number, line in enumerate(iter(lambda: file.readline(_LONGEST + 1), b""), 1):
        if not line.removeprefix(codecs.BOM_UTF8).strip():
            continue
        what = f"Line {number:,} of {name}"
        _require_short(line, what)
        try:
            document = parse_json(line, what)
        except Invalid:
            require_utf8(line, name)
            if is_lines:
                # The Collector may be part of the way through writing it.
                skipped["broken"] += 1
                continue
            whole = line + file.read(_LONGEST)
            _require_short(whole, name)
            what, document = name, parse_json(whole, name)
        is_lines = True
        yield what, document


def _require_short(document: bytes, what: str) -> None:
    if len(document) > _LONGEST:
        raise TooLarge(
            f"{what} is one JSON document of over {_LONGEST // limits.MIB} MiB.",
            hint="Write smaller batches, one on each line, as the Collector's file exporter does.",
            limit=_LONGEST,
        )
