"""`sovara lessons stats`."""

import re
from contextlib import closing
from datetime import timedelta

import pytest

from sovara_server.store.database import Database
from sovara_server.store.sql import timestamp
from sovara_server.store.tables import deliveries
from sovara_wire.lessons import Triggers


@pytest.fixture
def run(http):
    """An agent's session that runs a command, and perhaps then fails at it."""

    def run(session, command, error=None):
        asked = {"session": session, "command": command}
        http.post("/retrieve", json=asked | {"call": {"call_id": "0"}}).raise_for_status()
        if error:
            failure = {"text": error, "call": {"call_id": "1", "failed": True}}
            http.post("/retrieve", json=asked | failure).raise_for_status()

    return run


def test_the_effect_agrees_with_ranking_and_with_validate(sovara, project, run):
    narrow = project.publish("Narrow", triggers=Triggers(commands=("git push --force",)))
    project.publish("Wide", triggers=Triggers(commands=("git push",)))
    unused = project.publish("Unused")

    def state():
        effect = next(row.effect for row in project.stats().lessons if row.lesson_id == narrow)
        flagged = [f.lesson_ids for f in project.validate().findings if f.code == "ineffective"]
        return effect, project.titles(command="git push --force")[0], flagged

    run("heeded", "git push")
    for number in range(5):
        run(f"s{number}", "git push --force", "rejected")
        assert number == 4 or state() == ("too little data", "Narrow", [])
    assert state() == ("ineffective", "Wide", [[narrow]])

    found = sovara("lessons stats").json
    rows = [
        (row["title"], row["deliveries"], row["misses"], row["effect"]) for row in found["lessons"]
    ]
    assert rows == [("Narrow", 5, 5, "ineffective"), ("Wide", 6, 5, "sometimes missed")]
    assert (found["deliveries"], found["misses"]) == (11, 10)
    assert found["tokens"] == sum(row["tokens"] for row in found["lessons"]) > 11 * 10
    assert [row["lesson_id"] for row in found["never_delivered"]] == [unused]
    assert found["uncovered_failures"] == []
    text = sovara.text("lessons stats")
    assert "11 delivered, 10 missed" in text and "ineffective" in text and "Unused" in text

    project.land(project.update(narrow, content="Clearer."))
    assert state() == ("too little data", "Narrow", [])
    for number in range(5):
        run(f"t{number}", "git push --force")
    assert state() == ("no miss recorded", "Narrow", [])


def test_repeated_failures_are_listed_until_a_lesson_covers_them(sovara, project, run):
    run("once", "make", "no rule")
    for number in range(3):
        run(f"s{number}", "kumquat build", f"papaya at line {number}")

    (failure,) = project.stats().uncovered_failures
    assert (failure.failures, failure.sessions) == (3, 3)
    assert failure.last_session in ("s0", "s1", "s2")
    assert failure.fingerprint in sovara.text("lessons stats")

    project.publish("Building", triggers=Triggers(commands=("kumquat",)))
    run("later", "kumquat build", "papaya at line 9")
    assert project.stats().uncovered_failures == []


def test_the_series_has_every_day_and_expired_deliveries_are_left_out(server, project, run):
    lesson = project.publish("Pushing", triggers=Triggers(commands=("git push",)))
    for age in (1, 29, 31, 91):
        run(str(age), "git push", "rejected" if age == 29 else None)
        with closing(Database(server.database)) as database, database.write() as connection:
            row = (deliveries.c.lesson_id == lesson, deliveries.c.session == str(age))
            then = timestamp(-timedelta(days=age))
            connection.execute(deliveries.update().where(*row).values(delivered_at=then))
    project.land(project.remove(lesson_ids=[lesson]))

    found = project.stats()
    counts = [(day.deliveries, day.misses) for day in found.daily]
    assert counts == [(1, 1), *[(0, 0)] * 27, (1, 0), (0, 0)]
    assert found.daily[-1].date == timestamp()[:10]
    assert (found.deliveries, found.misses, found.lessons) == (3, 1, [])


def test_it_says_when_outcomes_are_off(sovara, project):
    assert "outcomes setting is off" not in sovara.text("lessons stats")
    project.settings(outcomes=False)
    assert "outcomes setting is off" in sovara.text("lessons stats")


def test_the_label_says_only_what_was_measured(sovara, project):
    project.publish("Refund window", "Refund within 30 days.", "A buyer wants a refund")
    for number in range(11):
        with project.client.trace(project.name) as trace:
            trace.step("user", "I want a refund")
            assert trace.retrieve("A buyer wants a refund").lessons
            trace.annotate(label="failure" if number < 8 else "success")

    (row,) = sovara("lessons stats")["lessons"]
    assert (row["effect"], row["deliveries"], row["in_failed_runs"]) == ("not measured", 11, 8)
    text = sovara.text("lessons stats")
    assert re.search(r"11 +- +\d+ +not measured", text)
    assert re.search(r"3 succeeded, 8 failed +0 succeeded, 0 failed", text)
    assert "Only a trial can show that" in text


def test_nothing_is_measured_while_outcomes_are_off(project, run):
    project.publish("Pushing", triggers=Triggers(commands=("git push",)))
    project.settings(outcomes=False)
    for number in range(5):
        run(f"s{number}", "git push", "rejected")

    assert [row.effect for row in project.stats().lessons] == ["not measured"]
