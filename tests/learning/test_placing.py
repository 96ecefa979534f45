"""A model or an assistant plans what becomes of each candidate, and a person has the last word."""

import json

import pytest

from sovara_wire.errors import Invalid, ModelFailed, StaleRevision
from sovara_wire.learning import Diagnosis
from sovara_wire.lessons import Triggers
from sovara_wire.plans import GivenPlan
from sovara_wire.small_edits import SmallEdit
from tests.assistants.test_mcp import call
from tests.support.corpus import Project
from tests.support.language_model import Raw
from tests.support.runs import failed_run, findings

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
WINDOW, RECEIPT = "Refund orders within 14 days.", "Ask for the receipt."
POLICY = f"{WINDOW} {RECEIPT} Pay to the original card."
LONGER, PROOF = "Refund orders within 30 days.", "Get a receipt before a refund."
THIRTY = SmallEdit(old_text="14", new_text="30")


@pytest.fixture
def server(thinking_server, language_model):
    return thinking_server


@pytest.fixture
def policy(project):
    return project.publish("Refunds", POLICY, path="billing")


def chosen(project, *rules, **fields):
    found = project.capture(failed_run(project), findings=findings(*rules, **fields)).candidates
    keys = [each.candidate_id for each in found]
    project.decide("use", keys)
    return keys


def editing(project, key, lesson, edit):
    revision = project.placing_brief([key]).revision_id
    return GivenPlan(
        candidate_id=key, action="edit", lesson_id=lesson, edit=edit, expected_revision=revision
    )


def covering(key, lesson, quote):
    return GivenPlan(candidate_id=key, action="covered", lesson_id=lesson, quote=quote)


def actions(proposed):
    return [each.action for each in proposed.placements]


def test_the_model_adds_edits_and_quotes(project, policy, language_model, sovara):
    tax = "Refund the tax on orders too."
    replies = {
        LONGER: {"action": "edit", "edit": {"old_text": "14", "new_text": "30"}},
        PROOF: {"action": "covered", "quote": RECEIPT, "reason": "It says so."},
        tax: {"action": "add", "path": "billing"},
    }
    language_model.script = lambda _, data: (
        replies[data["candidate"]["rule"]] | {"lesson_id": policy}
    )
    chosen(project, *replies)

    shown = sovara.text("candidates place")
    sovara("candidates place")
    proposed = project.propose_candidates()

    assert all(text in shown for text in ("Removes: 14", f"Quote: {RECEIPT}", "It says so."))
    sent = [request["messages"][-1]["content"] for request in language_model.requests]
    assert len(sent) == 3 and all(POLICY in each and "It failed." not in each for each in sent)
    assert actions(proposed) == ["updated", "already_covered", "added"]
    review = project.review(proposed.proposal_id, model=False)
    (removed,) = (each for each in review.findings if each.code == "sentences_removed")
    assert removed.message.splitlines()[1:] == [WINDOW]
    project.apply(proposed.proposal_id)
    contents = {lesson.content for lesson in project.ls("billing").lessons}
    assert contents == {POLICY.replace("14", "30"), tax}


def test_a_failed_check_gets_one_repair_and_then_adds(project, policy, language_model):
    def reply(_, data):
        rule = data["candidate"]["rule"]
        if rule == WINDOW:
            return Raw(status=400)
        is_repaired = rule == PROOF and "doesn't have" in data.get("refused", {}).get("cause", "")
        return {"action": "covered", "lesson_id": policy, "quote": RECEIPT if is_repaired else rule}

    language_model.script = reply
    keys = chosen(project, PROOF, LONGER, WINDOW)

    repaired, invented, unanswered = project.place_candidates().candidates

    assert (repaired.plan.quote, invented.plan.action, unanswered.plan) == (RECEIPT, "add", None)
    assert "doesn't have the quote" in invented.plan.reason and "no plan" in unanswered.reason
    assert sum(LONGER in str(each) for each in language_model.requests) == 2
    with pytest.raises(ModelFailed):
        project.place_candidates(keys[2:])
    assert actions(project.propose_candidates()) == ["already_covered", "added", "added"]


