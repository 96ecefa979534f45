"""The help for `sovara hook`. A real call is taken before Click is imported."""

import click

from sovara_cli.assistants.hook import handling
from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command


@command(
    "hook",
    example="sovara hook claude < event.json",
    output="The host's own reply, or nothing.",
    project=False,
)
@click.argument("arguments", nargs=-1, metavar="HOST [EVENT]")
def hook(app: App, arguments: tuple[str, ...]) -> None:
    """Answer a coding assistant's event with the lessons that fit it.

    Assistants run this command themselves, once `sovara onboard` has set it up. HOST is the
    assistant: claude, codex, cursor, gemini or copilot.

    The hook reads the event on stdin, and always exits with code 0. It finishes within two
    seconds, or within eight while the local server is starting or busy. `sovara doctor` shows its
    last error.
    """
    handling.main(list(arguments))
