"""A run's steps, teaching from one of them, and capturing the whole."""

from typing import NamedTuple

from sovara_server.access.call import ProjectCall
from sovara_server.learning import capture, teaching, traces
from sovara_server.store import overlays
from sovara_server.store.traces import TraceRow
from sovara_server.web import destinations, editor, form_words, jobs, pins
from sovara_server.web.visit import PAGE_SIZE, Slice, Visit
from sovara_wire.errors import Invalid, NotFound
from sovara_wire.short_text import one_line


class Taught(NamedTuple):
    """A lesson that cites a run. `url` is its page, or that of the proposal that it waits in."""

    step: str | None
    title: str
    url: str
    is_published: bool


def show(visit: Visit) -> None:
    """A link to a step opens the page of steps that has it."""
    run, start = _linked_run(visit), visit.number("start")
    if wanted := visit.query("step"):
        assert visit.call is not None
        with visit.call.database.read() as connection:
            start = traces.find_step(connection, run, wanted)[0]
    start = min(start, max(run.step_count - 1, 0)) // PAGE_SIZE * PAGE_SIZE
    trace = visit.ask(traces.probe, trace=run.trace_id, cursor=start)
    previous, following = (
        visit.url("trace", id=run.trace_id, start=at) if 0 <= at < trace.step_count else None
        for at in (start - PAGE_SIZE, start + PAGE_SIZE)
    )
    steps = Slice(trace.steps[:PAGE_SIZE], start, trace.step_count, previous, following)
    visit.render("trace", trace=trace, steps=steps, taught=taught_from(visit).get(run.trace_id, []))


def start_capture(visit: Visit) -> None:
    jobs.follow(visit, visit.ask(capture.capture, traces=[_linked_run(visit).trace_id]))


def show_teaching(visit: Visit) -> None:
    visit.require(teaching.teach)
    try:
        run = _linked_run(visit)
        trace = visit.ask(traces.probe, trace=run.trace_id, step=visit.query("step"))
    except NotFound:
        if not visit.form:
            raise
        return editor.show_without_evidence(visit, "The run was removed meanwhile.")
    return visit.render(
        "teach", trace=trace, step=trace.steps[0], open_proposals=destinations.offered(visit)
    )


@form_words.labelled(content="What should the agent know next time?")
def teach(visit: Visit) -> None:
    saved = visit.ask(
        teaching.teach,
        trace=_linked_run(visit).trace_id,
        step=visit.query("step"),
        content=visit.field("content"),
        title=one_line(visit.field("title")) or None,
        when_to_use=visit.field("when_to_use").strip() or None,
        path=visit.field("path"),
        proposal=destinations.chosen(visit),
        allow_secret=visit.allows_secret,
    )
    pins.go_to_own_edit(visit, saved)


def taught_from(visit: Visit) -> dict[str, list[Taught]]:
    """By run, the project's own lessons that cite it, in production or in an open proposal."""
    assert isinstance(visit.call, ProjectCall)
    with visit.call.database.read() as connection:
        proposed = overlays.proposed_with_evidence(connection, visit.call.project.project_id)
    published = [(None, lesson) for lesson in visit.published_lessons if lesson.provenance]
    by_run: dict[str, list[Taught]] = {}
    seen = set()
    for proposal_id, lesson in (*published, *proposed):
        place = ("proposals", proposal_id) if proposal_id else ("lessons", lesson.lesson_id)
        for entry in lesson.provenance:
            key = (lesson.lesson_id, entry.trace_id, entry.step)
            if entry.trace_id and not lesson.inherited and key not in seen:
                seen.add(key)
                taught = Taught(entry.step, lesson.title, visit.url(*place), not proposal_id)
                by_run.setdefault(entry.trace_id, []).append(taught)
    return by_run


def can_open(visit: Visit, trace_id: str) -> bool:
    """Whether a link to the run would work: it is still stored, and this visitor may see it."""
    if not visit.can("probe"):
        return False
    known: dict[str, bool] = visit.req.context.get("open_runs") or {}
    visit.req.context.open_runs = known
    if trace_id not in known:
        try:
            _find_run(visit, trace_id)
            known[trace_id] = True
        except (NotFound, Invalid):
            known[trace_id] = False
    return known[trace_id]


def _linked_run(visit: Visit) -> TraceRow:
    visit.require(traces.probe)
    return _find_run(visit, visit.query("id"))


def _find_run(visit: Visit, trace_id: str) -> TraceRow:
    """A link holds a stored ID, which is never the start of another run's."""
    assert isinstance(visit.call, ProjectCall)
    with visit.call.database.read() as connection:
        return traces.find_by_whole_id(connection, visit.call, trace_id)
