"""What a customer, a model or a tool gives an agent must not stop it, or lose its trace."""

import uuid

import pytest

from sovara_wire import limits
from sovara_wire.errors import TooLarge

# Nothing here depends on the database.
pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
AWKWARD = {"long": " " * limits.RETRIEVAL_TEXT + "refunds", "half an emoji": "refunds \ud83d"}


@pytest.mark.parametrize("kind", AWKWARD)
def test_no_message_stops_an_agent_whose_lessons_are_optional(project, kind):
    project.publish("Refunds")
    text = f"Hi {AWKWARD[kind]}"
    messages = [{"role": "user", "content": text}]

    with project.trace("run") as run:
        run.step("user", text)
        answers = [
            run.retrieve(timeout=60),
            run.retrieve(text, required=False, timeout=60),
            run.retrieve(messages=messages, required=False, timeout=60),
        ]

    for answer in answers:
        assert [lesson.title for lesson in answer.lessons] == ["Refunds"]
    assert run.flush()


def test_a_step_may_have_no_text_or_output(project):
    with project.trace("run") as run:
        run.step("assistant", None)
        run.step("tool", "close 7", name="tickets", output=None)

    steps = project.probe("run").steps
    assert [(step.text, step.output) for step in steps] == [("", ""), ("close 7", "")]


@pytest.mark.parametrize("trace_id", [0, 481, uuid.UUID(int=7)])
def test_a_trace_may_be_named_by_a_number_or_a_uuid(project, trace_id):
    with project.trace(trace_id) as run:
        run.step("user", "Hello")

    assert project.probe(str(trace_id)).step_count == 1


def test_an_id_that_is_too_long_is_refused_before_any_step(project):
    with pytest.raises(TooLarge, match="trace_id has 257 characters"):
        project.trace("x" * 257)
