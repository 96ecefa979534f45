"""Turning the chosen candidates into one proposal, each by its plan."""

from functools import partial

from msgspec.structs import replace

from sovara_server.access.call import Caller, ProjectCall
from sovara_server.background.jobs import Jobs, Progress
from sovara_server.corpus import edits, ids, paths, validation
from sovara_server.corpus.overlay import LessonEdit, Overlay
from sovara_server.indexing.engine import Engine
from sovara_server.learning import candidates as shown
from sovara_server.learning.candidate_plans import plan_for, wording_for
from sovara_server.learning.placing_checks import (
    Production,
    addition_instead,
    as_change,
    quoted_sentence,
)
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
from sovara_wire import endpoints, limits
from sovara_wire.edits import Edit
from sovara_wire.errors import Invalid, NotFound, StaleRevision
from sovara_wire.jobs import Job
from sovara_wire.learning import Placement, ProposeCandidates, ProposedCandidates
from sovara_wire.lessons import Evidence, Lesson
from sovara_wire.plans import CheckedPlan
from sovara_wire.plurals import counted

_MOST_EVIDENCE = 100
_WITHOUT_ITS_RUN = Evidence(note="Learnt from a run that has since been removed.")


@serves(endpoints.PROPOSE_CANDIDATES)
def propose_candidates(
    call: ProjectCall, engine: Engine, jobs: Jobs, request: ProposeCandidates
) -> Job:
    """Start turning the chosen candidates into one proposal. One without a plan is added."""
    path = paths.normalise(request.path)
    expire(call)
    return jobs.start(call, "proposal", partial(_propose, call, engine, jobs, path))


def _propose(
    call: ProjectCall, engine: Engine, jobs: Jobs, path: str, progress: Progress
) -> ProposedCandidates:
    matcher, project_id = Matcher(call, engine), call.project.project_id
    with call.database.read() as connection:
        chosen = shown.chosen(connection, call)
    draft = _Changes(call.caller, chosen)
    with call.read() as (connection, project):
        draft.follow_plans(Production(connection, project))
        additions = draft.additions(path)
        marks = [validation.text_mark(new) for _, new in additions]
        identical = project.snapshot(connection).lessons_marked(marks)
    progress.each(lambda pair: draft.add(matcher, identical, *pair), additions)
    placements = [draft.placements[row.candidate_id] for row in chosen]

    def produce(corpus: StoredSnapshot) -> Draft:
        connection = corpus.connection
        now = {row.candidate_id: row for row in candidates.every(connection, project_id)}
        for row in chosen:
            current = now.get(row.candidate_id)
            if current is None or (current.state, current.plan) != ("chosen", row.plan):
                raise StaleRevision(
                    "Someone changed a candidate while the proposal was being made.",
                    hint="Run `sovara candidates propose` again.",
                )
            shown.require_open(connection, call, jobs, current)

        def record_placements(proposal_id: str | None) -> None:
            for placement in placements:
                row = now[placement.candidate_id]
                row.lesson_id, row.reason = placement.lesson_id, placement.reason
                if placement.action != "not_placed":
                    covered = placement.action == "already_covered"
                    row.state = "already_covered" if covered else "being_applied"
                    row.proposal_id, row.plan = proposal_id, placement.plan
                    row.wording = wording_for(call.caller, row)
                candidates.save(connection, project_id, row)

        summary = f"Learn {counted(len(draft.overlay.lessons), 'lesson')} from runs"
        overlay = edits.completed(corpus, Overlay(dict(draft.overlay.lessons)))
        return Draft(overlay, summary, then=record_placements)

    read = Edit(expected_revision=matcher.project.head_revision_id)
    saved = save(call, read, produce, unless_empty=True, on_saved=engine.embed_soon)
    return ProposedCandidates(saved.proposal_id, saved.revision_id, placements)


