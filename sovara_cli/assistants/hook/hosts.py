"""One adapter for each host: its events in, and its replies out. No reply grants a permission."""

import json

from sovara_cli.assistants.hook.event import Event, Reply
from sovara_cli.assistants.hook.payloads import (
    as_object,
    copilot_failed_output,
    failed_output,
    recorded,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sovara_cli.assistants.hook.payloads import Payload

_INTERRUPTED = 130
_GEMINI_ESCAPES = "In this text, &lt; stands for a less-than sign and &gt; for a greater-than sign."


class Claude:
    empty_reply = ""
    """What to print when there is nothing to say."""
    can_ask = True
    """Whether it will ask the person about a call when we say so."""

    def folder(self, payload: "Payload") -> str:
        return str(payload.get("cwd") or "")

    def read(self, payload: "Payload", name: str) -> Event:
        event = Event(name, payload.get("session_id"))
        event.agent = str(payload.get("agent_id") or "")
        if name in ("SessionStart", "SubagentStart"):
            event.retrieves, event.starts_subagent = True, name == "SubagentStart"
            event.resets_session = payload.get("source") in ("compact", "clear")
        elif name == "PostCompact":
            event.resets_session = True
        elif name == "UserPromptSubmit":
            event.prompt(payload.get("prompt"))
        elif name == "PreToolUse":
            _read_tool_call(event, payload)
            event.can_refuse = True
            event.turn = self.turn(payload) if event.retrieves else ""
            # It loads a folder's rule files after such a command, as after its own tool's read.
            if event.shell and event.shell.is_lone_read:
                event.tool_read_files = event.actions.read
        elif name == "PostToolUseFailure" and not payload.get("is_interrupt"):
            _read_tool_call(event, payload)
            event.failure(payload.get("error"))
            event.retrieves = event.failed
        elif name == "Stop":
            event.stops = _is_first_stop(payload)
        return event

    def turn(self, payload: "Payload") -> str:
        """The ID of the model's reply that made the call, which only the transcript has."""
        return str(recorded(payload, "message", "id") or "")

    def output(self, event: Event, payload: "Payload", reply: Reply) -> str:
        if reply.stop_question:
            return json.dumps(self.go_on(payload, reply.stop_question))
        fields = self.reply(event, payload, reply)
        return json.dumps(fields) if fields else ""

    def go_on(self, payload: "Payload", question: str) -> "Payload":
        """The reply to a stop event that gives the model one more turn."""
        # It would show a decision to block as the hook's error.
        return {"hookSpecificOutput": {"hookEventName": "Stop", "additionalContext": question}}

    def reply(self, event: Event, payload: "Payload", reply: Reply) -> "Payload":
        fields = _decision(reply)
        if reply.context and not reply.refuses:
            fields["additionalContext"] = reply.context
        output = {"hookSpecificOutput": {"hookEventName": event.name, **fields}} if fields else {}
        return output | _system_message(reply.notice)


class Codex(Claude):
    """It has no failure event, and only its transcript holds a shell command's exit code."""

    # It takes `ask` for a failed hook, and runs the call.
    can_ask = False

    def turn(self, payload: "Payload") -> str:
        """Its `turn_id` spans all the replies to a prompt."""
        return ""

    def go_on(self, payload: "Payload", question: str) -> "Payload":
        return {"decision": "block", "reason": question}

    def read(self, payload: "Payload", name: str) -> Event:
        event = super().read(payload, name)
        # A patch that is applied through the shell is announced again as a call of its own.
        event.parent_call_id = str(payload.get("parent_tool_use_id") or "")
        if name == "PostToolUse":
            _read_tool_call(event, payload)
            response = payload.get("tool_response")
            code = recorded(payload, "payload", "item", "exit_code") if event.shell else None
            if code is None and (error := failed_output(response)):
                event.failure(error)
            elif code and code != _INTERRUPTED:
                event.failure(response)
            event.retrieves = event.failed
        return event


class Gemini(Claude):
    """It can refuse a call before it runs, but takes context only after."""

    empty_reply = "{}"
    # With nobody there, `ask` makes it wait for ever, and its events don't say who is there.
    can_ask = False

    def read(self, payload: "Payload", name: str) -> Event:
        event = Event(name, payload.get("session_id"))
        # The automatic PreCompress fires before every model call, whether or not it compresses.
        event.resets_session = name == "PreCompress" and payload.get("trigger") == "manual"
        if name == "BeforeAgent":
            event.prompt(payload.get("prompt"))
        elif name == "BeforeTool":
            _read_tool_call(event, payload)
            event.can_refuse, event.shown = True, False
        elif name == "AfterTool":
            _read_tool_call(event, payload)
            given = as_object(payload.get("tool_response"))
            if error := given.get("error"):
                event.failure(as_object(error).get("message", error))
            elif event.shell and (output := failed_output(given.get("llmContent"))):
                # The display is the output without the wrapping that the model gets.
                display = given.get("returnDisplay")
                event.failure(display if display and isinstance(display, str) else output)
        elif name == "AfterAgent":
            # It fires after a cancelled turn too, with these words for the missing answer.
            has_answer = payload.get("prompt_response") != "[no response text]"
            event.stops = has_answer and _is_first_stop(payload)
        return event

    def go_on(self, payload: "Payload", question: str) -> "Payload":
        return {"decision": "deny", "reason": question}

    def reply(self, event: Event, payload: "Payload", reply: Reply) -> "Payload":
        if reply.refuses:
            return {"decision": "deny", "reason": reply.context}
        # It escapes these two signs in context, though not in a refusal's reason.
        if "<" in reply.context or ">" in reply.context:
            reply.context = f"{_GEMINI_ESCAPES}\n{reply.context}"
        return super().reply(event, payload, reply)


class Cursor(Claude):
    empty_reply = "{}"
    # It accepts `ask` before a tool, but runs the call all the same.
    can_ask = False

    def folder(self, payload: "Payload") -> str:
        roots = payload.get("workspace_roots")
        first_root = str(roots[0]) if isinstance(roots, list) and roots else ""
        folder = super().folder(payload) or first_root
        # On Windows a root is written /c:/work.
        return folder[1:] if folder.startswith("/") and folder[2:3] == ":" else folder

    def read(self, payload: "Payload", name: str) -> Event:
        event = Event(name, payload.get("conversation_id") or payload.get("session_id"))
        kind = name.lower()
        stopped = payload.get("is_interrupt") or payload.get("failure_type") == "permission_denied"
        event.retrieves = kind == "sessionstart"
        event.resets_session = kind == "precompact"
        if kind in ("beforesubmitprompt", "userpromptsubmit"):
            event.prompt(payload.get("prompt"))
        elif kind in ("pretooluse", "posttooluse"):
            _read_tool_call(event, payload)
            # Only later events are documented to take context, so they still get their turn.
            event.shown = kind == "posttooluse"
            event.can_refuse = not event.shown
            if event.shell and (error := failed_output(as_object(payload.get("tool_output")))):
                event.failure(error)
        elif kind == "posttoolusefailure" and not stopped:
            _read_tool_call(event, payload)
            event.failure(payload.get("error_message"))
        elif kind == "stop":
            event.stops = payload.get("status") == "completed" and not payload.get("loop_count")
        return event

    def go_on(self, payload: "Payload", question: str) -> "Payload":
        return {"followup_message": question}

    def reply(self, event: Event, payload: "Payload", reply: Reply) -> "Payload":
        if reply.refuses:
            # Some of its releases give the model only the message that is meant for the user.
            messages = dict.fromkeys(("agent_message", "user_message"), reply.context)
            return {"permission": "deny", **messages}
        # A hook has no way to address the person.
        if reply.notice:
            reply.add(f"Tell the user this once, in one line: {reply.notice}")
        context = reply.context
        return {"additional_context": context} if context else {}


class Copilot(Claude):
    """The CLI and VS Code, which read the same files but differ in events and in replies."""

    empty_reply = "{}"

    def read(self, payload: "Payload", name: str) -> Event:
        session = payload.get("sessionId") or payload.get("session_id")
        event = Event(name or _copilot_event(payload), session)
        kind = event.name.lower()
        event.retrieves = kind == "sessionstart"
        event.dropped_rule_files = event.retrieves  # A session that is resumed starts again.
        event.resets_session = kind == "precompact"
        if kind in ("userprompttransformed", "userpromptsubmitted", "userpromptsubmit"):
            event.prompt(payload.get("prompt") or payload.get("transformedPrompt"))
        elif kind in ("pretooluse", "posttooluse", "posttoolusefailure"):
            arguments = payload.get("toolArgs") or payload.get("tool_input")
            tool = payload.get("toolName") or payload.get("tool_name")
            event.tool(tool, as_object(arguments) or arguments, payload.get("tool_use_id"))
            if kind == "posttoolusefailure":
                event.failure(payload.get("error"))
            elif event.shell and (error := copilot_failed_output(payload)):
                event.failure(error)
        elif kind in ("agentstop", "stop"):
            reason = payload.get("stopReason") or payload.get("stop_reason") or "end_turn"
            event.stops = reason == "end_turn" and _is_first_stop(payload)
        event.can_refuse = kind == "pretooluse"
        if kind in ("pretooluse", "userpromptsubmit", "userpromptsubmitted"):
            event.shown = is_vs_code(payload)
        if "toolName" in payload:
            event.turn = str(payload.get("timestamp") or "")
        return event

    def go_on(self, payload: "Payload", question: str) -> "Payload":
        decision = {"decision": "block", "reason": question}
        if is_vs_code(payload):
            # The CLI's event names its transcript too, when it comes from Claude Code's settings.
            return decision | {"hookSpecificOutput": {"hookEventName": "Stop", **decision}}
        return decision

    def output(self, event: Event, payload: "Payload", reply: Reply) -> str:
        output = super().output(event, payload, reply)
        if reply.notice and not event.name[0].isupper():
            # The CLI ignores `systemMessage`, but prints a line of progress.
            progress = json.dumps({"type": "progress", "message": reply.notice})
            return f"{progress}\n{output or self.empty_reply}"
        return output

    def reply(self, event: Event, payload: "Payload", reply: Reply) -> "Payload":
        for_vs_code = super().reply(event, payload, reply) if event.name[0].isupper() else {}
        if is_vs_code(payload):
            return for_vs_code
        context = "" if reply.refuses else reply.context
        if context and isinstance(prompt := payload.get("transformedPrompt"), str):
            return {"modifiedTransformedPrompt": f"{prompt}\n\n{context}"}
        return _decision(reply) | ({"additionalContext": context} if context else {}) | for_vs_code


HOSTS = {
    "claude": Claude(),
    "codex": Codex(),
    "cursor": Cursor(),
    "gemini": Gemini(),
    "copilot": Copilot(),
}


def real_host(named: str, payload: "Payload") -> str:
    """Cursor and Copilot also run the hooks in Claude Code's settings, with their own events."""
    if named == "claude" and ("cursor_version" in payload or "conversation_id" in payload):
        return "cursor"
    if named == "claude" and "timestamp" in payload and "permission_mode" not in payload:
        return "copilot"
    return named


def is_vs_code(payload: "Payload") -> bool:
    """Of Copilot's two hosts, only it names the call and the transcript."""
    is_named = "hook_event_name" in payload or "hookEventName" in payload
    return is_named and ("tool_use_id" in payload or "transcript_path" in payload)


def _is_first_stop(payload: "Payload") -> bool:
    """Not a subagent's, and not the end of a turn that a hook has already prolonged."""
    return not any(map(payload.get, ("stop_hook_active", "agent_id", "agentId")))


def _decision(reply: Reply) -> "Payload":
    if reply.refuses:
        return {"permissionDecision": "deny", "permissionDecisionReason": reply.context}
    if reply.question:
        return {"permissionDecision": "ask", "permissionDecisionReason": reply.question}
    return {}


def _system_message(notice: str) -> "Payload":
    return {"systemMessage": notice} if notice else {}


def _read_tool_call(event: Event, payload: "Payload") -> None:
    event.tool(payload.get("tool_name"), payload.get("tool_input"), payload.get("tool_use_id"))


def _copilot_event(payload: "Payload") -> str:
    """Its camelCase events don't name themselves."""
    event_by_key = {
        "stopReason": "agentStop",
        "transformedPrompt": "userPromptTransformed",
        "error": "postToolUseFailure",
        "toolResult": "postToolUse",
        "toolName": "preToolUse",
        "source": "sessionStart",
        "trigger": "preCompact",
        "prompt": "userPromptSubmitted",
    }
    return next((name for key, name in event_by_key.items() if key in payload), "")
