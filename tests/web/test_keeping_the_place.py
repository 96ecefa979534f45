"""What is on the screen of a phone, in lists that are much longer than it."""

import pytest
from playwright.sync_api import expect

from sovara_wire.traces import NewStep
from tests.support.corpus import numbered
from tests.support.runs import failed_run, findings
from tests.web.test_browser import go, press

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


@pytest.fixture
def phone(tab):
    page = tab("publisher")
    page.set_viewport_size({"width": 375, "height": 667})
    return page


def test_a_flagged_run_opens_at_its_failing_step_and_a_decision_keeps_the_place(project, phone):
    project.learning_mode("suggest")
    rules = ["apples", "bridges", "clouds", "drums", "engines", "forests", "glaciers"]
    project.capture(failed_run(project), findings=findings(*(f"{rule}!" for rule in rules)))
    steps = [NewStep(kind="user", text="Long run")]
    steps += [NewStep(kind="tool", text="ls", error=number == 87) for number in range(2, 131)]
    project.record_trace(steps)
    go(phone, project, "learning")

    for decision in ("Use", "Dismiss"):
        row = phone.locator("#candidate-5" if decision == "Use" else "#candidate-6")
        with phone.expect_navigation():
            row.get_by_role("button", name=decision, exact=True).click()
        expect(row).to_be_in_viewport()
    # The next row takes the place of a dismissed one, so the address does not change.
    with phone.expect_navigation():
        row.get_by_role("button", name="Use").click()
    expect(row).to_contain_text("Chosen")
    expect(row).to_be_in_viewport()
    press(phone, "Long run")
    expect(phone.locator("#step-87")).to_be_in_viewport()
    expect(phone.locator("#step-86")).to_be_in_viewport()


def test_folders_are_at_hand_and_a_table_keeps_its_numbers_whole(project, phone):
    project.publish_all([*numbered(50, path="a"), *numbered(1, path="b")])
    go(phone, project, "lessons?path=a")
    expect(phone.get_by_text("Folders", exact=True)).to_be_in_viewport()
    phone.get_by_text("Folders", exact=True).click()
    expect(phone.get_by_role("link", name="b", exact=True).first).to_be_in_viewport()

    proposal = project.propose("Prices").proposal_id
    project.comment(proposal, "\n".join("|" + f"{cell}|" * 8 for cell in ("n", "-", "1250000")))
    go(phone, project, f"proposals/{proposal}")
    heights = [phone.locator(cell).first.bounding_box()["height"] for cell in ("th", "td")]
    assert heights[1] < 1.3 * heights[0]
    assert phone.evaluate("document.documentElement.scrollWidth") <= 375
