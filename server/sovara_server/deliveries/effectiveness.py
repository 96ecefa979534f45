"""Whether delivered lessons prevent the failures that they are about."""

import re
from collections.abc import Iterable
from datetime import timedelta

from sovara_server.access.call import ProjectCall
from sovara_server.corpus.hashes import wording_hash
from sovara_server.corpus.ids import new_id
from sovara_server.corpus.validation import digest
from sovara_server.deliveries.copy_call import CopyCall
from sovara_server.search.query import Query
from sovara_server.store import forward_queue, outcomes, projects
from sovara_server.store.deliveries import SessionKey
from sovara_wire.lessons import Lesson

MISS_WINDOW = timedelta(minutes=30)
ENOUGH_DELIVERIES = 5
_VARYING = re.compile(r"\S*[\d/\\]\S*")


def is_ineffective(delivered: int, missed: int) -> bool:
    return missed == delivered >= ENOUGH_DELIVERIES


def call_name(query: Query, call_id: str | None) -> str:
    """Some hosts don't name their tool calls, and then the action has to do."""
    if call_id:
        return digest(call_id).hex()
    return digest("", query.command, *query.files).hex()


def record_failure(
    call: ProjectCall,
    key: SessionKey,
    query: Query,
    call_id: str | None,
    triggered: list[Lesson],
    *,
    covered: bool,
) -> bool:
    """False if this call's failure was reported before."""
    name, lessons = call_name(query, call_id), {lesson.lesson_id: lesson for lesson in triggered}
    missed: set[str] = set()
    with call.database.write(durable=False) as connection:
        once = name if call_id else call.request_id or new_id()
        is_new = outcomes.add(connection, key, once, _fingerprint(key, query), covered=covered)
        if is_new:
            missed = outcomes.mark_missed(connection, key, lessons, name, MISS_WINDOW)
            if isinstance(call, CopyCall):
                forward_queue.add_failure(connection, key, once, missed)
    reassess(call, (lessons[lesson_id] for lesson_id in missed))
    return is_new


def reassess(call: ProjectCall, lessons: Iterable[Lesson]) -> None:
    """Keep the project's list of ineffective lessons true. Every request reads it with the head."""
    if isinstance(call, CopyCall):
        # A copy sees only its own sessions, so it takes the team server's list from the feed.
        return
    kept_for = call.project.deliveries_kept_for
    for lesson in lessons:
        key, wording = lesson.lesson_id, wording_hash(lesson)
        with call.database.connect() as connection:
            tally = outcomes.tally(connection, call.project.project_id, key, wording, kept_for)
        verdict = is_ineffective(*tally)
        if verdict or key in call.project.ineffective:
            with call.write() as (connection, project):
                listed = dict(project.ineffective)
                listed.pop(key, None)
                if verdict:
                    listed[key] = wording
                projects.save_ineffective(connection, project.project_id, listed)
                # The same request may go on to deliver the lesson, and so clear it again.
                call.project = projects.get(connection, project.project_id)


def _fingerprint(key: SessionKey, query: Query) -> str:
    """The same for one program failing in one way, whatever the numbers and paths."""
    program = _VARYING.sub("", query.command[:200]).split()[:2] or query.files[:1]
    error = [word for word in query.text[-2_000:].lower().split() if not _VARYING.match(word[:80])]
    return digest(key.project_id, *program, *error).hex()[:16]
