"""Plain chat messages, as OpenAI's and Anthropic's APIs take them."""

from collections.abc import Iterator
from typing import Any

from sovara_cli.assistants.transcripts.reader import (
    Reader,
    UnknownRecord,
    message_steps,
    output_text,
)
from sovara_wire.traces import NewStep, StepKind

_SPEAKERS: dict[str, StepKind] = {
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "system": "system",
    "developer": "system",
}


class Chat(Reader):
    source = "chat"

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        return "role" in record

    def steps(self, record: dict[str, Any]) -> Iterator[NewStep]:
        role, content = str(record.get("role")).strip().lower(), record.get("content")
        calls = record.get("tool_calls")
        if role == "tool":
            failed = record.get("is_error") is True or record.get("status") == "error"
            yield self.result(record.get("tool_call_id"), output_text(content), error=failed)
        elif role in _SPEAKERS and (calls or isinstance(content, str | list)):
            yield from self.tool_blocks(content)
            yield from message_steps(_SPEAKERS[role], content)
            for call in calls if isinstance(calls, list) else ():
                match call:
                    case {"function": dict(function)}:
                        self.call(call.get("id"), function.get("name"), function.get("arguments"))
        else:
            raise UnknownRecord(record.get("role") or record.get("type"))
