"""The commands that edit lessons. Each saves to a proposal."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from sovara_cli.commands import options
from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command, split_ids, together
from sovara_cli.files.json_text import read_json
from sovara_cli.files.text import read_text, with_plain_newlines
from sovara_wire import limits
from sovara_wire.edits import Saved
from sovara_wire.errors import NotFound, TooLarge, Usage
from sovara_wire.lesson_fields import INPUTS, Field, fields_from_inputs
from sovara_wire.lessons import Evidence

_IDS = re.compile(r"[0-9a-fA-F, ]{4,}")
_SWITCHES = [field for field in INPUTS if field.kind == "switch"]
_content_file = click.option(
    "--content-file",
    metavar="FILE",
    help="Read the content from this file, or from stdin if it is -. Line endings become LF.",
)


def _option(field: Field) -> Callable[[Any], Any]:
    option = click.option(
        *field.flags,
        field.argument_name,
        multiple=field.kind == "list",
        type=click.Choice(field.choices) if field.choices else None,
        metavar=field.metavar,
        help=field.flag_help,
    )
    return together(option, _content_file) if field.argument_name == "content" else option


def _switch(field: Field) -> Callable[[Any], Any]:
    return click.option(*field.flags, field.argument_name, is_flag=True, help=field.flag_help)


def _on_or_off(field: Field) -> Callable[[Any], Any]:
    flag = field.flags[-1]
    return click.option(
        f"{flag}/--no-{flag.removeprefix('--')}",
        field.argument_name,
        default=None,
        help=f"{field.flag_help.removesuffix('.')}, or stop doing so.",
    )


_lesson_options = together(
    *(_option(field) for field in INPUTS if field.kind not in ("list", "switch")),
    click.option("--trace-id", help="The trace of the run that this lesson comes from."),
    click.option("--step", help="The step of that run, such as 3 or 6.3.1."),
    *(_option(field) for field in INPUTS if field.kind == "list"),
)
new_lesson_options = together(_lesson_options, *map(_switch, _SWITCHES))
_transfer_options = together(
    click.argument("places", nargs=-1, required=True, metavar="[SRC] DST"),
    click.option(
        "-i",
        "--ids",
        metavar="ID[,ID]",
        help="Act on the lessons with these IDs instead of on a folder.",
    ),
    options.edit,
)


@command(
    "create",
    example='sovara lessons create --path support/refunds --title "Refund window" \\\n'
    '  --content "Refunds close after 30 days." --when-to-use "A customer wants money back"',
    output=Saved,
)
@new_lesson_options
@options.edit
def create(app: App, **flags: Any) -> None:
    """Propose a new lesson.

    --title, --when-to-use, and --content or --content-file are required.
    """
    fields = lesson_fields(flags)
    for field in INPUTS:
        if field.required and field.name not in fields:
            raise click.UsageError(f"Missing option '{field.flags[-1]}'.")
    _show(app, app.client.create(app.project, **fields))


@command(
    "update",
    example='sovara lessons update 3f9a1c07 --content "Refunds close after 14 days."',
    output=Saved,
)
@click.argument("lesson_id", metavar="ID")
@_lesson_options
@click.option(
    "--remove-trigger",
    "remove_triggers",
    multiple=True,
    metavar="PATTERN",
    help="Remove this trigger from the lesson.",
)
@click.option(
    "--remove-example",
    "remove_examples",
    multiple=True,
    metavar="TEXT",
    help="Remove this example from the lesson.",
)
@together(*map(_on_or_off, _SWITCHES))
@click.option(
    "--patch",
    metavar="FILE",
    help="Change the lesson with the JSON Patch (RFC 6902) in this file, or on stdin if it is -.",
)
@click.option(
    "--keep-override",
    is_flag=True,
    help="Confirm that this project still replaces or switches off an inherited lesson, after "
    "that lesson has changed in its own project.",
)
@options.edit
def update(app: App, lesson_id: str, patch: str | None, keep_override: bool, **flags: Any) -> None:
    """Propose a change to a lesson.

    Fields that you leave out keep their values. Triggers, examples and provenance are added to
    those that the lesson already has. For an inherited lesson, this proposes a replacement that
    applies in this project.
    """
    given = {name for name, value in flags.items() if value not in (None, ())}
    is_empty = patch is None and given <= {"proposal", "expected_revision", "allow_secret"}
    if is_empty and not keep_override:
        raise click.UsageError("You gave no option that changes the lesson.")
    if (
        keep_override
        and not app.client.get(app.project, lesson_id, proposal=flags["proposal"]).overrides
    ):
        raise click.UsageError(
            "--keep-override needs the ID of a lesson that replaces or switches off an inherited "
            "one."
        )
    fields = lesson_fields(flags)
    if patch is not None:
        fields["patch"] = read_json(patch, list[dict[str, Any]], f"The patch in {patch}")
    _show(app, app.client.update(app.project, lesson_id, **fields))


@command("mkdir", example="sovara lessons mkdir support/refunds", output=Saved)
@click.argument("path")
@options.edit
def mkdir(app: App, path: str, **flags: Any) -> None:
    """Propose a new folder, along with any missing folders above it."""
    _show(app, app.client.mkdir(app.project, path, **flags))


@command(
    "mv",
    example="sovara lessons mv support/refunds billing/refunds\n"
    "sovara lessons mv -i 3f9a1c07,b81d44e0 billing",
    output=Saved,
)
@_transfer_options
def mv(app: App, places: tuple[str, ...], ids: str | None, **flags: Any) -> None:
    """Propose moving a folder, or some lessons.

    DST becomes the folder's new path. If DST already exists, the contents of SRC move into it.
    """
    with _adding_hint("Pass -i to move lessons by ID.", _names_an_id(places, ids)):
        _show(app, app.client.move(app.project, **_transfer(places, ids), **flags))


@command("cp", example="sovara lessons cp support/refunds archive/refunds", output=Saved)
@_transfer_options
def cp(app: App, places: tuple[str, ...], ids: str | None, **flags: Any) -> None:
    """Propose copying a folder, or some lessons.

    DST becomes the copy's path. If DST already exists, the copies go into it. The copies get new
    IDs.
    """
    with _adding_hint("Pass -i to copy lessons by ID.", _names_an_id(places, ids)):
        _show(app, app.client.copy(app.project, **_transfer(places, ids), **flags))


@command("rm", example="sovara lessons rm 3f9a1c07\nsovara lessons rm -r archive", output=Saved)
@click.argument("target", metavar="ID[,ID]|PATH")
@click.option(
    "-r", "--recursive", is_flag=True, help="Remove the folder PATH and everything in it."
)
@options.edit
def rm(app: App, target: str, recursive: bool, **flags: Any) -> None:
    """Propose removing some lessons, or a folder.

    An inherited lesson is switched off in this project, and stays in the project that it comes
    from.
    """
    if not recursive and "/" in target:
        raise Usage(f"{target} is a folder's path, not an ID.", hint="Pass -r to remove a folder.")
    flags |= {"path": target} if recursive else {"lesson_ids": split_ids(target)}
    mistaken = not recursive and not _IDS.fullmatch(target)
    with _adding_hint("Pass -r to remove a folder.", mistaken):
        _show(app, app.client.remove(app.project, **flags))


@command("revert", example="sovara lessons revert c41e77d2", output=Saved)
@click.argument("revision")
@click.option(
    "--lesson",
    "lesson_id",
    metavar="ID",
    help="Undo only the change that the publication made to this lesson.",
)
@options.edit
def revert(app: App, revision: str, **flags: Any) -> None:
    """Propose undoing one publication, keeping later work."""
    _show(app, app.client.revert(app.project, revision, **flags))


def lesson_fields(flags: dict[str, Any]) -> dict[str, Any]:
    """The client's arguments for these flags, without the lesson's fields that were not given."""
    fields = dict(flags)
    if (file := fields.pop("content_file")) is not None:
        if fields["content"] is not None:
            raise click.UsageError("Give --content or --content-file, not both.")
        fields["content"] = _read_content(file)
    trace_id, step = fields.pop("trace_id"), fields.pop("step")
    if trace_id is not None or step is not None:
        fields["provenance"] = (Evidence(trace_id, step),)
    values = {field: fields.pop(field.argument_name) for field in INPUTS}
    # Click gives () for a repeatable flag that was left out, which must not empty a list.
    given = {field: value for field, value in values.items() if value not in (None, ())}
    return fields | fields_from_inputs(given)


def _read_content(file: str) -> str:
    try:
        return with_plain_newlines(read_text(file, limits.MIB))
    except TooLarge as error:
        raise TooLarge(
            f"{file} is too long for content; the limit is {limits.CONTENT:,} characters.",
            limit=limits.CONTENT,
        ) from error


def _transfer(places: tuple[str, ...], ids: str | None) -> dict[str, Any]:
    if len(places) != (2 if ids is None else 1):
        raise click.UsageError(
            "Give a folder and its destination (SRC DST), or lessons and their destination (-i "
            "ID[,ID] DST)."
        )
    what = {"path": places[0]} if ids is None else {"lesson_ids": split_ids(ids)}
    return {"to": places[-1], **what}


def _names_an_id(places: tuple[str, ...], ids: str | None) -> bool:
    return ids is None and _IDS.fullmatch(places[0]) is not None


@contextmanager
def _adding_hint(hint: str, wanted: bool) -> Iterator[None]:
    """Adds to the hint when something isn't found, for an ID and a path that were mixed up."""
    try:
        yield
    except NotFound as error:
        if wanted:
            error.hint = f"{error.hint or ''} {hint}".lstrip()
        raise


def _show(app: App, result: Saved) -> None:
    def as_text() -> str:
        # Imported here, since it brings in every message of proposals and reviews.
        from sovara_cli.terminal.proposals import saved

        return saved(result, app.scope)

    app.show(result, as_text)
