"""Lessons that a person draws from a step, with no model: teaching, and gaps."""

from collections.abc import Iterator
from typing import Any

from sovara_server.access.call import ProjectCall
from sovara_server.corpus import edits, ids, validation
from sovara_server.indexing.engine import Engine
from sovara_server.learning import titles
from sovara_server.learning.traces import find_step, find_trace, visibility
from sovara_server.proposals.saving import Draft, save
from sovara_server.search.index import Index
from sovara_server.services import serves
from sovara_server.store import traces
from sovara_server.store.database import Connection
from sovara_server.store.snapshot import StoredSnapshot
from sovara_server.store.traces import TraceRow
from sovara_wire import endpoints, limits
from sovara_wire.edits import Saved
from sovara_wire.errors import NotFound
from sovara_wire.learning import DraftGap, Gap, Gaps
from sovara_wire.lessons import Evidence, Lesson
from sovara_wire.traces import Teach


@serves(endpoints.TEACH)
def teach(call: ProjectCall, engine: Engine, request: Teach) -> Saved:
    """Propose a lesson tied to one step of a trace."""
    with call.database.read() as connection:
        trace = find_trace(connection, call, request.trace)
        step = find_step(connection, trace, request.step)[1]
    fields = {
        **request.lesson_fields(),
        **_words(request.content, request.title, request.when_to_use),
        "provenance": (Evidence(trace.trace_id, step.step), *request.provenance),
        # Checked here, so that they are not compiled under the write lock.
        "triggers": validation.check_triggers(request.triggers),
    }
    return save(call, request, lambda corpus: _taught(corpus, fields), on_saved=engine.embed_soon)


@serves(endpoints.LIST_GAPS)
def list_gaps(call: ProjectCall, engine: Engine) -> Gaps:
    """List answers that people liked and that no lesson supported."""
    index = engine.current(call.project)[1]
    with call.database.read() as connection:
        return Gaps([gap for gap, _, _ in _gaps(connection, call, index)])


@serves(endpoints.DRAFT_GAP)
def draft_gap(call: ProjectCall, engine: Engine, request: DraftGap) -> Saved:
    """Propose a gap's answer as a lesson, once only. Its question is never copied."""
    index = engine.current(call.project)[1]

    def produce(corpus: StoredSnapshot) -> Draft:
        by_id = {each[0].gap_id: each for each in _gaps(corpus.connection, call, index)}
        found = ids.find_by_prefix(by_id, request.gap_id, "gap")
        if found is None:
            raise NotFound(
                f"There is no gap {ids.quoted(request.gap_id)}, or it has been drafted already.",
                hint="See `sovara learn gaps`.",
            )
        gap, trace, position = found
        content = gap.answer if request.content is None else request.content
        fields = {
            **_words(content, request.title, request.when_to_use),
            "path": request.path,
            "provenance": (Evidence(gap.trace_id, gap.step),),
        }
        draft = _taught(corpus, fields)
        draft.then = lambda _: traces.mark_step(corpus.connection, trace, position, drafted=True)
        return draft

    return save(call, request, produce, on_saved=engine.embed_soon)


def _words(content: str, title: str | None, when_to_use: str | None) -> dict[str, str]:
    """Nothing is taken from the trace, whose words may be private, and which expires."""
    validation.check_text("content", content, limits.CONTENT)
    return {
        "content": content,
        "title": titles.headline(content) if title is None else title,
        "when_to_use": titles.situation(content) if when_to_use is None else when_to_use,
    }


def _taught(corpus: StoredSnapshot, fields: dict[str, Any]) -> Draft:
    lesson = validation.checked(Lesson(lesson_id=ids.new_id(), origin="taught", **fields))
    summary = f"Teach {ids.quoted(lesson.title)}"
    return Draft(edits.put(corpus, None, lesson), summary, {"lesson_id": lesson.lesson_id})


def _gaps(
    connection: Connection, call: ProjectCall, index: Index
) -> Iterator[tuple[Gap, TraceRow, int]]:
    """An always-on lesson comes with every answer, so it is no sign of support."""
    standing = {lesson.lesson_id for lesson in index.always}
    for trace, position in traces.liked(connection, *visibility(call)):
        asked_at, question = _question_before(connection, trace, position)
        turn = traces.steps(
            connection, trace, start=asked_at, end=position + 1, limit=1_000, last=True
        )
        given = {key for step in turn.values() for key in step.lesson_ids}
        if not any(step.kind == "retrieval" for step in turn.values()):
            given = set(traces.delivered_lessons(connection, trace))
        answer = turn[position]
        if given <= standing and answer.text.strip():
            gap_id = validation.digest_id(trace.trace_id, answer.step)
            yield Gap(gap_id, trace.trace_id, answer.step, question, answer.text), trace, position


def _question_before(connection: Connection, trace: TraceRow, position: int) -> tuple[int, str]:
    """The user's last message at or before a step, and its position."""
    asked = traces.steps(connection, trace, end=position + 1, kind="user", limit=1, last=True)
    return next(((at, step.text) for at, step in asked.items()), (0, ""))
