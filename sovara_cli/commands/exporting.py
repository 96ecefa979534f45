"""`sovara lessons export`."""

from typing import Any

import click

from sovara_cli.commands import options
from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command
from sovara_cli.formats.folders.exporting import Exported, export
from sovara_cli.formats.registry import EXPORTS
from sovara_cli.terminal import exports as render


@command(
    "export",
    example="sovara lessons export lessons\n"
    "sovara lessons export .cursor/rules --format cursor --path backend",
    output=Exported,
)
@click.argument("directory", metavar="DIR")
@click.option(
    "--format",
    "format_name",
    type=click.Choice(list(EXPORTS)),
    default="markdown",
    help="The format of the files. Default: markdown.",
)
@click.option(
    "-p", "--path", default="", help="Export only this folder, with paths relative to it."
)
@options.read
def export_files(app: App, **flags: Any) -> None:
    """Write lessons to files in DIR.

    The markdown and jsonl formats keep every part of a lesson. Other formats leave some parts out,
    and `not_carried` in the output counts the lessons that lost each part.

    Export never replaces a file that it didn't write, or one that has been edited since. In that
    case it stops before writing anything. It deletes the files that it wrote for lessons that no
    longer exist, unless they were edited. `kept` in the output names those edited files.
    """
    result = export(app.client, app.project, **flags)
    app.show(result, lambda: render.exported(result))
