"""An agent that builds its prompt afresh each turn gets its lessons each turn."""

import subprocess
import sys

import pytest

from examples import support_agent
from tests.support.servers import clean_environment


def titles(answer):
    return [hit.title for hit in answer.lessons]


def test_each_turn_of_a_trace_gets_all_that_fits_and_is_recorded_once(project):
    project.publish("Be kind", always=True)
    refunds = project.publish("Refunds")

    with project.trace("chat") as run:
        turns = [run.retrieve("I want a refund") for _ in range(3)]

    assert list(map(titles, turns)) == [["Be kind", "Refunds"]] * 3
    assert [delivery.session for delivery in project.deliveries(refunds).deliveries] == ["chat"]
    assert [refunds in step.lesson_ids for step in project.probe("chat").steps] == [True] * 3


def test_a_trace_can_ask_for_each_lesson_once(project):
    project.publish("Refunds")

    with project.trace() as run:
        once = [titles(run.retrieve("refund", repeat=False)) for _ in range(2)]
        own = [titles(run.retrieve("refund", session="mine")) for _ in range(2)]

    assert once == own == [["Refunds"], []]


def test_a_repeating_session_records_new_wording_and_is_told_of_a_removal(sovara, project):
    refunds = project.publish("Refunds")
    ask = "lessons retrieve refund --session s --repeat"
    sovara(ask)
    project.land(project.update(refunds, content="Refund within 14 days."))

    assert [len(sovara(ask)["lessons"]) for _ in range(2)] == [1, 1]
    assert len(project.deliveries(refunds).deliveries) == 2
    project.land(project.remove(lesson_ids=[refunds]))
    assert [len(sovara(ask)["withdrawn"]) for _ in range(2)] == [1, 0]


def test_the_example_agent_holds_a_conversation(project, signed_in):
    refund, shipping = "A refund takes 5 days.", "Shipping is free."
    project.publish("Refunds", refund)
    project.publish("Shipping", shipping)
    turns = "I want a refund\nWhat does shipping cost?\n\nAnd when is my refund?\n"

    output = subprocess.check_output(
        [sys.executable, support_agent.__file__],
        input=turns,
        env=clean_environment(**signed_in),
        text=True,
    )

    assert output.splitlines()[:3] == [refund, shipping, refund]
    assert [trace.step_count for trace in project.traces().traces] == [9]


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_a_trace_with_no_text_reads_its_own_turns(project):
    project.publish("Refunds")
    project.publish("Shipping")

    with project.trace("chat") as run:
        assert titles(run.retrieve()) == []
        run.step("user", "I want a refund")
        with run.nested():
            run.step("user", "Look up shipping")
            assert titles(run.retrieve()) == ["Shipping"]
        run.step("assistant", "Shall I go ahead?")
        run.step("user", "yes please")
        assert titles(run.retrieve()) == ["Refunds"]

    assert project.probe("chat").steps[-1].text == "yes please"
