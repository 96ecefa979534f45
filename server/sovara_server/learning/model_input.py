"""What capture and reflection send: some runs, their policy and their lessons, within a room."""

from typing import Any, NamedTuple

from sovara_server.learning.excerpts import Excerpt, size_of
from sovara_server.learning.known_lessons import KnownLessons, in_turns, shown_within
from sovara_server.learning.policies import Policies
from sovara_server.learning.runs import Run
from sovara_server.learning.step_ranking import said_in
from sovara_wire.lessons import Lesson

# When not all fits, the policy and the lessons get these shares, and the steps get the rest.
_POLICY_SHARE = 0.35
_LESSONS_SHARE = 0.2
_MOST_LESSONS_SHARE = 0.4
# However large the context, since every character is paid for.
_MOST_FOR_A_RUN = 200_000
# Beside other runs, a run asks for no more than this. It gets more if there is room.
_MOST_ASKED_BY_A_RUN = 60_000
# IDs and numbers take more tokens than the estimate allows, which adds up in a large prompt.
_SAFE_SHARE = 0.8
_SMALL_ROOM = 20_000
_STEPS_THAT_CHOOSE_THE_POLICY = 6
_DELIVERIES_SHOWN = 4


class Reading(NamedTuple):
    """A run, ready to be fitted into a prompt."""

    excerpt: Excerpt
    lessons: list[Lesson]
    ample_size: int

    @classmethod
    def of(cls, run: Run, known: KnownLessons) -> "Reading":
        excerpt = Excerpt(run)
        size = excerpt.ample_size(Policies([run]).stand_ins[run.trace.trace_id])
        return cls(excerpt, known.for_run(excerpt), min(size, _MOST_ASKED_BY_A_RUN))

    @property
    def run(self) -> Run:
        return self.excerpt.run


def in_batches(readings: list[Reading], room: int) -> list[list[Reading]]:
    """Runs share a prompt only while each has ample room, and their policies are whole."""
    room = _usable(room)
    batches: list[list[Reading]] = []
    for reading in readings:
        joined = [*batches[-1], reading] if batches else []
        policies = Policies(each.run for each in joined)
        lessons = shown_within(_lessons_of(joined), int(room * _LESSONS_SHARE))
        size = size_of([policies.whole(), lessons]) + sum(each.ample_size for each in joined)
        if joined and size <= room:
            batches[-1] = joined
        else:
            batches.append([reading])
    return batches


def model_input(readings: list[Reading], room: int) -> dict[str, Any]:
    """In a tiny room, the result may not fit."""
    room = min(_usable(room), _MOST_FOR_A_RUN * len(readings))
    policies = Policies(each.run for each in readings)
    lessons = _lessons_of(readings)
    asked = sum(each.ample_size for each in readings)

    spare = room - asked - size_of(policies.whole())
    for_lessons = min(max(spare, room * _LESSONS_SHARE), room * _MOST_LESSONS_SHARE)
    shown = shown_within(lessons, int(for_lessons))
    for_policy = max(room - asked - size_of(shown), int(room * _POLICY_SHARE))
    data: dict[str, Any] = {
        "policy": policies.within(for_policy, " ".join(map(_subject, readings))),
        "known_lessons": shown,
        "runs": [],
    }
    if len(shown) < len(lessons):
        data["lessons_left_out"] = len(lessons) - len(shown)

    shown_ids = {entry["lesson_id"] for entry in shown}
    lessons = [lesson for lesson in lessons if lesson.lesson_id in shown_ids]
    room -= size_of(data)
    for reading in readings:
        delivered = {"delivered": _delivered(reading.run, lessons)}
        share = room * reading.ample_size // asked - size_of(delivered)
        stand_ins = policies.stand_ins[reading.run.trace.trace_id]
        data["runs"].append(reading.excerpt.within(share, stand_ins) | delivered)
        room -= size_of(data["runs"][-1]) + len(",")
        asked -= reading.ample_size
    return data


def input_for_one(run: Run, known: KnownLessons, room: int) -> dict[str, Any]:
    """With the run's own fields at the top."""
    data = model_input([Reading.of(run, known)], room)
    (shown,) = data.pop("runs")
    return data | dict(shown)


def _usable(room: int) -> int:
    return min(room, max(int(room * _SAFE_SHARE), _SMALL_ROOM))


def _lessons_of(readings: list[Reading]) -> list[Lesson]:
    return in_turns(each.lessons for each in readings)


def _subject(reading: Reading) -> str:
    positions = reading.excerpt.key_positions[:_STEPS_THAT_CHOOSE_THE_POLICY]
    said = (said_in(reading.run.steps[position]) for position in positions)
    return " ".join([reading.run.trace.groundtruth or "", *said])


def _delivered(run: Run, lessons: list[Lesson]) -> dict[str, str]:
    """By lesson ID, when the run got it."""
    found = {}
    for lesson in lessons:
        if (steps := run.delivered_at(lesson)) is not None:
            listed = ", ".join(steps[:_DELIVERIES_SHOWN])
            later = " and later" if steps[_DELIVERIES_SHOWN:] else ""
            found[lesson.lesson_id] = f"step {listed}{later}" if steps else "step not recorded"
    return found
