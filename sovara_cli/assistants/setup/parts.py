"""The kinds of thing that sovara puts into a file.

Each turns a file's text into the text with it or without it. A missing file is "", and a file
that can't be merged into raises ValueError.
"""

import json
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import tomlkit
from markdown_it import MarkdownIt

from sovara_cli.assistants.mcp.environment import NEEDED
from sovara_cli.assistants.setup.json_text import JsonText
from sovara_cli.formats.shared.sections import BLOCK_BEGIN, BLOCK_END

PLUGIN = Path(__file__).parent.parent / "plugin"
# Valid in sh and every PowerShell, unlike `||`, and harmless in cmd. One entry may meet them all.
NEVER_BLOCK = " ; exit 0"
_INSTRUCTIONS = f"""{BLOCK_BEGIN}
## Team lessons

This repository keeps what its team has taught its assistants in sovara. Before a task, recall
with the `retrieve_lessons` tool or `sovara lessons retrieve "the task"`, unless a `<lessons>` block
has already arrived. After a failure or a correction, propose a lesson as the `sovara` skill
describes. Apply a proposal only when the user says so. If sovara is not installed, carry on.
{BLOCK_END}"""
# Codex reads no further into a repository's instruction files.
CODEX_READS_BYTES = 32 * 1024
# The variables that the first release named to Codex.
_FIRST_VARIABLES = ["SOVARA_HOME", "SOVARA_SERVER_URL", "SOVARA_API_KEY", "SOVARA_PROJECT"]


class Part(Protocol):
    def added_to(self, text: str) -> str: ...

    def taken_from(self, text: str) -> str: ...


FileParts = list[tuple[str, Part]]
"""Each part, with the name of the file that it goes into."""


@dataclass
class SkillFile:
    source: Path
    _MARK = "<!-- Installed by sovara"

    def added_to(self, text: str) -> str:
        if text.strip() and self._MARK not in text:
            raise ValueError("it is a skill that sovara didn't install")
        return self.source.read_text(encoding="utf-8")

    def taken_from(self, text: str) -> str:
        return "" if self._MARK in text else text


def skill_parts(folder: str) -> FileParts:
    files = sorted(file for file in (PLUGIN / "skills").rglob("*") if file.is_file())
    return [(f"{folder}/{file.relative_to(PLUGIN).as_posix()}", SkillFile(file)) for file in files]


@dataclass
class Instructions:
    read_by_codex: bool = False

    def added_to(self, text: str) -> str:
        own_text = self.taken_from(text)
        # Only where Codex cuts the file anyway, so that the block pushes no file over the limit.
        if self.read_by_codex and len(own_text.encode()) > CODEX_READS_BYTES:
            lines = own_text.split("\n")
            top = _first_line_of_body(lines)
            return "\n".join([*lines[:top], _INSTRUCTIONS, "", *lines[top:]])
        lines = text.split("\n")
        if blocks := instruction_blocks(text):
            start, end = blocks[0]
            return "\n".join([*lines[:start], _INSTRUCTIONS, *lines[end:]])
        # It ends as the file did, so that taking it out is exact.
        if not text:
            added = f"{_INSTRUCTIONS}\n"
        elif text.endswith("\n"):
            added = f"{text}\n{_INSTRUCTIONS}\n"
        else:
            added = f"{text}\n\n{_INSTRUCTIONS}"
        if not instruction_blocks(added):
            raise ValueError("it ends inside a code block or a comment")
        return added

    def taken_from(self, text: str) -> str:
        lines = text.split("\n")
        for start, end in reversed(instruction_blocks(text)):
            spaced = start > 0 and not lines[start - 1] and not any(lines[end : end + 1])
            if spaced:
                del lines[start - 1 : end]
            elif start == _first_line_of_body(lines) and lines[end : end + 1] == [""]:
                del lines[start : end + 1]
            else:
                del lines[start:end]
        return "\n".join(lines)


class NoInstructions(Instructions):
    """For a file whose assistant reads the block elsewhere."""

    def added_to(self, text: str) -> str:
        return self.taken_from(text)


@dataclass
class Hooks:
    entries: dict[str, dict[str, Any]]
    """By event."""
    versioned: bool = False
    lenient: bool = False

    def added_to(self, text: str) -> str:
        settings = JsonText(text, lenient=self.lenient)
        if self.versioned and "version" not in settings.get((), dict):
            settings.add((), 1, "version")
        for event in settings.get(("hooks",), dict).keys() - self.entries.keys():
            _remove_hooks(settings, event)
        for event, entry in self.entries.items():
            if entry not in settings.get(("hooks", event), list):
                _remove_hooks(settings, event)
                if not _calls_sovara(settings.get(("hooks", event), list)):
                    settings.add(("hooks", event), entry)
        return settings.text

    def taken_from(self, text: str) -> str:
        settings = JsonText(text, lenient=self.lenient)
        for event in settings.get(("hooks",), dict):
            _remove_hooks(settings, event)
        return _text_or_nothing(settings, text)

    def are_in(self, text: str) -> bool:
        """Any of them, even as someone wrote them by hand."""
        return _calls_sovara(JsonText(text, lenient=self.lenient).get(("hooks",), dict))


