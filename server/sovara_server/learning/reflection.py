"""Reflection: a model reads the flagged runs, and proposes a few always-on rules."""

import time
from functools import partial
from typing import Any

from msgspec import Struct

from sovara_server.access.call import ProjectCall
from sovara_server.background.jobs import Jobs, Progress
from sovara_server.corpus import edits
from sovara_server.corpus.ids import quoted
from sovara_server.corpus.overlay import Overlay
from sovara_server.indexing.engine import Engine
from sovara_server.language_model.context_window import first_that_fit, json_size
from sovara_server.language_model.gateway import Gateway
from sovara_server.layers.stack import Stack
from sovara_server.learning.excerpts import excerpt, real_steps
from sovara_server.learning.modes import list_flagged, mode_status
from sovara_server.learning.personal_details import PersonalDetails
from sovara_server.learning.reflected_changes import (
    MOST_CHANGES,
    Citation,
    LearnedFolder,
    Suggested,
)
from sovara_server.learning.suggested_examples import WHAT_TO_WRITE
from sovara_server.learning.traces import find_by_whole_id
from sovara_server.proposals import guards, lookup, publishing, saved_results
from sovara_server.proposals.saving import Draft, save
from sovara_server.review.reviewing import run_review
from sovara_server.review.running_cases import run_test
from sovara_server.services import serves
from sovara_server.store import overlays, proposals
from sovara_server.store.database import Connection
from sovara_server.store.snapshot import StoredSnapshot
from sovara_server.store.traces import TraceRow
from sovara_wire import codec, endpoints, expiry, limits
from sovara_wire.cases import RunTest
from sovara_wire.edits import Edit, Saved
from sovara_wire.errors import Invalid, SovaraError
from sovara_wire.jobs import Job
from sovara_wire.learning import Dropped, Reflected
from sovara_wire.lessons import Evidence, Lesson
from sovara_wire.plurals import counted
from sovara_wire.proposals import RunReview
from sovara_wire.reviews import ProposalTest, Review
from sovara_wire.traces import clean

_MOST_RUNS = 20
_RUN_CHARACTERS = 8_000
_MOST_EARLIER = 20
_MOST_SUGGESTIONS_READ = 50
_QUOTED_CHARACTERS = 600
# With less than this of each, it is better to read fewer runs.
_LEAST_RUN_CHARACTERS = 3_000
_EVENT = "reflected"
_INSTRUCTIONS = """\
`runs` are records of an AI agent's work that went wrong. Find causes that they share, and propose
at most {changes} `changes` to `rules`, which the agent is given in every task:
- `add` a `rule` of at most {characters} characters, with a `title` of a few words, and
  `examples`: {examples};
- `reword` or `retire` one of `rules`, named by its `lesson_id`.
Each change cites in `runs` the `trace_id` and `step` that call for it. `earlier` has changes that
still await review, and ones that were rejected with the reason: repeat none, and heed the reasons.
Rules are kept for good, so leave people's names, addresses and other personal details out of them.
If the runs have no shared cause, propose nothing and say so in `summary`."""


class Reflection(Struct):
    summary: str
    changes: list[Suggested]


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
    instructions = _INSTRUCTIONS.format(
        changes=MOST_CHANGES, characters=settings.learned_characters, examples=WHAT_TO_WRITE
    )
    with call.read() as (connection, project):
        found = (find_by_whole_id(connection, call, key) for key in flagged[:_MOST_RUNS])
        # Checked again, since this is the moment whose steps are read.
        readable = [trace for trace in found if trace.trusted or not automatic]
        published = Stack.read(connection, project).lessons(connection)
        own = project.snapshot(connection).lessons_under(limits.LEARNED_FOLDER)
        rules, expired = _learned_rules(own, published)
        room = gateway.data_room(instructions, Reflection)
        data = _model_input(connection, project.project_id, readable, rules, room)
    runs = {trace.trace_id: trace for trace in readable[: len(data["runs"])]}
    if not runs:
        whose = " that a publisher uploaded or annotated" if automatic else ""
        return Reflected(summary=f"There is no flagged run{whose}.", runs=0)
    use = gateway.meter()
    (reply,) = progress.each(lambda _: gateway.ask(instructions, data, Reflection, use), [data])

    def sources(cited: Citation) -> list[Evidence]:
        if (trace := runs.get(cited.trace_id)) is None:
            return []
        with call.database.connect() as connection:
            steps = real_steps(connection, trace, [cited.step])
        return [Evidence(trace.trace_id, step) for step in steps] or [Evidence(trace.trace_id)]

    details = PersonalDetails((text for _, text in codec.strings(data["runs"])), published)
    folder = LearnedFolder(rules, expired, settings, sources, details)
    result = Reflected(
        summary=clean(reply.summary, _QUOTED_CHARACTERS),
        runs=len(runs),
        trace_ids=list(runs),
        model=use,
    )
    for suggested in reply.changes[:_MOST_SUGGESTIONS_READ]:
        try:
            result.changes.append(folder.change(suggested))
        except Invalid as error:
            result.dropped.append(
                Dropped((suggested.rule or suggested.lesson_id)[:_QUOTED_CHARACTERS], error.message)
            )
    result.dropped += folder.dropped_examples
    if not result.changes:
        result.outcome = "Nothing was proposed." if result.dropped else "They have no shared cause."
        return result
    saved = _propose(call, engine, folder.overlay, project.head_revision_id, result)
    result.proposal_id, result.outcome = saved.proposal_id, "It awaits review."
    if automatic:
        try:
            _require_nothing_removed(folder.overlay)
            _require_nothing_personal(folder.overlay, details)
            _apply_if_passed(call, engine, gateway, saved, result, progress)
        except SovaraError as error:
            result.outcome = f"It awaits review. {error.message}"
    return result


