"""What has changed about a proposal since a reviewer was shown it."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise, takewhile
from typing import NamedTuple, TypeVar

import msgspec

from sovara_server.access.receipts import Note
from sovara_server.corpus.changes import lesson_change
from sovara_server.corpus.overlay import LessonEdit
from sovara_server.lessons import reading
from sovara_server.web import pins
from sovara_server.web.visit import Visit
from sovara_wire import limits
from sovara_wire.changes import Change, LessonChange, Publication
from sovara_wire.errors import Unreachable
from sovara_wire.proposals import Diff, Event

Entry = TypeVar("Entry", Event, Publication)
_MOST_SHOWN = 10
_MOST_REMEMBERED_BYTES = 2 * limits.MIB


class News(NamedTuple):
    is_renamed: bool
    edits: list[Event]
    publications: list[Publication]
    differences: list[Change]
    """From the text that was shown to the present one."""
    withdrawn: list[Change]
    has_more: bool


def remember_shown(visit: Visit, diff: Diff) -> None:
    """A proposal keeps no earlier revisions, so what was shown is held for a day to compare."""
    record = _record(visit, pins.current(diff))
    if not record.exists():
        encoded = msgspec.json.encode(diff.changes)
        # The page matters more than this, and the notice can do with the edits' summaries.
        with suppress(Unreachable):
            record.keep(encoded if len(encoded) <= _MOST_REMEMBERED_BYTES else b"")


def since(visit: Visit, outdated: list[pins.Pin], diff: Diff, events: list[Event]) -> News:
    """Everything since the oldest of the pins, newest first."""
    edits = [now for before, now in pairwise(events) if now.revision_id != before.revision_id][::-1]
    latest = visit.ask(reading.list_history, limit=_MOST_SHOWN + 1).publications
    edited = max((_after(pin.revision, edits) for pin in outdated), key=len)
    published = max((_after(pin.production, latest) for pin in outdated), key=len)
    oldest = max(outdated, key=lambda pin: len(_after(pin.revision, edits)))
    differences, withdrawn = _compare(visit, oldest, diff)
    return News(
        is_renamed=any(pin.title_hash != pins.current(diff).title_hash for pin in outdated),
        edits=edited[:_MOST_SHOWN],
        publications=published[:_MOST_SHOWN],
        differences=differences[:_MOST_SHOWN],
        withdrawn=withdrawn[:_MOST_SHOWN],
        has_more=max(len(edited), len(published), len(differences), len(withdrawn)) > _MOST_SHOWN,
    )


def _after(revision_id: str, newest_first: Sequence[Entry]) -> list[Entry]:
    return list(takewhile(lambda entry: entry.revision_id != revision_id, newest_first))


def _compare(visit: Visit, pin: pins.Pin, diff: Diff) -> tuple[list[Change], list[Change]]:
    """The changes that are new or different, and those that are gone."""
    kept = _record(visit, pin).kept()
    if not kept:
        return [], []
    shown = {_subject(change): change for change in msgspec.json.decode(kept, type=list[Change])}
    differences = []
    for change in diff.changes:
        earlier = shown.pop(_subject(change), None)
        if earlier != change:
            differences.append(_difference(earlier, change))
    return differences, list(shown.values())


def _difference(earlier: Change | None, now: Change) -> Change:
    if not isinstance(earlier, LessonChange) or not isinstance(now, LessonChange):
        return now
    if earlier.after is None or now.after is None or earlier.after == now.after:
        return now
    return lesson_change(now.lesson_id, LessonEdit(earlier.after, now.after))


def _subject(change: Change) -> str:
    return change.lesson_id if isinstance(change, LessonChange) else change.path


def _record(visit: Visit, pin: pins.Pin) -> Note:
    return visit.note("shown", f"{pin.revision}.{pin.production}")
