"""Keeping a title that nobody chose true to what is left of its proposal."""

import re
from collections import Counter

from sovara_server.corpus import changes
from sovara_server.corpus.ids import quoted
from sovara_server.corpus.overlay import Overlay
from sovara_server.store import proposals
from sovara_server.store.database import Connection
from sovara_server.store.proposals import ProposalRow
from sovara_wire import limits
from sovara_wire.changes import LessonChange
from sovara_wire.plurals import counted

_COUNTING = re.compile(r"(Import|Learn) [0-9,]+ lessons?(.*)", re.DOTALL)
_VERBS = {"added": "add", "updated": "update", "moved": "move", "removed": "remove"}


def update(connection: Connection, proposal: ProposalRow, rest: Overlay, author: str) -> None:
    events = proposals.timeline(connection, proposal.proposal_id)
    automatic = [event.body or "" for event in events if event.kind in ("edited", "retitled")]
    is_automatic = any(body[: limits.TITLE] == proposal.title for body in automatic)
    if not is_automatic or any(event.kind == "renamed" for event in events):
        return
    is_one_edit = sum(event.kind == "edited" for event in events) == 1
    counting = _COUNTING.fullmatch(proposal.title or "")
    if counting and is_one_edit and rest.lessons:
        title = f"{counting[1]} {counted(len(rest.lessons), 'lesson')}{counting[2]}"
    else:
        title = _describe(rest)[: limits.TITLE]
    if title != proposal.title:
        # With nothing left it has no title, and takes that of its next edit.
        proposal.title = title or None
        proposals.record(connection, proposal, "retitled", author, proposal.title)


def _describe(overlay: Overlay) -> str:
    described = changes.describe(overlay)
    if len(described) == 1:
        (only,) = described
        if isinstance(only, LessonChange):
            name = quoted(overlay.lessons[only.lesson_id].lesson.title)
        else:
            name = only.path
        return f"{_VERBS[only.kind].capitalize()} {name}"
    kinds = Counter(
        (_VERBS[change.kind], "lesson" if isinstance(change, LessonChange) else "folder")
        for change in described
    )
    parts = (f"{verb} {counted(number, noun)}" for (verb, noun), number in kinds.items())
    return ", ".join(parts).capitalize()
