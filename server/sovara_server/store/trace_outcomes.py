"""Whether a trace went well. Trials and statistics share this one definition."""

from sqlalchemy import ColumnElement, and_, case, exists

from sovara_server.store.tables import trace_steps, traces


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
    steps = trace_steps.c
    its_steps = and_(steps.project_id == traces.c.project_id, steps.trace_id == traces.c.trace_id)
    return exists().where(its_steps, steps.feedback == thumb).correlate(traces)
