"""What a server process keeps warm: the model, and each project's index."""

import os
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from itertools import chain, islice

from sovara_server.indexing.embedding_model import Model
from sovara_server.indexing.index_cache import MOST_BYTES, IndexCache
from sovara_server.indexing.turns import Turns
from sovara_server.indexing.vectors import vectors_of
from sovara_server.search import passages
from sovara_server.search.index import Index
from sovara_server.search.query import read_query
from sovara_server.search.ranking import Ranking
from sovara_server.search.relevance import Meaning
from sovara_server.store import deliveries, history, outcomes, projects
from sovara_server.store.database import Connection, Database
from sovara_server.store.projects import ProjectRow
from sovara_wire.errors import Unreachable
from sovara_wire.lessons import Lesson
from sovara_wire.projects import Settings
from sovara_wire.retrieval import Retrieve

_EXPIRY_INTERVAL_SECONDS = 3_600


class Engine:
    """A cache keyed by revision ID, so any number of processes can share one database."""

    def __init__(self, database: Database, model: str | None) -> None:
        self.model = Model(model)
        self._database = database
        self._background = ThreadPoolExecutor(1)
        self._turns = Turns(os.cpu_count() or 1)
        self._indexes = IndexCache()
        self._expired: set[str] = set()
        self._next_expiry = 0.0

    def current(self, project: ProjectRow) -> tuple[ProjectRow, Index]:
        """The index of the given head, or of a later one."""
        known = self._indexes.get(project.project_id)
        if known and known[0].head_revision_id == project.head_revision_id:
            return project, known[1]
        return self.newest(project.project_id)

    def newest(self, project_id: str) -> tuple[ProjectRow, Index]:
        with self._indexes.updating(project_id), self._database.read() as connection:
            project = projects.get(connection, project_id)
            index = self._caught_up(connection, project)
            self._indexes.put(project, index)
            return project, index

    def turn(self) -> AbstractContextManager[None]:
        return self._turns.take()

    def meaning(self, index: Index) -> tuple[Meaning | None, str | None]:
        """The model with the index's vectors, or else why keywords must do."""
        if embedder := self.model.embedder():
            shelf, wanted = index.shelf, len(index.alive)
            rows = shelf.matrix.rows(self._database, embedder, shelf.embedded_texts, wanted)
            if rows is not None:
                return Meaning(embedder, rows), None
            cause = f"lessons are being embedded ({shelf.matrix.filled:,} of {wanted:,} so far)"
        else:
            status = self.model.status()
            cause = f"the embedding model is {status.state}"
            cause += f" ({status.reason.rstrip('.')})" if status.reason else ""
        return None, f"Matched by keywords alone: {cause}."

    def await_vectors(self, index: Index) -> None:
        """For jobs, which can wait longer than a search."""
        filled = -1
        while self.meaning(index)[0] is None and self.model.embedder():
            if (
                filled == (filled := index.shelf.matrix.filled)
                and not index.shelf.matrix.is_filling
            ):
                raise Unreachable("The lessons can't be embedded just now.", hint="Try again.")
            time.sleep(0.2)

    def nearest(self, index: Index, lesson: Lesson, count: int) -> list[Lesson]:
        """The other lessons that read most like it."""
        text = f"{lesson.title} {lesson.content}"[: passages.SHORT_QUERY_CHARACTERS]
        request = Retrieve(text=text, min_score=0)
        ranking = Ranking(index, read_query(request, Settings()), self.meaning(index)[0], {})
        found = (match.lesson for match in chain(ranking.triggered(), ranking.by_text()))
        return list(
            islice((other for other in found if other.lesson_id != lesson.lesson_id), count)
        )

    def embed(self, lessons: Iterable[Lesson], *, on_one_core: bool = False) -> None:
        """Compute and store vectors now, so that no apply or search has to."""
        if embedder := self.model.embedder():
            texts = [
                passages.embedded_text(lesson, passage)
                for lesson in lessons
                for passage in passages.passages(lesson)
            ]
            vectors_of(self._database, embedder, texts, on_one_core=on_one_core)

    def embed_soon(self, lessons: Iterable[Lesson]) -> None:
        """What is too long for a search to wait for is embedded now, at its author's cost.

        It takes one core, and leaves the others to searches.
        """
        listed = list(lessons)
        if sum(len(lesson.content) for lesson in listed) > passages.PASSAGE_CHARACTERS:
            # The edit must not fail for this, since a search would try again.
            with suppress(Unreachable):
                self.embed(listed, on_one_core=True)
        elif listed:
            self._background.submit(self.embed, listed, on_one_core=True)

    def expire_deliveries(self, project: ProjectRow) -> None:
        """Reads ignore expired rows at once; this frees their space now and then."""

        def expire() -> None:
            kept_for = project.deliveries_kept_for
            with self._database.write(durable=False) as connection:
                deliveries.expire(connection, project.project_id, kept_for)
                outcomes.expire(connection, project.project_id, kept_for)

        if (now := time.monotonic()) >= self._next_expiry:
            self._next_expiry, self._expired = now + _EXPIRY_INTERVAL_SECONDS, set()
        if project.project_id not in self._expired:
            self._expired.add(project.project_id)
            self._background.submit(expire)

    def _caught_up(self, connection: Connection, project: ProjectRow) -> Index:
        if known := self._indexes.get(project.project_id):
            old, index = known
            if old.head_revision_id == project.head_revision_id:
                # Previews fill a shelf too, even when nothing is published.
                return index.compacted() if index.shelf.memory() > MOST_BYTES else index
            # A restored database reuses numbers, so the ID must match too.
            ancestor = history.revision(connection, project.project_id, old.head_seq)
            if ancestor and ancestor.revision_id == old.head_revision_id:
                edits = history.lessons_between(
                    connection, project.project_id, old.head_seq, project.head_seq
                )
                return index.changed(edits).compacted()
        return Index.of(project.snapshot(connection).lessons_under(""))
