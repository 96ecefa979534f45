"""A conversation's messages, from the shapes that model providers use to plain turns of talk."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from sovara_wire import limits
from sovara_wire.errors import Invalid, over_limit

_SPEAKERS = {
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
}
_SILENT_ROLES = ("system", "developer", "tool", "function")
_TEXT_PARTS = (None, "text", "input_text", "output_text")


class Message(Struct, omit_defaults=True):
    """`content` is a text, or a list of parts such as `{"type": "text", "text": "…"}`.

    Only what the user and the assistant said is read. Other fields and parts are ignored.
    """

    role: str | None = None
    content: Any = None
    type: str | None = None
    """An item that is no message, such as a function call, has this in place of a role."""


def searchable(text: str) -> str:
    """The end of a text, without the lone surrogates that a request can't carry."""
    return text[-limits.RETRIEVAL_TEXT :].encode(errors="replace").decode()


def recent_turns(messages: Sequence[object], *, lenient: bool = False) -> list[Message]:
    """The last few turns, each with a text as its content. Older messages are not looked at.

    A message is a mapping, or an object with the same attributes. An assistant's messages in a
    row are one turn, so that a long run of tool calls doesn't push out the user's request.
    With `lenient`, a text that would be refused is made `searchable`.
    """
    if isinstance(messages, str | bytes) or not isinstance(messages, Sequence):
        raise Invalid('messages must be a list, such as [{"role": "user", "content": "…"}].')
    turns: list[Message] = []
    room = limits.RETRIEVAL_TEXT
    for number in range(len(messages), 0, -1):
        role, text = _spoken(messages[number - 1], f"Message {number}")
        if not text:
            continue
        if lenient:
            text = searchable(text)
        if role == "assistant":
            if turns and turns[-1].role == role:
                text = f"{text}\n{turns.pop().content}"
            text = text[-limits.ASSISTANT_TURN :]
        else:
            if len(text) > room == limits.RETRIEVAL_TEXT:
                raise over_limit(f"Message {number}", len(text), room)
            text = text[-room:]
            room -= len(text)
        turns.append(Message(role, text))
        if len(turns) == limits.TURNS or not room:
            break
    return turns[::-1]


def _spoken(message: object, name: str) -> tuple[str, str]:
    """Who spoke, and the text. Both are empty unless it was the user or the assistant."""
    role = _field(message, "role") or _field(message, "type")
    # A part, or a message with only a type, has speech in it that must not be skipped unseen.
    is_unattributed = role in ("message", *_TEXT_PARTS) and not _field(message, "role")
    if not isinstance(role, str) or is_unattributed:
        raise Invalid(f"{name} has no role.", hint='Write {"role": "user", "content": "…"}.')
    speaker = _SPEAKERS.get(role.strip().lower())
    if speaker is None:
        if role.strip().lower() in _SILENT_ROLES or not _field(message, "role"):
            return "", ""
        raise Invalid(
            f"{name} has the unknown role {role[:40]!r}.",
            hint="Use user, assistant, system or tool.",
        )
    content = _field(message, "content")
    if content is None and speaker == "user":
        raise Invalid(f"{name} has no content.")
    parts = content if isinstance(content, list | tuple) else [content]
    texts = (_text_of(part, name) for part in parts if part is not None)
    return speaker, "\n".join(filter(None, texts)).strip()


def _text_of(part: object, name: str) -> str:
    kind = _field(part, "type")
    if kind not in _TEXT_PARTS:
        return ""
    text = part if isinstance(part, str) else _field(part, "text")
    if not isinstance(text, str):
        raise Invalid(f"{name} has content that is neither a text nor a list of parts.")
    return text


def _field(value: object, name: str) -> Any:
    return value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)
