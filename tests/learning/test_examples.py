"""The examples that capture and reflection ask for."""

import json

import pytest
from msgspec import to_builtins

from sovara_cli.files import findings as findings_file
from sovara_wire import limits
from tests.support.runs import failed_run, findings
from tests.web.visitors import Visitor

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
RULE = "Run the database migrations before running the tests."
QUESTION = "Why does the suite fail for the Globex account? Ask ops@globex.example"
GOOD = ["pytest says <no such table>", "get the tests passing"]
BAD = [
    "x" * 501,
    " ",
    "\u200b",
    "why does the suite fail for the  Globex account",
    "cc ops@globex.example",
]


@pytest.fixture
def server(thinking_server, language_model):
    return thinking_server


def reflect(project, language_model, **change):
    """Returns the result, and the rules that the model was shown."""
    shown = []

    def reply(_, data):
        shown.extend(data["known_lessons"])
        runs = [{"trace_id": data["runs"][0]["trace_id"], "step": "2"}]
        return {"summary": "A gap.", "changes": [{"action": "add", "runs": runs} | change]}

    language_model.script = reply
    project.learning_mode("suggest")
    failed_run(project, QUESTION)
    return project.reflect(), shown


def examples_in(project, proposal):
    (lesson,) = project.ls(recursive=True, proposal=proposal).lessons
    return list(lesson.examples)


def test_captured_examples_are_shown_and_proposed_and_bad_ones_cost_only_themselves(
    sovara, project, language_model
):
    language_model.script = lambda *_: to_builtins(findings(RULE, examples=BAD + GOOD))

    result = project.capture(failed_run(project, QUESTION))

    assert "`examples`: three or four" in json.dumps(language_model.requests[0])
    assert [each.rule[:10] for each in result.dropped] == ["2 examples", "2 examples"]
    assert "lobex" not in str(result.dropped)
    assert f"Example: {GOOD[0]}" in sovara.text("candidates")
    with Visitor() as visitor:
        visitor.enter(project.sign_in_link().url)
        assert "Example: pytest says &lt;no such table&gt;" in visitor.get("learning").text
    project.decide("use", [result.candidates[0].candidate_id])
    assert examples_in(project, project.propose_candidates().proposal_id) == GOOD


def test_handed_in_findings_keep_as_many_examples_as_fit(project):
    many = [f"request {number}" for number in range(30)]
    given = to_builtins(findings(RULE, "Pin the Node version."))
    given["candidates"][0]["examples"] = [None, 7, *many]
    given["candidates"][1]["examples"] = "upgrade node"

    result = project.capture(failed_run(project), findings=findings_file.convert(given, "It"))

    assert {each.examples for each in result.candidates} == {
        tuple(many[: limits.EXAMPLES]),
        ("upgrade node",),
    }
    assert result.dropped[0].rule.startswith("10 examples")


def test_a_reflected_rule_keeps_its_good_examples(project, language_model):
    result, _ = reflect(project, language_model, rule=RULE, examples=BAD + GOOD)
    assert "`examples`: three or four" in json.dumps(language_model.requests[0])
    assert examples_in(project, result.proposal_id) == GOOD
    assert len(result.dropped) == 2


def test_an_expired_rule_is_not_shown_takes_no_room_and_can_be_learned_again(
    project, language_model
):
    project.settings(learned_rules=1)
    project.publish("Old", RULE, path="learned", always=True, expires_at="2020-01-31")
    result, shown = reflect(project, language_model, rule=RULE, title="Migrate")
    assert (shown, len(result.changes), result.dropped) == ([], 1, [])


def test_the_very_text_of_an_expired_rule_is_to_be_renewed(project, language_model):
    project.publish("Migrate", RULE, "In every task", path="learned", expires_at="2020-01-31")
    result, _ = reflect(project, language_model, rule=RULE, title="Migrate")
    assert "--expires never" in result.dropped[0].reason
