"""JSON in and out, with failures that name their cause."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import msgspec

from sovara_wire.errors import Invalid

T = TypeVar("T")


class Request(msgspec.Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A request refuses unknown fields, so that a misspelt guard is never dropped."""


def encode(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError as error:
        field = next((name for name, text in strings(value) if text == error.object), "The text")
        raise Invalid(
            f"{field} holds a lone surrogate or bytes that are not UTF-8.", field=field
        ) from error
    except RecursionError as error:
        raise Invalid("The JSON is nested too deeply.") from error


def decode(data: bytes | str, kind: type[T], what: str) -> T:
    if not data or data.isspace():
        raise Invalid(f"{what} is empty.")
    with _explained(what, data):
        return msgspec.json.decode(data, type=kind)


def convert(value: object, kind: type[T], what: str, *, strict: bool = True) -> T:
    with _explained(what):
        return msgspec.convert(value, kind, strict=strict)


def decode_reply(data: bytes, kind: type[T]) -> T:
    """Requests are strict, but a reply may be a newer server's. Raises msgspec's own errors."""
    try:
        return msgspec.json.decode(data, type=kind)
    except msgspec.ValidationError:
        # Slower, and dear to import, so it is kept for the replies that need it.
        from sovara_wire.replies import read_reply

        return read_reply(msgspec.json.decode(data), kind)


def strings(message: Any) -> Iterator[tuple[str, str]]:
    """Every string inside a message, with the dotted name of its field."""
    # A loop, since JSON that only just decodes is too deep to walk by recursion.
    waiting = [("", message)]
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, str):
            yield name, value
        elif isinstance(value, list | tuple):
            waiting += ((name, item) for item in reversed(value))
        elif isinstance(value, dict | msgspec.Struct):
            fields = value if isinstance(value, dict) else msgspec.structs.asdict(value)
            prefix = f"{name[:200]}." if name else ""
            waiting += ((f"{prefix}{key}", item) for key, item in reversed(fields.items()))


def _with_line(cause: str, data: bytes | str) -> str:
    """msgspec counts bytes, which is of no use to someone who has the file in an editor."""
    raw = data.encode(errors="replace") if isinstance(data, str) else data
    offset = re.search(r"\(byte (\d+)\)", cause)
    if offset is None or b"\n" not in raw:
        return cause
    line = raw.count(b"\n", 0, int(offset[1])) + 1
    return cause.replace(offset[0], f"(line {line:,})")


@contextmanager
def _explained(what: str, data: bytes | str = "") -> Iterator[None]:
    try:
        yield
    except msgspec.ValidationError as error:
        raise Invalid(f"{what} is not valid: {str(error)[:300]}.") from error
    except msgspec.DecodeError as error:
        cause = _with_line(str(error).removeprefix("JSON is malformed: "), data)
        if "surrogate" in cause or "escape" in cause or "truncated" in cause:
            cause += "; look for a cut-off text or a lone surrogate such as \\ud800"
        raise Invalid(f"{what} is not valid JSON: {cause}.") from error
    except UnicodeError as error:
        raise Invalid(f"{what} holds a lone surrogate or bytes that are not UTF-8.") from error
    except RecursionError as error:
        raise Invalid(f"{what} is nested too deeply.") from error
