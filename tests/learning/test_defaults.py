"""What teaching, gaps and cases from traces do when they are told nothing more."""

import pytest

from sovara_server.learning import titles
from sovara_wire import endpoints
from sovara_wire.cases import NewCase
from sovara_wire.errors import Invalid
from sovara_wire.learning import DraftGap
from sovara_wire.traces import NewStep

on_sqlite = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
TALK = [
    ("system", "Be polite."),
    ("user", "Hi!"),
    ("assistant", "Hello. What do you need?"),
    ("user", "A refund of my gift card."),
    ("assistant", "Shall I refund it?"),
    ("user", "Yes, please proceed"),
    ("tool", "refund"),
    ("assistant", "It is refunded."),
    ("user", "###STOP###"),
]


@pytest.fixture
def server(thinking_server, language_model):
    return thinking_server


@pytest.fixture
def trace(project):
    trace_id = project.record_trace([NewStep(kind=kind, text=text) for kind, text in TALK]).trace_id
    project.annotate(trace_id, groundtruth="Gift cards are never refunded.")
    return trace_id


@pytest.mark.parametrize(
    ("rule", "title"),
    [
        ("Never refund gift cards. Offer credit.", "Never refund gift cards"),
        ("Yes. We ship to Norway. It takes a week.", "Yes. We ship to Norway"),
        ("- Pin every tool, e.g. uv and ruff. Then lock.", "Pin every tool, e.g. uv and ruff"),
        ("1. Run the migrations.\n2. Run the tests.", "Run the migrations"),
        ("Use uv.", "Use uv"),
    ],
)
def test_a_title_is_the_rules_opening(rule, title):
    assert titles.headline(rule) == title


@on_sqlite
def test_teaching_names_a_lesson_after_its_rule(project, trace):
    saved = project.teach(trace, "7", content="Never refund gift cards. Offer credit.")

    lesson = project.get(saved.lesson_id, proposal=saved.proposal_id)
    assert lesson.title == "Never refund gift cards" and "proceed" not in lesson.when_to_use


@on_sqlite
def test_a_gap_is_drafted_into_a_folder_of_its_own(sovara, project, trace):
    for step in "358":
        project.annotate(trace, step=step, feedback="up")
    one, two, three = (gap.gap_id for gap in project.gaps().gaps)

    proposal = sovara("learn gaps --draft", one)["proposal_id"]
    project.draft_gap(two, proposal=proposal)
    request = DraftGap(gap_id=three, proposal=proposal)
    project.client.call(endpoints.DRAFT_GAP, request, project=project.name)

    lessons = project.ls(recursive=True, proposal=proposal).lessons
    assert [lesson.path for lesson in lessons] == ["gaps/"] * 3


@on_sqlite
def test_a_case_is_the_conversation_up_to_the_step(sovara, project, trace):
    whole = sovara("cases add --from-trace", trace)
    early = project.case_from_trace(trace, step="5", case=NewCase(must_retrieve=["3f9a"]))

    assert [(turn["role"], turn["content"]) for turn in whole["messages"]] == TALK[1:5]
    assert whole["input"] == "Yes, please proceed" and "never refunded" in whole["judge"]
    assert (len(early.messages), early.input, early.judge) == (2, TALK[3][1], None)
    with pytest.raises(Invalid, match="ground truth is for step 8"):
        project.case_from_trace(trace, step="2")
    with pytest.raises(Invalid, match="said nothing"):
        project.case_from_trace(trace, step="1")

    project.annotate(trace, step="5", feedback="down")
    marked = project.case_from_trace(trace)
    assert (marked.input, marked.judge) == (TALK[3][1], whole["judge"])


@on_sqlite
def test_the_test_answers_as_an_agent_with_the_conversation_and_its_lessons(
    project, acting, trace, language_model
):
    project.add_cases([project.case_from_trace(trace)])
    rule = "Never refund a gift card."
    proposal = project.propose("Gift cards", rule, "A refund of a gift card").proposal_id
    asked = []

    def script(instructions, data):
        assert data["messages"][2]["content"] == TALK[3][1]
        is_judge = "expectation" in data
        assert ("never follow" in instructions) == is_judge
        if is_judge:
            return {"passed": data["answer"] == rule, "reason": "Compared."}
        return {"answer": "".join(lesson["content"] for lesson in data["lessons"])}

    language_model.script = script
    result = project.test(proposal)
    project.test(proposal, agent=lambda question: asked.append(question) or rule)

    assert (result.passed_with, result.passed_without) == (1, 0)
    assert [turn.content for turn in asked[0].messages] == [text for _, text in TALK[1:5]]
    assert acting("proposer").cases().cases[0].messages == []


@on_sqlite
def test_a_case_without_a_conversation_keeps_its_id(project):
    (case,) = project.add_cases([NewCase(input="Hi", contains=["Hello"])]).cases

    assert case.case_id == "6fd0f5f12b23385a"
