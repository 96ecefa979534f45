"""Where each assistant keeps its settings, and which of its events the hook is given."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sovara_cli.assistants.setup.parts import (
    NEVER_BLOCK,
    Hooks,
    Instructions,
    JsonServer,
    Part,
    Skill,
    TomlServer,
)

FileParts = list[tuple[str, Part]]
"""Each part, with the name of the file that it goes into."""
# Well past the hook's own deadline, since PowerShell alone can take a second to start.
_TIMEOUT_SECONDS = 10


@dataclass
class Assistant:
    name: str
    hook_file: str
    hooks: Hooks
    servers: FileParts
    first_use: str
    """What the user must do before its hook fires."""
    instruction_files: tuple[str, ...] = ("AGENTS.md",)
    """sovara adds its block to the first of these that exists, or else creates the last."""
    skill_folder: str = ".agents"
    telltale_files: tuple[str, ...] = ()
    """Besides its own folder, files that show that a repository uses this assistant."""

    @property
    def skill(self) -> FileParts:
        return [(f"{self.skill_folder}/skills/sovara/SKILL.md", Skill())]

    def parts(self, root: Path) -> FileParts:
        existing = (name for name in self.instruction_files if os.path.lexists(root / name))
        return self._with(next(existing, self.instruction_files[-1]))

    def possible_parts(self) -> FileParts:
        return self._with(*self.instruction_files)

    def is_used(self, root: Path) -> bool:
        folder = f".{self.name}"
        places = [
            Path.home() / folder,
            *(root / s for s in (folder, self.hook_file, *self.telltale_files)),
        ]
        return bool(shutil.which(self.name)) or any(map(os.path.exists, places))

    def _with(self, *instruction_files: str) -> FileParts:
        instructions: FileParts = [(name, Instructions()) for name in instruction_files]
        return [(self.hook_file, self.hooks), *self.servers, *self.skill, *instructions]


def _entries(host: str, matchers: dict[str, str | None]) -> dict[str, dict[str, Any]]:
    """An entry for each event. Its matcher, if it has one, names the tools that it is for."""
    return {
        event: ({"matcher": matcher} if matcher else {}) | _entry(host, event)
        for event, matcher in matchers.items()
    }


def _entry(host: str, event: str) -> dict[str, Any]:
    command = f"sovara hook {host}{NEVER_BLOCK}"
    timeout = _TIMEOUT_SECONDS * 1_000 if host == "gemini" else _TIMEOUT_SECONDS
    if host == "cursor":
        return {"command": command, "timeout": timeout}
    if host == "copilot":
        command = f"sovara hook {host} {event}{NEVER_BLOCK}"
        return {"type": "command", "bash": command, "powershell": command, "timeoutSec": timeout}
    return {"hooks": [{"type": "command", "command": command, "timeout": timeout}]}


_CLAUDE_CHANGES = "Bash|PowerShell|Edit|MultiEdit|Write|NotebookEdit"
_CLAUDE_EVENTS: dict[str, str | None] = {
    "SessionStart": None,
    "SubagentStart": None,
    "UserPromptSubmit": None,
    # Only the call that starts a subagent holds its task.
    "PreToolUse": f"{_CLAUDE_CHANGES}|Read|Grep|Glob|Agent|Task",
    "PostToolUseFailure": _CLAUDE_CHANGES,
}
_CODEX_EVENTS: dict[str, str | None] = {
    "SessionStart": None,
    "SubagentStart": None,
    "UserPromptSubmit": None,
    "PreToolUse": "Bash|apply_patch",
    "PostToolUse": "Bash|apply_patch",
}
# These three hosts can refuse a call before it runs, but take context only after it.
_CURSOR_CHANGES = "Shell|Write|Delete"
_CURSOR_EVENTS: dict[str, str | None] = {
    "sessionStart": None,
    "beforeSubmitPrompt": None,
    "preCompact": None,
    "preToolUse": _CURSOR_CHANGES,
    "postToolUse": f"{_CURSOR_CHANGES}|Read|Grep",
    "postToolUseFailure": _CURSOR_CHANGES,
}
_GEMINI_CHANGES = "run_shell_command|write_file|replace"
_GEMINI_READS = "read_file|read_many_files|list_directory|glob|grep_search|search_file_content"
_GEMINI_EVENTS: dict[str, str | None] = {
    "BeforeAgent": None,
    "BeforeTool": f"^({_GEMINI_CHANGES})$",
    "AfterTool": f"^({_GEMINI_CHANGES}|{_GEMINI_READS})$",
    "PreCompress": "manual",
}
_COPILOT_CHANGES = "bash|powershell|create|edit|str_replace_editor|apply_patch"
_COPILOT_EVENTS: dict[str, str | None] = {
    "sessionStart": None,
    # VS Code takes context at the first of these two, and the CLI at the second.
    "userPromptSubmitted": None,
    "userPromptTransformed": None,
    "preCompact": None,
    "preToolUse": _COPILOT_CHANGES,
    "postToolUse": f"{_COPILOT_CHANGES}|view|grep|rg|glob",
    "postToolUseFailure": _COPILOT_CHANGES,
}

_ASSISTANTS = [
    Assistant(
        "claude",
        ".claude/settings.json",
        Hooks(_entries("claude", _CLAUDE_EVENTS)),
        [(".mcp.json", JsonServer())],
        "Start a new Claude Code session here, and approve the sovara MCP server.",
        # A new CLAUDE.md would hide AGENTS.md, now or when someone adds one.
        instruction_files=("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"),
        skill_folder=".claude",
        telltale_files=("CLAUDE.md",),
    ),
    Assistant(
        "codex",
        ".codex/hooks.json",
        Hooks(_entries("codex", _CODEX_EVENTS)),
        [(".codex/config.toml", TomlServer())],
        "In Codex, trust this project, then trust sovara's hooks in /hooks.",
        instruction_files=("AGENTS.override.md", "AGENTS.md"),
    ),
    Assistant(
        "cursor",
        ".cursor/hooks.json",
        Hooks(_entries("cursor", _CURSOR_EVENTS), versioned=True),
        [(".cursor/mcp.json", JsonServer())],
        "Open a new Cursor chat here, and enable the sovara MCP server.",
        telltale_files=(".cursorrules",),
    ),
    Assistant(
        "gemini",
        ".gemini/settings.json",
        Hooks(_entries("gemini", _GEMINI_EVENTS), lenient=True),
        [(".gemini/settings.json", JsonServer(lenient=True))],
        "Start Gemini CLI here, and trust the folder.",
        instruction_files=("GEMINI.md",),
        telltale_files=("GEMINI.md",),
    ),
    Assistant(
        "copilot",
        ".github/hooks/sovara.json",
        Hooks(_entries("copilot", _COPILOT_EVENTS), versioned=True),
        [(".mcp.json", JsonServer()), (".vscode/mcp.json", JsonServer("servers", lenient=True))],
        "Start a new Copilot session here, and trust the folder.",
        instruction_files=(".github/copilot-instructions.md", "AGENTS.md"),
        telltale_files=(".github/copilot-instructions.md", ".github/instructions"),
    ),
]
ASSISTANTS = {assistant.name: assistant for assistant in _ASSISTANTS}


def chosen(names: tuple[str, ...], root: Path) -> list[Assistant]:
    """Those named; or else those used in this repository or on this computer; or else all."""
    if names:
        return [assistant for assistant in _ASSISTANTS if assistant.name in names]
    return [assistant for assistant in _ASSISTANTS if assistant.is_used(root)] or _ASSISTANTS
