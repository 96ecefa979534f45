"""`sovara traces`, `sovara probe` and `sovara lessons teach`."""

import gc
from pathlib import Path
from typing import Any, get_args

import click

from sovara_cli.assistants.transcripts.importing import ImportedTrace, import_transcript
from sovara_cli.assistants.transcripts.locations import newest_in_repository
from sovara_cli.commands import options
from sovara_cli.commands.app import App
from sovara_cli.commands.editing import lesson_fields, new_lesson_options
from sovara_cli.commands.framework import command, group
from sovara_cli.terminal import learning as render
from sovara_cli.terminal import proposals
from sovara_wire.edits import Saved
from sovara_wire.traces import Label, Thumb, Trace, TraceHead, Traces


@group("traces", example="sovara traces import --last", invoke_without_command=True, project=True)
@click.pass_context
def traces(context: click.Context) -> None:
    """List, import and annotate records of agents' runs."""
    if context.invoked_subcommand is None:
        context.invoke(list_traces)


@command("list", under=traces, example="sovara traces list --label failure", output=Traces)
@click.option(
    "--label", type=click.Choice(get_args(Label)), help="List only the traces with this label."
)
def list_traces(app: App, label: Label | None) -> None:
    """List traces, newest first."""
    found = app.client.traces(app.project)
    if label:
        found.traces = [trace for trace in found.traces if trace.label == label]
        if not found.traces:
            app.show(found, lambda: f"No trace has the label {label}.")
            return
    app.show(found, lambda: render.traces(found.traces))


@command(
    "import",
    under=traces,
    example="sovara traces import --last\nsovara traces import chat.json --trace-id ticket-481",
    output=ImportedTrace,
)
@click.argument("file", required=False)
@click.option(
    "--last", is_flag=True, help="Import this repository's newest Claude Code or Codex session."
)
@click.option(
    "--trace-id",
    metavar="ID",
    help="The ID to give the trace. Default: the assistant's session ID. If the file holds "
    "several runs, they get ID-1, ID-2 and so on.",
)
def import_trace(app: App, file: str | None, last: bool, trace_id: str | None) -> None:
    """Import a Claude Code or Codex transcript, or an agent's messages in JSON.

    It reads messages from OpenAI, Anthropic and LangChain, Responses API items, and files of many
    runs, such as tau-bench's results. It also reads OpenTelemetry spans in OTLP JSON. If FILE is
    -, it reads stdin.

    Secrets are redacted before the upload. Importing again adds only the new steps. `skipped` in
    the output counts the lines that are broken or of an unknown type.
    """
    if last == (file is not None):
        raise click.UsageError("Give either FILE or --last.")
    # Each request leaves a cycle that holds its body.
    gc.enable()
    name = str(newest_in_repository(Path.cwd())) if file is None else file
    result = import_transcript(app.client, app.project, name, trace_id)
    app.show(result, lambda: render.imported(result.traces, result.skipped_by_cause, app.scope))


@command(
    "annotate",
    under=traces,
    example='sovara traces annotate 41c9 --label failure --groundtruth "The window is 14 days."',
    output=TraceHead,
)
@click.argument("trace")
@click.option("--label", type=click.Choice(get_args(Label)), help="How the run went.")
@click.option("--groundtruth", metavar="TEXT", help="What the right outcome would have been.")
@click.option("--step", metavar="S", help="The step that --feedback is for.")
@click.option("--feedback", type=click.Choice(get_args(Thumb)), help="Whether that step was good.")
def annotate(app: App, trace: str, **flags: Any) -> None:
    """Say how a run, or one of its steps, went."""
    found = app.client.annotate(app.project, trace, **flags)
    app.show(found, lambda: render.traces([found]))


@command("rm", under=traces, example="sovara traces rm 41c9", output=TraceHead)
@click.argument("trace")
def rm(app: App, trace: str) -> None:
    """Delete a trace, and the evidence that it gave to candidates."""
    found = app.client.remove_trace(app.project, trace)
    app.show(found, lambda: "Removed the trace.")


@command("probe", example="sovara probe 41c9 --step 6.3", output=Trace)
@click.argument("trace")
@click.option("--step", metavar="S", help="Show this step, and those inside it, in full.")
def probe(app: App, trace: str, step: str | None) -> None:
    """Show a trace's steps, with the numbers that --step takes."""
    found = app.client.probe(app.project, trace, step=step)
    app.show(found, lambda: render.steps(found, in_full=step is not None))


@command(
    "teach",
    example='sovara lessons teach 41c9 --step 3 --content "Run the migrations before the tests."',
    output=Saved,
)
@click.argument("trace", required=False, metavar="TRACE")
@new_lesson_options
@options.edit
def teach(app: App, trace: str | None, **flags: Any) -> None:
    """Propose a lesson tied to one step of a trace.

    --step and --content are required. If you leave out --title or --when-to-use, it is taken from
    the content. Nothing is copied from the trace, and no language model is used.
    """
    trace, step = trace or flags["trace_id"], flags["step"]
    fields = lesson_fields(flags | {"trace_id": None, "step": None})
    if None in (trace, step, fields.get("content")):
        raise click.UsageError("Give TRACE, --step and --content.")
    saved = app.client.teach(app.project, trace, step, **fields)
    app.show(saved, lambda: proposals.saved(saved, app.scope))
