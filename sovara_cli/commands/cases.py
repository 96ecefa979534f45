"""`sovara cases`."""

from typing import Any

import click

from sovara_cli.commands import options
from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command, group, split_ids
from sovara_cli.files.cases import read_cases
from sovara_cli.terminal import reviews as render
from sovara_cli.terminal.text import indent, safe
from sovara_wire.cases import AddedCases, Case, Cases, NewCase
from sovara_wire.plurals import counted


@group(
    "cases",
    example='sovara cases add "Refund my gift card" --must-retrieve 3f9a',
    invoke_without_command=True,
    project=True,
)
@click.pass_context
def cases(context: click.Context) -> None:
    """Manage golden cases, which are saved requests that reviews and tests replay."""
    if context.invoked_subcommand is None:
        context.invoke(list_cases)


@command(
    "add",
    under=cases,
    example='sovara cases add "Can I get a refund?" --must-retrieve 3f9a --contains "30 days"',
    output=Case,
)
@click.argument("text", required=False, metavar="[INPUT]")
@click.option(
    "--input", "named_input", metavar="TEXT", help="The request, as another way to give INPUT."
)
@click.option(
    "--file",
    "files",
    multiple=True,
    metavar="PATH",
    help="A file that the agent is about to change.",
)
@click.option("--cmd", "command", help="A command that the agent is about to run.")
@click.option(
    "--must-retrieve", multiple=True, metavar="ID", help="A lesson that the request must retrieve."
)
@click.option(
    "--must-not-retrieve",
    multiple=True,
    metavar="ID",
    help="A lesson that the request must not retrieve.",
)
@click.option(
    "--retrieves-nothing",
    is_flag=True,
    help="The request must retrieve nothing but always-on lessons.",
)
@click.option(
    "--contains",
    multiple=True,
    help="Text that the agent's answer must contain, in any letter case.",
)
@click.option("--pattern", metavar="RE", help="An RE2 pattern that the answer must match.")
@click.option(
    "--judge",
    metavar="TEXT",
    help="A statement about the answer that a language model must judge to be true.",
)
@click.option(
    "--from-trace",
    metavar="TRACE",
    help="Copy the conversation from this trace. Its ground truth is copied too, if that is about "
    "the same answer. Only publishers can see what was copied.",
)
@click.option(
    "--step",
    metavar="S",
    help="Copy the conversation up to the question at or before this step. Default: the first "
    "step with negative feedback, or else the last answer.",
)
@options.allow_secret
def add(
    app: App,
    text: str | None,
    named_input: str | None,
    allow_secret: bool,
    from_trace: str | None,
    step: str | None,
    **flags: Any,
) -> None:
    """Add a golden case, which is a request with the lessons or answer that it should get."""
    fields: dict[str, Any] = {k: list(v) if isinstance(v, tuple) else v for k, v in flags.items()}
    given = NewCase(input=text or named_input or "", **fields)
    if from_trace is not None:
        given = app.client.case_from_trace(app.project, from_trace, step=step, case=given)
    elif step is not None:
        raise click.UsageError("--step needs --from-trace.")
    (case,) = app.client.add_cases(app.project, [given], allow_secret=allow_secret).cases
    app.show(case, lambda: render.cases(Cases([case])) + (_copied(case) if from_trace else ""))


@command("list", under=cases, example="sovara cases list", output=Cases)
def list_cases(app: App) -> None:
    """List the project's cases."""
    found = app.client.cases(app.project)
    app.show(found, lambda: render.cases(found))


@command("rm", under=cases, example="sovara cases rm 8c1d", output=Cases)
@click.argument("case_ids", metavar="ID[,ID]")
def rm(app: App, case_ids: str) -> None:
    """Remove cases."""
    removed = app.client.remove_cases(app.project, split_ids(case_ids))
    app.show(removed, lambda: f"Removed {counted(len(removed.cases), 'case')}.")


@command("import", under=cases, example="sovara cases import cases.jsonl", output=AddedCases)
@click.argument("file")
@options.allow_secret
def import_cases(app: App, file: str, allow_secret: bool) -> None:
    """Add the cases in a JSON Lines file.

    Each line has the fields that `cases list` prints, and may name lessons by their source keys.
    Importing the same file again adds nothing. If any line is invalid, no case is added.
    """
    result = app.client.add_cases(app.project, read_cases(file), allow_secret=allow_secret)
    known = len(result.cases) - result.added
    app.show(result, lambda: f"Added {counted(result.added, 'case')}; {known:,} known already.")


def _copied(case: Case) -> str:
    earlier = (f"{turn.role}: {turn.content}" for turn in case.messages)
    texts = "\n".join(indent(safe(text)) for text in (*earlier, case.input, case.judge) if text)
    return f"\nThe case keeps this text after the trace is gone, until `sovara cases rm`:\n{texts}"
