"""Whether a trace went well. Trials and statistics share this one definition."""

from sqlalchemy import ColumnElement, case, exists

from sovara_server.store.tables import trace_steps, traces
from sovara_server.store.traces import its_steps


def trace_success() -> ColumnElement[int]:
    """For a row of `traces`: 1 if the run succeeded, 0 if it failed, and NULL if nobody said.

    The label comes first, and `unresolved` is a failure. Without a label, one step that was marked
    down outweighs any that were marked up. A failed step alone says nothing, as agents recover.
    """
    return case(
        (traces.c.label == "success", 1),
        (traces.c.label.is_not(None), 0),
        (_has_feedback("down"), 0),
        (_has_feedback("up"), 1),
    )


def _has_feedback(thumb: str) -> ColumnElement[bool]:
    return exists().where(its_steps(), trace_steps.c.feedback == thumb).correlate(traces)
