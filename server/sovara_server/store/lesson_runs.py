"""Deliveries joined to the outcomes of their sessions' traces. Only counts come out."""

import time
from typing import NamedTuple

from sqlalchemy import Connection, and_, func, literal, select

from sovara_server.store.projects import ProjectRow
from sovara_server.store.sql import timestamp
from sovara_server.store.tables import deliveries, traces
from sovara_server.store.trace_outcomes import trace_success
from sovara_wire.upkeep import LessonRuns, Runs

# In place of a lesson's ID, on the row that counts all of the project's runs.
_ALL = ""


class RunCounts(NamedTuple):
    by_lesson: dict[str, Runs]
    in_failed_runs: dict[str, int]
    """For each lesson, its deliveries to sessions whose trace is labelled as a failure."""

    def of(self, lesson_id: str) -> LessonRuns:
        every, own = self.by_lesson[_ALL], self.by_lesson.get(lesson_id, Runs())
        return LessonRuns(own, Runs(every.succeeded - own.succeeded, every.failed - own.failed))


def count(connection: Connection, project: ProjectRow, lesson_id: str | None = None) -> RunCounts:
    """For one lesson, or for all. A run counts once, however often it got the lesson."""
    # A trace that outlived its deliveries would pass for a run without the lesson. Its number is
    # the microsecond at which it began, which a late label doesn't move.
    first_number = int((time.time() - project.deliveries_kept_for.total_seconds()) * 1_000_000)
    runs = (
        select(traces.c.trace_id, traces.c.label, trace_success().label("success"))
        .where(traces.c.project_id == project.project_id, traces.c.number >= first_number)
        .where(traces.c.updated_at >= timestamp(-project.traces_kept_for))
        .cte("runs")
    )
    run, delivery = runs.c, deliveries.c
    outcomes = [func.count(run.trace_id.distinct()).filter(run.success == each) for each in (1, 0)]
    its_run = and_(delivery.project_id == project.project_id, delivery.session == run.trace_id)
    # A run that got a trial's wording did get the lesson, but that was no delivery of production.
    failed_deliveries = func.count().filter(run.label == "failure", delivery.trial_id.is_(None))
    by_lesson = (
        select(delivery.lesson_id, failed_deliveries, *outcomes)
        .join_from(runs, deliveries, its_run)
        .where(run.success.is_not(None))
        .where(delivery.delivered_at >= timestamp(-project.deliveries_kept_for))
        .group_by(delivery.lesson_id)
    )
    if lesson_id is not None:
        by_lesson = by_lesson.where(delivery.lesson_id == lesson_id)
    in_all = select(literal(_ALL), literal(0), *outcomes)
    found = RunCounts({}, {})
    for key, in_failed_runs, succeeded, failed in connection.execute(by_lesson.union_all(in_all)):
        found.by_lesson[key], found.in_failed_runs[key] = Runs(succeeded, failed), in_failed_runs
    return found
