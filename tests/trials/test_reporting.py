"""What people are told when a trial is repeated, outdated or cut short."""

import pytest

from tests.support.trial_sessions import add_outcomes
from tests.web.visitors import Visitor

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


def page_of(project, proposal_id):
    with Visitor() as visitor:
        link = project.client.sign_in_link(project.name).url
        return visitor.enter(link).get(f"proposals/{proposal_id}").text


def test_a_second_trial_leaves_the_first_ones_result_readable(server, project, sovara):
    key = project.propose("Refunds").proposal_id
    first = project.run_trial(key, share=50)
    add_outcomes(server, first, production=(90, 10), proposal=(50, 50))
    project.stop_trial(key)
    second = project.run_trial(key, share=20)

    result = project.trial_result(key)

    assert (result.trial.trial_id, result.production.sessions) == (second.trial_id, 0)
    (earlier,) = result.earlier
    assert (earlier.trial.trial_id, earlier.verdict) == (first.trial_id, "production_better")
    for shown in (sovara.text(f"lessons proposals trial {key}"), page_of(project, key)):
        assert "An earlier trial" in shown and "is -40.0 points" in shown


def test_a_win_is_no_advice_to_apply_edits_that_were_never_tried(server, project, sovara):
    key = project.propose("Refunds").proposal_id
    add_outcomes(server, project.run_trial(key, share=50), production=(50, 50), proposal=(90, 10))
    project.propose("Later", proposal=key)

    text = sovara.text(f"lessons proposals trial {key}")

    assert "no session in the trial got the later edits" in text
    assert text.split()[-2:] == ["diff", key[:8]]


def test_a_diff_says_that_applying_would_end_another_trial(project, sovara):
    lesson = project.publish("Refunds")
    tried, rival = (project.update(lesson, content=text).proposal_id for text in ("No.", "Yes."))
    unrelated = project.propose("Shipping").proposal_id
    project.run_trial(tried, share=50)

    ended = [project.diff(key).ends_trial_of for key in (tried, rival, unrelated)]

    assert ended == [None, tried, None]
    assert f"trial of proposal {tried[:8]}" in sovara.text(f"lessons proposals diff {rival}")
    assert f'/proposals/{tried}#trial"' in page_of(project, rival)


def test_a_protection_says_which_trial_it_ended(project):
    key = project.propose("Refunds", path="billing").proposal_id
    project.run_trial(key, share=50)

    assert key not in " ".join(project.protect("shipping").notices)
    assert f"ended the trial of proposal {key}" in project.protect("billing").notices[0]


def test_no_outcome_is_promised_to_the_hook_while_outcomes_are_off(project):
    key = project.propose("Refunds").proposal_id
    project.run_trial(key, share=50)
    project.retrieve("refunds", session="waiting")
    assert project.trial_result(key).notes[0].endswith("quiet for 30 minutes.")

    project.settings(outcomes=False)

    assert project.trial_result(key).notes[0].endswith("`outcomes` is off.")
