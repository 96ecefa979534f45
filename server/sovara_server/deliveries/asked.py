"""One request for production's lessons, and the answer that it would get."""

from collections.abc import Sequence
from typing import NamedTuple

from sovara_server.deliveries.sessions import AgentSession
from sovara_server.search.index import Index
from sovara_server.store.projects import ProjectRow
from sovara_wire.retrieval import Hit, Refusal, Retrieve, ToCheck, Withdrawn


class Asked(NamedTuple):
    request: Retrieve
    project: ProjectRow
    session: AgentSession | None
    arrived_at: float
    other_side: Index | None = None
    """While the two sides of a trial are compared, the index that this answer is not from."""

    @property
    def delivers(self) -> bool:
        """An answer without content delivers nothing, and one that asks why only looks."""
        return not self.request.compact and self.request.why_not is None


class Draft(NamedTuple):
    """What an answer would give the agent. Making one records nothing."""

    hits: Sequence[Hit]
    withdrawn: Sequence[Withdrawn]
    to_check: Sequence[ToCheck]
    """If there are any, the rest is not settled yet."""
    waiting: frozenset[str] = frozenset()
    """The IDs of the lessons that would follow in later answers."""
    refusal: Refusal | None = None
    paused_for: frozenset[str] = frozenset()
