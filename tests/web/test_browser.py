"""The pages in Chromium."""

from urllib.parse import urlencode

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from sovara_wire.cases import NewCase
from sovara_wire.lessons import Evidence, Triggers
from sovara_wire.traces import NewStep
from tests.support.corpus import Project
from tests.support.runs import findings

# What a browser does is the same on either database.
pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
SCRIPT = "\"'></textarea></title><script>alert(1)</script><img src=x onerror=alert(1)>"


def press(page, name, within=None):
    area = within or page
    # Some buttons ignore clicks for half a second after a page opens.
    page.evaluate("document.getAnimations().forEach(animation => animation.finish())")
    with page.expect_navigation():
        area.get_by_role("button", name=name).or_(
            area.get_by_role("link", name=name, exact=True)
        ).first.click()


def finish_job(page):
    """A job's page asks again only once a second."""
    while "/jobs/" in page.url:
        page.reload()


def go(page, project, path):
    page.goto(f"{page.url.partition('/ui/')[0]}/ui/p/{project.name}/{path}".rstrip("/"))


def test_review_to_apply(project, tab):
    lesson = project.publish("Refunds", "Refund within 30 days.")
    saved = project.update(
        lesson, content="Refund within 14 days.", triggers=Triggers(keywords=("voucher",))
    )
    project.add_cases([NewCase(input="voucher", must_retrieve=[lesson])])
    page = tab("publisher")

    press(page, 'Update "Refunds"')
    expect(page.locator("del")).to_have_text("30")
    expect(page.locator("ins")).to_have_text("14")
    press(page, "Run review")
    expect(page.locator("#retrieval")).to_contain_text("Gains Refunds", timeout=15_000)
    press(page, "Run test")
    expect(page.locator("#test")).to_contain_text("Fixed voucher", timeout=15_000)
    page.get_by_label("Comment").fill("Looks **right**.")
    press(page, "Add comment")
    expect(page.locator(".prose strong")).to_have_text("right")
    press(page, "Apply")

    assert project.proposal(saved.proposal_id).status == "applied"
    assert project.get(lesson).content == "Refund within 14 days."


def test_a_stale_apply_publishes_nothing_and_shows_what_is_new(project, tab):
    proposal, page = project.propose("Refunds").proposal_id, tab("publisher")
    press(page, 'Add "Refunds"')

    page.get_by_label("Comment").fill("Fine.")
    press(page, "Add comment")
    project.propose("Slipped in", proposal=proposal)
    press(page, "Apply")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    expect(page.get_by_role("alert")).to_contain_text('edited this proposal: Add "Slipped in"')
    project.publish("Meanwhile")
    press(page, "Apply")
    expect(page.get_by_role("alert")).to_contain_text('published Add "Meanwhile"')
    assert project.tree() == ["Meanwhile"]

    page.get_by_label("I have read what is new").check()
    press(page, "Apply")
    assert project.tree() == ["Meanwhile", "Refunds", "Slipped in"]


def test_a_conflict_is_settled_and_a_stale_try_keeps_the_text(project, tab):
    lesson = project.publish("Refunds", "Within 30 days.")
    project.update(lesson, content="Within 14 days.", title="Ours")
    project.land(project.update(lesson, content="Within 60 days.", title="Theirs"))
    page = tab("publisher")
    press(page, 'Update "Refunds"')
    expect(page.get_by_role("button", name="Apply")).to_have_count(0)
    title, content = (
        page.locator(".conflict", has_text=f"the {name} of") for name in ("title", "content")
    )

    title.get_by_label("Keep production's").check()
    content.get_by_label("Write another").check()
    content.get_by_label("Final text").fill("\nWithin 21 days.\nNo later.")
    project.publish("Meanwhile")
    press(page, "Settle conflicts")
    expect(page.get_by_role("alert")).to_contain_text("nothing was saved")
    page.get_by_label("I have read what is new").check()
    press(page, "Settle conflicts")
    press(page, "Apply")

    settled = project.get(lesson)
    assert (settled.title, settled.content) == ("Theirs", "\nWithin 21 days.\nNo later.")


