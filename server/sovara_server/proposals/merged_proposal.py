"""A proposal merged into production, which is what a preview, a review and a test read."""

import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sovara_server.access.call import ProjectCall
from sovara_server.corpus.changes import lesson_change
from sovara_server.corpus.merge import Merged
from sovara_server.corpus.merge import merge as merge_overlay
from sovara_server.corpus.overlay import Overlay
from sovara_server.indexing.engine import Engine
from sovara_server.layers.stack import Stack
from sovara_server.proposals import guards, lookup, saved_results
from sovara_server.proposals.merging import merged
from sovara_server.search.index import Index
from sovara_server.store import cases
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_server.store.proposals import ProposalRow
from sovara_wire.cases import Case
from sovara_wire.lessons import Lesson


@dataclass(frozen=True)
class MergedProposal:
    """A proposal, merged into one exact revision of production, and the index of the result."""

    call: ProjectCall
    engine: Engine
    stack: Stack
    proposal: ProposalRow
    merge: Merged
    production: Index
    """The index of production without the proposal."""
    index: Index

    @property
    def project(self) -> ProjectRow:
        return self.stack.project

    def changed_lessons(self) -> list[Lesson]:
        """The lessons that the proposal adds, or changes in more than their folder.

        A switch-off is not among them, since no agent gets it.
        """
        edits = self.merge.overlay.lessons.items()
        changes = (lesson_change(lesson_id, edit) for lesson_id, edit in edits)
        changed = (change.after for change in changes if change.kind != "moved")
        return [lesson for lesson in changed if lesson and not lesson.switches_off]

    def unexpired_changes(self) -> list[Lesson]:
        expired = self.index.unexpired(time.time()).expired
        return [lesson for lesson in self.changed_lessons() if lesson.lesson_id not in expired]

    def restored_lessons(self) -> list[Lesson]:
        """The inherited lessons that agents get again, since the proposal removes an override."""
        edits = self.merge.overlay.lessons.values()
        targets = (old.overrides for old, _ in edits if old and old.overrides)
        return [lesson for key in targets if (lesson := self.index.lesson(key))]

    @property
    def cases(self) -> list[Case]:
        """A reader gets none from a trace: trial lessons could find out its words one by one."""
        if self.call.caller.has("proposer"):
            return self.all_cases
        return [case for case in self.all_cases if case.trace_id is None]

    @cached_property
    def all_cases(self) -> list[Case]:
        """Read after `project`, so any that are newer than its version make a result stale."""
        with self.call.database.connect() as connection:
            return cases.every(connection, self.project.project_id)

    def versions(self) -> dict[str, Any]:
        """What a saved review or test holds for. It is stale once any of them changes."""
        return saved_results.versions(self.stack, self.proposal)


def unapplied_proposal_id(call: ProjectCall, typed: str, expected: str | None) -> str:
    """The whole ID of a proposal that is not applied yet, and is at the expected revision."""
    with call.read() as (connection, project):
        return _unapplied(connection, project, typed, expected).proposal_id


def merge_into_production(
    call: ProjectCall, engine: Engine, typed: str, expected: str | None = None
) -> MergedProposal:
    while True:
        stack, index = engine.newest(call.project.project_id)
        project = stack.project
        with call.database.read() as connection:
            proposal = _unapplied(connection, project, typed, expected)
            # A proposal can move onto a newer revision between the two reads.
            if proposal.base_seq <= project.head_seq:
                merge = merged(connection, project, proposal)
                changes = stack.changes_with(connection, project.project_id, merge.overlay.lessons)
                break
    return MergedProposal(call, engine, stack, proposal, merge, index, index.with_lessons(changes))


def merge_unsaved(
    call: ProjectCall, engine: Engine, proposal: ProposalRow, overlay: Overlay
) -> MergedProposal:
    """As if `proposal` held these changes to its base. It need not be stored."""
    stack, index = engine.newest(call.project.project_id)
    project = stack.project
    with call.database.read() as connection:
        base = project.snapshot(connection, proposal.base_seq)
        merge = merge_overlay(overlay, base=base, production=project.snapshot(connection))
        changes = stack.changes_with(connection, project.project_id, merge.overlay.lessons)
    return MergedProposal(call, engine, stack, proposal, merge, index, index.with_lessons(changes))


def _unapplied(
    connection: Connection, project: ProjectRow, typed: str, expected: str | None
) -> ProposalRow:
    proposal = lookup.find_proposal(connection, project, typed)
    guards.check_proposal(connection, project, proposal, expected)
    if proposal.status == "applied":
        guards.require_open(proposal)
    return proposal
