"""`sovara lessons edit`: a lesson's Markdown, in the user's editor."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import click
import msgspec

from sovara_cli.commands import options
from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command
from sovara_cli.files.text import read_text
from sovara_cli.formats import markdown
from sovara_cli.formats.shared.format import unknown_field
from sovara_cli.terminal import proposals as render
from sovara_wire import limits
from sovara_wire.edits import Saved
from sovara_wire.errors import Invalid, SovaraError, Usage
from sovara_wire.home import Home, write_private
from sovara_wire.lesson_fields import FIELDS
from sovara_wire.lessons import Lesson


@command("edit", example="sovara lessons edit 3f9a1c07", output=Saved)
@click.argument("lesson_id", metavar="ID")
@options.edit
def edit(app: App, lesson_id: str, **flags: Any) -> None:
    """Edit a lesson in $VISUAL or $EDITOR, and propose the change.

    The edit is refused if the lesson or the proposal changes while the editor is open. Whenever an
    edit is refused, your text is kept in a file that the error names.
    """
    if not (os.environ.get("VISUAL") or os.environ.get("EDITOR") or sys.stdin.isatty()):
        raise Usage(
            "There is no terminal to open an editor in.",
            hint="Set EDITOR, or use `sovara lessons update`.",
        )
    lesson = app.client.get(app.project, lesson_id, proposal=flags["proposal"])
    if flags["expected_revision"] is None:
        flags["expected_revision"] = lesson.revision_id
    with _draft(app, lesson) as file:
        _open_editor(file)
        if patch := _patch(lesson, file):
            result = app.client.update(app.project, lesson.lesson_id, patch=patch, **flags)
        else:
            result = Saved(
                proposal_id=None,
                revision_id=lesson.revision_id,
                summary="No change",
                lesson_id=lesson.lesson_id,
            )
    app.show(result, lambda: render.saved(result, app.scope))


@contextmanager
def _draft(app: App, lesson: Lesson) -> Iterator[Path]:
    """A file with the lesson in it, which outlives any failure once it has been typed in."""
    home = Home()
    home.create()
    file = home.path / "drafts" / f"{lesson.lesson_id[:8]}-{os.urandom(4).hex()}.md"
    file.parent.mkdir(exist_ok=True)
    write_private(file, markdown.render(lesson, with_path=True))
    untouched = file.read_bytes()
    try:
        yield file
    except BaseException as error:
        kept = f"Your text is kept in {file}."
        if not file.exists() or file.read_bytes() == untouched:
            file.unlink(missing_ok=True)
        elif isinstance(error, SovaraError):
            error.hint = f"{error.hint or ''} {kept}".lstrip()
            error.details["draft"] = str(file)
        else:
            app.notice(kept)
        raise
    file.unlink(missing_ok=True)


def _open_editor(file: Path) -> None:
    try:
        click.edit(filename=str(file))
    except (click.ClickException, ValueError) as error:
        raise Invalid(f"The editor failed, so nothing was saved ({error}).") from error


def _patch(lesson: Lesson, file: Path) -> list[dict[str, Any]]:
    """Whole fields are replaced, since an update's flags only add to its lists."""
    typed = markdown.parse(read_text(file, limits.REQUEST_BYTES), str(file), _refuse_unknown)
    if typed.lesson_id not in (None, lesson.lesson_id):
        raise Invalid("A lesson's id can't be changed.", hint="Copy it with `sovara lessons cp`.")
    typed.origin = typed.origin or lesson.origin
    if typed.path is None or typed.path.strip("/") == lesson.path.strip("/"):
        typed.path = lesson.path
    patch = []
    for field in FIELDS:
        value = getattr(typed, field.name)
        if value != field.value_in(lesson):
            patch.append(
                {"op": "replace", "path": f"/{field.name}", "value": msgspec.to_builtins(value)}
            )
    return patch


def _refuse_unknown(location: str, name: str) -> NoReturn:
    """To pass over a misspelt field would be to lose what was typed in it."""
    raise Invalid(f"{unknown_field(name)}.")