class _Changes:
    """The proposal, as it is put together. Every candidate ends with a placement."""

    def __init__(self, caller: Caller, rows: list[CandidateRow]) -> None:
        self._caller, self._rows = caller, rows
        self._plans = {row.candidate_id: plan_for(caller, row) for row in rows}
        # By the ID of each lesson that is edited: as it was, and as the edits so far leave it.
        self._edited: dict[str, tuple[Lesson, Lesson]] = {}
        self.overlay = Overlay()
        self.placements: dict[str, Placement] = {}

    def follow_plans(self, production: Production) -> None:
        """Edits come first, since one may take out the sentence that covers another candidate."""
        for action, follow in (("edit", self._edit), ("covered", self._cover)):
            for row in self._rows:
                key, plan = row.candidate_id, self._plans[row.candidate_id]
                if plan is None or plan.action != action:
                    continue
                try:
                    self.placements[key] = follow(production, row, plan)
                except StaleRevision as error:
                    reason = f"{error.message} Place the candidate again."
                    self.placements[key] = Placement(key, "not_placed", plan.lesson_id, reason)
                except (Invalid, NotFound) as error:
                    self._plans[key] = addition_instead(plan.made_by, error.message)
        changes = {key: as_change(*pair) for key, pair in self._edited.items()}
        self.overlay.lessons = {change.lesson.lesson_id: change for change in changes.values()}
        for placement in self.placements.values():
            if placement.action == "updated":
                placement.lesson_id = changes[placement.lesson_id or ""].lesson.lesson_id

    def additions(self, default_path: str) -> list[tuple[CandidateRow, Lesson]]:
        found = []
        for row in self._rows:
            if row.candidate_id not in self.placements:
                plan = self._plans[row.candidate_id]
                lesson = replace(
                    as_lesson(wording_for(self._caller, row)),
                    lesson_id=ids.new_id(),
                    path=plan.path if plan and plan.path else default_path,
                    provenance=_sources(row),
                )
                found.append((row, lesson))
        return found

    def add(
        self, matcher: Matcher, identical: dict[bytes, Lesson], row: CandidateRow, new: Lesson
    ) -> None:
        """Adds it as a new lesson, unless its very text is published and nobody knew."""
        key, plan = row.candidate_id, self._plans[row.candidate_id]
        same = identical.get(validation.text_mark(new))
        if same is None and plan is None:
            same = self._published_since_capture(matcher, row)
        if same is not None and same.lesson_id in matcher.index.expired:
            self.placements[key] = Placement(key, "not_placed", None, renewal_advice(same))
        elif same is not None:
            self.placements[key] = Placement(key, "already_covered", same.lesson_id)
        else:
            try:
                self.overlay.lessons[new.lesson_id] = LessonEdit(None, validation.checked(new))
            except Invalid as error:
                self.placements[key] = Placement(key, "not_placed", None, error.message)
                return
            identical[validation.text_mark(new)] = new
            self.placements[key] = Placement(key, "added", new.lesson_id, plan=plan)

    def _published_since_capture(self, matcher: Matcher, row: CandidateRow) -> Lesson | None:
        wording = wording_for(self._caller, row)
        documenting = with_text(wording.rule, matcher.nearest(wording))
        # Whoever chose it was told of that lesson, and their choice stands.
        if any(old.lesson_id == row.lesson_id for old in documenting):
            return None
        for old in documenting:
            if not wording.when_to_use.strip() or same_text(wording.when_to_use, old.when_to_use):
                return old
        return None

    def _edit(self, production: Production, row: CandidateRow, plan: CheckedPlan) -> Placement:
        plan = production.checked(plan, plan.made_by, row.plan_revision or production.revision)
        old, so_far = self._as_edited(production, plan.lesson_id)
        new = so_far if self._is_made(plan) else production.edited(so_far, plan)
        # The lesson's own evidence is never pushed out.
        sources = validation.unite(new.provenance, _sources(row) or [_WITHOUT_ITS_RUN])
        self._edited[old.lesson_id] = old, replace(new, provenance=sources[: limits.PROVENANCE])
        return Placement(row.candidate_id, "updated", old.lesson_id, plan=plan)

    def _is_made(self, plan: CheckedPlan) -> bool:
        """Two candidates that say the same may lead to the very same edit."""
        made = (each.plan for each in self.placements.values() if each.plan)
        return any((each.lesson_id, each.edit) == (plan.lesson_id, plan.edit) for each in made)

    def _cover(self, production: Production, row: CandidateRow, plan: CheckedPlan) -> Placement:
        _, lesson = self._as_edited(production, plan.lesson_id)
        quoted_sentence(lesson, plan.quote)
        return Placement(row.candidate_id, "already_covered", lesson.lesson_id, plan=plan)

    def _as_edited(self, production: Production, lesson_id: str) -> tuple[Lesson, Lesson]:
        if lesson_id in self._edited:
            return self._edited[lesson_id]
        lesson = production.lesson(lesson_id)
        return lesson, lesson


def _sources(row: CandidateRow) -> tuple[Evidence, ...]:
    """They name the runs, and quote none, since a lesson outlasts them."""
    return tuple(
        Evidence(seen.trace_id, next(iter(seen.suggestion.steps), None))
        for seen in row.evidence[-_MOST_EVIDENCE:]
    )
