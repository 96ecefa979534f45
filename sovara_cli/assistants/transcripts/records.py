"""A transcript's records: JSON Lines or a JSON list, read one at a time, or one JSON object."""

import codecs
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO, Any

from sovara_wire import limits
from sovara_wire.errors import Invalid, TooLarge
from sovara_wire.step_text import parsed

# Parsing takes several times this much memory.
LONGEST_RECORD = 16 * limits.MIB
_OPENING, _COMMA = re.compile(r"\s*\[\s*"), re.compile(r"\s*,\s*")
_CLOSING = re.compile(r"\s*(\[\s*)?\]\s*")
FORMAT_HINT = (
    'Give a Claude Code or Codex transcript, or chat messages such as {"role": "user", "content": '
    '"..."}: in a list, under "messages", or one on each line. For many runs, give a list of such '
    "objects, or one on each line. OpenTelemetry's spans must be in OTLP's JSON. The file "
    "must be UTF-8, and not compressed."
)


def records(file: IO[bytes], name: str, skipped: Counter[str]) -> Iterator[Any]:
    first = file.readline(LONGEST_RECORD).removeprefix(codecs.BOM_UTF8)
    while first.isspace():
        first = file.readline(LONGEST_RECORD)
    require_utf8(first, name)
    if first.lstrip().startswith((b"[", b"{")) and parsed(first) is None:
        if first.lstrip().startswith(b"["):
            yield from array_items(first, file, name)
        else:
            yield _document(first, file, name)
        return
    for line in chain([first], iter(lambda: file.readline(LONGEST_RECORD), b"")):
        if _is_cut(line):
            while _is_cut(file.readline(LONGEST_RECORD)):
                pass
            skipped["too long"] += 1
        elif (record := parsed(line)) is not None:
            yield record
        elif line.strip():
            require_utf8(line, name)
            skipped["broken"] += 1


def require_utf8(line: bytes, name: str) -> None:
    """Skipping such lines would leave out every message that has an accent."""
    try:
        # Unlike bytes.decode, it accepts a line that was cut off within a character.
        codecs.getincrementaldecoder("utf-8")().decode(line.rstrip())
    except UnicodeDecodeError as error:
        raise Invalid(
            f"{name} is not UTF-8.", hint="Save it as UTF-8, and not compressed."
        ) from error


def _is_cut(line: bytes) -> bool:
    return len(line) == LONGEST_RECORD and not line.endswith(b"\n")


def _document(start: bytes, file: IO[bytes], name: str) -> Any:
    """It is read whole, so it has the limit of any other imported file."""
    data = start + file.read(limits.IMPORT_BYTES)
    if len(data) > limits.IMPORT_BYTES:
        raise _too_large(name, "is one JSON object", limits.IMPORT_BYTES)
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise _not_json(name, error) from error


def array_items(
    start: bytes, file: IO[bytes], name: str, object_hook: Callable[[Any], Any] | None = None
) -> Iterator[Any]:
    """One at a time, since a list of many runs is often larger than any record may be."""
    chunks = chain([start], iter(lambda: file.read(LONGEST_RECORD), b""))
    pieces = codecs.iterdecode(chunks, "utf-8")
    decode = json.JSONDecoder(object_hook=object_hook).raw_decode
    text, at, separator, lines_before = "", 0, _OPENING, 0
    try:
        while True:
            while len(text) - at <= LONGEST_RECORD and (piece := next(pieces, "")):
                lines_before += text.count("\n", 0, at)
                text, at = text[at:] + piece, 0
            if _CLOSING.fullmatch(text, at):
                return
            found = separator.match(text, at)
            if found is None:
                raise json.JSONDecodeError("Expecting ',' or the list's end", text, at)
            item, at = decode(text, found.end())
            if at - found.end() >= LONGEST_RECORD:
                raise _too_large(name, "has an item", LONGEST_RECORD)
            separator = _COMMA
            yield item
    except json.JSONDecodeError as error:
        is_cut = error.msg.startswith("Unterminated") or error.pos - at >= LONGEST_RECORD
        if is_cut and len(text) - at > LONGEST_RECORD:
            raise _too_large(name, "has an item", LONGEST_RECORD) from error
        raise _not_json(name, f"{error.msg}: line {lines_before + error.lineno:,}") from error
    except (ValueError, RecursionError) as error:
        raise _not_json(name, error) from error


def _too_large(name: str, what: str, limit: int) -> TooLarge:
    return TooLarge(
        f"{name} {what} of over {limit // limits.MIB} MiB.",
        hint="Write a list of runs or of messages, or one on each line. Those may be of any "
        "length.",
        limit=limit,
    )


def _not_json(name: str, cause: object) -> Invalid:
    return Invalid(f"{name} is not valid JSON: {cause}.", hint=FORMAT_HINT)
