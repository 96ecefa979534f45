"""The commands that move lessons between files and the server."""

import sys
from typing import Any

import click

from sovara_cli.assistants import rule_import
from sovara_cli.commands import options
from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command
from sovara_cli.formats.folders.importing import read_files
from sovara_cli.formats.registry import FORMATS
from sovara_cli.terminal import proposals as render
from sovara_wire.edits import Imported

_WORTH_A_PROGRESS_BAR = 100


@command(
    "import",
    example="sovara lessons import . --dry-run\nsovara lessons import rules.csv --path support",
    output=Imported,
)
@click.argument("files", nargs=-1, required=True, metavar="FILE_OR_DIR...")
@click.option("-p", "--path", help="Put the lessons under this folder.")
@click.option(
    "--source",
    metavar="NAME",
    help="The name by which later imports recognise these lessons. Default: the file's path in "
    "its repository.",
)
@click.option(
    "--renamed",
    nargs=2,
    multiple=True,
    metavar="OLD NEW",
    help="Give the old name of a file or folder that was renamed, so that the lessons imported "
    "from it are updated.",
)
@click.option(
    "--separate",
    is_flag=True,
    help="Import a new file as separate lessons, even though it resembles an earlier file.",
)
@click.option(
    "--include-dropped",
    is_flag=True,
    help="Propose again the changes that were dropped from an earlier import.",
)
@click.option("--dry-run", is_flag=True, help="Say what would change, and save nothing.")
@options.edit
def import_files(
    app: App, files: tuple[str, ...], path: str | None, source: str | None, **flags: Any
) -> None:
    """Propose lessons from files, or from the rule files found in a repository.

    It reads {formats}.

    Each CSV row or JSON line needs title, content and when_to_use, and may have id, path, triggers
    and always. If any JSON line is invalid, nothing is imported. `skipped` in the output names
    everything that was left out.

    Importing again updates the lessons that changed. For a repository's rule files, it also
    proposes renames and removals, and keeps changes that were made on the server. Importing other
    formats never removes a lesson.
    """
    project = app.project
    # A terminal is shown all that was skipped, so a notice would say it twice.
    notice = app.notice if app.json else lambda _: None
    found = read_files(files, path=path, source=source, notice=notice)
    app.await_model()
    quiet = app.json or not sys.stderr.isatty() or len(found.lessons) < _WORTH_A_PROGRESS_BAR
    with click.progressbar(
        length=len(found.lessons), label="Importing", file=sys.stderr, hidden=quiet
    ) as bar:
        result = rule_import.propose(app.client, project, found, on_progress=bar.update, **flags)
    app.show(result, lambda: render.imported(result, app.scope))


_READ = "; ".join(each.description for each in FORMATS if each.read)
import_files.help = str(import_files.help).format(formats=_READ)
