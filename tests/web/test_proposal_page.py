"""A proposal's page in Chromium: nothing typed is lost, and nothing that matters is hidden."""

import pytest
from playwright.sync_api import expect

from sovara_wire.edits import ImportedLesson
from sovara_wire.lessons import Triggers
from tests.support.corpus import numbered
from tests.web.test_browser import finish_job, go, press

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
TYPED = {"body": "\nA <b>comment</b>\nof two lines", "reason": "A reason", "new_title": "A title"}


def type_everything(page):
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    for name, text in TYPED.items():
        page.locator(f"[name={name}]").fill(text)


def still_typed(page):
    return {name: page.locator(f"[name={name}]").input_value() for name in TYPED}


def card(page, title):
    return page.locator("#changes article", has=page.get_by_role("heading", name=title, exact=True))


def test_every_button_keeps_what_was_typed_beside_the_others(project, tab):
    proposal, page = project.propose("Refunds").proposal_id, tab("publisher")
    project.propose("Vouchers", proposal=proposal)
    go(page, project, f"proposals/{proposal}")
    type_everything(page)
    project.publish("Meanwhile")

    for button in ("Apply", "Run review", "Retrieve", "Drop"):
        press(page, button)
        finish_job(page)
        assert still_typed(page) == TYPED, button
    press(page, "Add comment")
    assert still_typed(page) == TYPED | {"body": ""}

    project.close_proposal(proposal)
    press(page, "Save the title")
    assert page.get_by_label("Not saved").count() == 2
    assert still_typed(page) == TYPED | {"body": ""}


def test_choices_on_two_pages_of_conflicts_all_count(project, tab):
    project.publish_all(numbered(60))
    every = [lesson.lesson_id for lesson in project.ls().lessons]
    ours = project.move(lesson_ids=every[1:], to="ours").proposal_id
    project.update(every[0], content="Ours.", proposal=ours)
    theirs = project.move(lesson_ids=every[1:], to="theirs").proposal_id
    project.land(project.update(every[0], content="Theirs.", proposal=theirs))
    page = tab("publisher")
    go(page, project, f"proposals/{ours}")

    for side, turn in (("proposal", "Next"), ("production", "Previous")):
        radios = page.locator(f".conflict [value={side}]")
        radios.evaluate_all("radios => radios.forEach(radio => radio.click())")
        if page.get_by_label("Write another").count():
            page.get_by_label("Write another").check()
            page.get_by_label("Final text").fill("Both.")
        page.get_by_label("Comment").fill(f"Half way, with {side}.")
        press(page, "Add comment")
        press(page, turn, within=page.locator("#conflicts"))
    expect(page.locator(".conflict :checked")).to_have_count(50)
    press(page, "Settle conflicts")
    press(page, "Apply")

    kept = len(project.ls("ours").lessons), len(project.ls("theirs").lessons)
    assert project.get(every[0]).content == "Both." and kept in ((49, 10), (50, 9))


