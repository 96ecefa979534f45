"""Whose approval counts, and for how long."""

from pathlib import Path

import pytest

from sovara_wire.cases import NewCase
from sovara_wire.edits import ImportedLesson
from sovara_wire.errors import (
    ApprovalRequired,
    MergeConflict,
    NotAllowed,
    StaleProduction,
    StaleRevision,
)
from tests.support.corpus import Project

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


def refusal(project, proposal_id):
    head = project.head()
    with pytest.raises(ApprovalRequired) as raised:
        project.apply(proposal_id)
    assert project.head() == head
    return raised.value.message.removesuffix("; nothing was published.")


def test_from_a_refusal_to_a_publication(sovara, project, author, lead, refunds, monkeypatch):
    key = author.update(refunds, content="Within 14 days.").proposal_id
    author.propose("Elsewhere")

    refused = sovara("lessons proposals apply", key)

    assert (refused.code, refused.error["code"]) == (4, "approval_required")
    assert sovara.text("lessons proposals apply", key) == (
        "Error: shop/billing/ needs one approval from finance-lead; nothing was published.\n"
        f"Hint: Ask them to run `sovara lessons proposals approve {key}`.\n"
    )
    assert "needs one approval from finance-lead." in sovara.text("lessons proposals show", key)
    assert sovara("lessons proposals list --waiting-for-me")["proposals"] == []

    monkeypatch.setenv("SOVARA_API_KEY", lead.client._subject.remote.token)
    (waiting,) = sovara("lessons proposals list --waiting-for-me")["proposals"]
    assert waiting["proposal_id"] == key
    assert "shop/billing/ 0 of 1, waits for you" in sovara.text("lessons proposals list")
    approve = sovara.text("lessons proposals diff", key).splitlines()[-1].split("sovara ")[1]
    assert "has what it needs. Approved by finance-lead." in sovara.text(approve)
    assert sovara("lessons proposals list --waiting-for-me")["proposals"] == []
    assert sovara("lessons proposals apply", key)["published"]
    assert [event.kind for event in project.timeline(key).events[-2:]] == ["approved", "applied"]


@pytest.mark.parametrize("edit", ["update", "resolve", "drop"])
def test_an_edit_ends_an_approval_and_bars_its_editor(project, user, author, lead, refunds, edit):
    project.protect("shop/billing", approvers=["finance-lead", "deputy"])
    deputy = user("deputy")
    key = author.update(refunds, content="Within 14 days.").proposal_id
    read = author.propose("Other", proposal=key)
    deputy.approve(key)

    if edit == "update":
        lead.update(read.lesson_id, content="More.", proposal=key)
    elif edit == "resolve":
        lead.resolve(key)
    else:
        lead.drop_changes(key, [read.lesson_id])

    assert refusal(author, key) == "shop/billing/ needs one approval from deputy"
    assert project.proposal(key).requirements[0].outdated == ["deputy"]
    with pytest.raises(NotAllowed, match="wrote or edited"):
        user("finance-lead").approve(key)
    with pytest.raises(StaleRevision):
        deputy.approve(key, expected_revision=read.revision_id)
    deputy.approve(key)
    author.comment(key, "Thank you.")
    assert author.apply(key).published


def test_only_a_named_publisher_who_did_not_write_it_approves(user, author, lead, refunds):
    key = author.update(refunds, content="Within 14 days.").proposal_id
    with pytest.raises(NotAllowed, match="not an approver of shop/billing/"):
        user("colleague").approve(key)
    assistant = user("finance-lead", "proposer")
    with pytest.raises(NotAllowed, match="publisher role"):
        assistant.approve(key)
    assert not assistant.proposal(key).waits_for_me

    own = assistant.update(refunds, content="Never.").proposal_id
    with pytest.raises(NotAllowed, match="wrote or edited"):
        lead.approve(own)
    assert refusal(lead, own).endswith(
        "but nobody can approve a proposal that they wrote or edited"
    )


