"""Reflection: a model reads the flagged runs, and proposes a few rules or edits of lessons."""

from functools import partial

from sovara_server.access.call import ProjectCall
from sovara_server.background.jobs import Jobs, Progress
from sovara_server.corpus import edits
from sovara_server.corpus.ids import quoted
from sovara_server.corpus.overlay import Overlay
from sovara_server.indexing.engine import Engine
from sovara_server.language_model.gateway import Gateway
from sovara_server.layers.stack import Stack
from sovara_server.learning import instructions
from sovara_server.learning.diagnoses import Cited
from sovara_server.learning.earlier_reflections import EVENT, note_changes, read_earlier
from sovara_server.learning.known_lessons import KnownLessons
from sovara_server.learning.model_input import Reading
from sovara_server.learning.modes import list_flagged, mode_status
from sovara_server.learning.personal_details import PersonalDetails
from sovara_server.learning.reflected_changes import (
    MOST_CHANGES,
    TITLE_CHARACTERS,
    WHEN_TO_USE_CHARACTERS,
    Citation,
    ReflectedChanges,
    Suggested,
)
from sovara_server.learning.reflection_drafts import draft_changes
from sovara_server.learning.runs import read_run, real_steps
from sovara_server.learning.traces import find_by_whole_id
from sovara_server.proposals import guards, lookup, publishing, saved_results
from sovara_server.proposals.saving import Draft, save
from sovara_server.review.reviewing import run_review
from sovara_server.review.running_cases import run_test
from sovara_server.services import serves
from sovara_server.store import proposals
from sovara_server.store.snapshot import StoredSnapshot
from sovara_wire import endpoints, limits
from sovara_wire.cases import RunTest
from sovara_wire.edits import Edit, Saved
from sovara_wire.errors import Invalid, SovaraError
from sovara_wire.jobs import Job
from sovara_wire.learning import Dropped, Reflected
from sovara_wire.plurals import counted
from sovara_wire.proposals import RunReview
from sovara_wire.reviews import ProposalTest, Review
from sovara_wire.traces import clean

_MOST_RUNS = 20
_QUOTED_CHARACTERS = 600
_SUMMARY_CHARACTERS = 2_000


@serves(endpoints.REFLECT)
def reflect(call: ProjectCall, engine: Engine, gateway: Gateway, jobs: Jobs) -> Job:
    """Start a reflection on the flagged runs."""
    if call.project.settings.learning_mode == "off":
        raise Invalid(
            "Learning is off, so no run is flagged.", hint="Run `sovara learn mode suggest`."
        )
    return jobs.start(call, "reflection", partial(_reflect, call, engine, gateway))


def _reflect(call: ProjectCall, engine: Engine, gateway: Gateway, progress: Progress) -> Reflected:
    settings = call.project.settings
    automatic = settings.learning_mode == "automatic"
    flagged = [run.trace_id for run in list_flagged(call).runs if run.trusted or not automatic]
    with call.read() as (connection, project):
        found = (find_by_whole_id(connection, call, key) for key in flagged[:_MOST_RUNS])
        # Checked again, since this is the moment whose steps are read.
        readable = (trace for trace in found if trace.trusted or not automatic)
        runs = {trace.trace_id: read_run(connection, trace) for trace in readable}
        published = Stack.read(connection, project).lessons(connection)
        own = project.snapshot(connection).lessons_under(limits.LEARNED_FOLDER)
        earlier = read_earlier(connection, project.project_id)
    if not runs:
        whose = " that a publisher uploaded or annotated" if automatic else ""
        return Reflected(summary=f"There is no flagged run{whose}.", runs=0)
    use = gateway.meter()
    known = KnownLessons(call, engine)
    write_instructions = partial(
        instructions.for_reflection,
        most=MOST_CHANGES,
        rule=settings.learned_characters,
        title=TITLE_CHARACTERS,
        when=WHEN_TO_USE_CHARACTERS,
    )
    readings = [Reading.of(run, known) for run in runs.values()]
    drafts = draft_changes(gateway, use, progress, write_instructions, readings, earlier.told)

    def real(cited: Citation) -> Cited | None:
        if (run := runs.get(cited.trace_id)) is None:
            return None
        with call.database.connect() as connection:
            return Cited(run, real_steps(connection, run.trace, [cited.step]))

    details = PersonalDetails((text for run in runs.values() for text in run.texts()), published)
    changes = ReflectedChanges(own, published, settings, known, real, details, earlier.rejected)
    result = Reflected(
        summary=clean(drafts.summary, _SUMMARY_CHARACTERS),
        runs=len(runs),
        trace_ids=list(runs),
        model=use,
    )
    for group in drafts.groups:
        _take_one(group, changes, result)
    result.dropped += changes.dropped_parts
    if not result.changes:
        result.outcome = (
            "Nothing was proposed." if result.dropped else "The model found nothing to change."
        )
        return result
    saved = _propose(call, engine, changes.overlay, project.head_revision_id, result)
    result.proposal_id, result.outcome = saved.proposal_id, "It awaits review."
    if automatic:
        try:
            _require_only_its_own_rules(changes.overlay)
            _require_nothing_personal(changes.overlay, details)
            _apply_if_passed(call, engine, gateway, saved, result, progress)
        except SovaraError as error:
            result.outcome = f"It awaits review. {error.message}"
    return result


