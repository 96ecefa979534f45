"""Fills in the generated parts of docs/reference from the code's own declarations.

A page marks such a part with `<!-- generated: NAME -->` and `<!-- end generated -->`, where NAME
is one of `PARTS`. The CLI reference is generated whole.
"""

import ast
import inspect
import json
import re
import textwrap
import typing
from itertools import pairwise
from pathlib import Path

import click
import msgspec

from sovara_cli import Client
from sovara_cli.assistants.mcp.tools import TOOLS
from sovara_cli.client.api import BaseClient
from sovara_cli.client.recorder import Recorder
from sovara_cli.commands.root import sovara
from sovara_server.api.routes import all_routes
from sovara_wire import endpoints, errors, lesson_fields, limits, projects, server_settings

FOLDER = Path(__file__).parents[2] / "docs/reference"
_GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end generated -->)", re.DOTALL)


def _table(headings, rows):
    def line(cells):
        return (
            "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"
        )

    return "\n".join([line(headings), "|" + "---|" * len(headings), *map(line, rows)]) + "\n"


def _code(*names):
    return ", ".join(f"`{name}`" for name in names)


def _docstring(declared):
    assert declared.__doc__, f"{declared.__name__} needs a docstring for the reference"
    return inspect.cleandoc(declared.__doc__)


def _attribute_docstrings(module_or_class):
    """The text below each assignment, which Python itself doesn't keep."""
    body = ast.parse(inspect.getsource(module_or_class)).body
    if inspect.isclass(module_or_class):
        body = body[0].body
    return {
        ast.unparse(first.targets[0] if isinstance(first, ast.Assign) else first.target): (
            second.value.value
        )
        for first, second in pairwise(body)
        if isinstance(first, ast.Assign | ast.AnnAssign) and isinstance(second, ast.Expr)
    }


def _groups(module_or_class):
    """The names that are assigned below each comment, by that comment."""
    groups = {}
    for block in textwrap.dedent(inspect.getsource(module_or_class)).split("\n\n"):
        if heading := re.match(r"\s*# (.+)", block):
            groups[heading[1]] = re.findall(
                r"^ *(\w+) = (?:Endpoint|method)\(", block, re.MULTILINE
            )
    return {heading: names for heading, names in groups.items() if names}


def routes():
    remaining = {route.name.upper(): route for route in all_routes()}
    for heading, names in _groups(endpoints).items():
        rows = []
        for name in names:
            route = remaining.pop(name)
            path = route.endpoint.path.replace("/v1/projects/{project}/", "…/")
            request = _code(f"{route.endpoint.method} {path}")
            rows.append((request, route.endpoint.role, _docstring(route.service)))
        yield f"### {heading}\n"
        yield _table(("Route", "Role", "What it does"), rows)
    assert not remaining, "each endpoint must be in a group that starts with a comment"


def _method(owner, name):
    function = getattr(owner, name)
    signature = inspect.signature(function)
    shown = []
    for parameter in list(signature.parameters.values())[1:]:
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in shown:
            shown.append("*")
        if typing.get_origin(parameter.annotation) is typing.Unpack:
            shown += ["*"] if "*" not in shown else []
            options = typing.get_args(parameter.annotation)[0]
            shown += [f"{option}=…" for option in options.__annotations__]
        elif inspect.isfunction(parameter.default):
            shown.append(f"{parameter.name}=…")
        else:
            shown.append(str(parameter.replace(annotation=parameter.empty)))
    returned = re.sub(r"[\w.]+\.", "", inspect.formatannotation(signature.return_annotation))
    returned = returned.strip("'")
    call = f"{name}({', '.join(shown)}) -> {returned}"
    call = textwrap.fill(call, 96, subsequent_indent="    ")
    return f"#### `{name}`\n\n```text\n{call}\n```\n\n{_docstring(function)}\n"


def client_methods():
    for heading, names in _groups(BaseClient).items():
        yield f"### {heading}\n"
        yield from (_method(Client, name) for name in names)


def recorder_methods():
    yield from (_method(Recorder, name) for name in vars(Recorder) if not name.startswith("_"))