def test_a_decision_made_while_the_model_reads_stands(project, policy, language_model):
    keys = chosen(project, PROOF)

    def reply(*_):
        project.decide("add", keys, path="support")
        return {"action": "covered", "lesson_id": policy, "quote": RECEIPT}

    language_model.script = reply
    (candidate,) = project.place_candidates().candidates

    assert (candidate.plan.action, candidate.plan.path) == ("add", "support/")


def test_an_assistant_plans_is_refused_and_overrules_through_tools(project, policy, sovara):
    longer, proof = chosen(project, LONGER, PROOF)
    brief = json.loads(call(sovara, "read_candidates"))
    assert [each["content"] for each in brief["lessons"]] == [POLICY]
    edit = {"candidate_id": longer, "action": "edit", "lesson_id": policy[:8]}
    edit |= {
        "edit": {"old_text": "14", "new_text": "30"},
        "expected_revision": brief["revision_id"],
    }
    cover = {"candidate_id": proof, "action": "covered", "lesson_id": policy}

    error = call(sovara, "propose_candidates", plans=[edit, cover | {"quote": PROOF}], failing=True)
    assert proof[:8] in error["message"] and "doesn't have the quote" in error["message"]
    assert [each.plan for each in project.candidates().candidates] == [None, None]

    first = json.loads(call(sovara, "propose_candidates", plans=[edit, cover | {"quote": RECEIPT}]))
    project.drop_changes(first["proposal_id"], [policy])
    states = {each.candidate_id: each.state for each in project.candidates(state="all").candidates}
    assert states == {longer: "dismissed", proof: "already_covered"}
    instead = [{"candidate_id": longer, "action": "add"}]
    second = json.loads(call(sovara, "propose_candidates", plans=instead, candidate_ids=[proof]))
    added = {change.after.content for change in project.diff(second["proposal_id"]).changes}
    assert added == {LONGER, PROOF}


def test_every_candidate_for_one_lesson_lands(project, policy):
    keys = chosen(project, LONGER, "Allow 30 days.", "Be kind.", "Allow 60 days.", "Allow 14 days.")
    edits = [
        THIRTY,
        THIRTY,
        SmallEdit(added_text="Be kind."),
        SmallEdit(old_text="14", new_text="60"),
    ]
    plans = [editing(project, key, policy, edit) for key, edit in zip(keys, edits, strict=False)]
    project.place_candidates(plans=[covering(keys[-1], policy, WINDOW), *plans])

    proposed = project.propose_candidates()
    project.apply(proposed.proposal_id)

    assert actions(proposed) == ["updated", "updated", "updated", "added", "added"]
    assert project.get(policy).content == POLICY.replace("14", "30") + " Be kind."


def test_an_edit_is_guarded_by_the_revision_that_was_read(project, policy, sovara, tmp_path):
    (key,) = chosen(project, LONGER)
    plan = editing(project, key, policy, THIRTY)
    project.publish("Unrelated")
    given = {"candidate_id": key[:6], "action": "edit", "lesson_id": policy}
    given |= {
        "edit": {"old_text": "14", "new_text": "30"},
        "expected_revision": plan.expected_revision,
    }
    (tmp_path / "plans.json").write_text(json.dumps([given]), encoding="utf-8-sig")
    assert sovara("candidates place --from", str(tmp_path / "plans.json"))["model"] is None
    project.apply(project.update(policy, content=f"In the EU only. {POLICY}").proposal_id)

    proposed = project.propose_candidates()

    assert (proposed.proposal_id, actions(proposed)) == (None, ["not_placed"])
    assert [each.state for each in project.candidates().candidates] == ["chosen"]
    with pytest.raises(StaleRevision):
        project.place_candidates(plans=[plan])


def test_an_inherited_lesson_gets_one_replacement_whose_diff_shows_the_loss(
    client, project, sovara
):
    parent = Project.new(client)
    project.extend_project(parent.name)
    policy = parent.publish("Refunds", POLICY, path="billing")
    parent.protect("billing")
    first, second = chosen(project, LONGER, "Refund without a receipt.")
    plans = [editing(project, first, policy, THIRTY)]
    plans.append(editing(project, second, policy, SmallEdit(old_text=RECEIPT)))

    notes = " ".join(project.place_candidates(plans=plans).candidates[0].plan.notes)
    proposed = project.propose_candidates()

    assert "inherited" in notes and "protected" in notes
    (change,) = project.diff(proposed.proposal_id).changes
    assert (change.after.replaces, change.after.content) == (
        policy,
        f"{LONGER} Pay to the original card.",
    )
    assert {each.lesson_id for each in proposed.placements} == {change.lesson_id}
    assert f"- {POLICY}" in sovara.text("lessons proposals diff", proposed.proposal_id)
    review = project.review(proposed.proposal_id, model=False)
    assert any(each.message.endswith(f"{WINDOW}\n{RECEIPT}") for each in review.findings)
    project.close_proposal(proposed.proposal_id)
    parent.protect("billing", remove=True)
    parent.apply(parent.update(policy, title="Returns").proposal_id)
    assert actions(project.propose_candidates()) == ["not_placed", "not_placed"]