def test_a_sole_approver_who_reverts_is_told_the_way_out(sovara, project, author, lead, refunds):
    key = author.update(refunds, content="Within 14 days.").proposal_id
    lead.approve(key)
    undo = lead.revert(author.apply(key).revision_id).proposal_id
    way_out = (
        "Ask someone who is not an approver to make the same change in a new proposal. "
        "Or ask an admin to add another approver with "
        "`sovara projects protect shop/billing/ --approver finance-lead --approver NAME`."
    )
    for attempt, error in ((lead.approve, NotAllowed), (lead.apply, ApprovalRequired)):
        with pytest.raises(error) as raised:
            attempt(undo)
        assert raised.value.hint == way_out
    assert way_out in sovara.text("lessons proposals diff", undo)

    project.protect("shop/billing", approvers=["finance-lead", "deputy"])
    with pytest.raises(NotAllowed) as raised:
        lead.approve(undo)
    assert raised.value.hint == "Ask someone else to approve it."


def test_a_refused_trial_says_that_no_trial_was_started(author, lead, refunds):
    key = author.update(refunds, content="Within 14 days.").proposal_id
    with pytest.raises(ApprovalRequired, match=r"finance-lead; no trial was started\.$"):
        author.run_trial(key, share=20)


def test_a_user_counts_once_and_only_while_they_may_approve(project, user, author, lead, refunds):
    project.protect("shop/billing", approvers=["Finance-Lead", "deputy", "auditor"], approvals=2)
    key = author.update(refunds, content="Within 14 days.").proposal_id
    lead.approve(key)
    user("finance-lead").approve(key)
    assert refusal(author, key) == "shop/billing/ needs one more approval from deputy or auditor"
    assert [event.kind for event in project.timeline(key).events].count("approved") == 1

    user("deputy").approve(key)
    project.protect("shop/billing", approvers=["finance-lead", "auditor"])
    assert refusal(author, key) == "shop/billing/ needs one more approval from auditor"

    user("auditor").approve(key)
    tokens = project.client.tokens(project=project.name).tokens
    project.client.revoke_token(next(each.token_id for each in tokens if each.user == "auditor"))
    assert refusal(author, key) == "shop/billing/ needs one more approval from auditor"
    user("auditor").approve(key)
    assert author.apply(key).published


def test_a_reopened_proposal_needs_its_approvals_again(author, lead, refunds):
    key = author.update(refunds, content="Within 14 days.").proposal_id
    lead.approve(key)
    lead.close_proposal(key)
    author.reopen_proposal(key)

    assert refusal(author, key) == "shop/billing/ needs one approval from finance-lead"
    lead.approve(key)
    author.reopen_proposal(key)
    assert author.apply(key).published


def test_an_approval_ends_with_the_token_that_gave_it(server, project, user, author, refunds):
    token = project.client.create_token("finance-lead", "publisher", project=project.name)
    key = author.update(refunds, content="Never.").proposal_id
    with server.client(token.token) as thief:
        thief.approve(project.name, key)
    project.client.revoke_token(token.token_id)
    replacement = user("finance-lead")

    assert refusal(author, key) == "shop/billing/ needs one approval from finance-lead"
    replacement.approve(key)
    assert author.apply(key).published


def test_an_approver_with_only_a_proposers_token_is_told_what_to_get(project, user, author):
    named = user("deputy", "proposer")
    policy = project.protect("/", approvers=["deputy"])
    key = author.propose("Refunds").proposal_id

    assert policy.notices == [
        "deputy can't approve yet, since they have no publisher's token. An admin can make one "
        f"with `sovara tokens create --name deputy --role publisher --project-id {project.name}`."
    ]
    with pytest.raises(NotAllowed, match="publisher role") as raised:
        named.approve(key)
    assert "ask an admin for a token with that role" in raised.value.hint
    with pytest.raises(ApprovalRequired) as raised:
        author.apply(key)
    assert "An admin must first make a publisher's token for deputy." in raised.value.hint


