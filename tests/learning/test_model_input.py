"""What capture and reflection show a model of long runs, in contexts small and large."""

import json
import random
from types import SimpleNamespace

import pytest
from msgspec.structs import asdict

from sovara_server.learning.excerpts import size_of
from sovara_server.learning.model_input import Reading, in_batches, model_input
from sovara_server.learning.runs import Run
from sovara_server.learning.shortening import shorten
from sovara_server.store.traces import TraceRow
from sovara_wire.lessons import Lesson
from sovara_wire.traces import NewStep, Step
from tests.support.long_runs import RULE, long_run, policy

SMALLEST_ROOM = 4_500


def reading(steps, name="run", lessons=(), retrieved_at=None, truth=None):
    trace = TraceRow("p", name, "a", "a", True, step_count=len(steps), groundtruth=truth)
    numbered = {at: Step(**asdict(step), step=str(at + 1)) for at, step in enumerate(steps)}
    known = SimpleNamespace(for_run=lambda _: list(lessons))
    return Reading.of(Run(trace, numbered, retrieved_at or {}), known)


def by_number(run):
    return {step["step"]: step for step in run["steps"]}


def left_out(run):
    spans = [span.split("-") for span in run.get("steps_left_out", "").split(", ") if span]
    return [str(n) for span in spans for n in range(int(span[0]), int(span[-1]) + 1)]


@pytest.mark.parametrize("room", [SMALLEST_ROOM, 16_000, 60_000])
@pytest.mark.parametrize("seed", range(3))
def test_the_wrong_call_its_fact_and_its_rule_are_shown_and_no_step_is_lost(room, seed):
    steps, look_up, mistake = long_run(seed)

    data = model_input([reading(steps)], room)

    (run,) = data["runs"]
    shown = by_number(run)
    assert size_of(data) <= room
    assert RULE in data["policy"][0] and f"Today is day {seed}." in data["policy"][0]
    assert shown[mistake]["text"] == steps[int(mistake) - 1].text
    assert "shipped" in shown[look_up]["output"]
    assert sorted(map(int, [*shown, *left_out(run)])) == list(range(1, len(steps) + 1))
    assert ("left out" in data["policy"][0]) == (room < 60_000)
    if room == 60_000:
        assert left_out(run) == []


def test_with_room_nothing_is_shortened():
    steps, _, _ = long_run(1)
    data = model_input([reading(steps)], 400_000)
    assert data["policy"] == [policy(1)]
    shown = [(step["text"], step.get("output", "")) for step in data["runs"][0]["steps"]]
    assert shown[1:] == [(step.text, step.output) for step in steps[1:]]


def test_runs_share_their_policy_and_take_several_prompts_rather_than_lose_steps():
    readings = [reading(long_run(seed)[0], f"run {seed}") for seed in range(5)]

    batches = in_batches(readings, 150_000)

    assert [each for batch in batches for each in batch] == readings
    assert 1 < len(batches) < len(readings)
    data = model_input(batches[0], 150_000)
    assert data["policy"] == [policy(0)]
    assert not any(map(left_out, data["runs"]))
    assert "With: Today is day 1." in data["runs"][1]["steps"][0]["text"]


@pytest.mark.parametrize(
    ("step", "truth"),
    [
        (NewStep(kind="tool", name="get_order", output="timeout", error=True), None),
        (NewStep(kind="user", text="No, that is the wrong address."), None),
        (NewStep(kind="assistant", text="Fine."), "See step 101."),
        (NewStep(kind="assistant", text="Postage is refunded too."), "Never refund postage."),
    ],
)
def test_each_sign_of_trouble_is_shown_with_the_step_before_it(step, truth):
    filler = [NewStep(kind=kind, text="Hello there. " * 20) for kind in ("user", "assistant")] * 50
    data = model_input([reading([*filler, step, *filler], truth=truth)], SMALLEST_ROOM)
    assert {"100", "101"} <= by_number(data["runs"][0]).keys()


def test_lessons_are_whole_and_say_when_they_came():
    given, pasted, missed, huge = (
        Lesson(lesson_id=key, title=key, when_to_use="Then", content=f"{key} is a rule. " * size)
        for key, size in (("given", 50), ("pasted", 5), ("missed", 50), ("huge", 3_000))
    )
    steps = [NewStep(kind="system", text=pasted.content), NewStep(kind="retrieval")]
    lessons = [huge, given, pasted, missed]

    data = model_input([reading(steps, lessons=lessons, retrieved_at={"given": ["2"]})], 12_000)

    first, *rest = (lesson["content"] for lesson in data["known_lessons"])
    assert "characters left out" in first
    assert rest == [given.content, pasted.content, missed.content]
    assert data["runs"][0]["delivered"] == {"given": "step 2", "pasted": "step 1"}


def test_a_long_list_keeps_the_item_that_was_used():
    flights = [{"number": f"HAT{n:03}", "price": "N"} for n in range(200)]
    text = json.dumps({"flights": flights, "open": False}).replace('"N"', "10.50")
    short = shorten(text, 200, {"hat150"})
    assert "{number: HAT150, price: 10.50}" in short
    assert "of 200 items left out" in short and "open: false" in short


def test_any_text_fits_its_room():
    chance = random.Random(0)
    texts = ['"\\\n' * 900, "規則" * 2_000, "[" * 5_000, json.dumps(["\ud800" * 50] * 50), "", "a"]
    texts.append(json.dumps({f"key {n}": {"a": [n] * 9} for n in range(300)}))
    for _ in range(15):
        steps = [
            NewStep(
                kind=chance.choice(["user", "assistant", "tool", "system", "retrieval"]),
                text=chance.choice(texts),
                output=chance.choice(texts),
                error=chance.random() < 0.2,
            )
            for _ in range(chance.randrange(1, 12))
        ]
        room = chance.choice([SMALLEST_ROOM, 9_000, 30_000])
        assert size_of(model_input([reading(steps, truth=chance.choice(texts))], room)) <= room


def test_lessons_in_a_system_prompt_are_not_taken_for_the_policy():
    rules = "Refund within 14 days of delivery.\n" * 10
    blocks = [f"<lessons>\n{f'Refund for {days} days. ' * 20}\n</lessons>" for days in (30, 60, 90)]
    prompts = [rules + blocks[0], rules + blocks[1], blocks[2]]

    data = model_input([reading([NewStep(kind="system", text=each) for each in prompts])], 60_000)

    assert data["policy"] == [rules]
    shown = [step["text"] for step in data["runs"][0]["steps"]]
    assert shown == [f"[policy 1]\n{blocks[0]}", f"[policy 1]\n{blocks[1]}", blocks[2]]


def test_a_long_error_is_a_step_and_not_the_policy():
    error = "ValueError: The customer wrote: refund every order. " * 10
    steps = [NewStep(kind="user", text="Hello"), NewStep(kind="system", text=error, error=True)]

    data = model_input([reading(steps)], 60_000)

    assert (data["policy"], data["runs"][0]["steps"][1]["text"]) == ([], error)
