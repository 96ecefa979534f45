"""Reviews and tests that ask the language model, and the jobs that they run as."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from sovara_wire.cases import NewCase
from sovara_wire.errors import Interrupted, ModelFailed
from tests.support.corpus import Project
from tests.support.language_model import HANG, Raw
from tests.support.servers import Server, wait_until

FINE = dict.fromkeys(("actionable", "self_contained", "well_scoped", "consistent"), True)
FINE["feedback"] = "Fine."


@pytest.fixture
def server(thinking_server, language_model):
    return thinking_server


def test_review_saves_the_models_feedback(sovara, project, language_model):
    project.publish("Refund window", "Refund within 30 days.")
    project.publish("Pears")
    saved = project.propose("Refund limit", "Never refund after a week.")
    language_model.script = lambda *_: FINE | {"consistent": False, "feedback": "30 days or 7?"}

    assert sovara("lessons proposals review --no-model", saved.proposal_id)["verdict"] == "clean"
    assert language_model.requests == []
    assert sovara("lessons proposals review", saved.proposal_id)["verdict"] == "warnings"

    review = project.proposal(saved.proposal_id).review
    (finding,) = review.findings
    assert "not consistent: 30 days or 7?" in finding.message
    use = review.model_review.model
    assert (use.name, use.input_tokens, use.output_tokens) == ("openai:scripted", 100, 10)
    assert "Refund within 30 days." in language_model.requests[0]["messages"][-1]["content"]


def test_a_model_that_fails_is_an_error_and_never_clean(sovara, project, language_model):
    project.add_cases([NewCase(input="refund", contains=["days"])])
    proposal = project.propose("Refunds").proposal_id
    language_model.script = lambda *_: Raw("{}", "refused")

    for action in ("review", "test", "apply --require-pass"):
        outcome = sovara(f"lessons proposals {action}", proposal)
        assert (outcome.code, outcome.error["code"]) == (5, ModelFailed.code)

    shown = project.proposal(proposal)
    assert (shown.status, shown.review.verdict, shown.test) == ("open", "errors", None)


def test_the_model_answers_and_judges(project, language_model):
    lesson = project.publish("Refund window", "Refund within 30 days.")
    project.add_cases(
        [NewCase(input="refund", judge="30 days"), NewCase(input="hi", contains=["["])]
    )

    def script(instructions, data):
        if "expectation" in data:
            return {"passed": data["expectation"] in data["answer"], "reason": "Wrong window."}
        return {"answer": str(data["lessons"])}

    language_model.script = script

    test = project.test(project.update(lesson, content="Refund within 14 days.").proposal_id)

    assert test.summary == "failed: 1 of 2 with it, 2 without"
    assert [case.reason for case in test.changed] == ['With it, the judge says "Wrong window.".']
    # Two answers and two judgements; the case that retrieves the same is asked once.
    assert (len(language_model.requests), test.model.input_tokens) == (5, 500)


def test_a_result_for_a_revision_that_moved_on_is_saved_as_stale(project, language_model):
    proposal = project.propose("Refunds").proposal_id
    # The edit succeeding in the middle of the call also shows that no transaction is held.
    language_model.script = lambda *_: project.mkdir("a", proposal=proposal) and FINE

    assert project.review(proposal).stale
    assert project.proposal(proposal).review.stale


def test_hanging_calls_hold_no_thread_that_serves(project, language_model):
    project.publish("Refund window")
    proposal, answer = project.propose("Pears").proposal_id, threading.Event()
    language_model.script = lambda *_: answer.wait(60) and FINE

    with ThreadPoolExecutor(20) as pool:
        reviews = [pool.submit(project.review, proposal) for _ in range(20)]
        wait_until(lambda: len(language_model.requests) == 20)
        assert project.titles("refund window") == ["Refund window"]
        answer.set()

    assert {review.result().model_review.status for review in reviews} == {"ran"}


def test_a_job_cut_off_by_a_restart_fails_and_can_be_retried(tmp_path, language_model):
    language_model.script = lambda *_: HANG
    with Server(tmp_path, **language_model.environment()) as own, ThreadPoolExecutor(1) as pool:
        project = Project.new(own.client())
        proposal = project.propose("Refunds").proposal_id
        waiting = pool.submit(project.review, proposal)
        wait_until(lambda: language_model.requests and "/jobs/" in own.log.read_text())

        own.restart()

        with pytest.raises(Interrupted, match="the server restarted"):
            waiting.result()
        language_model.script = lambda *_: FINE
        assert project.review(proposal).verdict == "clean"
