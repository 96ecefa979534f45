"""Lessons that have expired, or soon will."""

import time
from collections.abc import Iterable, Iterator
from operator import attrgetter

from sovara_server.access.call import ProjectCall
from sovara_server.corpus.ids import quoted, short
from sovara_server.services import serves
from sovara_wire import endpoints, expiry
from sovara_wire.lessons import Lesson, Lessons
from sovara_wire.reviews import Finding


@serves(endpoints.LIST_EXPIRING)
def list_expiring(call: ProjectCall) -> Lessons:
    """List the project's own lessons that have expired or soon will, the earliest first."""
    with call.read() as (connection, project):
        lessons = project.snapshot(connection).lessons_under("")
    now = time.time()
    due = [lesson for lesson in lessons if expiry.state(lesson.expires_at, now)]
    return Lessons(project.head_revision_id, sorted(due, key=attrgetter("expires_at")))


def expiry_findings(lessons: Iterable[Lesson], now: float) -> Iterator[Finding]:
    for lesson in lessons:
        if not (lesson.expires_at and (state := expiry.state(lesson.expires_at, now))):
            continue
        title, when = quoted(lesson.title), expiry.shown(lesson.expires_at)
        extend = f"To keep it, run `sovara lessons update {short(lesson.lesson_id)} --expires 90d`."
        if state == "soon":
            message = f"{title} expires on {when}. {extend}"
            yield Finding("expires_soon", "info", [lesson.lesson_id], message)
            continue
        outcome = "so agents no longer get it."
        if lesson.overrides:
            outcome = (
                f"and agents don't get it, but the inherited lesson {short(lesson.overrides)} "
                "stays off until it is removed."
            )
        message = f"{title} expired on {when}, {outcome} {extend}"
        yield Finding("expired", "warning", [lesson.lesson_id], message)
