"""Candidates' plans on the Learning page."""

import pytest

from tests.learning.test_placing import POLICY, PROOF, RECEIPT, actions, chosen
from tests.support.servers import wait_until

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


@pytest.fixture
def server(thinking_server, language_model):
    return thinking_server


def test_the_page_shows_a_plan_and_overrules_it(project, language_model, visitor):
    policy = project.publish("Refunds", POLICY)
    plan = {"action": "covered", "lesson_id": policy, "quote": RECEIPT, "reason": "<b>Same</b>"}
    language_model.script = lambda *_: plan
    (key,) = chosen(project, PROOF)
    http = visitor("publisher")
    assert "Place 1 with the model" in http.get("learning").text
    http.submit("learning", "place")
    wait_until(lambda: project.candidates().candidates[0].plan)
    project.propose_candidates()

    page = http.get("learning").text
    assert RECEIPT in page and "&lt;b&gt;Same" in page and "Add as a new lesson" in page
    http.submit("learning", "add", candidate=key).raise_for_status()

    assert actions(project.propose_candidates()) == ["added"]
