"""The team server's side: what a follower lacks of the lessons that agents get now.

Every page is read at the head, so no request can reach a lesson's past text. A page also
corrects the earlier pages for whatever was published since, so the last leaves one whole revision.
"""

from base64 import b64encode
from collections.abc import Iterable

import msgspec

from sovara_server.access.call import ProjectCall
from sovara_server.corpus.validation import digest
from sovara_server.indexing.vectors import text_hashes
from sovara_server.layers.stack import Changes, Stack
from sovara_server.services import serves
from sovara_server.store import vectors
from sovara_server.store.database import Connection
from sovara_wire import endpoints
from sovara_wire.feed import Feed, FeedHead, ReadFeed
from sovara_wire.lessons import Lesson
from sovara_wire.limits import MIB

PAGE_LESSONS = 2_000
PAGE_CHARACTERS = 4 * MIB
# Each example brings a vector of its own.
_VECTOR_CHARACTERS = 1_024


@serves(endpoints.READ_FEED)
def read_feed(call: ProjectCall, request: ReadFeed) -> Feed:
    """Show what has changed in the lessons that agents get, for a local copy."""
    is_poll = request.cursor is None and request.trial is None
    if is_poll and request.position == _position(_stack_at_arrival(call)):
        return Feed(position=request.position)
    with call.read() as (connection, project):
        stack = Stack.read(connection, project)
        feed = Feed(position=_position(stack), head=_head(stack))
        if request.trial is not None:
            _add_trial_page(feed, connection, stack, request)
        elif (changes := _changes_to_held(connection, stack, request)) is None:
            feed.starts_again = True
            feed.lessons, feed.next_cursor = _page(connection, stack, after="")
        else:
            _add_changes(feed, changes)
            if request.cursor is not None:
                more, feed.next_cursor = _page(connection, stack, after=request.cursor)
                feed.lessons += more
        # Vectors are filed by model, and the follower computes any that are not stored yet.
        if request.model is not None:
            stored = vectors.load(connection, request.model, text_hashes(feed.lessons))
            feed.vectors = {key.hex(): b64encode(value).decode() for key, value in stored.items()}
    return feed


def _stack_at_arrival(call: ProjectCall) -> Stack:
    """Most polls end with this, so it begins no transaction."""
    if not call.project.parent_ids:
        return Stack((call.project,))
    with call.database.connect() as connection:
        return Stack.read(connection, call.project)


def _position(stack: Stack) -> str:
    """The second part covers what changes without a publication."""
    project = stack.project
    parts = [project.name, project.stored_settings, project.stored_ineffective_lessons]
    if project.running_trial:
        parts.append(str(project.stored_trial))
    rest = digest(*parts)
    return f"{stack.position}_{rest[:8].hex()}"


def _head(stack: Stack) -> FeedHead:
    project = stack.project
    return FeedHead(
        project_id=project.project_id,
        name=project.name,
        revision_id=project.head_revision_id,
        inherited_from=stack.inherited_from,
        settings=project.settings,
        ineffective=msgspec.to_builtins(project.ineffective),
        trial=project.running_trial,
    )


def _add_changes(feed: Feed, changes: Changes) -> None:
    feed.lessons = [lesson for lesson in changes.values() if lesson]
    feed.removed = [key for key, lesson in changes.items() if lesson is None]


def _add_trial_page(feed: Feed, connection: Connection, stack: Stack, request: ReadFeed) -> None:
    """Nothing, if that trial has ended. The head then says so."""
    trial = stack.project.running_trial
    if trial is None or trial.trial_id != request.trial:
        return
    changes = stack.changes_in_trial(connection, trial.trial_id)
    remaining = sorted(key for key in changes if key > (request.cursor or ""))
    page, feed.next_cursor = _filled(remaining[:PAGE_LESSONS], changes)
    _add_changes(feed, page)


def _changes_to_held(connection: Connection, stack: Stack, request: ReadFeed) -> Changes | None:
    """None if the follower must start again, as it also does when they would overfill a page."""
    if request.position is None:
        return None
    changes = stack.changes_since(connection, request.position.rpartition("_")[0])
    if changes is None:
        return None
    if request.cursor is not None:
        changes = {key: lesson for key, lesson in changes.items() if key <= request.cursor}
    if len(changes) > PAGE_LESSONS or _characters(changes.values()) > PAGE_CHARACTERS:
        return None
    return changes


def _page(connection: Connection, stack: Stack, after: str) -> tuple[list[Lesson], str | None]:
    """The next lessons in order of ID, and the cursor if more may follow."""
    lesson_ids: set[str] = set()
    for layer in stack.layers:
        lesson_ids.update(layer.snapshot(connection).lesson_ids_after(after, PAGE_LESSONS))
    chosen = sorted(lesson_ids)[:PAGE_LESSONS]
    page, cursor = _filled(chosen, stack.find(connection, chosen))
    return [lesson for lesson in page.values() if lesson], cursor


def _filled(chosen: list[str], found: Changes) -> tuple[Changes, str | None]:
    """As many of the chosen as a page holds, and the cursor if more may follow."""
    page: Changes = {}
    room = PAGE_CHARACTERS
    for key in chosen:
        page[key] = found[key]
        room -= _characters([found[key]])
        if room <= 0:
            return page, key
    return page, chosen[-1] if len(chosen) == PAGE_LESSONS else None


def _characters(lessons: Iterable[Lesson | None]) -> int:
    total = 0
    for lesson in filter(None, lessons):
        total += len(lesson.content)
        total += sum(len(example) + _VECTOR_CHARACTERS for example in lesson.examples)
    return total
