"""`sovara learn`."""

import sys
from typing import Any, get_args

import click

from sovara_cli.commands import options
from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command, group
from sovara_cli.terminal import learning as render
from sovara_cli.terminal import proposals
from sovara_cli.terminal.progress import job_bar
from sovara_wire.errors import NotFound, Usage
from sovara_wire.learning import Flagged, Gaps, ModeStatus, Reflected
from sovara_wire.limits import GAPS_FOLDER
from sovara_wire.projects import LearningMode


@group("learn", example="sovara learn mode suggest")
def learn() -> None:
    """Learn from runs that went wrong, and from answers that people liked."""


@command("mode", under=learn, example="sovara learn mode suggest", output=ModeStatus)
@click.argument("wanted", required=False, type=click.Choice(get_args(LearningMode)))
def mode(app: App, wanted: LearningMode | None) -> None:
    """Show the project's learning mode, or set it.

    With off, no run is flagged. With suggest, runs that went wrong are flagged, and what `reflect`
    proposes waits for a person to review it.

    With automatic, a reflection is published if it passes the test, breaks no golden case and
    satisfies the language model's review. This mode needs five golden cases that have an expected
    answer.
    """
    found = app.client.learning_mode(app.project, wanted)
    app.show(found, lambda: f"{found.mode}: {found.message}")


@command("flagged", under=learn, example="sovara learn flagged", output=Flagged)
def flagged(app: App) -> None:
    """List recent runs that had an error, went unresolved or got negative feedback."""
    found = app.client.flagged(app.project)
    app.show(found, lambda: render.flagged(found))


@command("reflect", under=learn, example="sovara learn reflect", output=Reflected)
def reflect(app: App) -> None:
    """Have the language model propose rules from the flagged runs.

    It proposes at most five changes. Each is a rule in the folder learned/, or a small edit to a
    lesson that was ignored or not retrieved. It calls the model at most 21 times, and the model's
    provider may charge for that.
    """
    with job_bar("Reflecting", hidden=app.json) as advance:
        result = app.client.reflect(app.project, on_progress=advance)
    app.show(result, lambda: render.reflected(result, app.scope))


@command("gaps", under=learn, example="sovara learn gaps --draft 9d04", output=Gaps)
@click.option(
    "--draft",
    is_flag=False,
    flag_value="newest",
    metavar="[GAP]",
    help="Propose the answer of the gap with this ID as a lesson. If you leave out the ID at a "
    "terminal, it shows the newest gap and asks first. A script must give the ID, unless it "
    "gives its own text with --content. The output is then that of `lessons create`.",
)
@click.option(
    "-p", "--path", default=GAPS_FOLDER, help=f"The folder for that lesson. Default: {GAPS_FOLDER}"
)
@click.option("--content", help="The lesson's text. Default: the answer as it was written.")
@click.option("--title", help="The lesson's title. Default: the start of its text.")
@click.option(
    "--when-to-use",
    help="The situation that the lesson is for. Default: its text. The user's question is never "
    "copied.",
)
@options.edit
def gaps(app: App, draft: str | None, **flags: Any) -> None:
    """List answers that people liked and that no lesson supported."""
    if draft in (None, "newest"):
        found = app.client.gaps(app.project)
        if draft is None:
            return app.show(found, lambda: render.gaps(found))
        if not found.gaps:
            raise NotFound("There is no gap left to draft.")
        draft = found.gaps[0].gap_id
        if flags["content"] is None:
            if app.json or not sys.stdin.isatty():
                raise Usage(
                    "--draft needs a gap's ID here, because there is no terminal on which to show "
                    "you the newest gap and ask.",
                    hint="Read `sovara learn gaps`, then pass a gap's ID to --draft.",
                )
            app.print(render.gaps(Gaps(found.gaps[:1])))
            click.confirm(
                "Propose this answer as a lesson? It will be kept after its trace is gone.",
                abort=True,
                err=True,
            )
    saved = app.client.draft_gap(app.project, str(draft), **flags)
    return app.show(saved, lambda: proposals.saved(saved, app.scope))