def test_the_editor_changes_only_what_was_touched_even_when_stale(project, tab):
    triggers = Triggers(commands=("git push ",))
    lesson = project.publish("Two\nlines", "\nOne\r\nTwo\rThree\n", triggers=triggers, always=True)
    page = tab("proposer")
    go(page, project, f"lessons/{lesson}/edit")
    press(page, "Save as a proposal")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was changed")

    page.get_by_label("When to use").fill("Mine\nalone")
    project.land(project.update(lesson, triggers=Triggers(keywords=("voucher",))))
    press(page, "Save as a proposal")
    expect(page.locator(".change")).to_contain_text("keyword voucher")
    assert project.proposals().proposals == []
    press(page, "Save as a proposal")

    (change,) = project.diff(project.proposals().proposals[0].proposal_id).changes
    assert change.after == replace(change.before, when_to_use="Mine\nalone")


def test_a_reader_sees_no_control_that_it_cannot_use(project, tab):
    lesson = project.publish("Refunds", provenance=(Evidence("run-1", "2"),))
    proposal = project.update(lesson, content="Ours.").proposal_id
    project.land(project.update(lesson, content="Theirs."))
    page = tab("reader")
    for_readers = {"Search", "Retrieve", "Expired, or about to"}

    for path in (
        "",
        f"proposals/{proposal}",
        "lessons",
        f"lessons/{lesson}",
        "history",
        "learning",
    ):
        go(page, project, path)
        controls = page.locator("button, a.button, [type=radio], [name=body], a[href*=trace]")
        assert set(controls.all_inner_texts()) - for_readers == {"Sign out"}, path
        assert page.locator("[role=alert]").count() == 0


def test_script_in_every_field_stays_text(server, client, project, tab):
    name = "\"'><script>alert(1)<script>"
    with server.client(client.create_token(name, "admin", project=None).token) as own:
        scene = Project(own, own.create_project(name + project.name).name)
        scene.learning_mode("suggest")
        steps = [
            NewStep(kind="user", text=SCRIPT),
            NewStep(kind="tool", name=SCRIPT, text=SCRIPT, output=SCRIPT, error=True),
            NewStep(kind="assistant", text=SCRIPT),
        ]
        scene.record_trace(steps, trace_id=SCRIPT, source=SCRIPT)
        scene.annotate(SCRIPT, groundtruth=SCRIPT, step="3", feedback="up")
        scene.capture(SCRIPT, findings=findings(SCRIPT, title=SCRIPT))
        fields = {
            "path": name,
            "triggers": Triggers((name,), (SCRIPT,), (SCRIPT,)),
            "provenance": (Evidence(SCRIPT, "2", SCRIPT),),
        }
        lesson = scene.publish(SCRIPT, SCRIPT, SCRIPT, **fields)
        scene.retrieve(SCRIPT, session=SCRIPT)
        scene.add_cases([NewCase(input=SCRIPT, must_retrieve=[lesson])])
        clashing = scene.update(lesson, content=f"Ours {SCRIPT}\u202e").proposal_id
        scene.land(scene.update(lesson, content=f"Theirs {SCRIPT}"))
        scene.comment(clashing, SCRIPT)
        removal = scene.remove(lesson_ids=[lesson]).proposal_id
        scene.review(removal)
        scene.test(removal)
        scene.close_proposal(removal, reason=SCRIPT)
        page = tab("reader")
        page.goto(own.sign_in_link(scene.name).url)
    base, typed = page.url, urlencode(dict.fromkeys(("id", "q", "text", "file", "command"), SCRIPT))
    paths = ["", "/history", "/learning", "/lessons", "/retrieve", "/trace", "/teach"]
    paths += [f"/proposals/{removal}", f"/lessons/{lesson}", f"/lessons/{lesson}/edit"]

    for path in (*paths, f"/proposals/{clashing}"):
        assert page.goto(f"{base}{path}?step=2&{typed}").status == 200, path
        assert page.locator("script, main img, [onerror]").count() == 0, path
        assert "&lt;script&gt;alert(1)" in page.locator("main").inner_html(), path
    expect(page.locator("#changes .unseen")).to_have_text("U+202E")
