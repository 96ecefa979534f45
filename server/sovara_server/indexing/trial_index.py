"""The index of production with a trial's changes, kept for as long as production's own."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from sovara_server.corpus.overlay import LessonEdit
from sovara_server.layers.stack import Stack
from sovara_server.search.index import Index
from sovara_server.store.database import Database


class TrialIndex(NamedTuple):
    trial_id: str
    searched: Index
    changed: dict[str, str]
    """The trial's ID, under the ID of each lesson that is not as production has it."""


_known: WeakKeyDictionary[Index, TrialIndex] = WeakKeyDictionary()


def trial_index(database: Database, stack: Stack, production: Index, trial_id: str) -> TrialIndex:
    """`production` is the stack's index. A trial's changes are pinned, so they are read once."""
    known = _known.get(production)
    if known is None or known.trial_id != trial_id:
        with database.read() as connection:
            changes = stack.changes_in_trial(connection, trial_id)
        edits = {
            key: LessonEdit(None, new)
            for key, new in changes.items()
            if new != production.lesson(key)
        }
        known = TrialIndex(trial_id, production.changed(edits), dict.fromkeys(edits, trial_id))
        _known[production] = known
    return known