def test_nested_folders_and_ones_that_do_not_exist_yet_all_count(project, user, author, lead):
    project.protect("shop")
    project.protect("shop/billing", approvers=["finance-lead"])
    author.publish("Near, but outside", path="shopping")
    key = author.propose("Refunds", path="Shop/BILLING/cards").proposal_id
    assert refusal(author, key) == (
        "shop/ needs one approval from a publisher, "
        "and shop/billing/ needs one approval from finance-lead"
    )
    user("colleague").approve(key)
    assert refusal(author, key) == "shop/billing/ needs one approval from finance-lead"
    lead.approve(key)
    assert author.apply(key).published


def test_an_approval_does_not_cover_a_merge_that_nobody_saw(project, author, lead, refunds):
    text = project.get(refunds).content
    first = author.update(refunds, content=text.replace("30", "14")).proposal_id
    second = author.update(refunds, content=text.replace("card", "cheque")).proposal_id
    read = project.head()
    lead.approve(first)
    lead.approve(second)
    author.publish("Unrelated")
    author.apply(first)

    with pytest.raises(ApprovalRequired) as raised:
        author.apply(second)

    assert "has changed since finance-lead approved" in raised.value.hint
    assert lead.proposal(second).waits_for_me
    with pytest.raises(StaleProduction):
        lead.approve(second, expected_production=read)
    lead.approve(second)
    author.apply(second)
    assert project.get(refunds).content == "Within 14 days.\n\nAsk why.\n\nBy cheque."


def test_an_edit_that_follows_its_lesson_into_the_folder_waits(project, author, lead, refunds):
    outside = project.publish("Returns", path="drafts")
    edit = author.update(outside, content="Never.").proposal_id
    lead.approve(edit)
    move = author.move(path="drafts", to="shop/billing").proposal_id
    lead.approve(move)
    author.apply(move)

    assert refusal(author, edit) == "shop/billing/ needs one approval from finance-lead"


def test_protection_follows_a_folder_that_moves(project, author, lead, refunds):
    move = author.move(path="shop", to="store").proposal_id
    lead.approve(move)
    author.apply(move)

    moved = project.get(refunds).path
    assert moved.startswith("store/")
    assert [folder.path for folder in project.policy().folders] == ["shop/billing/", moved]
    assert project.policy_log().changes[0].user == "author"
    edit = author.update(refunds, content="Never.").proposal_id
    assert refusal(author, edit) == f"{moved} needs one approval from finance-lead"


def test_a_proposal_with_conflicts_is_not_approved(author, lead, refunds):
    ours, theirs = (author.update(refunds, content=text).proposal_id for text in ("A.", "B."))
    lead.approve(theirs)
    author.apply(theirs)
    with pytest.raises(MergeConflict, match="nothing was approved"):
        lead.approve(ours)


def test_a_refused_sync_keeps_its_proposal_for_the_next_run(sovara, project, user, lead, refunds):
    project.protect("shop/billing", approvers=["finance-lead", "deputy"])
    Path("files").mkdir()
    head, line = (
        "---\ntitle: A\nwhen_to_use: Always\n---\n",
        "lessons sync files --path shop/billing",
    )
    Path("files/a.md").write_text(head + "Do A.\n")
    key = sovara(line, "--apply").error["proposal_id"]
    lead.approve(key)

    Path("files/a.md").write_text(head + "Do B.\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOVARA_API_KEY", lead.client._subject.remote.token)
        assert sovara(line, "--apply").error["proposal_id"] == key
    with pytest.raises(NotAllowed, match="wrote or edited"):
        lead.approve(key)

    user("deputy").approve(key)
    project.publish("Unrelated")
    assert sovara(line, "--apply")["applied"]


def test_a_required_test_is_not_passed_by_changing_the_cases(project, author, refunds):
    project.protect("shop/billing", approvals=0, require_pass=True)
    key = author.remove(lesson_ids=[refunds]).proposal_id
    assert refusal(author, key) == "shop/billing/ needs a fresh, passing test"
    author.test(key)
    assert "the project has no cases" in refusal(author, key)

    (case,) = project.add_cases([NewCase(input="refunds", must_retrieve=[refunds])]).cases
    author.test(key)
    assert "its verdict is failed" in refusal(author, key)
    with pytest.raises(NotAllowed, match="Only an admin can remove cases"):
        author.remove_cases([case.case_id])
    author.add_cases([NewCase(input="refunds", must_not_retrieve=[refunds])])
    assert author.test(key).verdict == "passed"
    assert "it breaks 1 case" in refusal(author, key)

    project.remove_cases([case.case_id])
    assert "fresh" in refusal(author, key)
    author.test(key)
    assert author.apply(key).published


