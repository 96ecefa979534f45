"""A project on top of its ancestors, and the lessons that come of them together."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from msgspec.structs import replace

from sovara_server.corpus import validation
from sovara_server.corpus.overlay import LessonEdit
from sovara_server.store import history, projects, trials
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_wire.lessons import Lesson, LessonHead
from sovara_wire.retrieval import InheritedFrom

Changes = dict[str, Lesson | None]
"""What agents now get under each ID, or None for nothing. It may name unchanged lessons too."""

_HEAD = re.compile(r"([0-9]{1,9})\.([0-9a-f]+)")


@dataclass(frozen=True)
class Stack:
    layers: tuple[ProjectRow, ...]
    """The project first, then its ancestors, nearest first. Each is read at its row's head."""

    @classmethod
    def read(cls, connection: Connection, project: ProjectRow) -> "Stack":
        layers = {project.project_id: project}
        waiting = list(project.parent_ids)
        for project_id in waiting:
            if project_id not in layers:
                layers[project_id] = projects.get(connection, project_id)
                waiting += layers[project_id].parent_ids
        return cls(tuple(layers.values()))

    @property
    def project(self) -> ProjectRow:
        return self.layers[0]

    @property
    def ancestors(self) -> tuple[ProjectRow, ...]:
        return self.layers[1:]

    @property
    def inherited_from(self) -> list[InheritedFrom]:
        return [InheritedFrom(layer.name, layer.head_revision_id) for layer in self.ancestors]

    @property
    def position(self) -> str:
        """Two stacks at one position have the same lessons."""
        heads = (f"{layer.head_seq}.{layer.head_revision_id}" for layer in self.layers)
        return "-".join([self._shape(), *heads])

    def lessons(self, connection: Connection) -> list[Lesson]:
        """All that agents get: own and inherited, less those switched off or replaced."""
        held = [layer.snapshot(connection).lessons_under("") for layer in self.layers]
        return list(self._flattened(held).values())

    def find(self, connection: Connection, lesson_ids: Collection[str]) -> Changes:
        """What agents get under each of these IDs."""
        return self._chosen(self._bearing_on(connection, lesson_ids), lesson_ids)

    def offered(self, connection: Connection, prefix: str) -> list[Lesson]:
        """A few inherited lessons whose IDs start so, even if the project overrides them."""
        corpora = (layer.snapshot(connection) for layer in self.ancestors)
        keys = {found.lesson_id for corpus in corpora for found in corpus.lessons_starting(prefix)}
        _, *inherited = self._bearing_on(connection, keys)
        return [lesson for lesson in self._chosen([[], *inherited], keys).values() if lesson]

    def overridden_by(self, connection: Connection, lesson: LessonHead) -> Lesson | None:
        """The inherited lesson that it overrides, or what has replaced that, if either is left."""
        if not lesson.overrides:
            return None
        _, *inherited = self._bearing_on(connection, [lesson.overrides])
        replaced = _replaced(inherited)
        offered = self._flattened([[], *inherited]).values()
        return next((old for old in offered if lesson.overrides in _lineage(old, replaced)), None)

    def changes_since(self, connection: Connection, position: str) -> Changes | None:
        """None if the stack was never at that position, or its layers are no longer the same."""
        shape, *heads = position.split("-")
        if shape != self._shape() or len(heads) != len(self.layers):
            return None
        published = []
        for layer, head in zip(self.layers, heads, strict=True):
            seq = _seq_of(connection, layer, head)
            if seq is None:
                return None
            published.append(
                history.lessons_between(connection, layer.project_id, seq, layer.head_seq)
            )
        if not self.ancestors:
            return self._chosen([_results(published[0])], published[0])
        touched = {key for edits in published for key in _touched(edits)}
        held = self._bearing_on(connection, touched)
        return self._chosen(held, touched | _mentioned(held))

    def changes_with(
        self, connection: Connection, project_id: str, edits: Mapping[str, LessonEdit]
    ) -> Changes:
        """What would change for agents if one of the layers published these edits."""
        if not self.ancestors:
            return self._chosen([_results(edits)], edits)
        touched = _touched(edits)
        held = self._bearing_on(connection, touched)
        place = [layer.project_id for layer in self.layers].index(project_id)
        held[place] = [old for old in held[place] if old.lesson_id not in edits] + _results(edits)
        return self._chosen(held, touched | _mentioned(held))

    def changes_in_trial(self, connection: Connection, trial_id: str) -> Changes:
        """What differs for the sessions that get the proposal of the project's own trial."""
        edits = trials.pinned(connection, trial_id).lessons
        return self.changes_with(connection, self.project.project_id, edits)

    def _shape(self) -> str:
        """What changes lessons without a publication, so that no index can catch up with it.

        An erasure rewrites them, and in a stack of several they carry their projects' names.
        """
        if not self.ancestors:
            return self.project.last_erasure_id or "0"
        parts = (
            f"{layer.project_id}{layer.stored_parents}{layer.name}{layer.last_erasure_id}"
            for layer in self.layers
        )
        return validation.digest(*parts)[:8].hex()

    def _bearing_on(
        self, connection: Connection, lesson_ids: Collection[str]
    ) -> list[list[Lesson]]:
        """For each layer, its lessons with these IDs, and all that overrides link to them."""
        if not self.ancestors:
            return [list(self.project.snapshot(connection).lessons(lesson_ids).values())]
        held: list[list[Lesson]] = [[] for _ in self.layers]
        asked, waiting = set[str](), set(lesson_ids)
        while waiting:
            marks = [validation.override_mark(key) for key in waiting]
            for layer, lessons in zip(self.layers, held, strict=True):
                corpus = layer.snapshot(connection)
                lessons += corpus.lessons(waiting).values()
                lessons += corpus.lessons_marked(marks).values()
            asked |= waiting
            waiting = _mentioned(held) - asked
        return held

    def _chosen(self, held: Sequence[Sequence[Lesson]], lesson_ids: Iterable[str]) -> Changes:
        flat = self._flattened(held)
        return {key: flat.get(key) for key in lesson_ids}

    def _flattened(self, held: Sequence[Sequence[Lesson]]) -> dict[str, Lesson]:
        """An import can bring one ID into two layers, and then the nearer lesson counts."""
        overridden: dict[str, set[str]] = {layer.project_id: set() for layer in self.layers}
        for layer, lessons in zip(self.layers, held, strict=True):
            targets = {target for lesson in lessons if (target := lesson.overrides)}
            # A project has a say only over what it inherits, not over its child's other parents.
            for project_id in self.above(layer):
                overridden[project_id] |= targets
        flat: dict[str, Lesson] = {}
        replaced = _replaced(held)
        for layer, lessons in zip(self.layers, held, strict=True):
            hidden = overridden[layer.project_id]
            for lesson in lessons:
                is_hidden = bool(hidden) and not hidden.isdisjoint(_lineage(lesson, replaced))
                if not (lesson.switches_off or is_hidden or lesson.lesson_id in flat):
                    flat[lesson.lesson_id] = self._marked(lesson, layer)
        return flat

    def above(self, layer: ProjectRow) -> set[str]:
        """The IDs of the projects that one of the layers inherits from."""
        parents = {each.project_id: each.parent_ids for each in self.layers}
        found = list(layer.parent_ids)
        for project_id in found:
            found += [key for key in parents[project_id] if key not in found]
        return set(found)

    def _marked(self, lesson: Lesson, layer: ProjectRow) -> Lesson:
        if not self.ancestors:
            return lesson
        if layer is self.project:
            return replace(lesson, project=layer.name)
        # Evidence names the parent's traces, and may quote them.
        return replace(lesson, project=layer.name, inherited=True, provenance=())


