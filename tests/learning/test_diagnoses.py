"""A lesson that was missing, not retrieved or ignored, as capture and reflection tell them."""

from contextlib import closing
from datetime import timedelta

import pytest
from msgspec import to_builtins

from sovara_cli.files import findings as findings_file
from sovara_server.store import tables
from sovara_server.store.database import Database
from sovara_server.store.sql import timestamp
from sovara_wire.errors import Invalid
from sovara_wire.learning import Diagnosis
from sovara_wire.lessons import Triggers
from sovara_wire.small_edits import SmallEdit
from sovara_wire.traces import NewStep
from tests.learning.test_reflection import RULE, make_automatic, reflecting  # noqa: F401
from tests.support.runs import failed_run, findings

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
MIGRATE = "Try to run the migrations before the tests."
EDIT = SmallEdit(old_text="Try to", new_text="Always", examples=("check my branch",))


@pytest.fixture
def server(thinking_server, language_model):
    return thinking_server


def run_given(project, lesson, *, at):
    """The failure is step 3. `at` is the step that delivers the lesson, if any."""
    steps = [NewStep(kind="user", text="Run the tests")] * 4
    steps[2] = NewStep(kind="tool", name="Bash", text="pytest", output="no table", error=True)
    if at:
        steps[at - 1] = NewStep(kind="retrieval", lesson_ids=[lesson])
    return project.record_trace(steps).trace_id


def diagnosed(rule, cause, lesson, edit=EDIT):
    given = findings(rule, diagnosis=Diagnosis(cause=cause, lesson_id=lesson, edit=edit))
    given.candidates[0].steps = ["3"]
    return given


def test_a_claim_is_held_to_the_record_of_deliveries(project, language_model):
    lesson = project.publish("Migrations", MIGRATE)
    reworded = SmallEdit(old_text="Try to", new_text="Always")
    for at, claim, cause, edit in [
        (2, "ignored", "ignored", EDIT),
        (2, "not_retrieved", "ignored", reworded),
        (4, "ignored", "not_retrieved", EDIT),
        (None, "ignored", "not_retrieved", EDIT),
    ]:
        seen, reply = {}, to_builtins(diagnosed(f"{at} {claim}", claim, lesson[:8]))
        language_model.script = lambda _, data, seen=seen, reply=reply: seen.update(data) or reply

        (candidate,) = project.capture(run_given(project, lesson, at=at)).candidates

        assert [each["content"] for each in seen["known_lessons"]] == [MIGRATE]
        assert seen["delivered"] == ({lesson: f"step {at}"} if at else {})
        assert candidate.diagnosis == Diagnosis(cause=cause, lesson_id=lesson, edit=edit)


@pytest.mark.parametrize(
    ("cause", "old_text"), [("ignored", "pip"), ("ignored", "conda"), ("not_retrieved", "conda")]
)
def test_a_correction_is_kept_though_its_lesson_was_not_delivered(project, cause, old_text):
    lesson = project.publish("Packages", "Use pip to install Python packages.")
    rule, edit = "Use uv to install Python packages.", SmallEdit(old_text=old_text, new_text="uv")
    given = diagnosed(rule, cause, lesson, edit)
    given.candidates[0].examples = ["add the requests library"]
    trace = run_given(project, lesson, at=None)
    (candidate,) = project.capture(trace, findings=given, skip_bad_citations=True).candidates
    project.decide("use", [candidate.candidate_id])

    (change,) = project.diff(project.propose_candidates().proposal_id).changes

    assert change.after.content == rule


def test_a_lesson_that_is_newer_than_the_run_was_missing(project, server, reflecting):  # noqa: F811
    project.learning_mode("suggest")
    trace = failed_run(project)
    with closing(Database(server.database)) as database, database.write() as connection:
        yesterday = {"updated_at": timestamp(timedelta(days=-1))}
        connection.execute(tables.traces.update().filter_by(trace_id=trace).values(yesterday))
    lesson = project.publish("Migrations", MIGRATE)
    edit = SmallEdit(examples=EDIT.examples)
    claim = Diagnosis(cause="not_retrieved", lesson_id=lesson, edit=edit)
    reflecting({"action": "edit", "diagnosis": to_builtins(claim)})

    reflected = project.reflect()
    (candidate,) = project.capture(trace, findings=findings(MIGRATE, diagnosis=claim)).candidates

    assert reflected.proposal_id is None and "after the run" in reflected.dropped[0].reason
    assert (candidate.diagnosis.cause, candidate.plan) == ("missing", None)
    assert candidate.already_documented


def test_a_bad_diagnosis_is_refused_if_handed_in_and_else_costs_only_itself(project):
    lesson = project.publish("Migrations", MIGRATE)
    for named, edit, cause, kept in [
        ("0123abcd", EDIT, "no lesson", None),
        (
            lesson,
            SmallEdit(old_text="Never"),
            "passage",
            Diagnosis(cause="ignored", lesson_id=lesson),
        ),
    ]:
        trace, given = run_given(project, lesson, at=2), diagnosed(cause, "ignored", named, edit)
        with pytest.raises(Invalid, match=cause):
            project.capture(trace, findings=given)

        result = project.capture(trace, findings=given, skip_bad_citations=True)
        assert result.candidates[0].diagnosis == kept
        assert cause in result.dropped[0].reason


