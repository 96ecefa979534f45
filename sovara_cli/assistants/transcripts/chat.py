"""An agent's messages, as OpenAI's and Anthropic's APIs, the Agents SDK and LangChain keep them."""

from collections.abc import Iterator
from typing import Any

from sovara_cli.assistants.transcripts.reader import (
    Reader,
    UnknownRecord,
    message_steps,
)
from sovara_wire.step_text import output_text
from sovara_wire.tool_errors import reads_as_error
from sovara_wire.traces import NewStep, StepKind

_SPEAKERS: dict[str, StepKind] = {
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "system": "system",
    "developer": "system",
}
_TOOL_ROLES = ("tool", "function")
_LANGCHAIN_TYPES = ("human", "ai", "system", "chat", *_TOOL_ROLES)
_RESULT_ITEMS = ("_call_output", "_call_result")
_SILENT_ITEMS = ("reasoning", "item_reference", "compaction", "mcp_list_tools")
_ARGUMENT_FIELDS = ("arguments", "args", "input", "action", "operation", "queries", "code")


class Chat(Reader):
    source = "chat"

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        return "role" in _from_langchain(record) or _is_item(record)

    def steps(self, record: dict[str, Any]) -> Iterator[NewStep]:
        message = _from_langchain(record)
        role, content = str(message.get("role")).strip().lower(), message.get("content")
        calls = _calls(message)
        if role in _TOOL_ROLES:
            key = message.get("tool_call_id") or message.get("name")
            yield self._outcome(key, message, content)
        elif role in _SPEAKERS and (calls or isinstance(content, str | list)):
            yield from self.tool_blocks(content)
            yield from message_steps(_SPEAKERS[role], content)
            for call in calls:
                self._remember(call.get("id"), call.get("function") or call.get("custom") or call)
        elif role in _SPEAKERS and message.get("refusal"):
            yield from message_steps(_SPEAKERS[role], message["refusal"])
        elif _is_item(message):
            yield from self._item(message)
        else:
            raise UnknownRecord(message.get("role") or message.get("type"))

    def has_failed(self, flag: object, output: str) -> bool:
        return flag if isinstance(flag, bool) else reads_as_error(output)

    def _item(self, item: dict[str, Any]) -> Iterator[NewStep]:
        """One of the Responses API's, which the Agents SDK also keeps."""
        kind, key = item["type"], item.get("call_id") or item.get("callId")
        if kind.endswith(_RESULT_ITEMS):
            yield self._outcome(key, item, item.get("output"))
        elif kind.endswith("_call"):
            self._remember(key or kind, {"name": kind.removesuffix("_call"), **item})
            if key is None and kind != "function_call":
                # The provider ran this tool, so its result is in the same item.
                output = item.get("error") or item.get("output") or item.get("outputs")
                yield self._outcome(kind, item, output or item.get("results"))

    def _remember(self, key: object, call: object) -> None:
        if isinstance(call, dict):
            arguments = next((call[name] for name in _ARGUMENT_FIELDS if name in call), None)
            self.call(key or call.get("name"), call.get("name"), arguments)

    def _outcome(self, key: object, holder: dict[str, Any], content: object) -> NewStep:
        match content:
            case {"type": "text", "text": str(text)}:
                output = text
            case _:
                output = output_text(content)
        # A status of "success" proves nothing: LangChain gives it to any text that a tool returns.
        is_marked = holder.get("status") in ("error", "failed") or holder.get("error")
        failed = bool(is_marked) or self.has_failed(holder.get("is_error"), output)
        step = self.result(key, output, error=failed)
        if step.name is None and isinstance(name := holder.get("name"), str):
            step.name = name
        return step


def _is_item(record: dict[str, Any]) -> bool:
    kind = record.get("type")
    return isinstance(kind, str) and (
        kind.endswith(("_call", *_RESULT_ITEMS)) or kind in _SILENT_ITEMS
    )


def _calls(message: dict[str, Any]) -> list[dict[str, Any]]:
    """`function_call` is OpenAI's older form. LangChain may keep either in `additional_kwargs`."""
    for holder in (message, message.get("additional_kwargs")):
        match holder:
            case {"tool_calls": [_, *_] as calls}:
                return [call for call in calls if isinstance(call, dict)]
            case {"function_call": dict(call)}:
                return [call]
    return []


def _from_langchain(record: dict[str, Any]) -> dict[str, Any]:
    """What `dumpd`, `messages_to_dict` or `model_dump` wrote, with a role. Others stay as is."""
    match record:
        case {"type": "constructor", "id": [*_, str(kind)], "kwargs": dict(fields)}:
            pass
        case {"type": str(kind), "data": {"content": _} as fields}:
            pass
        # Claude Code's own notes also have the type "system".
        case {"type": str(kind), "content": _} if not record.keys() & {"sessionId", "subtype"}:
            fields = record
        case _:
            return record
    role = kind.removesuffix("Chunk").removesuffix("Message").lower()
    return {"role": role, **fields} if role in _LANGCHAIN_TYPES else record
