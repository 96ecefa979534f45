"""Changes and conflicts, as rows that a template draws."""

from collections.abc import Iterator
from itertools import groupby
from typing import Literal, NamedTuple

import msgspec

from sovara_wire import diffing
from sovara_wire.changes import Conflict, LessonChange
from sovara_wire.diffing import CONTEXT_LINES
from sovara_wire.lesson_fields import PROSE_FIELDS
from sovara_wire.lessons import Lesson

Pieces = list[tuple[bool, str]]
"""Stretches of text, each with whether to mark it as changed."""
_SAID_IN_WORDS = ("replaces", "switches_off", "overridden_hash")


class Row(NamedTuple):
    kind: Literal["same", "folded", "removed", "added"]
    pieces: Pieces


def changed_fields(change: LessonChange) -> Iterator[tuple[str, list[Row]]]:
    is_update = change.before is not None and change.after is not None
    for changed in diffing.changed_fields(change.before, change.after):
        # The page says in words what a lesson overrides, but not what it overrode before.
        if changed.field.name in _SAID_IN_WORDS and not is_update:
            continue
        # A lesson that comes or goes has its evidence shown apart, with links.
        if is_update or changed.field.kind != "provenance":
            yield changed.field.name, list(_rows(changed.old, changed.new))
    if sides := diffing.from_inherited(change):
        yield "from_inherited", list(_rows(*sides))


def sides(conflict: Conflict) -> dict[str, Pieces]:
    """What taking each side gives, with its changes from the base marked."""
    base, production, proposal = (
        diffing.as_text(msgspec.to_builtins(value))
        for value in (conflict.base, conflict.outcome("production"), conflict.outcome("proposal"))
    )
    return {
        "base": [(False, base)],
        "production": _words(base, production)[1],
        "proposal": _words(base, proposal)[1],
    }


def edits_of_each_side(conflict: Conflict) -> Iterator[tuple[str, LessonChange]]:
    """Where an edit meets a removal: the edit in every field, since the choices show only text."""
    base = conflict.base
    for who, edited in (("production", conflict.production), ("the proposal", conflict.proposal)):
        are_lessons = isinstance(base, Lesson) and isinstance(edited, Lesson)
        if are_lessons and edited.lesson_id == base.lesson_id and edited != base:
            yield who, LessonChange("updated", base.lesson_id, base, edited)


def can_be_rewritten(conflict: Conflict) -> bool:
    """Whether the page offers a box for a text that neither side has."""
    return any(field.name == conflict.field for field in PROSE_FIELDS)


def _rows(old: list[str], new: list[str]) -> Iterator[Row]:
    for same, removed, added in diffing.runs(old, new):
        if same and len(removed) > 2 * CONTEXT_LINES + 1:
            yield Row("same", _plain(removed[:CONTEXT_LINES]))
            yield Row("folded", _plain(removed[CONTEXT_LINES:-CONTEXT_LINES]))
            yield Row("same", _plain(removed[-CONTEXT_LINES:]))
        elif same:
            yield Row("same", _plain(removed))
        elif removed and added:
            theirs, ours = _words("\n".join(removed), "\n".join(added))
            yield from (Row("removed", theirs), Row("added", ours))
        else:
            yield Row("removed" if removed else "added", _plain(removed or added))


def _plain(lines: list[str]) -> Pieces:
    return [(False, "\n".join(lines))]


def _words(old: str, new: str) -> tuple[Pieces, Pieces]:
    # A space between two changed words joins them, so that a phrase is marked as one.
    runs = diffing.word_runs(old, new)
    flagged = []
    for at, (same, theirs, ours) in enumerate(runs):
        is_inner_space = theirs == " " and 0 < at < len(runs) - 1
        flagged.append((not same or is_inner_space, theirs, ours))
    removed: Pieces = []
    added: Pieces = []
    for changed, group in groupby(flagged, key=lambda run: run[0]):
        _, before, after = zip(*group, strict=True)
        removed.append((changed, "".join(before)))
        added.append((changed, "".join(after)))
    return removed, added
