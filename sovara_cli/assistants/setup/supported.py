"""Where each assistant keeps its settings, and which of its events the hook is given."""

import json
import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sovara_cli.assistants.mcp.environment import SENSITIVE
from sovara_cli.assistants.setup.parts import (
    NEVER_BLOCK,
    FileParts,
    Hooks,
    JsonServer,
    TomlServer,
    skill_parts,
)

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
    also_reads: tuple[str, ...] = ()
    """Instruction files that it reads besides its own."""
    follows_imports: bool = False
    """Whether `@FILE` in its instruction file brings that file in."""
    finds_root: bool = False
    """Whether it uses the repository's settings when it is started in a subfolder."""

    @property
    def skill(self) -> FileParts:
        return skill_parts(self.skill_folder)

    @property
    def parts(self) -> FileParts:
        """All but the block of instructions, whose place depends on the other assistants."""
        return [(self.hook_file, self.hooks), *self.servers, *self.skill]

    def marked_hooks(self, mark: str) -> Hooks:
        """By its mark the hook tells one event that two entries got from a repeated call."""
        written = json.dumps(self.hooks.entries).replace(NEVER_BLOCK, f" {mark}{NEVER_BLOCK}")
        return replace(self.hooks, entries=json.loads(written))

    def instruction_file(self, root: Path) -> str:
        existing = (name for name in self.instruction_files if os.path.lexists(root / name))
        return next(existing, self.instruction_files[-1])

    def is_used(self, root: Path) -> bool:
        folder = f".{self.name}"
        places = [
            Path.home() / folder,
            *(root / s for s in (folder, self.hook_file, *self.telltale_files)),
        ]
        return bool(shutil.which(self.name)) or any(map(os.path.exists, places))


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
    "Stop": None,
}
_CODEX_EVENTS: dict[str, str | None] = {
    "SessionStart": None,
    "SubagentStart": None,
    "UserPromptSubmit": None,
    "PreToolUse": "Bash|apply_patch",
    "PostToolUse": "Bash|apply_patch",
    "Stop": None,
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
    "stop": None,
}
_GEMINI_CHANGES = "run_shell_command|write_file|replace"
_GEMINI_READS = "read_file|read_many_files|list_directory|glob|grep_search|search_file_content"
_GEMINI_EVENTS: dict[str, str | None] = {
    "BeforeAgent": None,
    "BeforeTool": f"^({_GEMINI_CHANGES})$",
    "AfterTool": f"^({_GEMINI_CHANGES}|{_GEMINI_READS})$",
    "PreCompress": "manual",
    "AfterAgent": None,
}
# Gemini CLI fills these in from its own environment. Without `:-`, an unset one stays as written.
_GEMINI_VARIABLES = {name: f"${{{name}:-}}" for name in SENSITIVE}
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
    "agentStop": None,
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
        follows_imports=True,
    ),
    Assistant(
        "codex",
        ".codex/hooks.json",
        Hooks(_entries("codex", _CODEX_EVENTS)),
        [(".codex/config.toml", TomlServer())],
        "In Codex, trust this project, then trust sovara's hooks in /hooks.",
        instruction_files=("AGENTS.override.md", "AGENTS.md"),
        finds_root=True,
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
        [(".gemini/settings.json", JsonServer(lenient=True, env=_GEMINI_VARIABLES))],
        "Start Gemini CLI here, and trust the folder.",
        instruction_files=("GEMINI.md",),
        telltale_files=("GEMINI.md",),
        follows_imports=True,
    ),
    Assistant(
        "copilot",
        ".github/hooks/sovara.json",
        Hooks(_entries("copilot", _COPILOT_EVENTS), versioned=True),
        [(".mcp.json", JsonServer()), (".vscode/mcp.json", JsonServer("servers", lenient=True))],
        "Start a new Copilot session here, and trust the folder.",
        instruction_files=(".github/copilot-instructions.md", "AGENTS.md"),
        telltale_files=(".github/copilot-instructions.md", ".github/instructions"),
        also_reads=("AGENTS.md", "CLAUDE.md"),
        finds_root=True,
    ),
]
ASSISTANTS = {assistant.name: assistant for assistant in _ASSISTANTS}


def chosen(names: tuple[str, ...], root: Path) -> list[Assistant]:
    """Those named; or else those used in this repository or on this computer; or else all."""
    if names:
        return [assistant for assistant in _ASSISTANTS if assistant.name in names]
    return [assistant for assistant in _ASSISTANTS if assistant.is_used(root)] or _ASSISTANTS
