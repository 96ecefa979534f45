"""`sovara lessons ls`, `get` and `history`."""

from typing import Any

import click

from sovara_cli.commands import options
from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command, split_ids
from sovara_cli.terminal import lessons as render
from sovara_wire.changes import History
from sovara_wire.lessons import LessonAtRevision, Listing

_ONE_SCREEN = 20


@command("ls", example="sovara lessons ls support/refunds -R", output=Listing)
@click.argument("path", default="")
@click.option(
    "-R",
    "--recursive",
    is_flag=True,
    help="List every lesson in the folder and below it, without their content.",
)
@click.option(
    "--inherited",
    is_flag=True,
    help="List the lessons in the folder and below it that are inherited from other projects.",
)
@options.read
def ls(app: App, path: str, **flags: Any) -> None:
    """List a folder's lessons and child folders."""
    found = app.client.ls(app.project, path, **flags)
    show = render.inherited if flags["inherited"] else render.listing
    app.show(found, lambda: show(found))


@command("get", example="sovara lessons get 3f9a1c07", output=LessonAtRevision)
@click.argument("lesson_ids", metavar="ID[,ID]")
@options.read
def get(app: App, lesson_ids: str, **flags: Any) -> None:
    """Show a lesson.

    If you give several IDs, the output is {revision_id, lessons}, with the lessons in the order
    that you gave.
    """
    if "," in lesson_ids:
        found = app.client.get_many(app.project, split_ids(lesson_ids), **flags)
        app.show(found, lambda: render.lessons(found))
    else:
        lesson = app.client.get(app.project, lesson_ids, **flags)
        app.show(lesson, lambda: render.lesson(lesson))


@command("history", example="sovara lessons history --lesson 3f9a1c07", output=History)
@click.option(
    "--lesson",
    "lesson_id",
    metavar="ID",
    help="List only the publications that changed this lesson, and show each change.",
)
@click.option(
    "--limit",
    type=click.IntRange(1),
    metavar="N",
    help="The most publications to list. Default: 20 on a terminal, and otherwise all.",
)
@click.option(
    "--before",
    metavar="REVISION",
    help="List only older publications. Give it the next_cursor of an earlier listing.",
)
def history(app: App, limit: int | None, **flags: Any) -> None:
    """List publications, newest first.

    `changes` in the output is the number of changes that a publication made. To see them, run
    `sovara lessons proposals diff` on its proposal.
    """
    found = app.client.history(
        app.project, limit=limit or (None if app.json else _ONE_SCREEN), **flags
    )
    app.show(found, lambda: render.history(found))
