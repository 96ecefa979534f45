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


def _entries(
    host: str, events: str, matched_events: str, matcher: str, timeout: int = _TIMEOUT_SECONDS
) -> dict[str, dict[str, Any]]:
    def entry(event: str) -> dict[str, Any]:
        command = f"sovara hook {host}{NEVER_BLOCK}"
        if host == "cursor":
            return {"command": command, "timeout": timeout}
        if host == "copilot":
            command = f"sovara hook {host} {event}{NEVER_BLOCK}"
            return {
                "type": "command",
                "bash": command,
                "powershell": command,
                "timeoutSec": timeout,
            }
        return {"hooks": [{"type": "command", "command": command, "timeout": timeout}]}

    return {event: entry(event) for event in events.split()} | {
        event: {"matcher": matcher, **entry(event)} for event in matched_events.split()
    }


_ASSISTANTS = [
    Assistant(
        "claude",
        ".claude/settings.json",
        Hooks(
            _entries(
                "claude",
                "SessionStart SubagentStart UserPromptSubmit",
                "PreToolUse PostToolUseFailure",
                "Bash|PowerShell|Edit|MultiEdit|Write|NotebookEdit",
            )
        ),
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
        Hooks(
            _entries(
                "codex",
                "SessionStart SubagentStart UserPromptSubmit",
                "PreToolUse PostToolUse",
                "Bash|apply_patch",
            )
        ),
        [(".codex/config.toml", TomlServer())],
        "In Codex, trust this project, then trust sovara's hooks in /hooks.",
        instruction_files=("AGENTS.override.md", "AGENTS.md"),
    ),
    Assistant(
        "cursor",
        ".cursor/hooks.json",
        Hooks(
            _entries(
                "cursor",
                "sessionStart beforeSubmitPrompt preCompact",
                "postToolUse postToolUseFailure",
                "Shell|Write|Delete",
            ),
            versioned=True,
        ),
        [(".cursor/mcp.json", JsonServer())],
        "Open a new Cursor chat here, and enable the sovara MCP server.",
        telltale_files=(".cursorrules",),
    ),
    Assistant(
        "gemini",
        ".gemini/settings.json",
        Hooks(
            _entries(
                "gemini",
                "BeforeAgent",
                "AfterTool",
                "^(run_shell_command|write_file|replace)$",
                timeout=_TIMEOUT_SECONDS * 1_000,
            )
            | _entries("gemini", "", "PreCompress", "manual", timeout=_TIMEOUT_SECONDS * 1_000),
            lenient=True,
        ),
        [(".gemini/settings.json", JsonServer(lenient=True))],
        "Start Gemini CLI here, and trust the folder.",
        instruction_files=("GEMINI.md",),
        telltale_files=("GEMINI.md",),
    ),
    Assistant(
        "copilot",
        ".github/hooks/sovara.json",
        Hooks(
            _entries(
                "copilot",
                "sessionStart userPromptTransformed preCompact",
                "postToolUse postToolUseFailure",
                "bash|powershell|create|edit|str_replace_editor|apply_patch",
            ),
            versioned=True,
        ),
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
