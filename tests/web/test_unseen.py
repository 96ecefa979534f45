"""What was read is what is applied, whatever the reviewer does in between."""

import itertools

import pytest
from playwright.sync_api import expect

from sovara_wire.cases import NewCase
from sovara_wire.lessons import Evidence
from tests.support.corpus import numbered
from tests.support.runs import failed_run
from tests.web.test_browser import go, press

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
CONTROLS = "a[href], button, summary"
ACCEPT = "I have read what is new"


def take(page, control):
    """Use a link, a button or a fold as a keyboard does, filling in what its form needs."""
    control.evaluate("""control => {
        control.closest('details:not([open])')?.toggleAttribute('open', control.form != null);
        for (const area of control.form?.querySelectorAll('textarea') ?? []) area.value ||= 'Fine.';
        for (const radio of control.form?.querySelectorAll('[value=proposal]') ?? []) radio.click();
    }""")
    if control.evaluate("control => control.matches('summary, [href^=\"#\"]')"):
        control.press("Enter")
        return
    with page.expect_navigation():
        control.press("Enter")
    if "/jobs/" in page.url:
        page.wait_for_url("**/proposals/**")


def distinct_controls(page):
    """Each control's kind, place and name. Those that differ only in an ID or a count are alike."""
    return page.locator(CONTROLS).evaluate_all("""controls => controls.map((control, at) => [
        (control.getAttribute('href') ?? control.textContent).replace(/[0-9a-f]{16}|[0-9]+/g, ''),
        at,
        control.textContent.trim(),
    ])""")


def refuse(page, decision, slipped):
    take(page, page.locator("button", has_text=decision))
    notice = page.locator("#news").inner_text()
    assert "so nothing was" in notice and slipped in notice


def accept(page, decision):
    page.get_by_label(ACCEPT).check()
    take(page, page.locator("button", has_text=decision))


@pytest.mark.parametrize("decision", ["Apply", "Settle conflicts"])
def test_no_control_moves_the_pin(project, tab, decision):
    evidence = (Evidence(failed_run(project), "2"),)
    lesson = project.publish("Refunds", "Within 30 days." + "\nAnd more." * 9, provenance=evidence)
    project.add_cases([NewCase(input="refunds", must_retrieve=[lesson])])
    proposal = project.update(lesson, content="Within 14 days." + "\nAnd more." * 9).proposal_id
    for new in numbered(51):
        project.propose(new["title"], proposal=proposal)
    # Sorted first, so that its folds and evidence links are on the first page.
    project.update(lesson, title="A refund", proposal=proposal)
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
        for cookie in page.context.cookies():
            if "session" not in cookie["name"]:
                page.context.clear_cookies(name=cookie["name"])
        page.goto(address)
        assert page.locator("#news").count() == 0
        waiting = [control for control in distinct_controls(page) if control[0] not in taken]
        if not waiting:
            break
        kind, at, name = waiting[0]
        taken[kind] = name
        slipped = f"Slipped in behind control {number}"
        edited = project.propose(slipped, proposal=proposal).revision_id

        take(page, page.locator(CONTROLS).nth(at))
        if f"/proposals/{proposal}" not in page.url:
            page.go_back()
        if "/sign-in" in page.url:
            page.get_by_label("Token").fill(token)
            press(page, "Sign in")
        refuse(page, decision, slipped)

        assert (project.head(), project.proposal(proposal).revision_id) == (head, edited), name

    for known in (decision, "Add comment", "Run review", "Next", "Sign out", "Close", "step 2"):
        assert known in " ".join(taken.values())
    page.goto(address)
    project.propose("Accepted", proposal=proposal)
    refuse(page, decision, "Accepted")
    accept(page, decision)
    if decision != "Apply":
        press(page, "Apply")
    assert "Accepted" in project.tree()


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
