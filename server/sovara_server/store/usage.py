"""Sums over a project's deliveries and outcomes."""

from collections import defaultdict
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, and_, func, select

from sovara_server.store.sql import timestamp
from sovara_server.store.tables import deliveries, outcomes
from sovara_wire.upkeep import Day, RepeatedFailure


class Tally(NamedTuple):
    deliveries: int = 0
    misses: int = 0
    tokens: int = 0
    last_delivered_at: str = ""


def by_wording(
    connection: Connection, project_id: str, kept_for: timedelta
) -> dict[str, dict[bytes, Tally]]:
    """For each lesson that was delivered, a tally of each of its wordings."""
    table = deliveries.c
    statement = (
        select(table.lesson_id, table.text_mark, func.count(), func.count(table.missed_at))
        .add_columns(func.sum(table.tokens), func.max(table.delivered_at))
        .where(_of_production(project_id, kept_for))
        .group_by(table.lesson_id, table.text_mark)
    )
    found: defaultdict[str, dict[bytes, Tally]] = defaultdict(dict)
    for lesson_id, wording_hash, *sums in connection.execute(statement):
        found[lesson_id][wording_hash] = Tally(*sums)
    return dict(found)


def by_day(connection: Connection, project_id: str, kept_for: timedelta) -> dict[str, Day]:
    """The days that had a delivery."""
    rows = (
        select(func.substr(deliveries.c.delivered_at, 1, 10).label("day"), deliveries.c.missed_at)
        .where(_of_production(project_id, kept_for))
        .subquery()
    )
    statement = select(rows.c.day, func.count(), func.count(rows.c.missed_at)).group_by(rows.c.day)
    return {row.day: Day(*row) for row in connection.execute(statement)}


def uncovered_failures(
    connection: Connection, project_id: str, kept_for: timedelta
) -> list[RepeatedFailure]:
    """Those that came more than once, and found no lesson the last time. Commonest first."""
    table = outcomes.c
    place = func.row_number().over(
        partition_by=table.fingerprint, order_by=(table.at.desc(), table.covered.desc())
    )
    rows = (
        select(table.fingerprint, table.session, table.covered, table.at, place.label("place"))
        .where(_kept(outcomes, "at", project_id, kept_for))
        .subquery()
        .c
    )
    is_last = rows.place == 1
    statement = (
        select(rows.fingerprint, func.count(), func.count(rows.session.distinct()))
        .add_columns(func.max(rows.at), func.max(rows.session).filter(is_last))
        .group_by(rows.fingerprint)
        .having(func.count() > 1, func.count().filter(is_last, rows.covered) == 0)
        .order_by(func.count().desc(), rows.fingerprint)
    )
    return [RepeatedFailure(*row) for row in connection.execute(statement)]


def _of_production(project_id: str, kept_for: timedelta) -> ColumnElement[bool]:
    """What a trial delivered says nothing of production's lessons."""
    is_kept = _kept(deliveries, "delivered_at", project_id, kept_for)
    return and_(is_kept, deliveries.c.trial_id.is_(None))


def _kept(table: Table, time: str, project_id: str, kept_for: timedelta) -> ColumnElement[bool]:
    return and_(table.c.project_id == project_id, table.c[time] >= timestamp(-kept_for))
