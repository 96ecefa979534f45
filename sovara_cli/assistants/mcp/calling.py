"""Describing the tools and running them. Whatever goes wrong is a result that the model reads."""

import json
import math
import re
from typing import Any

import mcp_types as types
import msgspec

from sovara_cli.assistants.mcp.arguments import Arguments, Drop, Get, MoveOut, Reading, Retrieve
from sovara_cli.assistants.mcp.personal import project_of_lesson
from sovara_cli.assistants.mcp.tools import TOOLS, Tool
from sovara_cli.client.api import Client
from sovara_cli.client.settings import chosen_server, default_project
from sovara_wire import codec
from sovara_wire.errors import Invalid, NotSignedIn, SovaraError, Usage
from sovara_wire.home import Home

# Claude Code cuts a result at 25,000 tokens, and dense text takes under two bytes for each.
PART_BYTES = 32_000
# Hosts give up on a call after a minute, and then the model never learns the cause.
_TIMEOUT_SECONDS = 50
# Reading one lesson is quick, and the local copy can answer in a silent server's place.
_GET_TIMEOUT_SECONDS = 10
_ERROR_CHARACTERS = 2_000
_OPENS_A_LIST = re.compile(r"""\s*\[\s*["'{]""")


def described() -> list[types.Tool]:
    return [
        types.Tool(
            name=name,
            title=tool.title,
            description=" ".join(str(tool.run.__doc__).split()),
            input_schema=_schema(tool),
            annotations=types.ToolAnnotations(
                read_only_hint=issubclass(tool.takes, Reading),
                destructive_hint=tool.takes in (MoveOut, Drop),
                open_world_hint=False,
            ),
        )
        for name, tool in TOOLS.items()
    ]


def call(tool: Tool, typed: dict[str, Any], project: str | None) -> types.CallToolResult:
    try:
        return _result(_run(tool, typed, project), failed=False)
    except SovaraError as error:
        failure = error
    except Exception as error:
        failure = SovaraError.unexpected(error)
    return _result(_explained(failure), failed=True)


def _run(tool: Tool, typed: dict[str, Any], project: str | None) -> str:
    given = codec.convert(_as_declared(typed, _schema(tool)), tool.takes, "The call")
    # Settings are read for each call, so signing in or onboarding needs no restart.
    project = given.project or project or default_project()
    result = _run_in(project, tool, given)
    text = result if isinstance(result, str) else codec.encode(result).decode()
    return _part(text, given.part) if isinstance(given, Reading) else text


def _run_in(project: str | None, tool: Tool, given: Arguments) -> object:
    if project:
        with _client(given) as client:
            personal = project_of_lesson(client, project, given)
            if personal is None:
                return tool.run(client, project, given)
    else:
        personal = Home().personal_project() if tool.takes in (Retrieve, Get) else None
    if personal is None:
        raise Usage(
            "No project is chosen.",
            hint="Pass `project`, or ask the user to run `sovara onboard` in the repository.",
        )
    with Client("local", timeout=_TIMEOUT_SECONDS) as client:
        return tool.run(client, personal, given)


def _client(given: Arguments) -> Client:
    timeout = _GET_TIMEOUT_SECONDS if isinstance(given, Get) else _TIMEOUT_SECONDS
    try:
        return Client(timeout=timeout)
    except NotSignedIn:
        # Some hosts keep the keyring out of reach. Reading then works as it does for the hook.
        choice = chosen_server(Home())
        if not (isinstance(given, Reading) and choice and choice.hook_token):
            raise
        return Client(choice.url, choice.hook_token, timeout=timeout)


def _schema(tool: Tool) -> dict[str, Any]:
    schema: dict[str, Any] = msgspec.json.schema(tool.takes)["$defs"][tool.takes.__name__]
    return schema


def _as_declared(value: object, schema: dict[str, Any]) -> object:
    """Models often write a number or a list as text, and null for what they mean to leave out."""
    if isinstance(value, str) and schema.get("type", "string") != "string":
        value = _from_text(value, schema["type"])
    if isinstance(value, list) and "items" in schema:
        return [_as_declared(item, schema["items"]) for item in value]
    if isinstance(value, dict) and "properties" in schema:
        declared = schema["properties"]
        fields = {name: _as_declared(each, declared.get(name, {})) for name, each in value.items()}
        return {name: each for name, each in fields.items() if each is not None}
    return value


def _from_text(text: str, kind: str) -> object:
    """Text that can't be read as `kind` is returned as it is, for the check to refuse."""
    if not text.strip():
        return None
    try:
        value = json.loads(text.lower() if kind == "boolean" else text)
    except (ValueError, RecursionError):
        value = text
    is_one_item = not (isinstance(value, list | None) or _OPENS_A_LIST.match(text))
    return [text] if kind == "array" and is_one_item else value


def _part(text: str, number: int) -> str:
    data = text.encode()
    parts = math.ceil(len(data) / PART_BYTES)
    if number > parts:
        raise Invalid(f"The result has no part {number}.", hint=f"Its last is part {parts}.")
    if parts == 1:
        return text
    start, end = (_letter_start(data, edge * PART_BYTES) for edge in (number - 1, number))
    more = f" For more, repeat the call with part={number + 1}." if number < parts else ""
    return f"{data[start:end].decode()}\n[Part {number} of {parts}.{more}]"


def _letter_start(data: bytes, place: int) -> int:
    """Steps back over UTF-8 continuation bytes, so that no character is split."""
    while place < len(data) and data[place] & 0b1100_0000 == 0b1000_0000:
        place -= 1
    return place


def _explained(error: SovaraError) -> str:
    whole = json.dumps(error.to_json())
    if len(whole) <= PART_BYTES:
        return whole
    # The details can hold whole lessons, as a conflict's do.
    brief = {"code": error.code, "message": error.message[:_ERROR_CHARACTERS], "hint": error.hint}
    return json.dumps({"error": brief})


def _result(text: str, *, failed: bool) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)
