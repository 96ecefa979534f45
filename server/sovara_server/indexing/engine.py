"""What a server process keeps warm: the model, and each project's index."""

import math
import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

from sovara_server.indexing.embedding_model import Model
from sovara_server.indexing.index_cache import MOST_BYTES, IndexCache
from sovara_server.indexing.search_queue import SearchQueue
from sovara_server.indexing.vectors import VectorLoader, embedded_texts, vectors_of
from sovara_server.layers.stack import Stack
from sovara_server.search import answering, passages
from sovara_server.search.embeddings import Embeddings
from sovara_server.search.index import Index
from sovara_server.search.query import Query, read_query
from sovara_server.search.ranking import Ranking
from sovara_server.search.selection import select
from sovara_server.store import projects
from sovara_server.store.database import Connection, Database
from sovara_server.store.projects import ProjectRow
from sovara_wire.errors import Unreachable
from sovara_wire.lessons import Lesson
from sovara_wire.projects import Settings
from sovara_wire.retrieval import Answer, Retrieve

_HOUR_SECONDS = 3_600


class Engine:
    """A cache keyed by revision ID, so any number of processes can share one database."""

    def __init__(self, database: Database, model: str | Model | None) -> None:
        """`model` is a name, or a model that another engine has already loaded."""
        self.model = model if isinstance(model, Model) else Model(model)
        self._database = database
        self._background = ThreadPoolExecutor(1)
        self._searches = SearchQueue(os.cpu_count() or 1)
        self._vectors = VectorLoader(database)
        self._indexes = IndexCache()
        self._past_indexes = IndexCache()
        self._run_this_hour: set[tuple[object, str]] = set()
        self._hour_ends_at = 0.0

    def current(self, project: ProjectRow) -> tuple[ProjectRow, Index]:
        stack, index = self.current_stack(project)
        return stack.project, index

    def current_stack(self, project: ProjectRow) -> tuple[Stack, Index]:
        """The index of the given head, or of a later one, over its ancestors as they are now."""
        stack = Stack((project,))
        if project.parent_ids:
            with self._database.connect() as connection:
                stack = Stack.read(connection, project)
        known = self._indexes.get(project.project_id)
        if known and known[0].position == stack.position:
            return stack, known[1]
        return self.newest(project.project_id)

    def newest(self, project_id: str) -> tuple[Stack, Index]:
        with self._indexes.updating(project_id), self._database.read() as connection:
            stack = Stack.read(connection, projects.get(connection, project_id))
            index = self._caught_up(connection, stack)
            self._indexes.put(stack, index)
            return stack, index

    def past(self, stack: Stack) -> Index:
        """The index of exactly these revisions. It shares nothing with production's."""
        key = f"{stack.project.project_id}-{stack.position}"
        with self._past_indexes.updating(key):
            if known := self._past_indexes.get(key):
                return known[1]
            with self._database.read() as connection:
                index = Index.of(stack.lessons(connection))
            self._past_indexes.put(stack, index, key)
            return index

    def embeddings(self, index: Index, until: float = math.inf) -> Embeddings | None:
        """None while the model or the index's vectors are not ready."""
        embedder = self.model.embedder(until)
        if embedder is None:
            return None
        rows = self._vectors.rows(index.table, embedder, len(index.alive), until)
        return None if rows is None else Embeddings(embedder, rows)

    def rank(self, index: Index, query: Query, project: ProjectRow) -> tuple[Ranking, str | None]:
        """Also returns why keywords had to do alone, if they did."""
        if query.now is None and index.expiring:
            query = replace(query, now=time.time())

        def rank_task() -> Ranking:
            task = read_query(Retrieve(text=query.task), project.settings)
            task = replace(task, now=query.now, waits_until=query.waits_until)
            return self.rank(index, task, project)[0]

        by_task = rank_task if query.task else None
        if not query.text:
            return Ranking(index, query, None, project.ineffective, by_task), None
        # The words come first, since a server that has just started is still loading its model.
        index.keywords  # noqa: B018
        embeddings = self.embeddings(index, query.waits_until)
        cause = None if embeddings else self._why_no_embeddings(index)
        with self._searches.admitted():
            return Ranking(index, query, embeddings, project.ineffective, by_task), cause

    def answer(self, index: Index, request: Retrieve, query: Query, project: ProjectRow) -> Answer:
        """As for an asker that has received nothing. No delivery is recorded."""
        ranking, cause = self.rank(index, query, project)
        selection = select(ranking, request)
        return answering.answer(ranking, request, selection, project.head_revision_id, cause)

    def await_vectors(self, index: Index) -> None:
        """For jobs, which can wait longer than a search."""
        last_count = None
        while self.embeddings(index) is None and self.model.embedder():
            count = index.table.vectors.count
            if count == last_count and not self._vectors.is_loading(index.table):
                raise Unreachable("The lessons can't be embedded just now.", hint="Try again.")
            last_count = count
            time.sleep(0.2)

    def require_vectors(self, index: Index) -> None:
        """For an answer that must not fall back to keywords, unless the model is turned off."""
        self.await_vectors(index)
        if self.model.status().state != "off" and self.embeddings(index) is None:
            raise Unreachable(
                "The search could match only by keywords, because "
                f"{self._why_no_embeddings(index)}.",
                hint="Try again once `sovara status` says that the model is ready.",
            )

    def nearest(self, index: Index, lesson: Lesson, count: int) -> list[Lesson]:
        """The other lessons that read most like it."""
        text = f"{lesson.title} {lesson.content}"[: passages.SHORT_QUERY_CHARACTERS]
        request = Retrieve(text=text, min_score=0)
        ranking = Ranking(index, read_query(request, Settings()), self.embeddings(index), {})
        found = (match.lesson for match in chain(ranking.triggered(), ranking.by_text()))
        return list(
            islice((other for other in found if other.lesson_id != lesson.lesson_id), count)
        )

    def embed(self, lessons: Iterable[Lesson], *, on_one_core: bool = False) -> None:
        """Compute and store vectors now, so that no apply or search has to."""
        if embedder := self.model.embedder():
            vectors_of(self._database, embedder, embedded_texts(lessons), on_one_core=on_one_core)

    def embed_soon(self, lessons: Iterable[Lesson]) -> None:
        """What is too long for a search to wait for is embedded now, at its author's cost.

        It takes one core, and leaves the others to searches.
        """
        listed = list(lessons)
        texts = (text for lesson in listed for text in (lesson.content, *lesson.examples))
        if sum(map(len, texts)) > passages.PASSAGE_CHARACTERS:
            # The edit must not fail for this, since a search would try again.
            with suppress(Unreachable):
                self.embed(listed, on_one_core=True)
        elif listed:
            self._background.submit(self.embed, listed, on_one_core=True)

    def run_hourly(
        self, chore: Callable[[Database, ProjectRow], None], project: ProjectRow
    ) -> None:
        """Run it in the background, unless it has already run for this project in this hour."""
        now = time.monotonic()
        if now >= self._hour_ends_at:
            self._hour_ends_at, self._run_this_hour = now + _HOUR_SECONDS, set()
        if (chore, project.project_id) not in self._run_this_hour:
            self._run_this_hour.add((chore, project.project_id))
            self._background.submit(chore, self._database, project)

    def _why_no_embeddings(self, index: Index) -> str:
        status = self.model.status()
        if status.state == "ready":
            done, wanted = index.table.vectors.count, len(index.alive)
            return f"lessons are being embedded ({done:,} of {wanted:,} so far)"
        reason = f" ({status.reason.rstrip('.')})" if status.reason else ""
        return f"the embedding model is {status.state}{reason}"

    def _caught_up(self, connection: Connection, stack: Stack) -> Index:
        if known := self._indexes.get(stack.project.project_id):
            old, index = known
            if old.position == stack.position:
                # Previews fill a passage table too, even when nothing is published.
                return index.compacted() if index.table.memory() > MOST_BYTES else index
            changes = stack.changes_since(connection, old.position)
            if changes is not None:
                return index.with_lessons(changes).compacted()
        return Index.of(stack.lessons(connection))