def test_a_form_comes_back_after_its_session_has_ended(project, tab):
    proposal, page = project.propose("Refunds").proposal_id, tab("publisher")
    token = project.client.create_token("again", "publisher", project=project.name).token
    go(page, project, f"proposals/{proposal}")
    type_everything(page)
    page.context.clear_cookies()
    press(page, "Apply")

    for pasted in ("mistyped", token):
        page.get_by_label("Token").fill(pasted)
        press(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text("session had ended")
    assert still_typed(page) == TYPED and project.tree() == []

    # Signing in again in another tab outdates this tab's forms.
    tab("publisher")
    press(page, "Apply")
    assert still_typed(page) == TYPED and project.tree() == []

    go(page, project, "new")
    page.locator("[required]").evaluate_all("fields => fields.forEach(each => each.value = 'Mine')")
    page.context.clear_cookies()
    press(page, "Save")
    page.get_by_label("Token").fill(token)
    press(page, "Sign in")
    press(page, "Save")
    expect(page.locator("h1")).to_have_text('Add "Mine"')


def test_an_own_edit_moves_the_pin_but_not_over_an_unseen_one(project, tab):
    first, page = project.propose("A"), tab("publisher")
    for title in "BCD":
        project.propose(title, proposal=first.proposal_id)
    go(page, project, f"proposals/{first.proposal_id}")
    press(page, "Drop", within=card(page, "A"))
    expect(page.locator("#news")).to_have_count(0)

    press(page, "Edit", within=card(page, "B"))
    project.propose("Slipped in", proposal=first.proposal_id)
    page.locator("[name=content]").fill("Better.")
    while "/edit" in page.url:
        press(page, "Save")
    press(page, "Drop", within=card(page, "C"))
    expect(page.locator("#news")).to_contain_text("nothing was dropped")
    page.get_by_text("Rename").click()
    page.get_by_label("New title").fill("Mine")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    press(page, "Apply")

    expect(page.locator("#news")).to_contain_text("Slipped in")
    assert (project.tree(), project.proposal(first.proposal_id).title) == ([], "Mine")
    assert len(project.diff(first.proposal_id).changes) == 4


def test_the_notice_and_a_removals_conflict_show_the_differences(project, tab):
    lesson = project.publish("Refunds", "Within 30 days.")
    saved, page = project.update(lesson, content="Within 14 days."), tab("publisher")
    go(page, project, f"proposals/{saved.proposal_id}")
    project.update(lesson, content="Within 90 days.", proposal=saved.proposal_id)
    press(page, "Apply")
    assert page.locator("#news :is(del, ins)").all_inner_texts() == ["14", "90"]

    removal = project.remove(lesson_ids=[lesson]).proposal_id
    project.land(project.update(lesson, triggers=Triggers(keywords=("voucher",))))
    go(page, project, f"proposals/{removal}")
    expect(page.locator(".conflict .row.added")).to_contain_text("voucher")


@pytest.mark.parametrize("size", [(375, 667), (1280, 400)])
def test_a_long_proposal_keeps_its_place_on_a_small_screen(project, tab, size):
    proposal = project.propose("Zebra", triggers=Triggers(files=("**",))).proposal_id
    for new in numbered(55):
        project.propose(new["title"], proposal=proposal)
    project.review(proposal)
    page = tab("publisher")
    page.set_viewport_size({"width": size[0], "height": size[1]})
    go(page, project, f"proposals/{proposal}")

    press(page, "Next", within=page.locator("#changes"))
    expect(card(page, "Zebra").locator(".finding").first).to_contain_text("**")
    *_, dropped, following = page.locator("#changes article h3").all_inner_texts()
    press(page, "Drop", within=card(page, dropped))
    expect(card(page, following)).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= size[0]

    page.get_by_text("Close without publishing").click()
    press(page, "Close proposal")
    expect(page.get_by_role("status")).to_be_in_viewport()


def test_changes_that_belong_together_are_dropped_together(project, tab):
    loser = project.publish("Returns", triggers=Triggers(keywords=("return",)))
    proposal = project.merge(loser, project.publish("Refunds")).proposal_id
    page = tab("publisher")
    go(page, project, f"proposals/{proposal}")

    press(page, "Drop", within=card(page, "Refunds"))
    expect(page.get_by_role("alert")).to_contain_text("only part of one change")
    press(page, "Drop all")

    assert project.diff(proposal).changes == []


def test_a_late_second_click_on_approve_does_not_apply(project, tab):
    proposal, page = project.propose("Refunds", path="billing").proposal_id, tab("publisher")
    project.protect("billing", approvers=["publisher"])
    go(page, project, f"proposals/{proposal}")
    press(page, "Approve")

    takes_a_click = """(button, milliseconds) => {
        button.getAnimations()[0].currentTime = milliseconds;
        const {x, y} = button.getBoundingClientRect();
        return document.elementFromPoint(x + 9, y + 9) === button;
    }"""
    apply = page.get_by_role("button", name="Apply")
    assert [apply.evaluate(takes_a_click, after) for after in (300, 600)] == [False, True]


def imported(project, count):
    lessons = [ImportedLesson(**new) for new in numbered(count, path="billing/refunds")]
    return project.import_lessons(lessons).proposal_id


def test_the_editor_returns_to_its_change_with_what_was_typed(project, tab):
    proposal, page = imported(project, 52), tab("publisher")
    go(page, project, f"proposals/{proposal}?changes=50")
    type_everything(page)

    for leave in ("Cancel", "Save"):
        press(page, "Edit", within=page.locator("#changes article").last)
        page.locator("[name=content]").fill("Mended.")
        press(page, leave)
        expect(page.locator(".change:target")).to_be_in_viewport()
        assert still_typed(page) == TYPED, leave
    expect(page.locator(".change:target")).to_contain_text("Mended.")

    press(page, "Add a lesson")
    for name in ("title", "when_to_use", "content"):
        page.locator(f"[name={name}]").fill("A new one")
    press(page, "Save")
    expect(page.locator(".change:target header")).to_contain_text("A new one billing/refunds/")
    assert still_typed(page) == TYPED


def test_changes_that_are_ticked_on_two_pages_are_dropped_at_once(project, tab):
    proposal, page = imported(project, 52), tab("publisher")
    titles = [change.after.title for change in project.diff(proposal).changes]
    go(page, project, f"proposals/{proposal}?changes=50")
    press(page, "Drop the ticked")
    expect(page.get_by_role("alert")).to_contain_text("No change is ticked")

    page.get_by_label(f"Tick {titles[-1]}", exact=True).check()
    press(page, "Previous")
    expect(page.locator("#contents")).to_contain_text("includes 1 change on other pages")
    page.get_by_label(f"Tick {titles[0]}", exact=True).check()
    press(page, "Drop the ticked")

    assert [change.after.title for change in project.diff(proposal).changes] == titles[1:-1]
    assert page.locator("#news, #contents :checked, [type=hidden][name^=tick-]").count() == 0


def test_a_refusal_names_the_field_as_the_page_does_and_leads_back_to_it(project, tab):
    proposal, page = imported(project, 9), tab("publisher")
    go(page, project, f"proposals/{proposal}")
    page.get_by_label("Comment").fill(" ")
    press(page, "Add comment")
    expect(page.get_by_role("alert")).to_contain_text("“Comment” is blank")
    page.get_by_text("Go to what you entered").click()
    expect(page.get_by_label("Comment")).to_be_in_viewport()

    page.get_by_label("Comment").fill("Too late?")
    project.close_proposal(proposal)
    press(page, "Edit")
    expect(page.get_by_role("alert")).to_contain_text("can't be edited")
    expect(page.get_by_label("Comment")).to_have_value("Too late?")
