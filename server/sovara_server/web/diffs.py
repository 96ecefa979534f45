"""Changes and conflicts, as rows that a template draws."""

from collections.abc import Iterator
from itertools import groupby
from typing import Literal, NamedTuple

import msgspec

from sovara_wire import diffing
from sovara_wire.changes import Conflict, LessonChange
from sovara_wire.diffing import CONTEXT_LINES, TEXT_FIELDS
from sovara_wire.lessons import Lesson

Pieces = list[tuple[bool, str]]
"""Stretches of text, each with whether to mark it as changed."""


class Row(NamedTuple):
    kind: Literal["same", "folded", "removed", "added"]
    pieces: Pieces


def changed_fields(change: LessonChange) -> Iterator[tuple[str, list[Row]]]:
    before, after = change.before, change.after
    for name in TEXT_FIELDS:
        old, new = _lines(before, name), _lines(after, name)
        if old != new and (name != "title" or (before and after)):
            yield name, list(_rows(old, new))
    was, now = diffing.listed_fields(before), diffing.listed_fields(after)
    # A lesson that comes or goes has its origin and its evidence shown apart.
    for name in now if before and after else ("triggers", "always"):
        if was.get(name, []) != now.get(name, []):
            yield name, list(_rows(was.get(name, []), now.get(name, [])))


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


def _lines(lesson: Lesson | None, name: str) -> list[str]:
    return str(getattr(lesson, name)).split("\n") if lesson else []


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
    flagged = [
        (not same or (theirs == " " and 0 < at < len(runs) - 1), theirs, ours)
        for at, (same, theirs, ours) in enumerate(runs)
    ]
    removed: Pieces = []
    added: Pieces = []
    for changed, group in groupby(flagged, key=lambda run: run[0]):
        _, before, after = zip(*group, strict=True)
        removed.append((changed, "".join(before)))
        added.append((changed, "".join(after)))
    return removed, added
