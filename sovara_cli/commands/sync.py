"""`sovara lessons sync`."""

from typing import Any, get_args

import click

from sovara_cli.commands import options
from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command
from sovara_cli.commands.reviewing import require_pass_options
from sovara_cli.terminal import sync as render
from sovara_cli.terminal import sync_summary
from sovara_wire.errors import CHECK_FOUND_SOMETHING, SovaraError
from sovara_wire.sync import Mode, Synced, Take


@command(
    "sync",
    example="sovara lessons sync lessons/ --check --review --format markdown\n"
    "sovara lessons sync lessons/ --apply\n"
    "sovara lessons sync lessons/ --pull",
    output=Synced,
)
@click.argument("folder", metavar="DIR")
@click.option(
    "-p", "--path", default="", help="The folder in production to sync to. Default: the root."
)
@click.option(
    "--source",
    metavar="NAME",
    help="The name by which later syncs recognise these files. Default: DIR's path in its "
    "repository.",
)
@click.option(
    "--replaces",
    metavar="SOURCE",
    multiple=True,
    help="Take over the lessons of this earlier source, for example after renaming DIR.",
)
@click.option(
    "--separate",
    is_flag=True,
    help="Sync the files as a separate source, even though they resemble another source's.",
)
@click.option(
    "--check",
    is_flag=True,
    help="Save nothing, and exit with code 6 if a sync would change something.",
)
@click.option(
    "--review",
    is_flag=True,
    help="With --check, run the review and the golden cases on the changes, and exit with code 6 "
    "only for an error or a failing case. A reader's token is enough.",
)
@click.option(
    "--model",
    is_flag=True,
    help="With --review, use the server's language model too. Its provider may charge for that, "
    "so this needs a proposer's token.",
)
@click.option(
    "--pull",
    is_flag=True,
    help="Write the server's changes into the files, and change nothing on the server. The "
    "output is then {revision_id, files: [{file, lesson_id, action, fields, moved_to, note}]}.",
)
@click.option(
    "--branch",
    metavar="NAME",
    help="The branch that the proposal is for. Default: the one that git or the CI job names.",
)
@click.option("--apply", "publish", is_flag=True, help="Apply the proposal straight away.")
@click.option("-m", "--message", help="The proposal's title.")
@click.option(
    "--take",
    type=click.Choice(get_args(Take)),
    help="The side to keep wherever the files and the server have changed the same thing.",
)
@click.option(
    "--allow-diverged", is_flag=True, help="Sync even though the git history was rewritten."
)
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "markdown"]),
    help="The form of the output. markdown suits a CI job's summary or a comment on a pull "
    "request.",
)
@require_pass_options
@options.allow_secret
def sync(
    app: App,
    folder: str,
    check: bool,
    publish: bool,
    pull: bool,
    style: str | None,
    **flags: Any,
) -> int:
    """Propose the changes that make production match a folder of Markdown lessons.

    It opens one proposal for the branch, or updates the one that it opened before. It removes only
    lessons that came from these files. Changes that were made on the server are kept and reported
    as drift, and --pull writes them into the files.

    Assistants: pass --apply only once the user has approved.
    """
    if check + publish + pull > 1:
        raise click.UsageError("Give only one of --check, --apply and --pull.")
    if pull:
        return _pull(app, folder, style, flags)
    mode: Mode = "propose"
    if check:
        mode = "check"
    elif publish:
        mode = "apply"
    try:
        result = app.client.sync(app.project, folder, mode=mode, notice=app.notice, **flags)
    except SovaraError as error:
        if style == "markdown":
            # A reviewer reads the summary, and not the job's log.
            app.print(sync_summary.failure(error))
        raise
    if style is None:
        app.show(result, lambda: render.text(result, app.scope))
    elif style == "markdown":
        app.print(sync_summary.markdown(result))
    else:
        app.print(render.text(result, app.scope))
    if result.behaviour is not None:
        return CHECK_FOUND_SOMETHING if result.behaviour.is_faulty else 0
    return CHECK_FOUND_SOMETHING if check and result.changes else 0


def _pull(app: App, folder: str, style: str | None, flags: dict[str, Any]) -> int:
    used = {name: flags.pop(name) for name in ("path", "source", "allow_secret")}
    if style == "markdown" or any(flags.values()):
        raise click.UsageError(
            "--pull can be combined only with --path, --source and --allow-secret."
        )
    result = app.client.pull(app.project, folder, notice=app.notice, **used)
    if style is None:
        app.show(result, lambda: render.pulled(result))
    else:
        app.print(render.pulled(result))
    return CHECK_FOUND_SOMETHING if any(file.note for file in result.files) else 0
