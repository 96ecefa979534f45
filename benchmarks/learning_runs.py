"""Long runs with one planted mistake each, assembled from the scenes in failed_runs/."""

import json
import random
import tomllib
from dataclasses import dataclass
from pathlib import Path
from string import Template

from sovara_wire.traces import NewStep

_DATA = Path(__file__).with_name("failed_runs")


@dataclass
class DataSet:
    policy: str
    lessons: dict[str, dict]
    correct: dict
    mistakes: list[dict]
    records: dict


@dataclass
class Run:
    name: str
    cause: str
    what: str
    rule: str
    lesson: str | None
    groundtruth: str | None
    steps: list[NewStep]
    mistake: NewStep


def read_data_set(name):
    def read(file):
        return (_DATA / name / file).read_text(encoding="utf-8")

    lessons = {
        title: {"title": title, "when_to_use": when_to_use, "content": content}
        for title, (when_to_use, content) in tomllib.loads(read("lessons.toml")).items()
    }
    return DataSet(
        policy=read("policy.md"),
        lessons=lessons,
        correct=tomllib.loads(read("correct.toml")),
        mistakes=tomllib.loads(read("mistakes.toml"))["mistakes"],
        records=tomllib.loads(read("records.toml")),
    )


def runs(data):
    return [_assemble(number, each, data) for number, each in enumerate(data.mistakes)]


def record(project, run):
    """As an agent would, with a retrieval after each of the user's messages."""
    delivered, delivered_in_time = set(), set()
    with project.trace(run.name) as trace:
        for step in run.steps:
            if step is run.mistake:
                delivered_in_time = set(delivered)
            trace.step(step.kind, step.text, name=step.name, output=step.output, error=step.error)
            if step.kind == "user":
                delivered.update(hit.title for hit in trace.retrieve(step.text).lessons)
        trace.annotate(label="failure", groundtruth=run.groundtruth)
        assert trace.flush(60), f"{run.name} was not stored"
    if run.cause == "ignored":
        assert run.lesson in delivered_in_time, f"{run.name} did not get {run.lesson!r}"
    if run.cause == "not_retrieved":
        assert run.lesson not in delivered, f"{run.name} got {run.lesson!r}"


def _assemble(number, mistake, data):
    correct, records = data.correct, data.records
    chance = random.Random(number)
    customer = f"customer_{chance.randrange(1000, 10_000)}"
    scenes = chance.sample(correct["requests"], chance.randint(6, len(correct["requests"])))
    early_middle_or_late = (number % 3 + chance.random()) / 3
    scenes.insert(round(early_middle_or_late * len(scenes)), mistake["scene"])
    lines = []
    for scene in [correct["opening"], *scenes, correct["closing"]]:
        references = _references(records["id_prefixes"], chance)
        lines += Template(scene).substitute(references, customer=customer).splitlines()
    steps = [_step(line.removeprefix("!"), records, chance) for line in lines]
    (planted,) = [step for step, line in zip(steps, lines, strict=True) if line.startswith("!")]
    lesson = mistake.get("lesson")
    rule = data.lessons[lesson]["content"] if lesson else mistake["rule"]
    assert (rule in data.policy) == (mistake["cause"] == "missing"), rule
    return Run(
        name=f"run-{number + 1:02}",
        cause=mistake["cause"],
        what=mistake["what"],
        rule=rule,
        lesson=lesson,
        groundtruth=mistake.get("groundtruth"),
        steps=[NewStep(kind="system", text=data.policy), *steps],
        mistake=planted,
    )


def _references(prefixes, chance):
    made = {name: f"{prefix}{chance.randrange(10**5, 10**6)}" for name, prefix in prefixes.items()}
    return made | {"number": chance.randrange(1000, 10_000), "amount": chance.randrange(200, 4000)}


def _step(line, records, chance):
    kind, text = line.split(" ", 1)
    if kind in ("user", "agent"):
        return NewStep(kind="user" if kind == "user" else "assistant", text=text)
    call, result = text.split(" -> ")
    name, arguments = call.split(" ", 1)
    if kind == "tool":
        result = json.dumps(_bulky(json.loads(result), name, records, chance))
    return NewStep(kind="tool", name=name, text=arguments, output=result, error=kind == "error")


def _bulky(facts, tool, records, chance):
    """What matters lies between records that do not, as in a real service's reply."""
    is_read = tool.startswith(tuple(records["reading_tools"]))
    most = 16 if is_read else 3
    return {
        "request_id": f"req-{chance.randrange(10**8)}",
        "access_log": [_event(records, chance) for _ in range(chance.randint(1, most))],
        "data": facts,
        "sync_history": [_event(records, chance) for _ in range(chance.randint(1, most))],
    }


def _event(records, chance):
    day, hour, minute = chance.randint(1, 11), chance.randrange(24), chance.randrange(60)
    return {
        "event_id": f"ev-{chance.randrange(10**7)}",
        "at": f"{records['month']}-{day:02} {hour:02}:{minute:02}",
        "event": chance.choice(records["events"]),
        "system": chance.choice(records["systems"]),
        "actor": f"staff_{chance.randrange(100, 1000)}",
        "duration_ms": chance.randrange(4, 900),
    }
