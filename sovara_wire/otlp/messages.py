"""The messages of a model's call, in each form that the GenAI conventions have had."""

import re
from collections.abc import Callable, Iterator
from typing import Any, Literal

from sovara_wire.spans import Part
from sovara_wire.step_text import input_text, output_text, parsed

_SPEAKERS: dict[str, Literal["user", "assistant", "system"]] = {
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "system": "system",
    "developer": "system",
}
_INDEXED = re.compile(
    r"gen_ai\.(prompt|completion)\.(\d{1,9})\.(?:tool_calls\.(\d{1,9})\.)?(?:function\.)?(\w+)"
)
_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
_CUT_SHORT = (
    "Messages are missing here, because the exporter cut them short. "
    "Raise its OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT."
)
Exchange = tuple[list[Part], list[Part]]
"""What a model was given, and what it answered."""


def in_attributes(attributes: dict[str, Any]) -> Exchange:
    """Of a span, or of an event that carries the same attributes."""
    indexed = _indexed(attributes)
    given = (
        _whole(attributes.get("gen_ai.input.messages"))
        or indexed["prompt"]
        or attributes.get("gen_ai.prompt")
    )
    answered = (
        _whole(attributes.get("gen_ai.output.messages"))
        or indexed["completion"]
        or attributes.get("gen_ai.completion")
    )
    # The second spelling is not in the conventions, but exporters such as Latitude's use it.
    prompt = _first(attributes, "gen_ai.system_instructions", "gen_ai.system.instructions")
    instructions = _parts("system", _structured(prompt))
    # Several answers are alternatives, of which programs take the first.
    choices = _listed(answered)
    if all(isinstance(choice, dict) and choice.get("finish_reason") for choice in choices):
        choices = choices[:1]
    return [*instructions, *_messages(_listed(given), "user")], _messages(choices, "assistant")


def in_event(name: str, attributes: dict[str, Any], body: Any) -> Exchange:
    """Up to version 1.36 of the conventions, each message was an event."""
    body = _structured(body or attributes.get("gen_ai.event.content"))
    fields = body if isinstance(body, dict) else attributes
    if found := _MESSAGE_EVENT.fullmatch(name):
        return _messages([fields], found[1]), []
    if name == "gen_ai.choice":
        is_first = not fields.get("index")
        return [], _messages(_listed(fields.get("message")), "assistant") if is_first else []
    return in_attributes(attributes)


def tool_call(key: object, name: object, arguments: object) -> Part:
    text = _written(input_text, arguments)
    return Part(kind="call", call_id=_text(key), name=_text(name), text=text)


def tool_result(key: object, name: object, result: object) -> Part:
    text = _written(output_text, _structured(result))
    return Part(kind="result", call_id=_text(key), name=_text(name), text=text)


def _messages(messages: list[Any], usual_role: str) -> list[Part]:
    found: list[Part] = []
    for message in messages:
        if not isinstance(message, dict):
            message = {"content": message}
        role = str(message.get("role") or usual_role).lower()
        content = message.get("parts", message.get("content"))
        if role in ("tool", "function") and "parts" not in message:
            key = message.get("tool_call_id") or message.get("id")
            found.append(tool_result(key, message.get("name"), content))
            continue
        found += _parts(role, _blocks(content))
        for call in _listed(message.get("tool_calls")):
            match call:
                case {"function": dict(function)} | dict(function):
                    name, arguments = function.get("name"), function.get("arguments")
                    found.append(tool_call(call.get("id"), name, arguments))
    return found


def _parts(role: str, content: Any) -> Iterator[Part]:
    """Images and reasoning are left out, as they are from transcripts."""
    texts, calls = [], []
    for part in content if isinstance(content, list) else [content]:
        match part:
            case {"type": "tool_call" | "tool_use" | "server_tool_call"}:
                arguments = _first(part, "arguments", "input", "server_tool_call")
                calls.append(tool_call(part.get("id"), part.get("name"), arguments))
            case {"type": "tool_call_response" | "tool_result" | "server_tool_call_response"}:
                result = _first(part, "response", "result", "content", "server_tool_call_response")
                answer = tool_result(_first(part, "id", "tool_use_id"), part.get("name"), result)
                # A tool that the provider runs has its call and its result in one message.
                if calls:
                    calls.append(answer)
                else:
                    yield answer
            case {"type": "reasoning" | "thinking"}:
                pass
            case str(text) | {"type": "text" | "refusal", "content": str(text)}:
                texts.append(text)
            case {"text": str(text)}:
                texts.append(text)
    if text := "\n".join(texts).strip():
        yield Part(kind=_SPEAKERS.get(role, "system"), text=text)
    yield from calls


def _indexed(attributes: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    """From attributes such as gen_ai.prompt.0.content and gen_ai.completion.0.tool_calls.1.name."""
    fields = []
    for key, value in attributes.items():
        if found := _INDEXED.fullmatch(key):
            fields.append((found[1], int(found[2]), int(found[3] or -1), found[4], value))
    messages: dict[str, dict[int, dict[str, Any]]] = {"prompt": {}, "completion": {}}
    calls: dict[tuple[str, int, int], dict[str, Any]] = {}
    for side, number, call, name, value in sorted(fields, key=lambda field: field[:3]):
        message = messages[side].setdefault(number, {"tool_calls": []})
        if call >= 0:
            if (side, number, call) not in calls:
                message["tool_calls"].append(calls.setdefault((side, number, call), {}))
            calls[side, number, call][name] = value
        elif name != "tool_calls":
            message[name] = value
    return {side: list(numbered.values()) for side, numbered in messages.items()}


def _whole(messages: Any) -> Any:
    """An exporter's limit on attributes can cut the JSON, which must not pass for a message."""
    found = _structured(messages)
    if isinstance(found, str) and found.lstrip().startswith("[{"):
        return [{"role": "system", "content": _CUT_SHORT}]
    return found


def _blocks(content: Any) -> Any:
    """A provider's list of blocks may come as JSON. Any other JSON is what someone wrote."""
    match _structured(content):
        case [{"type": "text" | "tool_use" | "tool_result" | "image" | "image_url"}, *_] as blocks:
            return blocks
    return content


def _structured(value: Any) -> Any:
    """Exporters that can't nest attributes send them as JSON."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        found = parsed(value)
        return value if found is None else found
    return value


def _listed(value: Any) -> list[Any]:
    value = _structured(value)
    if isinstance(value, list):
        return value
    return [value] if value else []


def _first(fields: dict[str, Any], *names: str) -> Any:
    return next((fields[name] for name in names if name in fields), None)


def _written(as_text: Callable[[object], str], value: object) -> str:
    """One odd value must not cost the exporter its whole batch."""
    try:
        return as_text(value)
    except RecursionError:
        return "(JSON that is nested too deeply to show)"


def _text(value: object) -> str:
    return "" if value is None else str(value)
