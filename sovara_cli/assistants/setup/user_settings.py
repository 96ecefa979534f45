"""Each assistant's settings for this user, which hold in every repository and subfolder."""

import os
import tomllib
from contextlib import suppress
from pathlib import Path

from sovara_cli.assistants.setup.json_text import JsonText
from sovara_cli.assistants.setup.parts import FileParts, JsonServer, TomlServer, skill_parts
from sovara_cli.assistants.setup.supported import Assistant
from sovara_cli.assistants.transcripts.locations import claude_home, codex_home

PLUGIN_HOOKS = {"claude": "hooks/hooks.json", "codex": "hooks/codex.json"}
"""Within the plugin, for the assistants that install it."""
_PLUGIN_ID = "sovara@sovara"


def hook_file(assistant: Assistant) -> str:
    # It has the name that it has in a repository.
    return str(_folder(assistant) / assistant.hook_file.partition("/")[2])


def skill(assistant: Assistant) -> FileParts:
    folder = claude_home() if assistant.name == "claude" else Path.home() / ".agents"
    return skill_parts(str(folder))


def parts(assistant: Assistant) -> FileParts:
    hooks = assistant.marked_hooks("--user")
    return [(hook_file(assistant), hooks), *_servers(assistant), *skill(assistant)]


def has_plugin_hooks(assistant: Assistant) -> bool:
    """Whether sovara's plugin is enabled, in a copy that is new enough to have hooks."""
    if assistant.name not in PLUGIN_HOOKS:
        return False
    folder = _folder(assistant)
    if not _plugin_hook_files(assistant):
        return False
    try:
        if assistant.name == "claude":
            settings = JsonText((folder / "settings.json").read_text(encoding="utf-8-sig"))
            return settings.get(("enabledPlugins", _PLUGIN_ID), object) is True
        config = tomllib.loads((folder / "config.toml").read_text(encoding="utf-8-sig"))
        return config["plugins"][_PLUGIN_ID]["enabled"] is True
    except (OSError, ValueError, LookupError, TypeError):
        return False


def events_that_plugin_lacks(assistant: Assistant) -> list[str]:
    """Those that no installed copy of the plugin gives to the hook."""
    registered: set[str] = set()
    for file in _plugin_hook_files(assistant):
        with suppress(OSError, ValueError):
            registered.update(JsonText(file.read_text(encoding="utf-8-sig")).get(("hooks",), dict))
    return [event for event in assistant.hooks.entries if event not in registered]


def _plugin_hook_files(assistant: Assistant) -> list[Path]:
    pattern = f"plugins/cache/sovara/sovara/*/{PLUGIN_HOOKS[assistant.name]}"
    return list(_folder(assistant).glob(pattern))


def _folder(assistant: Assistant) -> Path:
    match assistant.name:
        case "claude":
            return claude_home()
        case "codex":
            return codex_home()
        case "gemini":
            return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"
        case "copilot":
            return Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot")
    return Path.home() / f".{assistant.name}"


def _servers(assistant: Assistant) -> FileParts:
    match assistant.name:
        case "claude":
            folder = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home())
            return [(str(folder / ".claude.json"), JsonServer())]
        case "codex":
            return [(str(_folder(assistant) / "config.toml"), TomlServer())]
        case "gemini":
            return [(hook_file(assistant), server) for _, server in assistant.servers]
        case "copilot":
            return [(str(_folder(assistant) / "mcp-config.json"), JsonServer())]
    # Cursor would start the server outside the repository, where it knows no project.
    return []
