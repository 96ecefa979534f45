"""Grouped candidates and gaps on the Learning page."""

import re

import pytest

from sovara_wire.traces import NewStep
from tests.support.runs import failed_run, findings

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
RULES = [f"Use {tool} to install Python packages." for tool in ("pip", "uv", "conda")]


def test_one_can_be_parted_from_its_group_and_the_rest_dismissed(project, visitor):
    http = visitor("publisher")
    _, uv, _ = project.capture(failed_run(project), findings=findings(*RULES)).candidates
    page = http.get("learning").text
    assert "3 similar candidates" in page and all(rule in page for rule in RULES)

    page = http.submit("learning", "part", candidate=uv.candidate_id).text
    (rest,) = re.findall(r'name="candidate" value="(\w+,\w+)"', page)
    http.submit("learning", "dismiss", candidate=rest).raise_for_status()

    assert [each.rule for each in project.candidates().candidates] == [uv.rule]


def test_a_gap_is_drafted_as_it_was_edited(project, visitor):
    http = visitor("publisher")
    project.annotate(failed_run(project), step="3", feedback="up")
    (gap,) = project.gaps().gaps
    path = f"gaps/{gap.gap_id}"
    assert path in http.get("learning").text and "They fail.</textarea>" in http.get(path).text

    typed = {"content": "Migrate first.", "when_to_use": "Running tests"}
    page = http.submit(path, "draft", **typed).text

    assert "Migrate first." in page and "Running tests" in page and "They fail." not in page


def test_flagged_runs_that_open_alike_are_told_apart(project, visitor):
    project.learning_mode("suggest")
    steps = [NewStep(kind="user", text="Hi!"), NewStep(kind="tool", text="refund", error=True)]
    for name in ("ticket-1", "ticket-2"):
        project.record_trace(steps, trace_id=name)

    shown = re.sub(r"<[^>]*>", "", visitor("publisher").get("learning").text)

    assert "ticket-1" in shown and "ticket-2" in shown
