"""Golden cases, the retrieval diff, and the test that CI can insist on."""

import json
import sys

import pytest

from sovara_wire.cases import NewCase
from sovara_wire.errors import GateStale, GateUntested, StaleRevision
from tests.support.corpus import Project
from tests.support.repository import Repository

ECHO_LESSONS = "import json, sys; print([l['content'] for l in json.load(sys.stdin)['lessons']])"
AGENT = f'{sys.executable} -c "{ECHO_LESSONS}"'


@pytest.fixture
def refunds(project):
    return project.publish("Refund window", "Refund within 30 days.", "A refund is wanted")


def test_add_list_import_and_remove(sovara, project, refunds, tmp_path):
    project.publish_all([{"title": "T", "content": "C", "when_to_use": "W", "source_key": "k-1"}])
    unpublished = project.propose("Gift cards").lesson_id
    case = sovara(
        "cases add refund --must-retrieve", refunds[:6], "--must-not-retrieve", unpublished
    )
    assert (case["must_retrieve"], case["must_not_retrieve"]) == ([refunds], [unpublished])

    lines = [case.json, {"query": "t", "relevant": ["k-1"]}, {"Query": "pears", "relevant": []}]
    (tmp_path / "c.jsonl").write_text("\ufeff" + "\r\n\r\n".join(map(json.dumps, lines)))
    assert [sovara("cases import c.jsonl")["added"] for _ in range(2)] == [2, 0]

    sovara("cases rm", case["case_id"][:8])
    assert [(c["input"], c["retrieves_nothing"]) for c in sovara("cases")["cases"]] == [
        ("t", False),
        ("pears", True),
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"input": "a"}', "expects nothing"),
        ('{"input": " ", "contains": "a"}', "blank"),
        ('{"input": "a", "pattern": "("}', "not an RE2"),
        ('{"input": "a", "must_retrieve": "ffff"}', "no lesson"),
        ('{"input": "a", "contain": "b"}', "unknown field"),
    ],
)
def test_one_bad_case_refuses_the_file(sovara, project, tmp_path, line, cause):
    (tmp_path / "c.jsonl").write_text('{"input": "a", "contains": "b"}\n' + line)

    message = sovara("cases import c.jsonl").error["message"]

    assert message.startswith("c.jsonl, line 2: ") and cause in message
    assert project.cases().cases == []


def test_the_retrieval_diff_tells_gained_lost_and_pushed_out(project, refunds, sovara):
    retries = project.publish("Retry limits")
    project.publish("Pears")
    project.settings(limit=1)
    inputs = ("refund", "retry limits", "gift card", "pears")
    project.add_cases([NewCase(input=text, contains=["x"]) for text in inputs])
    proposal = project.remove(lesson_ids=[retries]).proposal_id
    project.propose("Gift card", proposal=proposal)
    project.propose("Refund", "Refund, refund.", "Refund", proposal=proposal)

    review = project.review(proposal)

    assert {
        change.input: [
            [n.title for n in kind] for kind in (change.gained, change.lost, change.pushed_out)
        ]
        for change in review.retrieval_diff
    } == {
        "refund": [["Refund"], [], ["Refund window"]],
        "retry limits": [[], ["Retry limits"], []],
        "gift card": [["Gift card"], [], []],
    }
    shown = sovara.text("lessons proposals show", proposal)
    assert "Retrieval changes for 3 of 4 cases" in shown and "pushes out Refund window" in shown
    assert "The model's review did not run" in shown


