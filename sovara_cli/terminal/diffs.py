"""Changes and conflicts, in colour."""

from collections.abc import Iterator
from typing import get_args

import click

from sovara_cli.terminal.text import bold, dim, fields, folder, indent, line, safe, short
from sovara_wire.changes import Change, Conflict, FolderChange, Side
from sovara_wire.diffing import (
    CONTEXT_LINES,
    as_text,
    changed_fields,
    from_inherited,
    runs,
    word_runs,
)

_KIND_COLOURS = {"added": "green", "updated": "cyan", "moved": "magenta", "removed": "red"}
_SIGN_COLOURS = {"+": "green", "-": "red"}


def change(shown: Change) -> str:
    changed = fields(
        (name, "\n".join(rows) or dim("reordered")) for name, rows in signed_rows(shown)
    )
    return f"{heading(shown)}\n{indent(changed)}" if changed else heading(shown)


def heading(shown: Change) -> str:
    kind = click.style(f"{shown.kind:7}", fg=_KIND_COLOURS.get(shown.kind), bold=True)
    places = dict.fromkeys(side.path for side in (shown.before, shown.after) if side)
    place = " → ".join(map(folder, places))
    if isinstance(shown, FolderChange):
        return f"{kind}  folder {place}"
    lesson = shown.after or shown.before
    assert lesson is not None
    return f"{kind}  {bold(line(lesson.title))}  {short(shown.lesson_id)}  {place}"


def conflict(shown: Conflict) -> str:
    subject = folder(shown.key) if shown.field == "folder" else short(shown.key)
    values = {"base": shown.base, "production": shown.production, "proposal": shown.proposal}
    outcomes = {side: shown.outcome(side) for side in get_args(Side)}
    if any(outcome != values[side] for side, outcome in outcomes.items()):
        values |= {f"--take {side}": outcome for side, outcome in outcomes.items()}
    sides = ((name, safe(as_text(value))) for name, value in values.items())
    label = click.style("conflict", fg="red", bold=True)
    return f"{label}  {subject}  {safe(shown.message)}\n{indent(fields(sides))}"


def signed_rows(shown: Change) -> Iterator[tuple[str, list[str]]]:
    """Each changed field and its rows, which start with `+ `, `- ` or two spaces.

    A field that was only reordered has none.
    """
    if isinstance(shown, FolderChange) or shown.kind == "moved":
        return
    for changed in changed_fields(shown.before, shown.after):
        if changed.field.kind == "prose":
            rows = list(_line_diff(changed.old, changed.new))
        else:
            rows = [_signed("-", row) for row in changed.removed]
            rows += [_signed("+", row) for row in changed.added]
            if shown.before and shown.after:
                rows.sort()
        yield changed.field.name, rows
    if sides := from_inherited(shown):
        yield "from inherited", list(_line_diff(*sides))


def _line_diff(before: list[str], after: list[str]) -> Iterator[str]:
    for same, removed, added in runs(before, after):
        if same and len(removed) > 2 * CONTEXT_LINES + 1:
            removed = [*removed[:CONTEXT_LINES], "…", *removed[-CONTEXT_LINES:]]
        if same:
            yield from (dim(f"  {safe(row)}") for row in removed)
        elif len(removed) == len(added):
            pairs = [_word_diff(*pair) for pair in zip(removed, added, strict=True)]
            yield from (old for old, _ in pairs)
            yield from (new for _, new in pairs)
        else:
            yield from (_signed("-", row) for row in removed)
            yield from (_signed("+", row) for row in added)


def _word_diff(old: str, new: str) -> tuple[str, str]:
    removed, added = _signed("-", ""), _signed("+", "")
    for same, theirs, ours in word_runs(old, new):
        removed += click.style(safe(theirs), fg="red", reverse=not same or None)
        added += click.style(safe(ours), fg="green", reverse=not same or None)
    return removed, added


def _signed(sign: str, text: str) -> str:
    return click.style(f"{sign} {safe(text)}", fg=_SIGN_COLOURS[sign])
