"""Click, set up so that every command takes --json and documents its output."""

from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any, ClassVar, TypeVar

import click

import sovara_cli.commands
from sovara_cli.commands.app import App
from sovara_wire.errors import Usage

F = TypeVar("F", bound=Callable[..., Any])
# The personal project joins a repository's project, and never takes its place.
_SET_UP_A_REPOSITORY = ("onboard", "doctor", "mcp")


def _json_option() -> click.Option:
    def use_json(context: click.Context, _: click.Parameter, wanted: bool) -> None:
        if wanted:
            app = context.ensure_object(App)
            app.json = app.json_flag = True

    return click.Option(
        ["--json"],
        is_flag=True,
        is_eager=True,
        expose_value=False,
        callback=use_json,
        help="Print one JSON object. This is the default when the output is piped.",
    )


def _project_option() -> click.Option:
    def use_project(context: click.Context, _: click.Parameter, project: str | None) -> None:
        if project is not None:
            context.ensure_object(App).project_flag = project

    return click.Option(
        ["--project-id"],
        metavar="PROJECT",
        expose_value=False,
        callback=use_project,
        help="A project's name, ID or ID prefix. Default: SOVARA_PROJECT, then .sovara.toml.",
    )


def _personal_option() -> click.Option:
    def use_personal(context: click.Context, _: click.Parameter, wanted: bool) -> None:
        if wanted:
            context.ensure_object(App).personal = True

    return click.Option(
        ["--personal"],
        is_flag=True,
        expose_value=False,
        callback=use_personal,
        help="Use your personal project, on the local server.",
    )


def _common_options(name: str | None, takes_project: bool) -> list[click.Option]:
    if not takes_project:
        return [_json_option()]
    if name in _SET_UP_A_REPOSITORY:
        return [_project_option(), _json_option()]
    return [_project_option(), _personal_option(), _json_option()]


class Command(click.Command):
    def __init__(
        self, *args: Any, example: str, output: type | str, project: bool, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.example, self.output = example, output
        self.params += _common_options(self.name, project)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from sovara_cli.commands.output_fields import shape

        _write_example(formatter, self.example)
        with formatter.section("Output"):
            formatter.write_text(
                self.output if isinstance(self.output, str) else shape(self.output)
            )


class UnknownCommand(click.UsageError):
    def __init__(self, context: click.Context, typed: list[str]) -> None:
        super().__init__(f"`{context.command_path}` has no command {typed[0][:80]!r}.", context)
        self.typed = typed


class Group(click.Group):
    """Imports a subcommand's module only when that subcommand is wanted.

    `lazy` gives the modules of some subcommands, in the order of the help. Any other adds
    itself with `under=`, from the group's module or from a module that no group lists.
    """

    _listed_modules: ClassVar[set[str]] = set()

    def __init__(
        self, *args: Any, example: str, lazy: dict[str, str], project: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.example, self.lazy = example, lazy
        self._listed_modules.update(lazy.values())
        self.params += _common_options(self.name, project)

    def list_commands(self, ctx: click.Context) -> list[str]:
        for module in self._unlisted_modules():
            _import(module)
        return [*self.commands, *self.lazy]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.lazy:
            values = vars(_import(self.lazy[cmd_name])).values()
            commands = (value for value in values if isinstance(value, click.Command))
            return next(command for command in commands if command.name == cmd_name)
        if cmd_name not in self.commands:
            # The module of the command's own name goes first, so that it is imported alone.
            for module in sorted(self._unlisted_modules(), key=lambda name: name != cmd_name):
                _import(module)
                if cmd_name in self.commands:
                    break
        return self.commands.get(cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not ctx.resilient_parsing and self.get_command(ctx, args[0]) is None:
            raise UnknownCommand(ctx, args)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        names = self.list_commands(ctx)
        # As Click does, it leaves room for the indent and the gaps between the columns.
        room = formatter.width - 6 - max(map(len, names))
        with formatter.section("Commands"):
            formatter.write_dl([(name, self._summary(ctx, name, room)) for name in names])

    def _summary(self, ctx: click.Context, name: str, room: int) -> str:
        from sovara_cli.commands.docstrings import command_docstrings

        if name in self.lazy and (text := command_docstrings(self.lazy[name]).get(name)):
            return click.Command(name, help=text).get_short_help_str(room)
        found = self.get_command(ctx, name)
        return found.get_short_help_str(room) if found else ""

    def _unlisted_modules(self) -> list[str]:
        # Imported here, since most commands are found without it.
        from pkgutil import iter_modules

        every = [module.name for module in iter_modules(sovara_cli.commands.__path__)]
        return [name for name in every if name not in self._listed_modules]

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        _write_example(formatter, self.example)


def command(
    name: str, *, example: str, output: type | str, project: bool = True, under: Group | None = None
) -> Callable[[Callable[..., Any]], click.Command]:
    """A command whose function takes the `App` first."""

    def decorate(function: Callable[..., Any]) -> click.Command:
        made = click.command(name, cls=Command, example=example, output=output, project=project)(
            click.pass_obj(function)
        )
        if under is not None:
            under.add_command(made)
        return made

    return decorate


def group(
    name: str, *, example: str, lazy: dict[str, str] | None = None, **settings: Any
) -> Callable[[Callable[..., Any]], Group]:
    return click.group(name, cls=Group, example=example, lazy=lazy or {}, **settings)


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def split_ids(typed: str) -> list[str]:
    found = [key.strip() for key in typed.split(",") if key.strip()]
    if not found:
        raise Usage("No ID was given.")
    return found


def _import(module: str) -> ModuleType:
    return import_module(f"sovara_cli.commands.{module}")


def _write_example(formatter: click.HelpFormatter, example: str) -> None:
    with formatter.section("Example"):
        for line in example.splitlines():
            formatter.write(f"  {line}\n")