def test_an_editors_own_answers_do_not_pass_a_required_test(project, author, lead, refunds):
    project.protect("shop/billing", require_pass=True)
    project.add_cases([NewCase(input="refunds", contains=["14 days"])])
    key = author.update(refunds, content="Within 14 days.").proposal_id
    lead.approve(key)

    assert author.test(key, agent=lambda _: "14 days").verdict == "passed"
    assert "someone who didn't write or edit it" in refusal(author, key)
    lead.test(key, agent=lambda _: "14 days")
    assert author.apply(key).published


@pytest.mark.parametrize("whose", ["child's", "parent's"])
@pytest.mark.parametrize("how", ["replace", "switch off", "file elsewhere", "take its ID"])
def test_hiding_an_inherited_lesson_counts_in_its_folder(client, project, user, author, whose, how):
    parent = Project.new(client)
    lesson = parent.publish("Refunds", path="billing")
    project.extend_project(parent.name)
    name = f"lead of {parent.name}"
    lead = user(name, everywhere=True)
    (project if whose == "child's" else parent).protect("billing", approvers=[name])
    fields = {"title": "Other", "content": "Never.", "when_to_use": "Refunds", "path": "misc"}

    if how == "replace":
        saved = author.update(lesson, content="Never.")
    elif how == "switch off":
        saved = author.remove(lesson_ids=[lesson])
    elif how == "file elsewhere":
        saved = author.import_lessons([ImportedLesson(**fields, replaces=lesson)])
    else:
        saved = author.import_lessons([ImportedLesson(**fields, lesson_id=lesson)])

    folder = "billing/" if whose == "child's" else f"billing/ in {parent.name}"
    assert refusal(author, saved.proposal_id) == f"{folder} needs one approval from {name}"
    lead.approve(saved.proposal_id)
    revision = author.land(saved)
    undo = author.revert(revision).proposal_id
    assert bool(project.proposal(undo).requirements) == (whose == "child's")


def test_a_parents_policy_holds_further_down_and_for_its_own_people(client, project, user, author):
    company, team = Project.new(client), Project.new(client)
    lesson = company.publish("Refunds", path="billing")
    team.extend_project(company.name)
    project.extend_project(team.name)
    replacement = team.update(lesson, content="Within 14 days.")
    team.land(replacement)
    company.protect("billing", require_pass=True)
    author.publish("Our own", path="billing")

    key = author.remove(lesson_ids=[replacement.lesson_id]).proposal_id

    assert refusal(author, key) == f"billing/ in {company.name} needs one approval from a publisher"
    with pytest.raises(NotAllowed, match="not an approver"):
        user("colleague").approve(key)
    project.approve(key)
    assert author.apply(key).published


@pytest.mark.parametrize("made", ["before the real one", "after the real one"])
def test_a_childs_admin_cannot_approve_as_the_parents_approver(
    server, client, project, user, author, made
):
    parent, admin = Project.new(client), user("boss", "admin")
    lesson, name = parent.publish("Refunds", path="billing"), f"lead of {parent.name}"
    project.extend_project(parent.name)
    if made == "before the real one":
        token = admin.client.create_token(name, "publisher", project=project.name).token
    client.create_token(name, "publisher", project=parent.name)
    real = user(name)
    if made == "after the real one":
        token = admin.client.create_token(name, "publisher", project=project.name).token
    key = author.update(lesson, content="Never.").proposal_id

    with server.client(token) as pretender:
        pretender.approve(project.name, key)
        parent.protect("billing", approvers=[name])
        assert refusal(author, key) == f"billing/ in {parent.name} needs one approval from {name}"
        with pytest.raises(NotAllowed, match="not an approver") as raised:
            pretender.approve(project.name, key)

    assert "server-wide admin" in raised.value.hint
    real.approve(key)
    assert author.apply(key).published
