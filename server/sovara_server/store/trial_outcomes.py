"""How the sessions that a trial affected turned out."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Literal, NamedTuple

from sqlalchemy import Connection, and_, case, func, select

from sovara_server.store.sql import timestamp
from sovara_server.store.tables import traces, trial_sessions, trials
from sovara_server.store.trace_outcomes import trace_success
from sovara_wire.trials import Side

Source = Literal["publishers", "other_traces", "hook"]
_sessions = trial_sessions.c


class Tally(NamedTuple):
    """A number of sessions that are alike. `success` is 1 or 0, or None while they wait."""

    side: Side
    share: int
    success: int | None
    source: Source
    sessions: int


def tallies(connection: Connection, trial_id: str, quiet_for: timedelta) -> Iterator[Tally]:
    """A trace's word comes first. A session of the hook is judged once it has gone quiet.

    That goes for one that has failed too, or the early rates would hold failures alone.
    """
    is_quiet = _sessions.hook_seen_at <= timestamp(-quiet_for)
    its_trace = and_(
        traces.c.project_id == _sessions.project_id, traces.c.trace_id == _sessions.session
    )
    # A later trace of the same name vouches for nothing until it has an outcome of its own.
    is_trusted = case((trace_success().is_(None), _sessions.kept_trusted), else_=traces.c.trusted)
    each = (
        select(
            _sessions.side,
            _sessions.share,
            func.coalesce(trace_success(), _sessions.kept_success).label("by_trace"),
            is_trusted.label("trusted"),
            case((is_quiet, case((_sessions.hook_failed, 0), else_=1))).label("by_hook"),
        )
        .outerjoin_from(trial_sessions, traces, its_trace)
        .where(_sessions.trial_id == trial_id)
        .subquery()
    )
    grouped = connection.execute(select(each, func.count()).group_by(*each.c))
    for side, share, by_trace, trusted, by_hook, count in grouped:
        if by_trace is None:
            yield Tally(side, share, by_hook, "hook", count)
        else:
            yield Tally(side, share, by_trace, "publishers" if trusted else "other_traces", count)


def keep_outcome(connection: Connection, project_id: str, trace_id: str) -> None:
    """Before a trace is deleted, so that the results which it counted in stay as they were."""
    said = select(trace_success(), traces.c.trusted).where(
        traces.c.project_id == project_id, traces.c.trace_id == trace_id
    )
    success, trusted = connection.execute(said).first() or (None, None)
    if success is not None:
        every_trial = select(trials.c.trial_id).where(trials.c.project_id == project_id)
        its_sessions = trial_sessions.update().where(
            _sessions.trial_id.in_(every_trial), _sessions.session == trace_id
        )
        connection.execute(its_sessions.values(kept_success=success, kept_trusted=trusted))