def test_an_agent_may_hand_in_nulls_for_what_it_leaves_out(project):
    lesson = project.publish("Migrations", MIGRATE)
    given = to_builtins(diagnosed(MIGRATE, "ignored", lesson))
    given["candidates"][0]["diagnosis"]["edit"] = {"added_text": "Always.", "triggers": None}

    trace = run_given(project, lesson, at=2)
    (candidate,) = project.capture(trace, findings=findings_file.convert(given, "It")).candidates

    assert candidate.diagnosis.edit == SmallEdit(added_text="Always.")


def test_an_edit_outside_its_folder_waits_even_in_automatic_mode(project, reflecting):  # noqa: F811
    lesson = project.publish("Migrations", MIGRATE, path="testing")
    make_automatic(project)
    run_given(project, lesson, at=2)
    diagnosis = to_builtins(Diagnosis(cause="ignored", lesson_id=lesson, edit=EDIT))
    reflecting({"rule": RULE}, {"action": "edit", "diagnosis": diagnosis}, {"rule": MIGRATE[:-1]})

    result = project.reflect()

    assert not result.applied and "outside learned/" in result.outcome
    assert "which was ignored" in result.changes[1]
    assert project.get(lesson).content == MIGRATE
    project.apply(result.proposal_id)
    after = project.get(lesson)
    assert (after.content, after.always) == (MIGRATE.replace("Try to", "Always"), False)


def test_neither_a_rejected_rule_nor_a_lesson_s_text_is_proposed(project, reflecting):  # noqa: F811
    project.publish("Migrations", MIGRATE, path="testing")
    project.learning_mode("suggest")
    failed_run(project)
    reflecting(
        {"rule": RULE, "title": "Window", "when_to_use": "On refunds"}, {"rule": "Be brief."}
    )
    key = project.reflect().proposal_id
    lessons = project.ls("learned", proposal=key).lessons
    (window,) = (each for each in lessons if each.when_to_use == "On refunds")
    project.drop_changes(key, [window.lesson_id])
    project.close_proposal(key)
    reflecting({"rule": f" {RULE}", "title": "Other"}, {"rule": "Be brief."}, {"rule": MIGRATE})

    result = project.reflect()

    assert result.proposal_id is None
    assert ["rejected" in each.reason for each in result.dropped] == [True, True, False]


@pytest.mark.parametrize(
    ("at", "kind", "delivered", "cause"),
    [
        (1, "system", "step 1", "ignored"),
        (4, "system", "step 4", "not_retrieved"),
        (4, "tool", "step not recorded", "ignored"),
    ],
)
def test_a_system_prompt_shows_when_a_session_got_its_lesson(
    project, language_model, at, kind, delivered, cause
):
    lesson = project.publish("Migrations", "Try to migrate first.", "Running the migrations")
    prompt = project.retrieve("Running the migrations", session="ticket", prompt=True).prompt
    steps = [NewStep(kind="user", text="Run the tests")] * 4
    steps[at - 1] = NewStep(kind=kind, text=prompt)
    project.record_trace(steps, trace_id="ticket")
    seen, reply = {}, to_builtins(diagnosed(MIGRATE, "not_retrieved", lesson))
    language_model.script = lambda _, data: seen.update(data) or reply

    (candidate,) = project.capture("ticket").candidates

    assert (seen["delivered"], candidate.diagnosis.cause) == ({lesson: delivered}, cause)


def test_a_keyword_trigger_may_not_quote_the_run(project):
    lesson, said = project.publish("Migrations", MIGRATE), "my divorce is final next week"
    steps = [NewStep(kind="user", text=f"Hurry, {said}.")] * 3
    edit = SmallEdit(triggers=Triggers(keywords=(said, "hurry")))
    given = diagnosed(MIGRATE, "not_retrieved", lesson, edit)

    (candidate,) = project.capture(project.record_trace(steps).trace_id, findings=given).candidates

    assert candidate.diagnosis.edit.triggers.keywords == ("hurry",)


@pytest.mark.parametrize(
    ("delivered_at", "proposed", "result"),
    [
        (None, "Before the tests are run", "Before the tests are run"),
        (None, "My divorce is final next week", "Auditing"),
        (2, "Before the tests are run", "Auditing"),
    ],
)
def test_when_to_use_is_mended_only_if_it_missed_and_never_from_the_run(
    project, delivered_at, proposed, result
):
    lesson = project.publish("Migrations", MIGRATE, when_to_use="Auditing")
    steps = [NewStep(kind="user", text="Hurry, my divorce is final next week.")] * 3
    if delivered_at:
        steps[delivered_at - 1] = NewStep(kind="retrieval", lesson_ids=[lesson])
    edit = SmallEdit(when_to_use=proposed, added_text="Use make migrate.")
    given = diagnosed(MIGRATE, "not_retrieved", lesson, edit)

    (candidate,) = project.capture(project.record_trace(steps).trace_id, findings=given).candidates
    project.decide("use", [candidate.candidate_id])

    proposal = project.propose_candidates().proposal_id
    assert project.get(lesson, proposal=proposal).when_to_use == result
