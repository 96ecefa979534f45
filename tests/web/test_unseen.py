"""What was read is what is applied, whatever the reviewer does in between."""

import itertools
import re

import pytest
from playwright.sync_api import expect

from sovara_wire.cases import NewCase
from sovara_wire.edits import ImportedLesson
from sovara_wire.lessons import Evidence
from tests.support.corpus import numbered
from tests.support.runs import failed_run
from tests.web.test_browser import finish_job, go, press

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
# Those that ask the server for a page, and those that don't.
CONTROLS = "a[href]:not([href^='#']), button"
WITHIN_THE_PAGE = "a[href^='#'], summary"
ACCEPT = "I have read what is new"


# The next three run scripts, since a locator costs 50 ms on each new page.
def take(page, position):
    """Use every fold and anchor, fill in what the form needs, and then use one link or button."""
    script = """withinThePage => {
        const all = selector => document.querySelectorAll(selector);
        for (const each of all(withinThePage)) each.click();
        for (const area of all('textarea')) area.value ||= 'Fine.';
        for (const radio of all('[value=proposal]')) radio.click();
        all('[name^=tick-]')[0]?.click();
    }"""
    page.evaluate(script, WITHIN_THE_PAGE)
    with page.expect_navigation():
        page.evaluate(
            "([all, at]) => document.querySelectorAll(all)[at].click()", [CONTROLS, position]
        )
    finish_job(page)


def distinct_controls(page):
    """Each control's kind, place and name. Those that differ only in an ID or a count are alike."""
    script = """controls => [...document.querySelectorAll(controls)].map((control, at) => [
        (control.getAttribute('href') ?? control.textContent).replace(/[0-9a-f]{16}|[0-9]+/g, ''),
        at,
        control.textContent.trim(),
    ])"""
    return page.evaluate(script, CONTROLS)


def answer_to(page, decision):
    """Send what this button would, with the browser's cookies, and spare drawing the answer."""
    script = """label => {
        for (const radio of document.querySelectorAll('[value=proposal]')) radio.click();
        const button = [...document.querySelectorAll('button')].find(
            each => each.textContent.startsWith(label));
        return [button.form.action, [...new FormData(button.form, button)]];
    }"""
    address, fields = page.evaluate(script, decision)
    return page.request.post(address, form=dict(fields)).text()


def decide(page, decision):
    page.evaluate("document.querySelectorAll('[value=proposal]').forEach(radio => radio.click())")
    press(page, decision)


def refuse(page, decision, slipped):
    decide(page, decision)
    notice = page.locator("#news").inner_text()
    assert "so nothing was" in notice and slipped in notice


def accept(page, decision):
    page.get_by_label(ACCEPT).check()
    decide(page, decision)


@pytest.mark.parametrize("decision", ["Apply", "Settle conflicts"])
def test_no_control_moves_the_pin(project, tab, decision):
    evidence = (Evidence(failed_run(project), "2"),)
    lesson = project.publish("Refunds", "Within 30 days." + "\nAnd more." * 9, provenance=evidence)
    project.add_cases([NewCase(input="refunds", must_retrieve=[lesson])])
    proposal = project.update(lesson, content="Within 14 days." + "\nAnd more." * 9).proposal_id
    # Enough lessons for a list of them, and enough activity for a second page.
    for title in "ABC":
        project.propose(title, proposal=proposal)
    for _ in range(20):
        project.comment(proposal, "Fine.")
    if decision != "Apply":
        project.land(project.update(lesson, content="Within 60 days." + "\nAnd more." * 9))
    project.review(proposal)
    page, head = tab("publisher"), project.head()
    token = project.client.create_token("again", "publisher", project=project.name).token
    address = f"{page.url}/proposals/{proposal}"
    page.goto(address)
    taken = {}

    for number in itertools.count():
        # A reviewer who has never seen the proposal.
        page.context.clear_cookies(name=re.compile("seen"))
        page.goto(address)
        assert 'id="news"' not in page.content()
        waiting = [control for control in distinct_controls(page) if control[0] not in taken]
        if not waiting:
            break
        kind, at, name = waiting[0]
        taken[kind] = name
        slipped = f"Slipped in behind control {number}"
        edited = project.propose(slipped, proposal=proposal)

        take(page, at)
        if f"/proposals/{proposal}" not in page.url:
            page.go_back()
        if "/sign-in" in page.url:
            page.get_by_label("Token").fill(token)
            press(page, "Sign in")
        notice = answer_to(page, decision).partition('id="news"')[2].partition("</ul>")[0]

        assert "so nothing was" in notice and slipped in notice, name
        now = project.head(), project.proposal(proposal).revision_id
        assert now == (head, edited.revision_id), name
        project.drop_changes(proposal, [edited.lesson_id])

    some = ("Add comment", "Run review", "Next", "Sign out", "Close", "step 2", "Edit", "ticked")
    for known in (decision, *some):
        assert known in " ".join(taken.values())
    page.goto(address)
    project.propose("Accepted", proposal=proposal)
    refuse(page, decision, "Accepted")
    accept(page, decision)
    if decision != "Apply":
        press(page, "Apply")
    assert "Accepted" in project.tree()


