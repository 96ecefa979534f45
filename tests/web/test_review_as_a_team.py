"""A whole review in Chromium, by a proposer and a publisher, behind the shipped proxy with TLS."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support import proxy as nginx
from tests.web.test_browser import press

LESSONS = {
    "Refund window": "Refund an order within 14 dys.",
    "Invoice numbers": "Never reuse an invoice number.",
    "Free vouchers": "Give a voucher to anyone who complains.",
}


@pytest.fixture
def sign_in(browser, server, project):
    """Opens a browser of its own for a user, who pastes a token."""
    nginx.require()
    with ExitStack() as stack:
        proxy = stack.enter_context(nginx.Proxy(server.port, body_seconds=20))

        def open_as(user, role):
            # The proxy's certificate is signed by an authority that the test has made.
            context = stack.enter_context(browser.new_context(ignore_https_errors=True))
            context.set_default_timeout(15_000)
            page = context.new_page()
            page.goto(proxy.url)
            token = project.client.create_token(user, role, project=project.name).token
            page.get_by_label("Token").fill(token)
            press(page, "Sign in")
            assert all(cookie["secure"] for cookie in context.cookies())
            return page

        yield open_as


def write(page, title):
    page.get_by_label("Title").fill(title)
    page.get_by_label("When to use").fill(f"When asked about {title.lower()}")
    page.locator("[name=content]").fill(LESSONS[title])
    page.locator("[name=path]").fill("billing")
    press(page, "Save")


def use(page, title, control):
    press(page, control, within=page.locator("#changes article", has_text=title))


def ask(page, question):
    page.get_by_label("What would an agent get?").fill(question)
    press(page, "Retrieve")
    return page.locator("#ask")


def test_a_proposal_is_written_previewed_partly_dropped_approved_and_applied(project, sign_in):
    writer, lead = sign_in("writer", "proposer"), sign_in("finance-lead", "publisher")
    project.protect("billing", approvers=["finance-lead"])

    for title, link in zip(LESSONS, ("New lesson", "Add a lesson", "Add a lesson"), strict=True):
        press(writer, link)
        write(writer, title)
    use(writer, "Refund window", "Edit")
    writer.locator("[name=content]").fill("Refund an order within 14 days.")
    press(writer, "Save")
    writer.get_by_text("Rename").click()
    writer.get_by_label("New title").fill("Billing rules")
    press(writer, "Save the title")
    expect(ask(writer, "free vouchers")).to_contain_text(LESSONS["Free vouchers"])
    expect(writer.locator("#decision")).to_contain_text("needs one approval from finance-lead")
    expect(writer.locator("#news")).to_have_count(0)

    lead.reload()
    expect(lead.locator(".list")).to_contain_text("3 added")
    press(lead, "For you")
    expect(lead.locator(".list")).to_contain_text("Waits for you")
    press(lead, "Billing rules")
    expect(lead.get_by_role("button", name="Apply")).to_have_count(0)

    use(writer, "Free vouchers", "Drop")
    expect(writer.locator("#changes article")).to_have_count(2)
    expect(writer.locator("#ask")).not_to_contain_text(LESSONS["Free vouchers"])

    press(lead, "Approve")
    expect(lead.locator("#news")).to_contain_text("so nothing was approved")
    expect(lead.locator("#news")).to_contain_text("It no longer changes Free vouchers")
    lead.get_by_label("I have read what is new").check()
    press(lead, "Approve")
    expect(lead.locator("#decision")).to_contain_text("Approved by finance-lead")
    assert project.history().publications == []
    press(lead, "Apply 2 changes")

    (published,) = project.history().publications
    assert (published.title, published.proposed_by) == ("Billing rules", "writer")
    assert {project.get(each.lesson_id).content for each in project.ls("billing").lessons} == {
        "Refund an order within 14 days.",
        "Never reuse an invoice number.",
    }
