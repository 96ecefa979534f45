"""What is learned refers to its trace, and keeps none of the words that nobody chose to keep."""

from contextlib import closing

import pytest
from msgspec import to_builtins

from sovara_server.store.database import Database
from sovara_server.store.tables import metadata
from sovara_wire.traces import NewStep
from tests.support.refusals import nothing_saved, refused
from tests.support.runs import failed_run, findings

# The name is long enough never to appear by chance in an encrypted receipt.
PRIVATE = "I am Customer Zyxwvutsr, zyxwvutsr@example.com"
RULE = "Ask for the order number before a refund."


@pytest.fixture
def server(thinking_server, language_model):
    return thinking_server


@pytest.fixture
def trace(project):
    steps = [
        NewStep(kind="user", text=PRIVATE),
        NewStep(kind="tool", name="orders", text=PRIVATE, output=PRIVATE, error=True),
        NewStep(kind="assistant", text="We ship everywhere."),
    ]
    return project.record_trace(steps).trace_id


@pytest.fixture
def left_after_removal(server, project, trace):
    """The names of the tables that still have the private words, once the trace is removed."""

    def remove():
        project.remove_trace(trace)
        project_id = next(
            each.project_id
            for each in project.client.projects().projects
            if each.name == project.name
        )
        with closing(Database(server.database)) as database, database.read() as connection:
            return [
                name
                for name, table in metadata.tables.items()
                for row in connection.execute(table.select()).mappings()
                if "zyxwvutsr" in str(row).lower()
                and row.get("project_id", project_id) == project_id
            ]

    return remove


@pytest.mark.parametrize("step", ["1", "2", "3"])
def test_teach_words_a_lesson_from_its_rule(project, trace, left_after_removal, step):
    saved = project.teach(trace, step, RULE)

    lesson = project.get(saved.lesson_id, proposal=saved.proposal_id)
    assert (lesson.title, lesson.when_to_use) == (RULE.rstrip("."), RULE)
    assert left_after_removal() == []


def test_evidence_goes_with_its_trace_whatever_was_decided(project, trace, left_after_removal):
    given = findings(RULE, "Pin the Node version.", f"Greet them: {PRIVATE}")
    given.summary = PRIVATE
    for suggestion in given.candidates:
        suggestion.evidence = PRIVATE
    applied, chosen, dismissed = project.capture(trace, findings=given).candidates
    project.decide("use", [applied.candidate_id])
    project.apply(project.propose_candidates().proposal_id)
    project.decide("use", [chosen.candidate_id])
    project.decide("dismiss", [dismissed.candidate_id])

    assert left_after_removal() == []

    assert [c.rule for c in project.candidates(state="all").candidates] == [RULE, chosen.rule]
    again = project.record_trace([NewStep(kind="user", text="Hello")] * 2).trace_id
    assert project.capture(again, findings=findings(dismissed.rule)).candidates == []
    project.remove_trace(again)


def test_a_reflections_summary_stays_out_of_history(
    project, trace, language_model, left_after_removal
):
    project.learning_mode("suggest")
    change = {"action": "add", "rule": RULE, "runs": [{"trace_id": trace, "step": "2"}]}
    language_model.script = lambda *_: {"summary": PRIVATE, "changes": [change]}

    assert project.reflect().proposal_id
    assert left_after_removal() == []


def test_a_gap_copies_no_question_and_can_be_reworded(project, sovara, trace, left_after_removal):
    project.annotate(trace, step="3", feedback="up")
    (gap,) = project.gaps().gaps

    saved = sovara("learn gaps --draft", gap.gap_id, "--content", "We ship to the EU.")

    lesson = project.get(saved["lesson_id"], proposal=saved["proposal_id"])
    assert lesson.content == "We ship to the EU."
    assert left_after_removal() == []


def test_a_case_from_a_trace_is_for_publishers_alone(
    project, sovara, acting, trace, language_model, left_after_removal
):
    project.annotate(trace, groundtruth=PRIVATE)
    case = sovara("cases add --from-trace", trace)
    assert case["input"] == project.cases().cases[0].input == PRIVATE
    proposer = acting("proposer")
    proposal = proposer.propose("Tone", always=True).proposal_id
    language_model.script = lambda _, data: (
        {"passed": data["answer"] == "1", "reason": PRIVATE}
        if "answer" in data
        else {"answer": str(len(data["lessons"]))}
    )
    asked = []

    seen = [
        proposer.cases(),
        proposer.test(proposal, agent=lambda question: asked.append(question) or "0"),
        project.test(proposal),
        project.review(proposal, model=False),
    ]

    assert seen[2].changed and seen[3].retrieval_diff
    assert "zyxwvutsr" not in str(to_builtins([seen, asked])).lower()
    project.remove_cases([case["case_id"]])
    assert left_after_removal() == []


def test_a_script_cannot_draft_the_newest_gap_unread(sovara, project):
    project.annotate(failed_run(project), step="3", feedback="up")

    with nothing_saved(project):
        refused(sovara("learn gaps --draft"), "usage", "needs a gap's ID", 2)