@dataclass
class JsonServer:
    """The MCP entry. One that the user has written or changed is left alone."""

    table: str = "mcpServers"
    lenient: bool = False
    env: dict[str, str] = field(default_factory=dict)

    def added_to(self, text: str) -> str:
        settings = JsonText(text, lenient=self.lenient)
        if "sovara" not in settings.get((self.table,), dict):
            settings.add((self.table,), _server(), "sovara")
        if self.env and settings.get((self.table, "sovara"), object) == _server():
            settings.add((self.table, "sovara"), self.env, "env")
        return settings.text

    def taken_from(self, text: str) -> str:
        settings = JsonText(text, lenient=self.lenient)
        ours = (_server(), _server() | {"env": self.env})
        if settings.get((self.table,), dict).get("sovara") in ours:
            settings.remove((self.table, "sovara"))
        return _text_or_nothing(settings, text)


class TomlServer:
    """Appended as text where it can be, since tomlkit moves the comments around a table."""

    @staticmethod
    def entry() -> dict[str, Any]:
        # Codex gives an MCP server only the variables that are named.
        return _server() | {"env_vars": list(NEEDED)}

    def added_to(self, text: str) -> str:
        document = tomlkit.parse(text)
        servers = document.get("mcp_servers", {})
        if not isinstance(servers, dict):
            raise ValueError("mcp_servers is not a table")
        if servers.get("sovara") == self._first_entry():
            servers["sovara"]["env_vars"] = list(NEEDED)
            return tomlkit.dumps(document)
        if "sovara" in servers:
            return text
        table = self._table(self.entry())
        appended = f"{text}\n{table}" if text else table
        try:
            tomllib.loads(appended)
        except ValueError:
            servers["sovara"] = self.entry()  # An inline table can't be added to from below.
            return tomlkit.dumps(document)
        return appended

    def taken_from(self, text: str) -> str:
        document = tomlkit.parse(text)
        servers = document.get("mcp_servers")
        ours = (self.entry(), self._first_entry())
        if not (isinstance(servers, dict) and servers.get("sovara") in ours):
            return text
        before, table, after = text.partition(self._table(ours[ours.index(servers["sovara"])]))
        if table:
            return (before if after else before.removesuffix("\n")) + after
        del servers["sovara"]
        return tomlkit.dumps(document)

    def _first_entry(self) -> dict[str, Any]:
        return _server() | {"env_vars": _FIRST_VARIABLES}

    def _table(self, entry: dict[str, Any]) -> str:
        return tomlkit.dumps({"mcp_servers": {"sovara": entry}})


@dataclass
class ProjectChoice:
    """`.sovara.toml`. The lines that are added are marked, to tell them from the user's."""

    project: str = ""
    server: str = ""
    repository: str | None = None
    _MARK = " # sovara onboard"

    def added_to(self, text: str) -> str:
        document, added = tomlkit.parse(text), ""
        values = {"project": self.project, "server": self.server}
        if self.repository:
            values["repository"] = self.repository
        for name, value in values.items():
            key = next((key for key in document if key.lower() == name), None)
            if key is None:
                added += f"{name} = {tomlkit.string(value).as_string()}{self._MARK}\n"
            elif document[key] != value:
                document[key] = value
        return added + tomlkit.dumps(document)

    def taken_from(self, text: str) -> str:
        return re.sub(rf"(?m)^(?:project|server|repository) = .*{self._MARK}$\n?", "", text)


def instruction_blocks(text: str) -> list[tuple[int, int]]:
    """Ranges of lines. A marker that is quoted in a code block doesn't count."""
    lines = [line.strip() for line in text.split("\n")]
    tokens = MarkdownIt("commonmark").disable("inline").parse(text.replace("\r", " "))
    html = [token.map[0] for token in tokens if token.map and token.type == "html_block"]
    marks = [number for number in html if lines[number] in (BLOCK_BEGIN, BLOCK_END)]
    if [lines[number] for number in marks] != [BLOCK_BEGIN, BLOCK_END] * (len(marks) // 2):
        raise ValueError(f"{BLOCK_BEGIN} and {BLOCK_END} don't pair up")
    return [(start, end + 1) for start, end in zip(marks[::2], marks[1::2], strict=True)]


def _first_line_of_body(lines: list[str]) -> int:
    """Front matter must stay at the very top."""
    if lines[0] == "---" and "---" in lines[1:]:
        return lines.index("---", 1) + 1
    return 0


def _server() -> dict[str, Any]:
    entry: dict[str, Any] = json.loads((PLUGIN / ".mcp.json").read_bytes())["mcpServers"]["sovara"]
    return entry


def _calls_sovara(hooks: object) -> bool:
    return "sovara hook " in json.dumps(hooks)


def _is_ours(handler: object) -> bool:
    command = (
        str(handler.get("command") or handler.get("bash")) if isinstance(handler, dict) else ""
    )
    return command.startswith("sovara hook ") and command.endswith(NEVER_BLOCK)


def _remove_hooks(settings: JsonText, event: str) -> None:
    entries = settings.get(("hooks", event), object)
    for index, entry in reversed(list(enumerate(entries if isinstance(entries, list) else []))):
        group = entry.get("hooks") if isinstance(entry, dict) else None
        handlers = group if isinstance(group, list) and group else [entry]
        ours = [place for place, handler in enumerate(handlers) if _is_ours(handler)]
        if len(ours) == len(handlers):
            settings.remove(("hooks", event, index))
        else:
            for place in reversed(ours):
                settings.remove(("hooks", event, index, "hooks", place))


def _text_or_nothing(settings: JsonText, before: str) -> str:
    if not before.strip() or settings.text == before:
        return before
    is_empty = settings.get((), dict) in ({}, {"version": 1}) and not settings.has_comments
    return "" if is_empty else settings.text
