"""Traces and their steps."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from datetime import timedelta
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, and_, exists, func, or_, select

from sovara_server.store.sql import as_json, chunks, execute_many, timestamp
from sovara_server.store.tables import deliveries, trace_steps, traces
from sovara_wire.traces import Label, Step

_step_from = msgspec.json.Decoder(Step).decode


@dataclass
class TraceRow:
    """Change its fields, then `save` it."""

    project_id: str
    trace_id: str
    author_id: str
    author: str
    trusted: bool
    """A publisher uploaded or annotated it, and nobody else has written to it since."""
    source: str | None = None
    title: str = ""
    step_count: int = 0
    last_step: str = ""
    errors: int = 0
    label: Label | None = None
    groundtruth: str | None = None
    summary: str | None = None
    captured_steps: int | None = None
    capture_job: str | None = None
    number: int = field(default_factory=lambda: time.time_ns() // 1000)
    updated_at: str = field(default_factory=timestamp)


def _rows(project_id: str, kept_for: timedelta, author_id: str | None) -> Any:
    """Those that have not expired; with an author, only that token's."""
    statement = select(*(traces.c[column.name] for column in fields(TraceRow))).where(
        traces.c.project_id == project_id, traces.c.updated_at >= timestamp(-kept_for)
    )
    return statement if author_id is None else statement.where(traces.c.author_id == author_id)


def starting(
    connection: Connection, project_id: str, kept_for: timedelta, author_id: str | None, typed: str
) -> list[TraceRow]:
    """The one with exactly this ID, or else a few whose IDs start so."""
    every, key = _rows(project_id, kept_for, author_id), traces.c.trace_id
    found = connection.execute(every.where(key == typed)).all() or connection.execute(
        every.where(key > typed, func.substr(key, 1, len(typed)) == typed).limit(5)
    )
    return [TraceRow(*row) for row in found]


def named(
    connection: Connection, project_id: str, kept_for: timedelta, trace_ids: Iterable[str]
) -> list[TraceRow]:
    """Those of the traces that are stored, whoever uploaded them."""
    found: list[TraceRow] = []
    for chunk in chunks(trace_ids):
        statement = _rows(project_id, kept_for, None).where(traces.c.trace_id.in_(chunk))
        found += [TraceRow(*row) for row in connection.execute(statement)]
    return found


def page(
    connection: Connection,
    project_id: str,
    kept_for: timedelta,
    author_id: str | None,
    after: TraceRow | None,
    limit: int,
) -> list[TraceRow]:
    """Newest first."""
    number, key = traces.c.number, traces.c.trace_id
    statement = _rows(project_id, kept_for, author_id).order_by(number.desc(), key.desc())
    if after is not None:
        tied = and_(number == after.number, key < after.trace_id)
        statement = statement.where(or_(number < after.number, tied))
    return [TraceRow(*row) for row in connection.execute(statement.limit(limit))]


def troubled(
    connection: Connection, project_id: str, within: timedelta, author_id: str | None
) -> list[tuple[TraceRow, str | None, str | None]]:
    """Newest first, each with its last step that was marked down and its last that failed."""

    def last(condition: ColumnElement[bool]) -> Any:
        found = select(trace_steps.c.step).where(its_steps(), condition)
        return found.order_by(trace_steps.c.position.desc()).limit(1).scalar_subquery()

    down = trace_steps.c.feedback == "down"
    errored = and_(traces.c.errors > 0, traces.c.label.is_(None))
    unhappy = or_(errored, traces.c.label != "success", exists().where(its_steps(), down))
    statement = _rows(project_id, within, author_id).add_columns(
        last(down), last(trace_steps.c.error)
    )
    found = connection.execute(statement.where(unhappy).order_by(traces.c.number.desc()))
    return [(TraceRow(*stored), marked, failed) for *stored, marked, failed in map(list, found)]


