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
    help="Default: markdown.",
)
@click.option("-p", "--path", default="", help="Only this folder, with paths relative to it.")
@options.read
def export_files(app: App, **flags: Any) -> None:
    """Write lessons to files in DIR.

    markdown and jsonl keep all of a lesson. For the other formats, `not_carried` counts the
    lessons that had each part left out.

    Export refuses, before it writes anything, to replace a file that it didn't write or one
    edited since. It removes its own files for lessons that are gone; `kept` names those that
    stay because they were edited.
    """
    result = export(app.client, app.project, **flags)
    app.show(result, lambda: render.exported(result))