def _take_one(group: list[Suggested], changes: ReflectedChanges, result: Reflected) -> None:
    """The first usable one of the drafts for one mistake."""
    is_taken = False
    for draft in group:
        try:
            if is_taken:
                raise Invalid("Another of the changes covers the same mistake.")
            result.changes.append(changes.add(draft))
            is_taken = True
        except Invalid as error:
            subject = draft.rule or draft.lesson_named
            result.dropped.append(Dropped(subject[:_QUOTED_CHARACTERS], error.message))


def _propose(
    call: ProjectCall, engine: Engine, overlay: Overlay, read: str, result: Reflected
) -> Saved:
    def produce(corpus: StoredSnapshot) -> Draft:
        def explain(proposal_id: str | None) -> None:
            proposal = lookup.find_proposal(corpus.connection, call.project, proposal_id or "")
            # Not the summary: it retells the runs, and a timeline outlasts them.
            story = "\n".join(result.changes)
            proposals.record(corpus.connection, proposal, EVENT, call.caller.user, story)
            note_changes(corpus.connection, proposal.proposal_id, overlay)

        title = f"Reflect on {counted(result.runs, 'flagged run')}"
        return Draft(edits.completed(corpus, Overlay(dict(overlay.lessons))), title, then=explain)

    return save(call, Edit(expected_revision=read), produce, on_saved=engine.embed_soon)


def _apply_if_passed(
    call: ProjectCall,
    engine: Engine,
    gateway: Gateway,
    saved: Saved,
    result: Reflected,
    progress: Progress,
) -> None:
    """Only on the server's own pass of this exact revision, against current production."""
    key, revision = saved.proposal_id or "", saved.revision_id
    with call.read() as (connection, project):
        status = mode_status(connection, project, project.settings.learning_mode)
    if not status.automatic_allowed:
        raise Invalid(status.message)
    result.test = run_test(
        call, engine, gateway, key, RunTest(expected_revision=revision), progress
    )
    _require_strict_pass(result.test)
    review = run_review(call, engine, gateway, key, RunReview(expected_revision=revision), progress)
    _require_no_objection(review)
    with guards.changing(call, key, revision) as (connection, project, proposal):
        guards.require_open(proposal)
        status = mode_status(connection, project, project.settings.learning_mode)
        if status.mode != "automatic" or not status.automatic_allowed:
            raise Invalid("Automatic learning was switched off while the reflection ran.")
        if saved_results.saved(connection, project, proposal, ProposalTest) != result.test:
            raise Invalid("Production or the cases changed during its test.")
        saved_results.require_pass(connection, project, proposal)
        published = publishing.publish(call, connection, project, proposal)
    result.applied, result.outcome = True, f"It passed, and is published as revision {published}."


def _require_only_its_own_rules(overlay: Overlay) -> None:
    """The model's review reads only new text, and the cases may not cover what would go."""
    for old, new in overlay.lessons.values():
        if old is None:
            continue
        title = quoted(old.title)
        if new is None:
            raise Invalid(f"It removes {title}, which is for a person to decide.")
        if not old.path.startswith(limits.LEARNED_FOLDER):
            raise Invalid(f"It edits {title}, which is outside {limits.LEARNED_FOLDER}.")
        if old.origin != "reflected":
            raise Invalid(f"It rewords {title}, which a person wrote.")
        if (old.triggers, old.enforce) != (new.triggers, new.enforce):
            raise Invalid(
                f"It gives {title} a trigger or a pause, which is for a person to decide."
            )


def _require_nothing_personal(overlay: Overlay, details: PersonalDetails) -> None:
    for lesson in overlay.results():
        if found := details.possible(lesson):
            raise Invalid(
                f"A rule repeats details from a run that may be personal: {', '.join(found)}."
            )


def _require_strict_pass(test: ProposalTest) -> None:
    """More than a pass, since nobody weighs one case against another."""
    if test.verdict != "passed":
        raise Invalid(f"Its test's verdict is {test.summary}.")
    if lost := sum(not outcome.passed_with for outcome in test.changed):
        raise Invalid(f"It makes {counted(lost, 'case')} fail that passed without it.")
    if not test.answers_passed:
        raise Invalid("No case with an expected answer passes with it.")


def _require_no_objection(review: Review) -> None:
    for finding in review.findings:
        if finding.severity == "error" or finding.code == "model_review":
            raise Invalid(finding.message)
