"""An imported lesson is checked against the checkout before it is sent or enforced."""

import pytest

from sovara_wire.lessons import ImportedFrom, Triggers, content_hash
from tests.deliveries.conftest import titles

TEXT = "Install with npm."
TRIGGERS = Triggers(files=("web/**",), commands=("yarn",))


@pytest.fixture
def imported(project):
    def publish(**fields):
        origin = ImportedFrom("shop", "AGENTS.md", "install", content_hash(TEXT))
        lesson = {"title": "Install", "content": TEXT, "when_to_use": "Installing packages"}
        project.publish_all([lesson | {"imported_from": origin} | fields])
        return project.ls(recursive=True).lessons[0].lesson_id

    return publish


def test_nothing_is_sent_until_the_checkout_has_answered(project, agent, imported):
    key, session = imported(always=True), agent(repository="shop")
    project.publish("Written here", always=True)

    first = session.ask()

    place = {"file": "AGENTS.md", "section": "install", "title": "", "whole": False}
    assert first["to_check"] == [{"lesson_id": key, "text": TEXT, **place}]
    assert (first["prompt"], project.stats().deliveries) == ("", 0)
    assert sorted(titles(session.ask(checked={key: "not_loaded"}))) == ["Install", "Written here"]


@pytest.mark.parametrize("state", ["loaded", "loads_later", "gone"])
def test_a_standing_rule_that_is_held_back_is_not_asked_about_at_each_call(agent, imported, state):
    key, session = imported(always=True), agent()

    assert session.ask(checked={key: state})["prompt"] == ""

    later = session.before(command="ls")
    assert (later["prompt"], later["to_check"]) == ("", [])
    assert bool(session.ask(text="Go on")["to_check"]) == (state != "loaded")


@pytest.mark.parametrize(
    ("state", "on_read", "on_change", "on_command"),
    [
        ("loaded", [], None, "pause"),
        ("loads_later", [], "pause", "pause"),
        ("not_loaded", ["Install"], "pause", "pause"),
        ("gone", [], None, None),
    ],
)
def test_what_each_state_allows(agent, imported, state, on_read, on_change, on_command):
    checked = {imported(triggers=TRIGGERS): state}

    assert titles(agent("read").before(read_files=["web/a.js"], checked=checked)) == on_read
    assert agent("change").refusal(files=["web/a.js"], checked=checked) == on_change
    assert agent("command").refusal(command="yarn", checked=checked) == on_command


def test_a_block_is_checked_each_time_and_ends_with_its_text(agent, imported):
    key, session = imported(triggers=TRIGGERS, enforce="block"), agent()
    assert session.refusal(command="yarn", checked={key: "loaded"}) == "block"

    again = session.before(command="yarn")

    assert (again["refusal"], len(again["to_check"])) == (None, 1)
    assert session.before(command="yarn", checked={key: "gone"})["prompt"] == ""


def test_another_repository_gets_none_of_it(agent, imported):
    imported(always=True, triggers=TRIGGERS, enforce="block")

    answer = agent(repository="another").before(command="yarn", text="Installing packages")

    assert (answer["prompt"], answer["refusal"], answer["to_check"]) == ("", None, [])


def test_a_lesson_that_was_changed_since_is_sent_as_newer_than_its_file(project, agent, imported):
    key, session = imported(always=True), agent()
    session.ask(checked={key: "loaded"})

    project.land(project.update(key, content="Install with pnpm."))

    assert (
        "Newer than its text in AGENTS.md; follow this.)\nInstall with pnpm."
        in (session.ask()["prompt"])
    )
