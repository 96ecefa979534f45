"""`sovara lessons capture`."""

import click

from sovara_cli.assistants.session_fork import capture_by_asking
from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command
from sovara_cli.files import findings
from sovara_cli.files.text import read_text
from sovara_cli.terminal import learning as render
from sovara_cli.terminal.progress import job_bar
from sovara_wire import limits
from sovara_wire.learning import Captured


@command(
    "capture",
    example="sovara lessons capture 41c9 --from findings.json\n"
    "sovara lessons capture 41c9 --ask claude",
    output=Captured,
)
@click.argument("traces", nargs=-1, required=True, metavar="TRACE...")
@click.option(
    "--from",
    "file",
    metavar="FILE",
    help="Read candidates that an agent wrote from this JSON file, or from stdin if it is -. The "
    "form is {summary, candidates: [{rule, evidence, steps, title, when_to_use, examples}]}.",
)
@click.option(
    "--ask",
    type=click.Choice(["claude", "codex"]),
    help="Ask the assistant that ran the imported session. It answers from a read-only fork of "
    "the session, on its own provider, within 4 minutes. If that fails, the server's model "
    "is tried once, unless the session's provider may be private.",
)
def capture(app: App, traces: tuple[str, ...], file: str | None, ask: str | None) -> None:
    """Find possible lessons (candidates) in the traces of agents' runs.

    By default the server's language model reads the traces, and its provider may charge for that.
    A trace is captured again only after it has gained new steps.
    """
    if ask and (file is not None or len(traces) > 1):
        raise click.UsageError("--ask works on one trace at a time, and can't be used with --from.")
    given = None if file is None else findings.read(read_text(file, limits.MIB), file)
    asked = capture_by_asking(app.client, app.project, traces[0], ask, app.notice) if ask else None
    with job_bar("Capturing", hidden=app.json) as advance:
        result = asked or app.client.capture(
            app.project, *traces, findings=given, on_progress=advance
        )
    app.show(result, lambda: render.captured(result, app.scope))
