"""Keeping a fork of a session, which sends its whole history, on the session's own provider."""

import json
import os
import sys
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from sovara_cli.assistants.transcripts import locations
from sovara_cli.assistants.transcripts.records import records
from sovara_wire.errors import Invalid

_CONFIRMATION = "SOVARA_ASK_PROVIDER"
ASK_IN_THE_SESSION = "Ask for findings in the session itself, and hand them in with --from."
# How each provider's message IDs begin. Claude Code records nothing else about the provider.
_MESSAGE_IDS = {"msg_bdrk_": "bedrock", "msg_vrtx_": "vertex", "msg_01": "anthropic"}
_CLAUDE_SWITCHES = (
    *("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "GATEWAY"),
    *("ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD"),
)
_ANTHROPIC_URL = "https://api.anthropic.com"
_MANAGED_FOLDERS = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": "C:/Program Files/ClaudeCode",
}


class ProviderAccess(NamedTuple):
    """What a fork needs to reach its session's provider."""

    arguments: list[str]
    environment: dict[str, str]
    is_public_service: bool
    """Whether that is Anthropic's or OpenAI's public service."""


def provider_access(assistant: str, session: str) -> ProviderAccess | None:
    """None if the session is not on this machine. Raises if a fork might go elsewhere."""
    is_claude = assistant == "claude"
    files = list((locations.claude_files if is_claude else locations.codex_files)(session))
    if not files:
        return None
    try:
        file = max(files, key=lambda file: file.stat().st_mtime_ns)
        return _claude_access(file, session) if is_claude else _codex_access(file)
    except (OSError, ValueError, AttributeError, TypeError) as error:
        raise _refusal(f"Its file or {assistant}'s settings can't be read ({error}).") from error


def _claude_access(file: Path, session: str) -> ProviderAccess:
    ran_on = None
    for record in _records(file):
        message = record.get("message", {})
        if record.get("type") == "assistant" and message.get("model") != "<synthetic>":
            message_id = message.get("id", "")
            known = (name for start, name in _MESSAGE_IDS.items() if message_id.startswith(start))
            ran_on = next(known, None)
    variables = _claude_variables(locations.claude_folder(session) or Path.cwd())
    goes_to = _claude_destination(variables)
    if goes_to not in (ran_on, os.environ.get(_CONFIRMATION)):
        past = f"It ran on {ran_on}" if ran_on else "Its file doesn't say which provider it ran on"
        raise _refusal(
            f"{past}, and Claude Code would now send it to {goes_to}.",
            f"If the session did run there, set {_CONFIRMATION}={goes_to}. If not, set Claude "
            "Code up as it was for the session.",
        )
    return ProviderAccess([], variables, goes_to == ran_on == "anthropic")


def _claude_variables(folder: Path) -> dict[str, str]:
    """Those that choose a provider. Each file of settings overrides what comes before it."""
    variables = dict(os.environ)
    for file in (
        locations.claude_home() / "settings.json",
        folder / ".claude/settings.json",
        folder / ".claude/settings.local.json",
        Path(_MANAGED_FOLDERS.get(sys.platform, "/etc/claude-code"), "managed-settings.json"),
    ):
        variables |= _settings(file, json.loads).get("env", {})
    names = ["ANTHROPIC_BASE_URL"]
    for switch in _CLAUDE_SWITCHES:
        names += [f"CLAUDE_CODE_USE_{switch}", f"ANTHROPIC_{switch}_BASE_URL"]
    return {name: str(variables[name]) for name in names if name in variables}


def _claude_destination(variables: dict[str, str]) -> str:
    """A provider's name, or the URL that stands in for it."""
    chosen = [
        variables.get(f"ANTHROPIC_{switch}_BASE_URL") or switch.lower()
        for switch in _CLAUDE_SWITCHES
        if variables.get(f"CLAUDE_CODE_USE_{switch}", "").lower() in ("1", "true", "yes", "on")
    ]
    url = (variables.get("ANTHROPIC_BASE_URL") or _ANTHROPIC_URL).rstrip("/")
    return ",".join(chosen) or ("anthropic" if url == _ANTHROPIC_URL else url)


def _codex_access(file: Path) -> ProviderAccess:
    """The fork runs without config.toml, so what that says of the provider is passed on."""
    provider = model = None
    for record in _records(file):
        match record:
            case {"type": "session_meta", "payload": {"model_provider": str(name)}}:
                provider = name
            case {"payload": {"thread_settings": {"model_provider_id": str(name)}}}:
                provider = name
            case {"type": "turn_context", "payload": {"model": str(name)}}:
                model = name
    if provider is None:
        raise _refusal("Its file doesn't say which provider it ran on.")
    settings = _codex_provider_settings(provider)
    is_public_service = (
        provider == "openai" and not settings and not os.environ.get("OPENAI_BASE_URL")
    )
    environment = _move_secrets_out(settings.get("model_providers", {}).get(provider, {}))
    settings["model_provider"] = provider
    if model:
        settings["model"] = model
    arguments = []
    for key, value in settings.items():
        arguments += ["-c", f"{key}={_inline(value).as_string()}"]
    return ProviderAccess(arguments, environment, is_public_service)


def _codex_provider_settings(provider: str) -> dict[str, Any]:
    """A session doesn't record its profile, so the profiles must agree on where a provider is."""

    def of_provider(config: dict[str, Any]) -> dict[str, Any]:
        if provider == "openai":
            urls = ("openai_base_url", "chatgpt_base_url")
            return {key: config[key] for key in urls if key in config}
        table = config.get("model_providers", {}).get(provider)
        return {"model_providers": {provider: table}} if table else {}

    home = locations.codex_home()
    settings = of_provider(_settings(home / "config.toml", tomllib.loads))
    for file in sorted(home.glob("*.config.toml")):
        in_profile = of_provider(_settings(file, tomllib.loads))
        if in_profile and not settings and provider != "openai":
            settings = in_profile
        elif in_profile and in_profile != settings:
            raise _refusal(f"It ran on {provider!r}, which {file} sets up in another way.")
    return settings


def _move_secrets_out(table: dict[str, Any]) -> dict[str, str]:
    """Into environment variables, since a command line is visible to a machine's other users."""
    environment = {}
    if token := table.pop("experimental_bearer_token", None):
        environment[table.setdefault("env_key", "SOVARA_CODEX_TOKEN")] = token
    for number, (header, value) in enumerate(table.pop("http_headers", {}).items()):
        variable = f"SOVARA_CODEX_HEADER_{number}"
        environment[variable] = value
        table.setdefault("env_http_headers", {}).setdefault(header, variable)
    return environment


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return tomlkit.item(value)
    table = tomlkit.inline_table()
    table.update({key: _inline(item) for key, item in value.items()})
    return table


def _settings(file: Path, parse: Callable[[str], dict[str, Any]]) -> dict[str, Any]:
    return parse(file.read_text(encoding="utf-8-sig")) if file.is_file() else {}


def _records(file: Path) -> Iterator[dict[str, Any]]:
    with file.open("rb") as opened:
        yield from (
            line for line in records(opened, str(file), Counter()) if isinstance(line, dict)
        )


def _refusal(reason: str, hint: str = ASK_IN_THE_SESSION) -> Invalid:
    return Invalid(f"The session was not sent to any model. {reason}", hint=hint)
