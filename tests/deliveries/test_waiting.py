"""Nothing is cut for good: what doesn't fit a hook's reply follows in the next ones."""

import random

import pytest

from sovara_wire.lessons import Triggers
from tests.deliveries.conftest import titles
from tests.support.corpus import Project, numbered

TESTS = Triggers(files=("tests/**",))
FILLER = "Keep each case small and name it well. " * 25


@pytest.mark.parametrize(
    "content",
    [
        "".join(f"- Standing rule number {number}.\n" for number in range(500)),
        "One long section. " * 417,
        "退款" * 7_000,
    ],
    ids=["14 KB", "7,500 characters", "no spaces"],
)
def test_a_long_standing_rule_arrives_whole(project, agent, content):
    project.publish("Standing", content, always=True)
    session = agent()

    answers = [session.ask(), *session.rest()]

    parts = [lesson for answer in answers for lesson in answer["lessons"]]
    assert "".join(part["content"] for part in parts) == content
    assert [part["truncated"] for part in parts] == [True] * (len(parts) - 1) + [False]
    assert project.stats().deliveries == 1


def test_a_long_lesson_that_is_changed_and_changed_back_comes_again(project, agent):
    key, session = project.publish("Standing", FILLER * 12, always=True), agent()
    session.rest()

    for content in ("Shorter.", FILLER * 12):
        project.land(project.update(key, content=content))
        sent = [hit["content"] for answer in session.rest() for hit in answer["lessons"]]
        assert "".join(sent) == content


def test_a_reply_is_filled_and_names_what_waits(project, agent):
    project.publish_all(numbered(30, triggers=TESTS))
    project.publish_all(numbered(12, triggers=Triggers(files=("db/**",)), content=FILLER))
    session = agent()

    assert len(session.before(read_files=["tests/a.py"])["lessons"]) == 30
    first = session.before(read_files=["db/a.sql"])
    (second,) = session.rest()

    assert len(first["prompt"]) > 7_000
    assert titles(first, second) == [f"Rule {number}" for number in range(12)]
    assert all(f'"{title}"' in first["prompt"] for title in titles(second))


def test_what_an_abandoned_reply_held_waits_again(project, agent):
    project.publish_all(numbered(12, triggers=TESTS, content=FILLER))
    session = agent()
    session.before(read_files=["tests/a.py"])
    lost = session.ask()

    again = session.ask({"abandoned": [session.request_id]})

    assert titles(again) == titles(lost) != []
    assert session.rest() == []


def test_a_waiting_lesson_is_sent_as_it_is_by_then(project, agent):
    project.publish_all(numbered(12, triggers=TESTS, content=FILLER))
    session = agent()
    removed, changed, *_ = session.before(read_files=["tests/a.py"])["left_out"]
    project.land(project.remove(lesson_ids=[removed["lesson_id"]]))
    project.land(project.update(changed["lesson_id"], content="The new wording."))

    (rest,) = session.rest()

    assert removed["title"] not in titles(rest)
    assert rest["lessons"][0]["content"] == "The new wording."


def test_one_text_in_two_folders_arrives_once(project, agent):
    for folder, glob in (("a", "tests/**"), ("b", "tests/**"), ("c", "db/**")):
        project.publish("Small", FILLER * 12, path=folder, triggers=Triggers(files=(glob,)))
    session = agent()

    answers = [session.before(read_files=[file]) for file in ("tests/a", "db/a", "tests/b")]

    assert "".join(hit["content"] for each in answers for hit in each["lessons"]) == FILLER * 12
    assert session.refusal(files=["db/a"]) is None


def test_the_task_chooses_among_triggered_lessons(project, agent):
    zebras = {"title": "Zebras", "content": f"Freeze the clock. {FILLER}", "when_to_use": "Time"}
    project.publish_all(
        [*numbered(16, triggers=TESTS, content=FILLER), zebras | {"triggers": TESTS}]
    )
    read = {"read_files": ["tests/a.py"]}

    assert "Zebras" not in titles(agent("aimless").before(**read))
    assert titles(agent().before(**read, task="Fix the test that reads the clock"))[0] == "Zebras"


@pytest.mark.parametrize(
    "asked", [{"files": ["tests/a.py"]}, {"text": "thing"}, {}], ids=["trigger", "text", "always"]
)
def test_the_same_lessons_give_the_same_answer_in_every_project(client, asked):
    lessons, answers = numbered(17, triggers=TESTS, always=not asked), []
    for seed in range(3):
        project = Project.new(client)
        project.publish_all(random.Random(seed).sample(lessons, len(lessons)))
        answers.append(project.titles(limit=5, min_score=0, **asked)[:5])

    assert answers == [[f"Rule {number}" for number in range(5)]] * 3
