"""A transcript's records: JSON Lines, read one at a time, or one document of chat messages."""

import codecs
import json
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

from sovara_wire.errors import Invalid, TooLarge
from sovara_wire.limits import MIB

# Parsing takes several times this much memory.
LONGEST_RECORD = 16 * MIB
FORMAT_HINT = (
    "Give a Claude Code or Codex transcript, or chat messages such as "
    '{"role": "user", "content": "..."}: in a list, under "messages", or one a line. '
    "It must be UTF-8, and not compressed."
)


def records(file: IO[bytes], name: str, skipped: Counter[str]) -> Iterator[Any]:
    first = file.readline(LONGEST_RECORD).removeprefix(codecs.BOM_UTF8)
    while first.isspace():
        first = file.readline(LONGEST_RECORD)
    if _opens_a_document(first):
        yield from _messages(first + file.read(LONGEST_RECORD), name)
        return
    for line in chain([first], iter(lambda: file.readline(LONGEST_RECORD), b"")):
        if _is_cut(line):
            while _is_cut(file.readline(LONGEST_RECORD)):
                pass
            skipped["too long"] += 1
        elif (record := parsed(line)) is not None:
            yield record
        elif line.strip():
            skipped["broken"] += 1


def parsed(text: bytes | str) -> Any:
    """None unless it is JSON."""
    # Not msgspec, which refuses the half of an emoji that an assistant leaves when it cuts a text.
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _is_cut(line: bytes) -> bool:
    return len(line) == LONGEST_RECORD and not line.endswith(b"\n")


def _opens_a_document(line: bytes) -> bool:
    record = parsed(line)
    is_whole_record = isinstance(record, dict) and "messages" not in record
    return line.lstrip().startswith((b"[", b"{")) and not is_whole_record


def _messages(data: bytes, name: str) -> list[Any]:
    if len(data) >= LONGEST_RECORD:
        raise TooLarge(
            f"{name} is one JSON document of over {LONGEST_RECORD // MIB} MiB.",
            hint="Write one message a line, which has no limit.",
            limit=LONGEST_RECORD,
        )
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{name} is not valid JSON: {error}.", hint=FORMAT_HINT) from error
    match document:
        case list(messages) | {"messages": list(messages)}:
            return messages
    return []
