"""`sovara ui`."""

import sys

import click

from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command
from sovara_cli.terminal.text import next_step
from sovara_wire.pages import SignInLink


@command("ui", example="sovara ui --project-id support", output=SignInLink)
@click.option("--no-browser", is_flag=True, help="Print the link without opening a browser.")
def ui(app: App, no_browser: bool) -> None:
    """Review proposals, lessons, history and learning in the browser.

    It opens a link that signs the browser in as you. The link works once, within two minutes. If
    the output is piped, the link is printed and no browser is opened.
    """
    link = app.client.sign_in_link(app.optional_project)
    app.show(link, lambda: next_step("This link works once, within two minutes", link.url))
    if sys.stdout.isatty() and not (app.json or no_browser):
        import webbrowser

        webbrowser.open(link.url)