def live_descendants(connection: Connection, ancestor: ProjectRow) -> list[ProjectRow]:
    found = []
    for project in projects.every(connection):
        above = {layer.project_id for layer in Stack.read(connection, project).ancestors}
        if ancestor.project_id in above and project.archived_at is None:
            found.append(project)
    return found


def _seq_of(connection: Connection, layer: ProjectRow, head: str) -> int | None:
    """A restored database reuses numbers, so the revision's ID must match too."""
    parts = _HEAD.fullmatch(head)
    if parts is None or int(parts[1]) > layer.head_seq:
        return None
    revision = history.revision(connection, layer.project_id, int(parts[1]))
    return revision.seq if revision and revision.revision_id == parts[2] else None


def _results(edits: Mapping[str, LessonEdit]) -> list[Lesson]:
    return [edit.after for edit in edits.values() if edit.after]


def _touched(edits: Mapping[str, LessonEdit]) -> set[str]:
    """The edited lessons, and the inherited ones that they override or overrode."""
    return {*edits, *_mentioned(filter(None, edit) for edit in edits.values())}


def _mentioned(groups: Iterable[Iterable[Lesson]]) -> set[str]:
    """The IDs of these lessons, and of those that they override."""
    lessons = chain.from_iterable(groups)
    return {key for lesson in lessons for key in (lesson.lesson_id, lesson.overrides) if key}


def _replaced(held: Sequence[Sequence[Lesson]]) -> dict[str, str]:
    """What each replacement replaces. Of two with one ID, the nearer counts."""
    lessons = chain.from_iterable(reversed(held))
    return {lesson.lesson_id: lesson.replaces for lesson in lessons if lesson.replaces}


def _lineage(lesson: Lesson, replaced: Mapping[str, str]) -> list[str]:
    """Its ID, the ID that it replaces, and so on. An override of any of them hides it."""
    found, key = [lesson.lesson_id], lesson.replaces
    while key and key not in found:
        found.append(key)
        key = replaced.get(key)
    return found