def test_a_plan_respects_caps_expiry_and_the_evidence(project):
    learned = project.publish("Refunds", POLICY, path="learned")
    expired = project.publish("Old", RECEIPT, expires_at="2020-01-31")
    given = findings(LONGER)
    given.candidates[0].evidence = "It refused jo@example.com."
    (candidate,) = project.capture(failed_run(project), findings=given).candidates
    key = candidate.candidate_id
    refused = {
        "learned_characters": editing(project, key, learned, SmallEdit(added_text="So. " * 100)),
        "for reflection": GivenPlan(candidate_id=key, action="add", path="learned"),
        "expired": covering(key, expired, RECEIPT),
        "evidence": editing(project, key, learned, SmallEdit(added_text="Tell jo@example.com.")),
        "changes nothing": editing(project, key, learned, SmallEdit(added_text=RECEIPT)),
    }
    for cause, plan in refused.items():
        with pytest.raises(Invalid, match=cause):
            project.place_candidates(plans=[plan])


def test_a_diagnosis_is_shown_and_becomes_its_edit(project, policy, sovara, language_model):
    edit = SmallEdit(examples=("money back please",), triggers=Triggers(keywords=("money back",)))
    chosen(project, WINDOW, diagnosis=Diagnosis(cause="not_retrieved", lesson_id=policy, edit=edit))

    shown = sovara.text("candidates place")
    project.apply(project.propose_candidates().proposal_id)

    assert "was not retrieved" in shown and "Adds the keyword trigger: money back" in shown
    lesson = project.get(policy)
    assert (lesson.content, lesson.examples, lesson.triggers) == (
        POLICY,
        edit.examples,
        edit.triggers,
    )
    assert not language_model.requests


def test_a_plan_goes_with_a_dismissed_candidates_trace_and_reaches_no_other_uploader(
    project, policy, acting
):
    first, second = acting("proposer"), acting("proposer")
    (key,) = chosen(first, LONGER, title="Private")
    first.place_candidates(plans=[editing(first, key, policy, SmallEdit(added_text="Private."))])
    (seen,) = second.capture(failed_run(second), findings=findings(LONGER)).candidates
    assert seen.plan is None

    project.drop_changes(project.propose_candidates().proposal_id, [policy])
    first.remove_trace(first.candidates(state="all").candidates[0].evidence[0].trace_id)

    assert "Private" not in repr(project.candidates(state="all"))


def test_a_plans_reason_is_only_for_those_who_may_read_all_the_evidence(project, acting):
    first, second = acting("proposer"), acting("proposer")
    (key,) = chosen(first, LONGER)
    first.place_candidates(plans=[GivenPlan(candidate_id=key, action="add", reason="Private.")])

    (seen,) = second.capture(failed_run(second), findings=findings(LONGER)).candidates

    assert (seen.plan.action, seen.plan.reason) == ("add", "")
    assert project.candidates().candidates[0].plan.reason == "Private."


@pytest.mark.parametrize("word", ["diagnosis", "retrieved"])
def test_erasing_one_of_sovaras_own_words_leaves_a_plan_readable(project, policy, word):
    edit = SmallEdit(examples=("money back please",))
    diagnosis = Diagnosis(cause="not_retrieved", lesson_id=policy, edit=edit)
    chosen(project, f"Refund after the {word} step.", diagnosis=diagnosis)
    project.propose_candidates()

    project.erase(word)

    (candidate,) = project.candidates().candidates
    assert word not in candidate.rule
    assert (candidate.plan.made_by, candidate.diagnosis.cause) == ("diagnosis", "not_retrieved")
