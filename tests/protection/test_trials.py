"""A trial needs what applying needs, and ends once it no longer has that."""

from contextlib import closing

import pytest

from sovara_server.store.database import Database
from sovara_server.trials.watching import end_lapsed_trials
from sovara_wire.cases import NewCase
from sovara_wire.errors import ApprovalRequired, NotAllowed, SecretFound
from tests.support.corpus import Project
from tests.support.trials import served

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


@pytest.fixture
def goes_on(server, project):
    """Whether the project's trial survives the server's next look at it."""

    def look():
        with closing(Database(server.database)) as database:
            end_lapsed_trials(database)
        return project.status().project.trial is not None

    return look


def test_an_approved_trial_outlives_edits_but_not_its_approvers_token(
    project, author, lead, refunds, goes_on
):
    key = author.update(refunds, content="Within 14 days.").proposal_id
    lead.approve(key)
    author.run_trial(key, share=100)
    author.update(refunds, content="Never.", proposal=key)
    with pytest.raises(ApprovalRequired):
        author.run_trial(key, ends="30d")
    lead.approve(key)
    project.protect("shop")
    assert goes_on()
    assert served(project, "refunds") == ["Within 14 days."]

    tokens = project.client.tokens(project=project.name).tokens
    (token,) = (each for each in tokens if each.name == "finance-lead")
    project.client.revoke_token(token.token_id)

    assert not goes_on()
    assert author.stop_trial(key).end_reason == "requirements_unmet"


def test_a_required_test_must_be_fresh_to_start_and_to_widen(project, author, refunds, goes_on):
    project.protect("shop/billing", approvals=0, require_pass=True)
    project.add_cases([NewCase(input="refunds", must_retrieve=[refunds])])
    key = author.update(refunds, content="Within 14 days.").proposal_id
    with pytest.raises(ApprovalRequired, match="fresh, passing test"):
        author.run_trial(key, share=20)
    author.test(key)
    author.run_trial(key, share=20)

    project.publish("Shipping")

    assert goes_on()
    with pytest.raises(ApprovalRequired, match="fresh, passing test"):
        author.run_trial(key, share=21)
    assert author.run_trial(key, share=5).share == 5


@pytest.mark.parametrize("stricter", [{"approvals": 2, "approvers": []}, {"require_pass": True}])
def test_a_stricter_protection_ends_it(project, author, lead, refunds, stricter):
    key = author.update(refunds, content="Within 14 days.").proposal_id
    lead.approve(key)
    author.run_trial(key, share=20)

    project.protect("shop/billing", **stricter)

    assert author.stop_trial(key).end_reason == "requirements_unmet"


@pytest.mark.parametrize("is_merged_anew", [False, True])
def test_an_approval_covers_only_the_changes_that_its_giver_saw(
    project, author, lead, refunds, is_merged_anew
):
    shipping = project.publish("Shipping", "By post.", path="shipping")
    key = author.update(refunds, content="Within 14 days.").proposal_id
    author.update(shipping, content="By courier.", proposal=key)
    lead.approve(key)
    if is_merged_anew:
        project.land(project.update(shipping, title="Dangerous goods"))
    author.run_trial(key, share=20)

    project.protect("shipping")

    could_apply = not any(each.missing for each in project.diff(key).requirements)
    goes_on = project.status().project.trial is not None
    assert goes_on == could_apply == (not is_merged_anew)


def test_a_parents_protection_covers_an_override_on_trial(client, project, author):
    parent = Project.new(client)
    lesson = parent.publish("Refunds", "Within 30 days.", path="billing")
    project.extend_project(parent.name)
    key = author.update(lesson, content="Never.").proposal_id
    author.run_trial(key, share=100)
    assert served(project, "refunds") == ["Never."]

    parent.protect("billing")

    assert served(project, "refunds") == ["Within 30 days."]
    with pytest.raises(ApprovalRequired, match=parent.name):
        author.run_trial(key, share=100)


def test_a_parents_trial_stays_in_the_parent(client, project):
    child = Project.new(client)
    child.extend_project(project.name)

    project.run_trial(project.propose("Refunds", "Never.").proposal_id, share=100)

    assert (served(project, "refunds"), served(child, "refunds")) == (["Never."], [])


def test_a_proposer_can_stop_only_its_own_trial_and_feed_it_nothing(project, user):
    assistant, other = user("assistant", "proposer"), user("other", "proposer")
    saved = assistant.propose("Refunds", "Within 30 days.")
    key = saved.proposal_id
    project.run_trial(key, share=100)

    with pytest.raises(SecretFound):
        assistant.update(saved.lesson_id, content="Use card 4539 1488 0343 6467.", proposal=key)
    assistant.update(saved.lesson_id, content="Never.", proposal=key)
    with pytest.raises(NotAllowed):
        assistant.run_trial(key, ends="30d")
    with pytest.raises(NotAllowed, match="only its own"):
        other.stop_trial(key)

    assert served(project, "refunds") == ["Within 30 days."]
    assert assistant.stop_trial(key).status == "ended"
