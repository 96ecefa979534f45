"""Which lines of a transcript the user took back by rewinding the conversation.

Both assistants leave those lines in the file. Each function returns their positions.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

Numbered = Iterable[tuple[int, dict[str, Any]]]
_START = ""


class _Line(NamedTuple):
    position: int
    parent: str | None
    """`_START` for the conversation's first line, and None if it is not known."""
    is_prompt: bool


def in_claude(records: Numbered) -> set[int]:
    """Each line names its parent, and the live branch is the one that ends in the last message.

    Parallel tool calls also branch, so only a branch that holds a prompt counts as taken back.
    """
    lines: dict[str, _Line] = {}
    last_message = None
    for position, record in records:
        key = record.get("uuid")
        if not isinstance(key, str) or key in lines or record.get("isSidechain"):
            continue
        lines[key] = _Line(position, _parent(record, last_message), _is_prompt(record))
        if record.get("type") in ("user", "assistant"):
            last_message = key
    live: set[str] = set()
    ancestor = last_message
    while ancestor is not None and ancestor not in live:
        live.add(ancestor)
        ancestor = lines[ancestor].parent if ancestor in lines else None
    # Where a lost line breaks the chain, what came before it joins neither set, and is kept.
    connected, abandoned = set(live), set()
    for key, line in lines.items():
        if key not in live and line.parent in connected:
            connected.add(key)
            if line.is_prompt or line.parent in abandoned:
                abandoned.add(key)
    return {lines[key].position for key in abandoned}


def in_codex(records: Numbered) -> set[int]:
    """An event says how many of the latest turns were taken back."""
    turns: list[int] = []
    abandoned: set[int] = set()
    for position, record in records:
        match record.get("payload"):
            case {"type": "user_message"} | {"item": {"type": "UserMessage"}}:
                turns.append(position)
            case {"type": "thread_rolled_back", "num_turns": int(count)} if turns and count > 0:
                abandoned.update(range(turns[-count:][0], position))
                del turns[-count:]
    return abandoned


def _parent(record: dict[str, Any], last_message: str | None) -> str | None:
    match record:
        case {"parentUuid": str(parent)}:
            return parent
        case {"subtype": "compact_boundary"} | {"isCompactSummary": True}:
            # Compaction starts a new chain, but what it summarises did happen.
            return last_message
        case {"parentUuid": None}:
            return _START
    return None


def _is_prompt(record: dict[str, Any]) -> bool:
    match record:
        case {"isMeta": True} | {"message": {"content": [{"type": "tool_result"}, *_]}}:
            return False
    return record.get("type") == "user"
