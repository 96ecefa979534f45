"""A run's steps, and teaching from one of them."""

from sovara_server.access.call import ProjectCall
from sovara_server.learning import teaching, traces
from sovara_server.web.visit import PAGE_SIZE, Visit


def show(visit: Visit) -> None:
    start, wanted = visit.number("start"), visit.query("step")
    trace = visit.ask(traces.probe, trace=_linked_run(visit), cursor=start)
    # A step beyond the first page is shown on its own.
    alone = bool(wanted) and all(step.step != wanted for step in trace.steps[:PAGE_SIZE])
    if alone:
        trace = visit.ask(traces.probe, trace=trace.trace_id, step=wanted)
    following = start + PAGE_SIZE if start + PAGE_SIZE < trace.step_count and not alone else None
    steps = trace.steps[:PAGE_SIZE]
    visit.render("trace", trace=trace, steps=steps, alone=alone, following=following)


def show_teaching(visit: Visit) -> None:
    visit.require(teaching.teach)
    trace = visit.ask(traces.probe, trace=_linked_run(visit), step=visit.query("step"))
    visit.render("teach", trace=trace, step=trace.steps[0])


def teach(visit: Visit) -> None:
    saved = visit.ask(
        teaching.teach,
        trace=_linked_run(visit),
        step=visit.query("step"),
        content=visit.field("content"),
        path=visit.field("path"),
        allow_secret=visit.allows_secret,
        **{name: visit.field(name).strip() or None for name in ("title", "when_to_use")},
    )
    visit.go_to_proposal(saved)


def _linked_run(visit: Visit) -> str:
    """A link holds a stored ID, which is never the start of another run's."""
    visit.require(traces.probe)
    assert isinstance(visit.call, ProjectCall)
    with visit.call.database.read() as connection:
        return traces.find_by_whole_id(connection, visit.call, visit.query("id")).trace_id
