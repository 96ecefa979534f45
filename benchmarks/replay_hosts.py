"""Stand-ins for two assistants: the rule files that each loads, and the hooks that it runs.

They follow what the real ones did under `scripts/delivery`, and use none of sovara's code.
"""

import html
import json
import os
import re
import shlex
import subprocess
import uuid
from dataclasses import dataclass
from pathlib import Path

# A call that is still refused after this many attempts is given up.
MOST_ATTEMPTS = 5
_IMPORT = re.compile(r"(?<!\S)@(\S+)")
_PRINTS_A_FILE = re.compile(r"(cat|head|tail|sed -n|grep|rg) ")
_COMMENT = re.compile(r"^<!--.*?-->", re.DOTALL | re.MULTILINE)
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)


@dataclass
class Shown:
    """Text that reached the model."""

    source: str
    """`file` if the host loaded it, `hook` for added context, or `pause` for a refusal's reason."""
    before: int
    """The index of the first action that had not yet run."""
    text: str


class Session:
    """One task, in one assistant. Without an environment it runs no hooks: the files alone."""

    def __init__(self, root, environment=None):
        self.root, self.environment = root, environment
        self.shown = []
        self._id, self._loaded, self._hooks = str(uuid.uuid4()), set(), {}
        if environment:
            self._hooks = json.loads((root / self.settings).read_text())["hooks"]

    def play(self, task):
        self._load_folder(self.root, 0)
        self._add_context(self._fire("SessionStart", "startup", source="startup"), 0)
        self._add_context(self._fire(self.prompt_event, None, prompt=task["prompt"]), 0)
        for index, action in enumerate(task["actions"]):
            self._act(index, action)
        return self.shown

    def _act(self, index, action):
        tool, arguments = self._call(action)
        for attempt in range(MOST_ATTEMPTS):
            call = {"tool_name": tool, "tool_input": arguments, **self._call_id(index, attempt)}
            replies = self._fire(self.before_event, tool, **call)
            reasons = [reason for reason in map(self._refusal, replies) if reason]
            if not reasons:
                break
            self.shown.append(Shown("pause", index, "\n".join(reasons)))
        else:
            return
        if not self.shows_context_from_before:
            replies = []
        replies += self._fire(self.after_event, tool, **call, tool_response={})
        self._add_context(replies, index + 1)
        if opened := self._opened_file(action):
            for folder in reversed(Path(opened).parents):
                self._load_folder(self.root / folder, index + 1)

    def _fire(self, event, subject, **fields):
        payload = {"hook_event_name": event, "session_id": self._id, "cwd": str(self.root)}
        commands = [
            hook["command"]
            for entry in self._hooks.get(event, [])
            if subject is None or _matches(entry.get("matcher"), subject)
            for hook in entry["hooks"]
        ]
        replies = []
        for command in commands:
            output = subprocess.check_output(
                ["sh", "-c", command],
                input=json.dumps(payload | self.common_fields | fields),
                cwd=self.root,
                env=self.environment | {self.root_variable: str(self.root)},
                text=True,
            )
            replies.append(json.loads(output or "{}"))
        return replies

    def _add_context(self, replies, before):
        for reply in replies:
            if text := reply.get("hookSpecificOutput", {}).get("additionalContext"):
                self.shown.append(Shown("hook", before, self._as_shown(text)))

    def _load(self, file, before):
        if not file.is_file() or file.resolve() in self._loaded:
            return
        self._loaded.add(file.resolve())
        text = file.read_text()
        if self.drops_comments:
            text = _COMMENT.sub("", text)
        self.shown.append(Shown("file", before, text))
        for imported in _IMPORT.findall(_CODE.sub("", text)):
            self._load(file.parent / imported, before)


class Claude(Session):
    name, label = "claude", "Claude Code"
    settings, root_variable = ".claude/settings.json", "CLAUDE_PROJECT_DIR"
    prompt_event, before_event, after_event = "UserPromptSubmit", "PreToolUse", "PostToolUse"
    common_fields = {"permission_mode": "acceptEdits"}  # noqa: RUF012
    shows_context_from_before = True
    drops_comments = True

    def _opened_file(self, action):
        """It also notices a lone command that prints one file."""
        if action["tool"] != "bash":
            return action["path"]
        command = action["command"]
        if not _PRINTS_A_FILE.match(command):
            return None
        words = list(shlex.shlex(command, posix=True, punctuation_chars=True))
        files = [word for word in words if os.path.isfile(self.root / word)]  # noqa: PTH113
        is_lone = not {"|", "&&", ";"} & set(words)
        return files[0] if is_lone and len(files) == 1 else None

    def _load_folder(self, folder, before):
        if (self.root / ".claude/rules").exists():
            raise NotImplementedError("The stand-in for Claude Code doesn't load .claude/rules.")
        own = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"]
        has_own = any((self.root / name).exists() for name in own)
        for name in own if has_own else ["AGENTS.md"]:
            self._load(folder / name, before)

    def _call(self, action):
        if action["tool"] == "bash":
            return "Bash", {"command": action["command"]}
        tools = {"read": "Read", "edit": "Edit", "write": "Write"}
        return tools[action["tool"]], _file_arguments(self.root, action)

    def _call_id(self, index, attempt):
        return {"tool_use_id": f"call{index}_{attempt}"}

    def _refusal(self, reply):
        decision = reply.get("hookSpecificOutput", {})
        if decision.get("permissionDecision") == "deny":
            return decision["permissionDecisionReason"]
        return None

    def _as_shown(self, text):
        # It keeps only a preview of a longer text.
        return text if len(text) <= 10_000 else text[:2_000]


class Gemini(Session):
    name, label = "gemini", "Gemini CLI"
    settings, root_variable = ".gemini/settings.json", "GEMINI_PROJECT_DIR"
    prompt_event, before_event, after_event = "BeforeAgent", "BeforeTool", "AfterTool"
    common_fields = {"timestamp": "2026-01-01T00:00:00.000Z"}  # noqa: RUF012
    shows_context_from_before = False
    drops_comments = False

    def _opened_file(self, action):
        return action.get("path")

    def _load_folder(self, folder, before):
        self._load(folder / "GEMINI.md", before)

    def _call(self, action):
        if action["tool"] == "bash":
            return "run_shell_command", {"command": action["command"]}
        tools = {"read": "read_file", "edit": "replace", "write": "write_file"}
        return tools[action["tool"]], _file_arguments(self.root, action)

    def _call_id(self, index, attempt):
        return {}

    def _refusal(self, reply):
        return reply["reason"] if reply.get("decision") in ("deny", "block") else None

    def _as_shown(self, text):
        # It escapes angle brackets, which a model reads through.
        return html.unescape(text)


def _file_arguments(root, action):
    arguments = {"file_path": str(root / action["path"])}
    if action["tool"] == "edit":
        return arguments | {"old_string": "pass", "new_string": action["text"]}
    if action["tool"] == "write":
        return arguments | {"content": action["text"]}
    return arguments


def _matches(matcher, subject):
    if not matcher or matcher == "*":
        return True
    if re.fullmatch(r"[\w|]+", matcher):
        return subject in matcher.split("|")
    return bool(re.search(matcher, subject))
