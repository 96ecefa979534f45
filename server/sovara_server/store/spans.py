"""OpenTelemetry's spans while they wait to become steps, and where each such step came from."""

from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, and_, bindparam, func, or_, select

from sovara_server.store.sql import as_json, chunks, execute_many, timestamp
from sovara_server.store.tables import spans, trace_steps
from sovara_server.store.traces import TraceRow
from sovara_wire.spans import Span, SpanKind
from sovara_wire.traces import Step


class Sender(NamedTuple):
    """One user's spans never join another's."""

    project_id: str
    author_id: str
    author: str
    is_publisher: bool

    def may_add_to(self, trace: TraceRow) -> bool:
        return self.is_publisher or trace.author_id == self.author_id


class Link(msgspec.Struct):
    """A span's place in its run, which is kept for a while after its content has gone."""

    span_id: str
    parent_id: str | None
    is_root: bool
    kind: SpanKind
    conversation: str | None
    start: int
    end: int
    has_text: bool


class Origin(msgspec.Struct):
    """The span that first told of a step."""

    run: str
    span_id: str
    start: int
    end: int
    within: str
    """The span of the tool inside which it ran, if any."""
    call_id: str
    from_history: bool
    """The span told of it after the fact, so an earlier span may yet come that did it."""
    executed_by: str = ""
    """For a tool's step, the tool's own span, once it has come."""


class Run(NamedTuple):
    links: dict[str, Link]
    waiting: set[str]


def add(connection: Connection, sender: Sender, given: list[Span]) -> None:
    """A span that is sent again replaces itself."""
    rows = {
        (span.run, span.span_id): {
            "run": span.run,
            "span_id": span.span_id,
            "link": as_json(msgspec.convert(span, Link, from_attributes=True)),
            "content": as_json(span) if span.kind != "other" or span.failed_evaluation else None,
        }
        for span in given
    }
    if rows:
        connection.execute(spans.delete().where(_one_span(sender)), _keys(rows))
    shared = sender._asdict() | {"received_at": timestamp()}
    execute_many(connection, spans.insert(), shared, rows.values())


def runs(connection: Connection, sender: Sender, run_ids: Iterable[str]) -> dict[str, Run]:
    found: dict[str, Run] = {}
    columns = select(spans.c.run, spans.c.link, spans.c.content.is_not(None))
    for chunk in chunks(run_ids):
        statement = columns.where(_sent_by(sender), spans.c.run.in_(chunk))
        for run_id, stored, is_waiting in connection.execute(statement):
            link = msgspec.json.decode(stored, type=Link)
            run = found.setdefault(run_id, Run({}, set()))
            run.links[link.span_id] = link
            if is_waiting:
                run.waiting.add(link.span_id)
    return found


def contents(connection: Connection, sender: Sender, run: str, keys: Iterable[str]) -> list[Span]:
    found: list[Span] = []
    statement = select(spans.c.content).where(_sent_by(sender), spans.c.run == run)
    for chunk in chunks(keys):
        stored = connection.scalars(statement.where(spans.c.span_id.in_(chunk)))
        found += (msgspec.json.decode(content, type=Span) for content in stored)
    return found


def drop_contents(connection: Connection, sender: Sender, done: list[tuple[str, str]]) -> None:
    """Takes each span's run and ID."""
    if done:
        statement = spans.update().where(_one_span(sender)).values(content=None)
        connection.execute(statement, _keys(done))


def waiting_runs(
    connection: Connection, project_id: str, *, quiet_for: timedelta | None = None
) -> dict[Sender, list[str]]:
    """The runs with waiting spans, or only those where none of these has come for some time."""
    columns = [*(spans.c[name] for name in Sender._fields), spans.c.run]
    statement = (
        select(*columns)
        .where(spans.c.project_id == project_id, spans.c.content.is_not(None))
        .group_by(*columns)
    )
    if quiet_for is not None:
        statement = statement.having(func.max(spans.c.received_at) < timestamp(-quiet_for))
    found: dict[Sender, list[str]] = {}
    for *sender, run in map(list, connection.execute(statement)):
        found.setdefault(Sender(*sender), []).append(run)
    return found


def has_links_older_than(connection: Connection, project_id: str, age: timedelta) -> bool:
    old = select(spans.c.run).where(
        spans.c.project_id == project_id,
        spans.c.received_at < timestamp(-age),
        spans.c.content.is_(None),
    )
    return connection.scalar(old.limit(1)) is not None


def remove_old(
    connection: Connection, project_id: str, links_for: timedelta, contents_for: timedelta
) -> None:
    age = spans.c.received_at
    is_done = or_(spans.c.content.is_(None), age < timestamp(-contents_for))
    old = and_(spans.c.project_id == project_id, age < timestamp(-links_for), is_done)
    connection.execute(spans.delete().where(old))


def steps_with_origins(connection: Connection, trace: TraceRow) -> list[tuple[Step, Origin | None]]:
    table = trace_steps.c
    statement = select(table.document, table.origin).where(_steps_of(trace))
    return [
        (
            msgspec.json.decode(step, type=Step),
            msgspec.json.decode(origin, type=Origin) if origin else None,
        )
        for step, origin in connection.execute(statement.order_by(table.position))
    ]


def save_steps(
    connection: Connection, trace: TraceRow, steps: dict[int, tuple[Step, Origin | None]]
) -> None:
    """Rewrites stored steps, by position."""
    rows = [
        {
            "at": at,
            "error": step.error,
            "document": as_json(step),
            "origin": origin and as_json(origin),
        }
        for at, (step, origin) in steps.items()
    ]
    if rows:
        chosen = and_(_steps_of(trace), trace_steps.c.position == bindparam("at"))
        connection.execute(trace_steps.update().where(chosen), rows)


def _steps_of(trace: TraceRow) -> ColumnElement[bool]:
    table = trace_steps.c
    return and_(table.project_id == trace.project_id, table.trace_id == trace.trace_id)


def _sent_by(sender: Sender) -> ColumnElement[bool]:
    return and_(spans.c.project_id == sender.project_id, spans.c.author_id == sender.author_id)


def _one_span(sender: Sender) -> ColumnElement[bool]:
    is_named = and_(spans.c.run == bindparam("its_run"), spans.c.span_id == bindparam("its_id"))
    return and_(_sent_by(sender), is_named)


def _keys(pairs: Iterable[tuple[str, str]]) -> list[dict[str, str]]:
    return [{"its_run": run, "its_id": span_id} for run, span_id in pairs]
