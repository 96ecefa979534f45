"""Claude Code's session files."""

import re
from collections.abc import Iterator
from typing import Any

from sovara_cli.assistants.transcripts import rewinds
from sovara_cli.assistants.transcripts.reader import Reader, UnknownRecord, message_steps
from sovara_wire.step_text import texts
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
# These manage the session, and ask nothing of the model. A skill's command is a request.
_SESSION_COMMAND = re.compile(
    r"/(add-dir|agents|branch|clear|compact|config|context|copy|cost|doctor|effort|exit|export"
    r"|fast|help|hooks|ide|login|logout|mcp|memory|model|permissions|plugin|reload-plugins|rename"
    r"|resume|rewind|skills|status|tasks|theme|usage)(\s|$)"
)
_REFUSED, _REASON = "The user doesn't want to proceed", "the user said:"


class Claude(Reader):
    source = "claude"
    rewound = staticmethod(rewinds.in_claude)

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        is_message = record.get("type") in ("user", "assistant")
        return "role" not in record and (is_message or _is_bookkeeping(record))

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
            case _ if not _is_bookkeeping(record):
                raise UnknownRecord(record.get("type"))


def _is_bookkeeping(record: dict[str, Any]) -> bool:
    """New kinds of note about the session come with most releases. A turn has a uuid."""
    kind = record.get("type")
    is_turn = kind in ("user", "assistant") or ("uuid" in record and "message" in record)
    return kind in _BOOKKEEPING or ("sessionId" in record and kind is not None and not is_turn)


def _typed_by_user(holder: dict[str, Any], content: object) -> Iterator[NewStep]:
    match holder:
        case {"origin": {"kind": kind}} if kind != "human":
            return
    typed = (_without_markup(text) for text in texts(content) if not _NOT_TYPED.match(text))
    yield from message_steps("user", [text for text in typed if not _SESSION_COMMAND.match(text)])


def _without_markup(text: str) -> str:
    """A slash command as it was typed."""
    if not text.lstrip().startswith(("<command-name>", "<command-message>")):
        return text
    name = text.partition("<command-name>")[2].partition("</command-name>")[0]
    arguments = text.partition("<command-args>")[2].rpartition("</command-args>")[0]
    return f"{name} {arguments}".strip()
