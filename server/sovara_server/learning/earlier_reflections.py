"""What earlier reflections proposed, so that a later one repeats nothing that was turned down."""

from typing import Any, NamedTuple

from msgspec.structs import astuple

from sovara_server.corpus.overlay import LessonEdit, Overlay
from sovara_server.corpus.validation import digest, without_spacing
from sovara_server.learning.shortening import shorten
from sovara_server.store import drops, overlays, proposals
from sovara_server.store.database import Connection

EVENT = "reflected"
_MOST_EARLIER = 20
_MOST_CHANGES_TOLD = 5
_QUOTED_CHARACTERS = 600
_SOURCE = digest(EVENT)


class Earlier(NamedTuple):
    told: list[dict[str, Any]]
    """For the model: reflections that await review, or that were rejected in whole or in part."""
    rejected: set[drops.SourceMark]


def mark_of(change: LessonEdit) -> drops.SourceMark:
    """A hash of what the change does. A new rule has the same one under any title."""
    old, new = change
    parts = [old.lesson_id if old else "", without_spacing(new.content) if new else ""]
    if old and new and old.content == new.content:
        parts += [*new.examples, str(astuple(new.triggers)), new.enforce or ""]
    return drops.SourceMark(_SOURCE, digest(*parts))


def note_changes(connection: Connection, proposal_id: str, overlay: Overlay) -> None:
    """So that dropping one of them from the proposal is remembered, as for an import's change."""
    marks = {key: mark_of(change) for key, change in overlay.lessons.items()}
    drops.add_origins(connection, proposal_id, drops.Origins(imported=marks))


def read_earlier(connection: Connection, project_id: str) -> Earlier:
    earlier = Earlier([], set(drops.dropped(connection, project_id)))
    for proposal in proposals.unapplied_with_event(connection, project_id, EVENT, _MOST_EARLIER):
        changes = list(overlays.load(connection, proposal.proposal_id).lessons.values())
        status, reason = "awaiting review", None
        if proposal.status == "closed":
            events = proposals.timeline(connection, proposal.proposal_id)
            status, reason = "rejected", [each.body for each in events if each.kind == "closed"][-1]
            earlier.rejected.update(map(mark_of, changes))
        told = list(map(_told, changes[:_MOST_CHANGES_TOLD]))
        earlier.told.append({"status": status, "reason": reason, "changes": told})
    # Of a dropped rule's words, only its title is kept, in the timeline.
    for drop in proposals.drops_from(connection, project_id, EVENT, _MOST_EARLIER):
        earlier.told.append({"status": "rejected", "reason": drop, "changes": []})
    return earlier


def _told(change: LessonEdit) -> dict[str, str | None]:
    old, new = (shorten(each.content, _QUOTED_CHARACTERS) if each else None for each in change)
    if old == new:
        return {"edit_of": change.lesson.lesson_id}
    return {"from": old, "to": new}
