"""Codex's rollout files, in both history modes."""

import re
from collections.abc import Iterator
from typing import Any

from sovara_cli.assistants.transcripts import rewinds
from sovara_cli.assistants.transcripts.reader import (
    Reader,
    UnknownRecord,
    message_steps,
)
from sovara_wire.step_text import input_text, output_text, parsed
from sovara_wire.traces import NewStep

_BOOKKEEPING = (
    *("session_meta", "turn_context", "compacted", "token_count", "task_started", "task_complete"),
    *("turn_aborted", "context_compacted", "patch_apply_end", "agent_reasoning", "reasoning"),
    *("message", "Reasoning", "ContextCompaction", "compaction", "context_compaction"),
    *("world_state", "thread_settings_applied", "thread_goal_updated", "thread_rolled_back"),
    *("turn_started", "turn_complete", "agent_reasoning_raw_content", "ghost_snapshot"),
    *("mcp_tool_call_end", "tool_search_call", "tool_search_output", "HookPrompt"),
    *("entered_review_mode", "exited_review_mode", "EnteredReviewMode", "ExitedReviewMode"),
    *("inter_agent_communication", "inter_agent_communication_metadata"),
    *("sub_agent_activity", "SubAgentActivity"),
)
_CALLS = ("function_call", "custom_tool_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)", re.MULTILINE)


class Codex(Reader):
    source = "codex"
    rewound = staticmethod(rewinds.in_codex)
    _paginated: bool | None = None
    """Both modes write `response_item` lines. The first message shows which mode it is."""

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        return "type" in record and isinstance(record.get("payload"), dict)

    def steps(self, record: dict[str, Any]) -> Iterator[NewStep]:
        match record:
            case {"type": "session_meta", "payload": {"id": str(session)} as meta}:
                # A fork repeats its parent's line after its own.
                if self.session is None:
                    self.session, self.folder = session, _folder(meta)
            case {"type": "event_msg", "payload": {"type": "item_completed", "item": dict(item)}}:
                if self._paginated is None and item.get("type") == "UserMessage":
                    self._paginated = True
                if self._paginated is not False:
                    yield from _item(item)
            case {"type": "event_msg" | "response_item", "payload": dict(payload)}:
                yield from self._legacy(payload)
            case _:
                _require_bookkeeping(record)

    def _legacy(self, payload: dict[str, Any]) -> Iterator[NewStep]:
        kind = payload.get("type")
        if kind not in ("user_message", "agent_message", *_CALLS, *_RESULTS):
            _require_bookkeeping(payload)
        elif self._paginated:
            return
        elif kind in _CALLS:
            arguments = payload.get("arguments", payload.get("input"))
            self.call(payload.get("call_id"), payload.get("name"), arguments)
        elif kind in _RESULTS:
            output, failed = _output_and_failure(output_text(payload.get("output")))
            yield self.result(payload.get("call_id"), output, error=failed)
        else:
            self._paginated = False
            yield from message_steps(
                "user" if kind == "user_message" else "assistant", payload.get("message")
            )


def _folder(meta: dict[str, Any]) -> str | None:
    """None for a subagent's session, which is not the user's own."""
    match meta:
        case {"source": {"subagent": _}}:
            return None
        case {"cwd": str(folder)}:
            return folder
    return None


def _item(item: dict[str, Any]) -> Iterator[NewStep]:
    failed = item.get("status") in ("failed", "declined") or bool(item.get("exit_code"))

    def tool(name: str, arguments: object, output: object) -> NewStep:
        text = input_text(arguments)
        return NewStep(kind="tool", name=name, text=text, output=output_text(output), error=failed)

    match item:
        case {"type": "UserMessage", "content": content}:
            yield from message_steps("user", content)
        case {"type": "AgentMessage", "content": content} | {"type": "Plan", "text": content}:
            yield from message_steps("assistant", content)
        case {"type": "CommandExecution", "command": _}:
            yield tool("shell", item, item.get("aggregated_output"))
        case {"type": "FileChange", "changes": changes}:
            yield tool("apply_patch", changes, item.get("stderr") or item.get("stdout"))
        case {"type": "McpToolCall", "tool": str(name)}:
            result = item.get("error") or item.get("result")
            content = result.get("content", result) if isinstance(result, dict) else result
            yield tool(name, item.get("arguments"), content)
        case _:
            _require_bookkeeping(item)


def _output_and_failure(text: str) -> tuple[str, bool]:
    match parsed(text):
        case {"output": str(output), "metadata": {"exit_code": code}}:
            return output, bool(code)
    # What follows the header is the command's own, and may quote any exit code.
    found = _EXIT_CODE.search(text.partition("\nOutput:")[0])
    return text, found is not None and found[1] != "0"


def _require_bookkeeping(record: dict[str, Any]) -> None:
    if record.get("type") not in _BOOKKEEPING:
        raise UnknownRecord(record.get("type"))
