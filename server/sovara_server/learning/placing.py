"""Placing chosen candidates: the server's model, or the caller, makes a plan for each."""

from functools import partial
from typing import Any

from msgspec import to_builtins

from sovara_server.access.call import ProjectCall
from sovara_server.background.jobs import Jobs, Progress
from sovara_server.corpus import ids
from sovara_server.indexing.engine import Engine
from sovara_server.language_model.gateway import Gateway
from sovara_server.learning import candidates as shown
from sovara_server.learning.candidate_plans import give_plan, plan_for, wording_for
from sovara_server.learning.personal_details import PersonalDetails
from sovara_server.learning.placing_brief import INSTRUCTIONS, RelatedLessons
from sovara_server.learning.placing_checks import PLAN_FAULTS, Production, addition_instead
from sovara_server.learning.traces import expire
from sovara_server.services import serves
from sovara_server.store import candidates
from sovara_server.store.candidates import CandidateRow
from sovara_wire import codec, endpoints
from sovara_wire.credentials import redact_all
from sovara_wire.errors import Invalid, ModelFailed
from sovara_wire.jobs import Job
from sovara_wire.learning import PlaceCandidates, PlacedCandidates, Suggestion
from sovara_wire.plans import CheckedPlan, GivenPlan, Plan
from sovara_wire.reviews import ModelUse

_MODEL_SECONDS = 120
_CAUSE_CHARACTERS = 250
_MODEL_INSTRUCTIONS = f"""{INSTRUCTIONS}
If the data has `refused`, your last plan failed the check for that cause. Give a corrected one."""


@serves(endpoints.PLACE_CANDIDATES)
def place_candidates(
    call: ProjectCall, engine: Engine, gateway: Gateway, jobs: Jobs, request: PlaceCandidates
) -> Job:
    """Start storing the given plans, or having the model make them. Nothing is proposed yet."""
    expire(call)
    if request.plans is not None:
        if request.candidate_ids:
            raise Invalid("Give either plans, or the candidates for the model to place.")
        return jobs.start(call, "placing", lambda _: _store_given(call, jobs, request.plans or []))
    if gateway.name is None:
        raise Invalid(
            "No language model is configured on the server.",
            hint="Hand in plans with `sovara candidates place --from FILE`, or run "
            "`sovara candidates propose` to add the candidates as they are.",
        )
    work = partial(_place_by_model, call, engine, gateway, jobs, request.candidate_ids)
    return jobs.start(call, "placing", work)


def _store_given(call: ProjectCall, jobs: Jobs, given: list[GivenPlan]) -> PlacedCandidates:
    """All or nothing, so that their author can correct them and send them again."""
    plans = codec.convert(redact_all(to_builtins(given)), list[GivenPlan], "The plans")
    placed: dict[str, CandidateRow] = {}
    with call.write() as (connection, project):
        production = Production(connection, project)
        rows = shown.to_decide(connection, call, [plan.candidate_id for plan in plans])
        for plan, row in zip(plans, rows, strict=True):
            if row.candidate_id in placed:
                raise Invalid(f"Candidate {ids.short(row.candidate_id)} has two plans.")
            shown.require_open(connection, call, jobs, row)
            try:
                checked = production.checked(plan, "user", plan.expected_revision)
                _refuse_copied_evidence(plan, row, wording_for(call.caller, row))
            except PLAN_FAULTS as error:
                raise error.at(f"candidate {ids.short(row.candidate_id)}") from error
            give_plan(call.caller, row, checked, production.revision)
            candidates.save(connection, project.project_id, row)
            placed[row.candidate_id] = row
    return PlacedCandidates(shown.visible(call, placed.values()), None)


