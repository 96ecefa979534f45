"""The top of the command tree, and the one place where errors become exit codes."""

import click

from sovara_cli.commands.app import App
from sovara_cli.commands.framework import UnknownCommand, group
from sovara_wire import __version__
from sovara_wire.errors import Invalid, SovaraError, Usage

_INTERRUPTED = 130


@group(
    "sovara",
    lazy={
        "lessons": "root",
        "projects": "projects",
        "status": "status",
        **dict.fromkeys(("login", "logout"), "login"),
        **dict.fromkeys(("onboard", "install-skill"), "onboard"),
        "doctor": "doctor",
        "ui": "ui",
        "hook": "hook",
        "cases": "cases",
        **dict.fromkeys(("traces", "probe"), "traces"),
        "candidates": "candidates",
        "learn": "learn",
        "tokens": "tokens",
        "webhooks": "webhooks",
        **dict.fromkeys(("erase", "erasures"), "erase"),
        "server": "server",
        "mcp": "mcp",
        "demo": "demo",
        "completion": "completion",
    },
    example="sovara demo",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="sovara %(version)s")
def sovara() -> None:
    """Version control and delivery for what a team teaches its AI agents.

    A lesson is a short rule or fact for an agent. Every edit goes into a proposal. A person reads
    the proposal's diff and applies it, which publishes it to production. Agents then retrieve the
    published lessons that fit what they are doing.

    Commands print text on a terminal, and JSON when their output is piped. The exit code is 0 for
    success, 1 if something is invalid or not found, 2 for wrong usage, 3 for a stale revision or a
    conflict, 4 if you are not signed in or not allowed, 5 if the server can't be reached, and 6 if
    a check found a problem.
    """


@group(
    "lessons",
    lazy={
        **dict.fromkeys(("ls", "get", "history"), "reading"),
        **dict.fromkeys(("retrieve", "deliveries"), "retrieving"),
        **dict.fromkeys(("create", "update", "mkdir", "mv", "cp", "rm", "revert"), "editing"),
        "edit": "editor",
        "import": "importing",
        "export": "exporting",
        "sync": "sync",
        "teach": "traces",
        "capture": "capture",
        **dict.fromkeys(("stats", "validate", "prune", "merge"), "upkeep"),
        **dict.fromkeys(("rules", "split", "move-out"), "tightening"),
        "proposals": "proposals",
    },
    example='sovara lessons retrieve "refund a gift card" --project-id support',
)
def lessons() -> None:
    """Read, retrieve and edit lessons. Every edit goes into a proposal."""


def run(arguments: list[str]) -> int:
    app = App()
    try:
        code = sovara.main(arguments, prog_name="sovara", standalone_mode=False, obj=app)
        return code if isinstance(code, int) else 0
    except click.Abort:
        return _INTERRUPTED
    except click.exceptions.NoArgsIsHelpError as error:
        if not app.json:
            error.show()
            return Usage.exit_code
        failure: SovaraError = Usage("No command was given.", hint=_see_help(error))
    except click.UsageError as error:
        # Parsing stopped before --json could be seen.
        app.json = app.json or "--json" in arguments
        failure = _misuse(error)
    except Exception as error:
        failure = _explained(error)
    app.report(failure)
    return failure.exit_code


def _explained(error: Exception) -> SovaraError:
    from sovara_cli.commands.sandbox import sandbox_error

    if in_sandbox := sandbox_error(error):
        return in_sandbox
    if isinstance(error, SovaraError):
        return error
    if isinstance(error, OSError):
        return Invalid(f"{error.filename or 'A file'} can't be used: {error.strerror or error}.")
    return SovaraError.unexpected(error)


def _misuse(error: click.UsageError) -> Usage:
    from sovara_cli.commands import guesses

    if error.ctx and isinstance(error, UnknownCommand):
        hint = guesses.command_hint(error.ctx, error.typed)
    elif error.ctx and isinstance(error, click.NoSuchOption):
        hint = guesses.option_hint(error.ctx, error.option_name)
    else:
        hint = None
    # Click's own suggestion, by spelling alone, could contradict the hint.
    if hint:
        return Usage(error.message, hint=hint)
    return Usage(error.format_message(), hint=_see_help(error))


def _see_help(error: click.UsageError) -> str:
    return f"See `{error.ctx.command_path if error.ctx else 'sovara'} -h`."