def liked(
    connection: Connection, project_id: str, kept_for: timedelta, author_id: str | None
) -> list[tuple[TraceRow, int]]:
    """Positions of the answers that were marked up, and not yet drafted as a lesson."""
    steps = trace_steps.c
    statement = (
        _rows(project_id, kept_for, author_id)
        .add_columns(steps.position)
        .where(its_steps(), steps.feedback == "up", steps.kind == "assistant", ~steps.drafted)
        .order_by(traces.c.number.desc(), steps.position)
    )
    return [(TraceRow(*stored), at) for *stored, at in map(list, connection.execute(statement))]


def save(connection: Connection, trace: TraceRow) -> None:
    ours = traces.update().where(_same(traces, trace))
    if not connection.execute(ours.values(vars(trace))).rowcount:
        connection.execute(traces.insert(), vars(trace))


def add_steps(connection: Connection, trace: TraceRow, steps: Iterable[Step]) -> None:
    rows = (
        {
            "position": position,
            "step": step.step,
            "kind": step.kind,
            "error": step.error,
            "document": as_json(step),
        }
        for position, step in enumerate(steps, trace.step_count)
    )
    shared = {"project_id": trace.project_id, "trace_id": trace.trace_id, "drafted": False}
    execute_many(connection, trace_steps.insert(), shared, rows)


def steps(
    connection: Connection,
    trace: TraceRow,
    *,
    start: int = 0,
    end: int | None = None,
    limit: int,
    kind: str | None = None,
    marked: bool = False,
    failed: bool = False,
    last: bool = False,
) -> dict[int, Step]:
    """By position, in order. With `last`, the final ones of the range, and newest first."""
    table = trace_steps.c
    statement = select(table.position, table.document, table.feedback).where(
        _same(trace_steps, trace),
        table.position >= start,
        table.position < (trace.step_count if end is None else end),
        *([table.kind == kind] if kind else []),
        *([table.feedback.is_not(None)] if marked else []),
        *([table.error] if failed else []),
    )
    ordered = statement.order_by(table.position.desc() if last else table.position).limit(limit)
    found = {}
    for position, stored, feedback in connection.execute(ordered):
        found[position] = _step_from(stored)
        found[position].feedback = feedback
    return found


def positions(connection: Connection, trace: TraceRow, numbers: Iterable[str]) -> dict[str, int]:
    """Of those of the steps that exist."""
    wanted = [number for number in numbers if "\0" not in number]
    statement = select(trace_steps.c.step, trace_steps.c.position).where(
        _same(trace_steps, trace), trace_steps.c.step.in_(wanted)
    )
    return {row[0]: row[1] for row in connection.execute(statement)}


def mark_step(connection: Connection, trace: TraceRow, position: int, **marks: Any) -> None:
    chosen = trace_steps.update().where(
        _same(trace_steps, trace), trace_steps.c.position == position
    )
    connection.execute(chosen.values(marks))


def delivered_lessons(connection: Connection, trace: TraceRow) -> dict[str, str]:
    """What the session of the same name received, with what matched."""
    statement = select(deliveries.c.lesson_id, deliveries.c.matched).where(
        deliveries.c.project_id == trace.project_id, deliveries.c.session == trace.trace_id
    )
    return {row[0]: row[1] for row in connection.execute(statement)}


def expired(connection: Connection, project_id: str, kept_for: timedelta) -> list[str]:
    old = traces.c.updated_at < timestamp(-kept_for)
    return list(
        connection.scalars(select(traces.c.trace_id).where(traces.c.project_id == project_id, old))
    )


def remove(connection: Connection, project_id: str, trace_id: str) -> None:
    for table in (trace_steps, traces):
        ours = and_(table.c.project_id == project_id, table.c.trace_id == trace_id)
        connection.execute(table.delete().where(ours))


def _same(table: Any, trace: TraceRow) -> ColumnElement[bool]:
    return and_(table.c.project_id == trace.project_id, table.c.trace_id == trace.trace_id)


def its_steps() -> ColumnElement[bool]:
    """Joins a row of `traces` to its rows of `trace_steps`."""
    steps = trace_steps.c
    return and_(steps.project_id == traces.c.project_id, steps.trace_id == traces.c.trace_id)
