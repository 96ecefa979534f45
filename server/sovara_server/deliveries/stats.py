"""How often lessons are delivered, what they cost, and what failed after them."""

from datetime import UTC, datetime, timedelta

from sovara_server.access.call import ProjectCall
from sovara_server.corpus.hashes import wording_hash
from sovara_server.deliveries.effectiveness import ENOUGH_DELIVERIES, is_ineffective
from sovara_server.layers.stack import Stack, live_descendants
from sovara_server.services import serves
from sovara_server.store import lesson_runs, usage
from sovara_server.store.usage import Tally
from sovara_wire import endpoints
from sovara_wire.lessons import Lesson, Triggers
from sovara_wire.upkeep import Day, Effect, LessonName, LessonStats, Stats

CHARTED_DAYS = 30


@serves(endpoints.LESSON_STATS)
def lesson_stats(call: ProjectCall) -> Stats:
    """Report deliveries, tokens, misses, and repeated failures that no lesson covers."""
    with call.read() as (connection, project):
        kept_for = project.deliveries_kept_for
        lessons = Stack.read(connection, project).lessons(connection)
        tallies = usage.by_wording(connection, project.project_id, kept_for)
        failures = usage.uncovered_failures(connection, project.project_id, kept_for)
        runs = lesson_runs.count(connection, project)
        # A parent's lessons are mostly delivered in its children, and must not look unused.
        in_use = set(tallies)
        for child in live_descendants(connection, project):
            in_use.update(usage.by_wording(connection, child.project_id, kept_for))
    outcomes = project.settings.outcomes
    lessons.sort(key=lambda lesson: (lesson.path, lesson.title, lesson.lesson_id))
    delivered = [
        _of(each, tallies[each.lesson_id], runs, outcomes)
        for each in lessons
        if each.lesson_id in tallies
    ]
    total = _sum([tally for wordings in tallies.values() for tally in wordings.values()])
    return Stats(
        revision_id=project.head_revision_id,
        days=kept_for.days,
        outcomes=outcomes,
        deliveries=total.deliveries,
        misses=total.misses,
        tokens=total.tokens,
        lessons=sorted(delivered, key=lambda row: (row.effect != "ineffective", -row.deliveries)),
        never_delivered=[
            LessonName(lesson.lesson_id, lesson.title, lesson.path)
            for lesson in lessons
            if lesson.lesson_id not in in_use and not lesson.inherited
        ],
        uncovered_failures=failures,
        daily=daily_usage(call),
    )


def daily_usage(call: ProjectCall) -> list[Day]:
    with call.read() as (connection, project):
        kept_for = project.deliveries_kept_for
        days = usage.by_day(connection, project.project_id, kept_for)
    today = datetime.now(UTC).date()
    dates = (str(today - timedelta(days=age)) for age in reversed(range(CHARTED_DAYS)))
    return [days.get(date, Day(date, 0, 0)) for date in dates]


def _of(
    lesson: Lesson, wordings: dict[bytes, Tally], runs: lesson_runs.RunCounts, outcomes: bool
) -> LessonStats:
    current = wordings.get(wording_hash(lesson), Tally())
    return LessonStats(
        lesson.lesson_id,
        lesson.title,
        lesson.path,
        **_sum(list(wordings.values()))._asdict(),
        in_failed_runs=runs.in_failed_runs.get(lesson.lesson_id, 0),
        runs=runs.of(lesson.lesson_id),
        current_deliveries=current.deliveries,
        current_misses=current.misses,
        effect=_effect(current, can_be_missed=outcomes and lesson.triggers != Triggers()),
        inherited_from=lesson.inherited_from,
    )


def _sum(tallies: list[Tally]) -> Tally:
    deliveries, misses, tokens, times = zip(Tally(), *tallies, strict=True)
    return Tally(sum(deliveries), sum(misses), sum(tokens), max(times))


def _effect(tally: Tally, *, can_be_missed: bool) -> Effect:
    if not can_be_missed and not tally.misses:
        return "not measured"
    if is_ineffective(tally.deliveries, tally.misses):
        return "ineffective"
    if tally.deliveries < ENOUGH_DELIVERIES:
        return "too little data"
    return "sometimes missed" if tally.misses else "no miss recorded"