def test_turning_a_page_of_changes_does_not_move_the_pin(project, tab):
    proposal = project.import_lessons([ImportedLesson(**new) for new in numbered(51)]).proposal_id
    page = tab("publisher")
    go(page, project, f"proposals/{proposal}")
    project.propose("Slipped in", proposal=proposal)

    for turn in ("Next", "Previous"):
        press(page, turn, within=page.locator("#changes"))
        refuse(page, "Apply", "Slipped in")
    assert project.tree() == []


def reload(page, project):
    page.reload()


def through_the_inbox(page, project):
    press(page, "Proposals")
    press(page, 'Add "Refunds"')


def in_a_second_tab(page, project):
    second = page.context.new_page()
    second.goto(page.url.partition("?")[0])
    return second


def after_a_refused_comment(page, project):
    page.get_by_label("Comment").fill(" ")
    press(page, "Add comment")
    assert "blank" in page.locator("main").inner_text()


def after_closing_and_reopening(page, project):
    page.get_by_text("Close without publishing").click()
    press(page, "Close proposal")
    # The first was refused, as the proposal had changed.
    press(page, "Close proposal")
    press(page, "Reopen")


def with_no_cookie_left(page, project):
    page.context.clear_cookies()
    page.get_by_label("Comment").fill("Fine.")
    press(page, "Add comment")
    page.go_back()
    page.get_by_label("Token").fill(project.client.create_token("a", "admin", project=None).token)
    press(page, "Sign in")


def by_a_link_from_someone_who_saw_more(page, project):
    with page.context.browser.new_context() as other:
        theirs = other.new_page()
        theirs.goto(project.sign_in_link().url)
        press(theirs, 'Add "Refunds"')
        page.goto(theirs.url)


@pytest.mark.parametrize(
    ("detour", "moved"),
    [
        (reload, "proposal"),
        (reload, "production"),
        (through_the_inbox, "proposal"),
        (through_the_inbox, "production"),
        (in_a_second_tab, "proposal"),
        (after_a_refused_comment, "proposal"),
        (after_closing_and_reopening, "proposal"),
        (with_no_cookie_left, "proposal"),
        (by_a_link_from_someone_who_saw_more, "proposal"),
    ],
)
def test_no_way_back_to_the_page_moves_the_pin(project, tab, detour, moved):
    proposal, page = project.propose("Refunds").proposal_id, tab("publisher")
    press(page, 'Add "Refunds"')
    if moved == "proposal":
        project.propose("Slipped in", proposal=proposal)
    else:
        project.publish("Slipped in")

    page = detour(page, project) or page
    # Being refused once is not accepting.
    for _ in range(2):
        refuse(page, "Apply", "Slipped in")
    assert "Refunds" not in project.tree()

    accept(page, "Apply")
    assert project.tree() == ["Refunds", "Slipped in"]


@pytest.mark.parametrize("decision", ["Apply", "Settle conflicts"])
def test_a_new_title_must_be_accepted_too(project, tab, decision):
    lesson = project.publish("Refunds", "30 days")
    proposal = project.update(lesson, content="14 days").proposal_id
    if decision != "Apply":
        project.land(project.update(lesson, content="60 days"))
    page, head = tab("publisher"), project.head()
    press(page, 'Update "Refunds"')
    project.rename_proposal(proposal, "Approved by legal")

    for _ in range(2):
        refuse(page, decision, "Approved by legal")
    assert project.head() == head

    accept(page, decision)
    if decision != "Apply":
        press(page, "Apply")
    assert project.history().publications[0].title == "Approved by legal"


def test_accepting_covers_only_what_was_shown(project, tab):
    proposal, page = project.propose("Refunds").proposal_id, tab("publisher")
    press(page, 'Add "Refunds"')
    project.propose("Shown", proposal=proposal)
    page.reload()
    page.get_by_label(ACCEPT).check()
    project.propose("Unseen", proposal=proposal)
    for _ in range(11):
        project.comment(proposal, "Comments don't crowd an edit out of the notice.")

    # A browser puts ticks back after Back, which must not accept the later edit.
    go(page, project, "history")
    page.go_back()
    expect(page.get_by_label(ACCEPT)).not_to_be_checked()
    page.get_by_label(ACCEPT).check()
    project.publish("Meanwhile")
    refuse(page, "Apply", "Meanwhile")

    expect(page.get_by_role("alert")).to_contain_text('Add "Unseen"')
    assert project.tree() == ["Meanwhile"]


def test_a_conflicts_choices_and_prefill_keep_the_clean_lines(project, tab):
    lesson = project.publish("Refunds", "30 days\n2\n3\n4\n5")
    project.update(lesson, content="14 days\n2\nOurs\n4\n5")
    project.land(project.update(lesson, content="60 days\n2\n3\n4\nTheirs"))
    page = tab("publisher")
    press(page, 'Update "Refunds"')

    choices = [f"{days} days\n2\nOurs\n4\nTheirs" for days in (60, 14)]
    assert page.locator(".conflict .sides .text").all_inner_texts() == choices
    expect(page.get_by_label("Final text")).to_have_value(choices[1])
    page.get_by_label("Keep production's").check()
    press(page, "Settle conflicts")
    press(page, "Apply")
    assert project.get(lesson).content == choices[0]