def test_verdicts_and_exit_codes(sovara, project, refunds):
    harmless, harmful = project.propose("Pears"), project.remove(lesson_ids=[refunds])

    def run(saved, *flags):
        outcome = sovara("lessons proposals test", saved.proposal_id, *flags)
        return outcome.code, json.loads(outcome.stdout)["summary"]

    assert run(harmful) == (0, "untested: the project has no cases")
    project.add_cases([NewCase(input="refund", must_retrieve=[refunds])])
    project.add_cases([NewCase(input="pears", must_retrieve=[harmless.lesson_id])])
    assert run(harmless) == (0, "passed: 2 of 2 with it, 1 without")
    assert run(harmful) == (6, "failed: 0 of 2 with it, 1 without")
    assert "is not retrieved" in sovara.text("lessons proposals test", harmful.proposal_id)

    project.add_cases([NewCase(input="refund", contains=["30 DAYS"], pattern=r"within \d+")])
    assert run(harmless)[1].startswith("untested: 1 case could not run")
    assert run(harmless, "--run", AGENT) == (0, "passed: 3 of 3 with it, 2 without")
    assert run(harmful, "--run", AGENT) == (6, "failed: 0 of 3 with it, 2 without")
    broke = sovara("lessons proposals test", harmless.proposal_id, "--run", "exit 7")
    assert (broke.code, broke.error["verdict"]) == (1, "untested")
    # A test blocks nothing unless it is required.
    assert sovara("lessons proposals apply", harmful.proposal_id).code == 0


def test_results_go_stale_with_the_proposal_production_or_the_cases(project, refunds):
    proposal = project.propose("Pears").proposal_id
    changes = (
        lambda: project.add_cases([NewCase(input="refund", must_retrieve=[refunds])]),
        lambda: project.mkdir("a", proposal=proposal),
        lambda: project.publish("Plums"),
        lambda: project.remove_cases([project.cases().cases[0].case_id]),
    )

    def staleness():
        shown = project.proposal(proposal)
        return shown.review.stale, shown.test.stale

    for change in changes:
        project.review(proposal), project.test(proposal)
        assert staleness() == (False, False)
        change()
        assert staleness() == (True, True)
    project.review(proposal)
    project.apply(proposal)
    assert staleness() == (False, True)


def test_require_pass_runs_the_test_and_checks_it_when_publishing(sovara, project, refunds, http):
    def apply(saved):
        outcome = sovara("lessons proposals apply --require-pass", saved.proposal_id)
        return outcome.code and (outcome.code, outcome.error["code"])

    harmless, harmful = project.propose("Pears"), project.remove(lesson_ids=[refunds])
    assert apply(harmless) == (6, "gate_untested")
    project.add_cases([NewCase(input="refund", must_retrieve=[refunds])])
    assert apply(harmful) == (6, "gate_failed")

    assert project.test(harmless.proposal_id).verdict == "passed"
    project.publish("Plums")
    late = http.post(f"proposals/{harmless.proposal_id}/apply", json={"require_pass": True})
    assert late.json()["error"]["code"] == GateStale.code
    assert (apply(harmless), apply(harmless)) == (0, 0)
    assert project.tree() == ["Pears", "Plums", "Refund window"]


def test_sync_can_require_a_pass(sovara, project, tmp_path):
    repo = Repository.new(tmp_path / "repo")
    repo.write("refunds.md", "30 days.")
    project.sync(repo.lessons, mode="apply")
    project.add_cases([NewCase(input="refunds", contains=["days"])])
    line = "lessons sync repo/lessons --apply --require-pass --run"

    repo.write("refunds.md", "Never.")
    assert sovara(line, AGENT).code == 6
    repo.write("refunds.md", "14 days.")
    assert sovara(line, AGENT)["applied"]
    assert [lesson.content for lesson in project.ls().lessons] == ["14 days."]


def test_a_proposers_own_answers_unlock_nothing(server, project, refunds):
    project.add_cases([NewCase(input="refund", contains=["30 days"])])
    token = project.client.create_token("assistant", "proposer", project=project.name).token
    assistant = Project(server.client(token), project.name)
    harmful = assistant.remove(lesson_ids=[refunds]).proposal_id

    assert assistant.test(harmful, agent=lambda question: "30 days").verdict == "passed"

    with pytest.raises(GateUntested):
        project.apply_if_passed(harmful)


def test_answers_to_questions_that_have_changed_are_refused(project, refunds):
    project.add_cases([NewCase(input="refund", contains=["days"])])
    proposal = project.update(refunds, content="Refund within 14 days.").proposal_id

    def agent(question):
        project.update(refunds, content="No refund.", proposal=proposal)
        return "days"

    with pytest.raises(StaleRevision):
        project.test(proposal, agent=agent)