def _refuse_copied_evidence(plan: Plan, row: CandidateRow, wording: Suggestion) -> None:
    """An assistant has read the evidence, which the server's model never does."""
    chosen = "\n".join([wording.rule, wording.when_to_use or "", *wording.examples])
    details = PersonalDetails((seen.suggestion.evidence for seen in row.evidence), [])
    edit = plan.edit
    texts = (edit.new_text, edit.added_text, edit.when_to_use)
    for text in (*texts, *edit.examples, *edit.triggers.keywords):
        if text not in chosen and details.is_copied(text):
            raise Invalid(
                "The edit copies words or an e-mail address from the candidate's evidence.",
                hint="A lesson is kept for good, so say it in general terms.",
            )


def _place_by_model(
    call: ProjectCall,
    engine: Engine,
    gateway: Gateway,
    jobs: Jobs,
    typed_ids: list[str],
    progress: Progress,
) -> PlacedCandidates:
    with call.read() as (connection, project):
        if typed_ids:
            named = shown.to_decide(connection, call, typed_ids)
            rows = asked = list({row.candidate_id: row for row in named}.values())
        else:
            rows, production = shown.chosen(connection, call), Production(connection, project)
            asked = [row for row in rows if _needs_plan(call, production, row)]
        for row in asked:
            shown.require_open(connection, call, jobs, row)
    related, use = RelatedLessons(call, engine), gateway.meter()
    ask = partial(_ask_model, call, gateway, use, related)
    answers = progress.each(ask, asked, parallel=True)
    failures = [answer for answer in answers if isinstance(answer, ModelFailed)]
    if failures and len(failures) == len(answers):
        raise failures[0]

    with call.write() as (connection, project):
        now = {row.candidate_id: row for row in candidates.every(connection, project.project_id)}
        for before, answer in zip(asked, answers, strict=True):
            # What a person decided while the model was reading stands.
            current = now.get(before.candidate_id)
            if current is None or _decision_on(current) != _decision_on(before):
                continue
            if isinstance(answer, ModelFailed):
                current.reason = f"The model made no plan for it. {answer.message}"
            else:
                give_plan(call.caller, current, answer, related.revision)
            candidates.save(connection, project.project_id, current)
    remaining = (now[row.candidate_id] for row in rows if row.candidate_id in now)
    return PlacedCandidates(shown.visible(call, remaining), use)


def _decision_on(row: CandidateRow) -> tuple[object, ...]:
    return row.state, row.decided_at, row.plan, row.wording


def _needs_plan(call: ProjectCall, production: Production, row: CandidateRow) -> bool:
    """It has none, or its lesson has changed since."""
    plan = plan_for(call.caller, row)
    if plan is None:
        return True
    try:
        production.checked(plan, plan.made_by, row.plan_revision or production.revision)
    except PLAN_FAULTS:
        return True
    return False


def _ask_model(
    call: ProjectCall, gateway: Gateway, use: ModelUse, related: RelatedLessons, row: CandidateRow
) -> CheckedPlan | ModelFailed:
    """A plan that fails the check gets one repair, and then the candidate is added."""
    room = gateway.data_room(_MODEL_INSTRUCTIONS, Plan) - 2 * _CAUSE_CHARACTERS
    data: dict[str, Any] = related.for_model(row, room)
    read = [lesson.lesson_id for lesson in data["lessons"]]
    cause = ""
    for _ in ("first attempt", "repair"):
        try:
            plan = gateway.ask(_MODEL_INSTRUCTIONS, data, Plan, use, most_seconds=_MODEL_SECONDS)
        except ModelFailed as error:
            return addition_instead("model", cause) if cause else error
        try:
            with call.read() as (connection, project):
                checked = Production(connection, project).checked(plan, "model", related.revision)
            if checked.lesson_id and checked.lesson_id not in read:
                raise Invalid("It names a lesson that is not among `lessons`.")
            return checked
        except PLAN_FAULTS as error:
            cause = error.message[:_CAUSE_CHARACTERS]
            data["refused"] = {"action": plan.action, "cause": cause}
    return addition_instead("model", cause)
