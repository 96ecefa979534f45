"""A trial on its proposal's page."""

import pytest

from tests.support.trial_sessions import add_outcomes
from tests.web import forms
from tests.web.test_browser import go, press

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


def test_a_trial_is_started_drawn_and_stopped_on_a_phone(server, project, tab):
    proposal, page = project.propose("Refunds").proposal_id, tab("publisher")
    page.set_viewport_size({"width": 360, "height": 700})
    go(page, project, f"proposals/{proposal}")
    page.get_by_text("Try it on a share of sessions first").click()
    press(page, "Start trial")
    assert "not enough evidence yet" in page.locator("#trial").inner_text()

    add_outcomes(
        server, project.proposal(proposal).trial, production=(720, 480), proposal=(225, 75)
    )
    page.get_by_label("Share").fill("50%")
    press(page, "Change share")
    assert project.proposal(proposal).trial.share == 50
    drawing = page.get_by_role("img", name="The proposal does better than production.")
    zero, bar, dot = (drawing.locator(part).bounding_box() for part in (".zero", "rect", "circle"))
    assert zero["x"] < bar["x"] < dot["x"] < bar["x"] + bar["width"] < 360
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    press(page, "Stop trial")
    assert project.trial_result(proposal).trial.end_reason == "stopped"


def test_a_page_that_is_out_of_date_starts_nothing_but_can_stop(project, visitor):
    proposal, http = project.propose("Refunds").proposal_id, visitor("publisher")
    page = http.get(f"proposals/{proposal}")
    for share in ("", "0", "101", "2.5", "9" * 5_000):
        assert "from 1 to 100" in forms.alert(forms.send(http, page, "trial", share=share))
    project.propose("Unread", proposal=proposal)
    assert forms.send(http, page, "trial").status_code == 409
    assert project.proposal(proposal).trial is None

    project.run_trial(proposal, share=5)
    page = http.get(f"proposals/{proposal}")
    project.propose("Later", proposal=proposal)
    stopped = forms.send(http, page, "stop_trial")
    assert "This result is of the earlier revision" in stopped.text
    assert "has started or ended" in forms.alert(forms.send(http, page, "trial", share="10"))
    assert project.proposal(proposal).trial is None


def test_a_reader_sees_the_trial_and_none_of_its_controls(project, visitor):
    trial, http = (
        project.run_trial(project.propose("Refunds").proposal_id, share=20),
        visitor("reader"),
    )
    assert "On trial: 20%" in http.get(str(http.base_url).rstrip("/")).text
    page = http.get(f"proposals/{trial.proposal_id}")
    assert f"20% of sessions get revision {trial.revision_id[:8]}" in forms.words(page.text)
    assert "Stop trial" not in page.text
    assert "Change share" not in page.text
