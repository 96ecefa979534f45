"""One project's current lessons, in a database of their own and in an index that answers."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import msgspec

from sovara_server.access.call import Caller
from sovara_server.corpus.overlay import LessonEdit
from sovara_server.deliveries.copy_call import CopyCall
from sovara_server.deliveries.personal import PersonalProject
from sovara_server.deliveries.retrieving import retrieve
from sovara_server.following.link import Update
from sovara_server.indexing.embedding_model import Model
from sovara_server.indexing.engine import Engine
from sovara_server.indexing.vectors import text_hashes
from sovara_server.layers.stack import Changes, Stack
from sovara_server.search.index import Index
from sovara_server.search.why_not import find_lesson
from sovara_server.store import copies, schema, vectors
from sovara_server.store.database import Connection, Database
from sovara_server.store.projects import ProjectRow
from sovara_wire import __version__
from sovara_wire.errors import Unreachable
from sovara_wire.feed import FeedHead
from sovara_wire.lessons import LessonAtRevision
from sovara_wire.retrieval import Answer, InheritedFrom, Retrieve

DATABASE_FILE = "lessons.db"
# The team server takes the receiver's name from the token that forwards a delivery.
_CALLER = Caller("copy", "copy", "reader")


class State(msgspec.Struct, frozen=True, kw_only=True):
    """Stored in the same transaction as the lessons that it describes."""

    position: str
    head: FeedHead
    seq: int
    """Counts the copy's updates. The team's numbers stand still when only a parent publishes."""
    lessons: int
    model: str | None
    release: str
    """Of the sovara that fetched it, which dropped any field that it didn't know."""
    removed_in_trial: tuple[str, ...] = ()


@dataclass(frozen=True)
class _FlatStack(Stack):
    """The feed has already put the layers together."""

    head: FeedHead
    trial_lessons: Changes

    @classmethod
    def of(cls, state: State, trial_lessons: Changes) -> "_FlatStack":
        head = state.head
        settings = msgspec.json.encode(head.settings).decode()
        ineffective = msgspec.json.encode(head.ineffective).decode()
        row = ProjectRow(
            head.project_id, head.name, state.seq, head.revision_id, settings, ineffective
        )
        if head.trial is not None:
            row = row._replace(stored_trial=msgspec.json.encode(head.trial).decode())
        return cls((row,), head, trial_lessons)

    def changes_in_trial(self, connection: Connection, trial_id: str) -> Changes:
        return self.trial_lessons

    @property
    def inherited_from(self) -> list[InheritedFrom]:
        return self.head.inherited_from


class _CopyEngine(Engine):
    """It is handed each index, since a copy has no history to catch up by."""

    latest: tuple[Stack, Index]

    def current_stack(self, project: ProjectRow) -> tuple[Stack, Index]:
        return self.latest


class Copy:
    """Any thread may retrieve, and one at a time may update."""

    def __init__(self, folder: Path, model: Model) -> None:
        """Opens the copy in the folder, or makes an empty one, which has no `state`."""
        for each in (folder.parent, folder):
            each.mkdir(mode=0o700, exist_ok=True)
        with closing(Database(str(folder / DATABASE_FILE))) as database:
            schema.migrate(database)
            with database.write() as connection:
                copies.create_tables(connection)
                stored, lessons = copies.state(connection), copies.lessons(connection)
                in_trial = copies.lessons(connection, of_trial=True)
        self.state = None if stored is None else msgspec.json.decode(stored, type=State)
        self.database = Database(str(folder / DATABASE_FILE), schema.VERSIONS[-1])
        self._engine = _CopyEngine(self.database, model)
        self._index = Index.of(lessons)
        self._trial_lessons: Changes = {lesson.lesson_id: lesson for lesson in in_trial}
        if self.state is not None:
            self._trial_lessons |= dict.fromkeys(self.state.removed_in_trial)
            self._engine.latest = _FlatStack.of(self.state, self._trial_lessons), self._index

    @property
    def project(self) -> ProjectRow:
        return self._engine.latest[0].project

    def retrieve(
        self, request: Retrieve, request_id: str | None, personal: PersonalProject | None
    ) -> Answer:
        call = CopyCall(self.database, _CALLER, self.project)
        call.request_id = request_id
        return retrieve(call, self._engine, request, personal)

    def lesson(self, typed_id: str) -> LessonAtRevision:
        stack, index = self._engine.latest
        found = find_lesson(index, typed_id)
        return found.shown_as(LessonAtRevision, revision_id=stack.project.head_revision_id)

    def update(self, update: Update, model: str | None) -> None:
        """`model` is the one whose vectors were asked for."""
        changes = self._real_changes(update)
        added = sum(lesson is not None for lesson in changes.values())
        removed = sum(self._index.lesson(key) is not None for key in changes)
        old = self.state
        state = State(
            position=update.position,
            head=update.head,
            seq=old.seq + 1 if old else 1,
            lessons=(old.lessons if old else 0) + added - removed,
            model=model,
            release=__version__,
            removed_in_trial=tuple(key for key, new in update.trial_lessons.items() if not new),
        )
        in_trial = self._trial_changes(update)
        stored = changes | {copies.trial_key(key): new for key, new in in_trial.items()}
        hashes = {key: text_hashes([lesson]) for key, lesson in stored.items() if lesson}
        with self.database.write() as connection:
            copies.save_lessons(connection, stored, hashes)
            if model is not None:
                vectors.save(connection, model, update.vectors)
            copies.save_state(connection, msgspec.json.encode(state))
        edits = {key: LessonEdit(None, new) for key, new in changes.items()}
        self._index = self._index.changed(edits).compacted()
        self._engine.latest = _FlatStack.of(state, update.trial_lessons), self._index
        has_left_trial = any(map(self._trial_lessons.get, in_trial))
        self.state, self._trial_lessons = state, update.trial_lessons
        if removed or has_left_trial:
            with self.database.connect() as connection:
                copies.empty_log(connection)

    def scrub(self) -> None:
        with self.database.connect() as connection:
            copies.scrub(connection)

    def is_damaged(self) -> bool:
        try:
            with self.database.connect() as connection:
                return bool(self.database.backend.damage(connection))
        except Unreachable:
            return True

    def _trial_changes(self, update: Update) -> Changes:
        wanted: Changes = dict.fromkeys(self._trial_lessons) | update.trial_lessons
        return {key: new for key, new in wanted.items() if new != self._trial_lessons.get(key)}

    def _real_changes(self, update: Update) -> Changes:
        wanted: Changes = dict(update.lessons)
        if update.is_whole:
            wanted = dict.fromkeys(self._index.table.versions) | wanted
        return {key: new for key, new in wanted.items() if new != self._index.lesson(key)}
