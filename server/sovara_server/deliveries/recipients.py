"""Who received a lesson, and how their runs went."""

from sovara_server.access.call import ProjectCall
from sovara_server.corpus import ids
from sovara_server.layers.stack import Stack
from sovara_server.proposals import lookup
from sovara_server.services import serves
from sovara_server.store import deliveries, lesson_runs
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_wire import endpoints
from sovara_wire.errors import NotFound
from sovara_wire.retrieval import Deliveries, ListDeliveries
from sovara_wire.upkeep import LessonRuns


@serves(endpoints.LIST_DELIVERIES)
def list_deliveries(call: ProjectCall, lesson: str, request: ListDeliveries) -> Deliveries:
    """List the sessions that received a lesson, newest first. It may since have been removed."""
    number, _, session = (request.cursor or "").partition(".")
    after = (int(number), session) if number else None
    with call.read() as (connection, project):
        key = _lesson_id(connection, project, lesson)
        kept_for = project.deliveries_kept_for
        found = deliveries.of_lesson(
            connection, project.project_id, key, kept_for, after, request.limit + 1
        )
    page = found[: request.limit]
    cursor = f"{page[-1][0]}.{page[-1][1].session}" if len(found) > len(page) else None
    return Deliveries(key, [delivery for _, delivery in page], cursor)


@serves(endpoints.LESSON_RUNS)
def count_runs(call: ProjectCall, lesson: str) -> LessonRuns:
    """Count how the runs that received a lesson went, beside the project's other runs."""
    with call.read() as (connection, project):
        key = _lesson_id(connection, project, lesson)
        return lesson_runs.count(connection, project, key).of(key)


def _lesson_id(connection: Connection, project: ProjectRow, typed: str) -> str:
    try:
        return lookup.find_lesson_in_history(connection, project, typed)
    except NotFound:
        prefix = ids.parse_prefix(typed, "lesson")
        if prefix and (tried := deliveries.ids_in_trials(connection, project.project_id, prefix)):
            ids.require_one(tried, typed, "lesson")
            return tried[0]
        stack = Stack.read(connection, project)
        return lookup.find_own_or_inherited(project.snapshot(connection), stack, typed).lesson_id
