"""`sovara lessons sync`."""

from typing import Any, get_args

import click

from sovara_cli.commands import options
from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command
from sovara_cli.commands.reviewing import require_pass_options
from sovara_cli.terminal import sync as render
from sovara_wire.errors import CHECK_FOUND_SOMETHING
from sovara_wire.sync import Mode, Synced, Take


@command(
    "sync",
    example="sovara lessons sync lessons/ --check --format markdown\n"
    "sovara lessons sync lessons/ --apply",
    output=Synced,
)
@click.argument("folder", metavar="DIR")
@click.option("-p", "--path", default="", help="The folder in production. Default: the root.")
@click.option("--source", metavar="NAME", help="Default: DIR's path in its repository.")
@click.option(
    "--replaces",
    metavar="SOURCE",
    multiple=True,
    help="Take over the lessons of this earlier source, as after renaming DIR.",
)
@click.option("--separate", is_flag=True, help="Go on though the files resemble another source's.")
@click.option(
    "--check", is_flag=True, help="Save nothing; exit 6 if a sync would change something."
)
@click.option("--apply", "publish", is_flag=True, help="Publish at once.")
@click.option("-m", "--message", help="The proposal's title.")
@click.option("--take", type=click.Choice(get_args(Take)), help="The side that wins each clash.")
@click.option("--allow-diverged", is_flag=True, help="Go on though git history was rewritten.")
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "markdown"]),
    help="markdown is for a pull request's comment.",
)
@require_pass_options
@options.allow_secret
def sync(
    app: App,
    folder: str,
    check: bool,
    publish: bool,
    style: str | None,
    **flags: Any,
) -> int:
    """Bring production in step with a folder of Markdown lessons.

    It opens one proposal, or updates the one that it opened before. What was changed on the
    server survives, and is reported as drift. It removes only lessons that it brought.
    Assistants: pass --apply only once the user has approved.
    """
    if check and publish:
        raise click.UsageError("Give --check or --apply, not both.")
    mode: Mode = "propose"
    if check:
        mode = "check"
    elif publish:
        mode = "apply"
    result = app.client.sync(app.project, folder, mode=mode, notice=app.notice, **flags)
    if style is None:
        app.show(result, lambda: render.text(result, app.scope))
    elif style == "markdown":
        app.print(render.markdown(result))
    else:
        app.print(render.text(result, app.scope))
    return CHECK_FOUND_SOMETHING if check and result.changes else 0
