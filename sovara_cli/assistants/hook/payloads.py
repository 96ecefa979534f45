"""Reading a host's event, and finding in it or in the transcript how a call ended."""

import json
import re
import sys

from sovara_wire import limits
from sovara_wire.errors import Invalid

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Payload = dict[str, Any]

_LARGEST_EVENT = 32 * limits.MIB
_TRANSCRIPT_TAIL = 1 << 21


def read_payload() -> "Payload":
    try:
        payload = json.loads(sys.stdin.buffer.read(_LARGEST_EVENT))
    except (ValueError, RecursionError, AttributeError):
        payload = None
    if not isinstance(payload, dict):
        raise Invalid(
            "The hook's input was not one JSON object of at most 32 MiB.",
            hint="Run `sovara onboard` to repair the host's settings.",
        )
    return payload


def as_object(value: object) -> "Payload":
    """An object, or one that was sent as JSON text; otherwise an empty one."""
    try:
        value = json.loads(value) if isinstance(value, str) and value.startswith("{") else value
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def failed_output(response: "Any") -> str | None:
    if isinstance(response, dict):
        output = str(
            response.get("output") or response.get("stderr") or response.get("stdout") or ""
        )
        code = response.get("exit_code", response.get("exitCode"))
        if code is None:
            return failed_output(output)
        return (output or "failed") if code else None
    if not isinstance(response, str):
        return None
    # Searched at the ends alone, since the deadline can't interrupt a regular expression.
    exited = r"(?m)^(?:Exit [Cc]ode:|Process exited with code) -?[1-9]"
    return response if re.search(exited, f"{response[:200]}\n{response[-200:]}") else None


def recorded(payload: "Payload", *keys: str) -> "Any":
    """A value from the transcript's last line about this call, or None."""
    path, call = payload.get("transcript_path"), payload.get("tool_use_id")
    if not (isinstance(path, str) and isinstance(call, str)):
        return None
    try:
        with open(path, "rb") as transcript:  # noqa: PTH123
            transcript.seek(max(transcript.seek(0, 2) - _TRANSCRIPT_TAIL, 0))
            tail = transcript.read(_TRANSCRIPT_TAIL)
        at = tail.rindex(f'"id":{json.dumps(call)}'.encode())
        value = json.loads(tail[tail.rfind(b"\n", 0, at) + 1 :].partition(b"\n")[0])
        for key in keys:
            value = value[key]
    except (OSError, ValueError, LookupError, TypeError):
        return None
    return value


def copilot_failed_output(payload: "Payload") -> str | None:
    """To the CLI, a command that exits with an error is a tool call that succeeded."""
    result = as_object(payload.get("toolResult") or payload.get("tool_result"))
    text = str(result.get("textResultForLlm") or result.get("text_result_for_llm") or "")
    output, _, last = text.rstrip().rpartition("<")
    code = last.rpartition(" with exit code ")[2]
    failed = code != last and code.endswith(">") and code != "0>"
    return (output.strip() or "failed") if failed else None
