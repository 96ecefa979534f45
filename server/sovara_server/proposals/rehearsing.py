"""Trying a change before the write lock is taken, so that its slow parts are done by then.

Checking a trigger compiles it, and the verdict is remembered. A rehearsal saves nothing, and
leaves every error for the real attempt to report.
"""

from contextlib import suppress

from sovara_server.access.call import ProjectCall
from sovara_server.corpus.merge_lesson import merge_lesson
from sovara_server.corpus.settlement import Settlement
from sovara_server.corpus.updating import revised
from sovara_server.layers.stack import Stack
from sovara_server.proposals import lookup
from sovara_server.store import overlays
from sovara_wire.edits import UpdateLesson
from sovara_wire.errors import SovaraError
from sovara_wire.lessons import Lesson


def rehearse_update(call: ProjectCall, lesson: str, request: UpdateLesson) -> None:
    with suppress(SovaraError):
        with call.database.connect() as connection:
            corpus = call.project.snapshot(connection)
            if request.proposal is not None:
                proposal = lookup.find_proposal(connection, call.project, request.proposal)
                corpus = proposal.snapshot(connection)
            old = lookup.find_own_or_inherited(corpus, Stack.read(connection, call.project), lesson)
        revised(old, request)


def rehearse_merge(call: ProjectCall, proposal: str, settlement: Settlement) -> list[Lesson]:
    """What the merge would make of the lessons that production has changed too."""
    with suppress(SovaraError):
        with call.database.connect() as connection:
            found = lookup.find_proposal(connection, call.project, proposal)
            if found.status != "open" or found.base_seq == call.project.head_seq:
                return []
            edits = overlays.load(connection, found.proposal_id).lessons
            current = call.project.snapshot(connection).lessons(edits)
        merged = (
            merge_lesson(
                base=before, production=current.get(key), proposed=after, settlement=settlement
            )
            for key, (before, after) in edits.items()
            if current.get(key) != before
        )
        return [lesson for lesson in merged if lesson is not None]
    return []
