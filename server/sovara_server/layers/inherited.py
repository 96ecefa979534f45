"""Listing the lessons that a project inherits, a page at a time."""

from sovara_server.corpus import ids, validation
from sovara_server.layers.stack import Stack
from sovara_server.store.database import Connection
from sovara_server.store.rows import lesson_sort_key
from sovara_wire.errors import StaleRevision
from sovara_wire.lessons import Lesson


def page(
    connection: Connection, stack: Stack, path: str, cursor: str | None, limit: int
) -> tuple[list[Lesson], str | None]:
    """Those at or below a folder that agents get, and the next cursor. A page may be short."""
    corpora = [layer.snapshot(connection) for layer in stack.ancestors]
    version = validation.digest(stack.position)[:8].hex()
    after = None
    if cursor:
        starts = {f"{version}.{number}": corpus for number, corpus in enumerate(corpora)}
        start, _, last_id = cursor.rpartition(".")
        if start in starts and ids.is_whole(last_id):
            after = starts[start].lessons([last_id]).get(last_id)
        if after is None:
            raise StaleRevision(
                "The inherited lessons changed while they were being listed.",
                hint="List them again.",
            )
    stored = sorted(
        (lesson_sort_key(lesson), lesson.lesson_id, number)
        for number, corpus in enumerate(corpora)
        for lesson in corpus.page(path, recursive=True, after=after, limit=limit + 1)
    )
    places = dict.fromkeys((sort_key, key) for sort_key, key, _ in stored[:limit])
    current = stack.find(connection, {key for _, key in places})
    # Two ancestors may hold one ID, and only the place of the lesson that counts is its own.
    listed = [
        lesson
        for sort_key, key in places
        if (lesson := current[key]) and lesson.inherited and lesson_sort_key(lesson) == sort_key
    ]
    if len(stored) <= limit:
        return listed, None
    _, last_id, number = stored[limit - 1]
    return listed, f"{version}.{number}.{last_id}"