def mcp_tools():
    for name, tool in TOOLS.items():
        schema = msgspec.json.schema(tool.takes)["$defs"][tool.takes.__name__]
        rows = [
            (_code(argument), "Yes" * (argument in schema["required"]), kind.get("description", ""))
            for argument, kind in schema["properties"].items()
            if argument not in ("project", "part")
        ]
        yield f"### `{name}`\n\n{_docstring(tool.run)}\n"
        if rows:
            rows.sort(key=lambda row: not row[1])
            yield _table(("Argument", "Required", "Meaning"), rows)


def fields_of_a_lesson():
    rows = []
    for field in lesson_fields.INPUTS:
        is_trigger = isinstance(field, lesson_fields.TriggerKind)
        limited = lesson_fields.FIELDS_BY_NAME["triggers"] if is_trigger else field
        allowed = _code(*field.choices) or ("true or false" if field.kind == "switch" else "")
        if limited.limit:
            allowed = f"Up to {limited.limit:,} characters"
        if limited.most_items:
            allowed = f"A list. Each has up to {limited.limit:,} characters"
        name = _code(f"triggers.{field.name}" if is_trigger else field.name)
        name += " (required)" if field.required else ""
        rows.append((name, _code(*field.flags), field.flag_help, allowed))
    yield _table(("Field", "Flag", "Meaning", "Value"), rows)


def project_settings():
    meanings = _attribute_docstrings(projects.Settings)
    rows = []
    for field in msgspec.inspect.type_info(projects.Settings).fields:
        allowed = _code(*getattr(field.type, "values", ()))
        if isinstance(field.type, msgspec.inspect.IntType):
            allowed = f"{field.type.ge:,} to {field.type.le:,}"
        default = _code(json.dumps(field.default))
        rows.append((_code(field.name), default, allowed, meanings[field.name]))
    yield _table(("Setting", "Default", "Range", "Meaning"), rows)


def settings_of_a_server():
    meanings = _attribute_docstrings(server_settings.ServerSettings)
    rows = [
        (_code(name), _code(server_settings.variable(name)), meanings[name])
        for name in server_settings.ServerSettings._fields
    ]
    yield _table(("Setting", "Variable", "Value"), rows)


def stated_limits():
    rows = []
    for name, meaning in _attribute_docstrings(limits).items():
        most = getattr(limits, name)
        rows.append((meaning, f"{most // limits.MIB} MiB" if "BYTES" in name else f"{most:,}"))
    yield _table(("What is counted", "Limit"), rows)


def error_codes():
    kinds = [kind for kind in vars(errors).values() if inspect.isclass(kind)]
    kinds = [kind for kind in kinds if issubclass(kind, errors.SovaraError)]
    rows = [
        (_code(k.code), str(k.exit_code), str(k.http_status), _code(k.__name__), _docstring(k))
        for k in sorted(kinds, key=lambda kind: kind.exit_code)
        if k is not errors.SovaraError
    ]
    yield _table(("Code", "Exit", "HTTP", "Python class", "Meaning"), rows)


PARTS = {
    part.__name__: part
    for part in (
        routes,
        client_methods,
        recorder_methods,
        mcp_tools,
        fields_of_a_lesson,
        project_settings,
        settings_of_a_server,
        stated_limits,
        error_codes,
    )
}


def _command_sections(command, parent=None):
    context = click.Context(
        command, parent, command.name, terminal_width=96, **command.context_settings
    )
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from _command_sections(command.get_command(context, name), context)


def reference():
    head = (
        "# CLI reference\n\nThis page holds the `--help` of every command, and `scripts/reference` "
        "generates it.\n[Errors](errors.md) explains the exit codes, and [Settings](settings.md) "
        "says how a command finds its\nproject and its server.\n"
    )
    return "\n".join([head, *_command_sections(sovara)])


def _filled(match):
    start, name, end = match.groups()
    return "\n".join([start, *PARTS[name](), end])


def pages():
    """The text that each page of the reference should have."""
    texts = {page: _GENERATED.sub(_filled, page.read_text()) for page in FOLDER.glob("*.md")}
    return texts | {FOLDER / "cli.md": reference()}


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text)
