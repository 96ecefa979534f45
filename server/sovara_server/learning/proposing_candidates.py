"""Turning the chosen candidates into one proposal."""

from functools import partial

from msgspec.structs import replace

from sovara_server.access.call import ProjectCall
from sovara_server.background.jobs import Jobs, Progress
from sovara_server.corpus import edits, ids, paths, validation
from sovara_server.corpus.overlay import LessonEdit, Overlay
from sovara_server.indexing.engine import Engine
from sovara_server.learning.candidates import may_decide, require_not_capturing, wording_for
from sovara_server.learning.resemblance import (
    Matcher,
    as_lesson,
    renewal_advice,
    same_text,
    with_text,
)
from sovara_server.learning.traces import expire
from sovara_server.proposals.saving import Draft, save
from sovara_server.services import serves
from sovara_server.store import candidates
from sovara_server.store.candidates import CandidateRow
from sovara_server.store.snapshot import StoredSnapshot
from sovara_wire import endpoints
from sovara_wire.edits import Edit
from sovara_wire.errors import Invalid, StaleRevision
from sovara_wire.jobs import Job
from sovara_wire.learning import Placement, ProposeCandidates, ProposedCandidates
from sovara_wire.lessons import Evidence, Lesson
from sovara_wire.plurals import counted

_MOST_EVIDENCE = 100


@serves(endpoints.PROPOSE_CANDIDATES)
def propose_candidates(
    call: ProjectCall, engine: Engine, jobs: Jobs, request: ProposeCandidates
) -> Job:
    """Start turning the chosen candidates into one proposal."""
    path = paths.normalise(request.path)
    expire(call)
    return jobs.start(call, "proposal", partial(_propose, call, engine, jobs, path))


def _propose(
    call: ProjectCall, engine: Engine, jobs: Jobs, path: str, progress: Progress
) -> ProposedCandidates:
    matcher, project_id = Matcher(call, engine), call.project.project_id
    with call.database.read() as connection:
        every = candidates.every(connection, project_id)
    chosen = [row for row in every if row.state == "chosen" and may_decide(call.caller, row)]
    if not chosen:
        raise Invalid(
            "No candidate is chosen.", hint="Choose some with `sovara candidates use ID`."
        )
    for row in chosen:
        row.wording = wording_for(call.caller, row)
    overlay = Overlay()
    with call.read() as (connection, project):
        marks = [validation.text_mark(_lesson_for(row, path)) for row in chosen]
        identical = project.snapshot(connection).lessons_marked(marks)
    placements = progress.each(partial(_add_candidate, matcher, overlay, identical, path), chosen)

    def produce(corpus: StoredSnapshot) -> Draft:
        connection = corpus.connection
        now = {row.candidate_id: row for row in candidates.every(connection, project_id)}
        for row in chosen:
            if row.candidate_id not in now or now[row.candidate_id].state != "chosen":
                raise StaleRevision("A decision changed meanwhile.", hint="Propose them again.")
            require_not_capturing(connection, call, jobs, now[row.candidate_id])

        def record_placements(proposal_id: str | None) -> None:
            for placement in placements:
                row = now[placement.candidate_id]
                row.lesson_id, row.reason = placement.lesson_id, placement.reason
                if placement.action != "not_placed":
                    covered = placement.action == "already_covered"
                    row.state = "already_covered" if covered else "being_applied"
                    row.proposal_id = proposal_id
                candidates.save(connection, project_id, row)

        summary = f"Learn {counted(len(overlay.lessons), 'lesson')} from runs"
        return Draft(
            edits.completed(corpus, Overlay(dict(overlay.lessons))), summary, then=record_placements
        )

    read = Edit(expected_revision=matcher.project.head_revision_id)
    saved = save(call, read, produce, unless_empty=True, on_saved=engine.embed_soon)
    return ProposedCandidates(saved.proposal_id, saved.revision_id, placements)


def _add_candidate(
    matcher: Matcher, overlay: Overlay, identical: dict[bytes, Lesson], path: str, row: CandidateRow
) -> Placement:
    """Adds it as a new lesson, unless its very text was published after it was captured."""
    key, new, when_to_use = row.candidate_id, _lesson_for(row, path), row.wording.when_to_use
    if same := identical.get(validation.text_mark(new)):
        if same.lesson_id in matcher.index.expired:
            return Placement(key, "not_placed", None, renewal_advice(same))
        return Placement(key, "already_covered", same.lesson_id)
    documenting = with_text(new.content, matcher.nearest(row.wording))
    # Whoever chose it was told of that lesson, and their choice stands.
    was_shown = any(old.lesson_id == row.lesson_id for old in documenting)
    if not was_shown:
        for old in documenting:
            if not when_to_use.strip() or same_text(when_to_use, old.when_to_use):
                return Placement(key, "already_covered", old.lesson_id)
    try:
        overlay.lessons[new.lesson_id] = LessonEdit(None, validation.checked(new))
    except Invalid as error:
        return Placement(key, "not_placed", None, error.message)
    identical[validation.text_mark(new)] = new
    return Placement(key, "added", new.lesson_id)


def _lesson_for(row: CandidateRow, path: str) -> Lesson:
    """Its provenance names the runs, and quotes none, since a lesson outlasts them."""
    sources = tuple(
        Evidence(seen.trace_id, next(iter(seen.suggestion.steps), None))
        for seen in row.evidence[-_MOST_EVIDENCE:]
    )
    return replace(as_lesson(row.wording), lesson_id=ids.new_id(), path=path, provenance=sources)
