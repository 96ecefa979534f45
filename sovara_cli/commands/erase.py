"""`sovara erase`, and `sovara erasures`, its log."""

import sys

import click

from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command
from sovara_cli.files.text import read_text
from sovara_cli.terminal import erasure as render
from sovara_wire.erasure import Erased, Erasures
from sovara_wire.errors import Usage
from sovara_wire.limits import MIB


@command("erase", example="sovara erase --text-file name.txt --dry-run", output=Erased)
@click.option(
    "--text-file",
    required=True,
    metavar="FILE",
    help="Read the text to erase from this file, which keeps it out of your shell's history.",
)
@click.option(
    "--dry-run", is_flag=True, help="Show which records would change, and change nothing."
)
@click.option("--yes", is_flag=True, help="Don't ask for confirmation.")
def erase(app: App, text_file: str, dry_run: bool, yes: bool) -> None:
    """Erase a text, such as a customer's name, from a whole project.

    The text is erased from everything that the project has stored, including its history. This
    needs the admin role and can't be undone, so assistants must leave it to a person. It is
    refused while the text is in production, so propose and apply its removal first.
    """
    text = read_text(text_file, MIB)
    if not (dry_run or yes):
        if app.json or not sys.stdin.isatty():
            raise Usage(
                "An erasure can't be undone, and there is no terminal to ask on.",
                hint="See what it would touch with --dry-run, and then pass --yes.",
            )
        app.print(render.touched(app.client.erase(app.project, text, dry_run=True)))
        click.confirm("Erase it? This can't be undone.", abort=True, err=True)
    erased = app.client.erase(app.project, text, dry_run=dry_run)
    app.show(erased, lambda: render.touched(erased))


@command("erasures", example="sovara erasures --project-id support", output=Erasures)
def erasures(app: App) -> None:
    """List who erased a text from the project, and when. What was erased is not recorded."""
    found = app.client.erasures(app.project)
    app.show(found, lambda: render.log(found))
