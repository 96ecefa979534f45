"""Claude Code's session files."""

import re
from collections.abc import Iterator
from typing import Any

from sovara_cli.assistants.transcripts.reader import Reader, UnknownRecord, message_steps, texts
from sovara_wire.traces import NewStep

_BOOKKEEPING = (
    *("system", "attachment", "summary", "progress", "queue-operation", "file-history-snapshot"),
    *("ai-title", "custom-title", "last-prompt", "permission-mode"),
)
# Claude Code writes these as the user's, though nobody typed them.
_NOT_TYPED = re.compile(
    r"\s*(<(system-reminder|task-notification|local-command-|bash-std|ide_)"
    r"|\[Request interrupted by user)"
)
_REFUSED, _REASON = "The user doesn't want to proceed", "the user said:"


class Claude(Reader):
    source = "claude"

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        return "role" not in record and record.get("type") in ("user", "assistant", *_BOOKKEEPING)

    def steps(self, record: dict[str, Any]) -> Iterator[NewStep]:
        if isinstance(session := record.get("sessionId"), str):
            self.session = self.session or session
        if isinstance(folder := record.get("cwd"), str):
            self.folder = self.folder or folder
        match record:
            case {"isSidechain": True} | {"isMeta": True} | {"isCompactSummary": True}:
                pass
            case {"isApiErrorMessage": True, "message": {"content": content}}:
                yield NewStep(kind="system", text="\n".join(texts(content)), error=True)
            case {"type": "assistant", "message": {"content": content}}:
                yield from message_steps("assistant", content)
                yield from self.tool_blocks(content)
            case {"type": "user", "message": {"content": content}}:
                for step in self.tool_blocks(content):
                    yield step
                    if step.error and step.output.startswith(_REFUSED):
                        yield from message_steps("user", step.output.partition(_REASON)[2].strip())
                yield from _typed_by_user(record, content)
            case {"attachment": {"type": "queued_command", "prompt": content} as attachment}:
                yield from _typed_by_user(attachment, content)
            case _ if record.get("type") not in _BOOKKEEPING:
                raise UnknownRecord(record.get("type"))


def _typed_by_user(holder: dict[str, Any], content: object) -> Iterator[NewStep]:
    match holder:
        case {"origin": {"kind": kind}} if kind != "human":
            return
    yield from message_steps(
        "user", [text for text in texts(content) if not _NOT_TYPED.match(text)]
    )