def _learned_rules(own: list[Lesson], published: list[Lesson]) -> tuple[list[Lesson], list[Lesson]]:
    """Those that agents get, and those that have expired."""
    rules = [rule for rule in own if not rule.switches_off] + [
        rule for rule in published if rule.inherited and rule.path.startswith(limits.LEARNED_FOLDER)
    ]
    now = time.time()
    live: list[Lesson] = []
    expired: list[Lesson] = []
    for rule in rules:
        has_expired = expiry.state(rule.expires_at, now) == "expired"
        (expired if has_expired else live).append(rule)
    return live, expired


def _model_input(
    connection: Connection, project_id: str, runs: list[TraceRow], rules: list[Lesson], room: int
) -> dict[str, list[dict[str, Any]]]:
    """Within `room`. At least half of that is for the runs, of which the newest come first."""
    listed = ({"lesson_id": r.lesson_id, "title": r.title, "rule": r.content} for r in rules)
    data = {
        "runs": [],
        "rules": first_that_fit(listed, room // 3),
        "earlier": first_that_fit(_earlier_reflections(connection, project_id), room // 6),
    }
    room -= json_size(data)
    read = runs[: max(room // _LEAST_RUN_CHARACTERS, 1)]
    for trace in read:
        share = room // len(read) - len(",")
        data["runs"].append(excerpt(connection, trace, length=_RUN_CHARACTERS, room=share))
    return data


def _propose(
    call: ProjectCall, engine: Engine, overlay: Overlay, read: str, result: Reflected
) -> Saved:
    def produce(corpus: StoredSnapshot) -> Draft:
        def explain(proposal_id: str | None) -> None:
            proposal = lookup.find_proposal(corpus.connection, call.project, proposal_id or "")
            # Not the summary: it retells the runs, and a timeline outlasts them.
            story = "\n".join(result.changes)
            proposals.record(corpus.connection, proposal, _EVENT, call.caller.user, story)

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
            raise Invalid("Automatic learning has been stopped meanwhile.")
        if saved_results.saved(connection, project, proposal, ProposalTest) != result.test:
            raise Invalid("Production or the cases changed during its test.")
        saved_results.require_pass(connection, project, proposal)
        published = publishing.publish(call, connection, project, proposal)
    result.applied, result.outcome = True, f"It passed, and is published as revision {published}."


def _require_nothing_removed(overlay: Overlay) -> None:
    """The model's review reads only new text, and the cases may not cover what would go."""
    for old, new in overlay.lessons.values():
        if old is not None and new is None:
            raise Invalid(f"It retires {quoted(old.title)}, which is for a person to decide.")
        if old is not None and old.origin != "reflected":
            raise Invalid(f"It rewords {quoted(old.title)}, which a person wrote.")


def _require_nothing_personal(overlay: Overlay, details: PersonalDetails) -> None:
    for lesson in overlay.results():
        if found := details.possible(lesson):
            raise Invalid(f"A rule repeats what may be personal from a run: {', '.join(found)}.")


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


def _earlier_reflections(connection: Connection, project_id: str) -> list[dict[str, Any]]:
    """Reflections that await review, or that were rejected in whole or in part."""
    earlier: list[dict[str, Any]] = []
    for proposal in proposals.unapplied_with_event(connection, project_id, _EVENT, _MOST_EARLIER):
        changed = overlays.load(connection, proposal.proposal_id).lessons.values()
        closings = [
            e.body
            for e in proposals.timeline(connection, proposal.proposal_id)
            if e.kind == "closed"
        ]
        rejected = proposal.status == "closed"
        earlier.append(
            {
                "status": "rejected" if rejected else "awaiting review",
                "reason": closings[-1] if rejected else None,
                "changes": [
                    {
                        "from": old and old.content[:_QUOTED_CHARACTERS],
                        "to": new and new.content[:_QUOTED_CHARACTERS],
                    }
                    for old, new in list(changed)[:MOST_CHANGES]
                ],
            }
        )
    # Only the timeline remembers a dropped rule, by its title.
    drops = proposals.drops_from(connection, project_id, _EVENT, _MOST_EARLIER)
    return earlier + [{"status": "rejected", "reason": drop, "changes": []} for drop in drops]
