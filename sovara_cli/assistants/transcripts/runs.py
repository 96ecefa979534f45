"""The runs in a file. Either its records are the messages of one run, or they hold whole runs."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, Any, NamedTuple

from sovara_cli.assistants.transcripts.records import records
from sovara_wire.step_text import input_text
from sovara_wire.traces import Label

_MESSAGE_FIELDS = ("messages", "traj", "trajectory", "conversation", "items")
_RUN_FIELDS = ("runs", "results", "simulations")
# tau-bench counts only the full reward as a success, with this allowance for rounding.
_FULL_REWARD = 1 - 1e-6


class Run(NamedTuple):
    records: Iterable[Any]
    label: Label | None = None
    key: tuple[object, ...] = ()
    """What tells it from the file's other runs, even once the file has grown."""
    groundtruth: str | None = None


def runs_in(file: IO[bytes], name: str, skipped: Counter[str]) -> Iterator[Run]:
    """Read each run's records before asking for the next."""
    every = records(file, name, skipped)
    first = next(every, None)
    if first is None:
        return
    every = chain([first], every)
    if _as_run(first) is None and _listed_runs(first) is None:
        yield Run(every)
        return
    seen: Counter[str] = Counter()
    for record in every:
        for held in _listed_runs(record) or [record]:
            run = _as_run(held)
            if run is None:
                skipped["not a run"] += 1
                continue
            earlier = seen[repr(run.key)]
            seen[repr(run.key)] += 1
            yield run._replace(key=(*run.key, earlier)) if earlier else run


def _listed_runs(record: object) -> list[Any] | None:
    listed = record
    if isinstance(record, dict) and _as_run(record) is None:
        listed = _first_list(record, _RUN_FIELDS)
    if isinstance(listed, list) and listed and _as_run(listed[0]) is not None:
        return listed
    return None


def _as_run(record: object) -> Run | None:
    if isinstance(record, list):
        return Run(record)
    if not isinstance(record, dict) or "role" in record:
        return None
    messages = _first_list(record, _MESSAGE_FIELDS)
    if messages is None:
        messages = _exchange(record)
    if messages is None:
        return None
    # Anthropic's API and the Responses API take the system prompt beside the messages.
    if prompt := record.get("system") or record.get("instructions"):
        messages = [{"role": "system", "content": prompt}, *messages]
    task = (record["task_id"], record.get("trial")) if "task_id" in record else ()
    return Run(messages, _label(record), task, _groundtruth(record))


def _exchange(record: dict[str, Any]) -> list[Any] | None:
    """A request to the Responses API, its reply, or both."""
    asked, answered = record.get("input"), record.get("output")
    if "type" in record or not (isinstance(asked, list) or isinstance(answered, list)):
        return None
    return [*_as_messages("user", asked), *_as_messages("assistant", answered)]


def _as_messages(role: str, value: object) -> list[Any]:
    if isinstance(value, list):
        return value
    return [{"role": role, "content": value}] if value else []


def _first_list(record: dict[str, Any], names: Iterable[str]) -> list[Any] | None:
    return next((record[name] for name in names if isinstance(record.get(name), list)), None)


def _label(record: dict[str, Any]) -> Label | None:
    details = record.get("reward_info")
    nested = details.get("reward") if isinstance(details, dict) else None
    reward: Any = record.get("reward", nested)
    try:
        reward = float(reward)
    except (TypeError, ValueError, OverflowError):
        return None
    # Data frames write NaN for a run that was never scored.
    if math.isnan(reward):
        return None
    return "success" if reward >= _FULL_REWARD else "failure"


def _groundtruth(record: dict[str, Any]) -> str | None:
    """What tau-bench's task expected. Often nothing else shows why a run failed."""
    match record:
        case {"info": {"task": {"actions": list(actions)} as task}}:
            calls = [
                f"{action.get('name')} {input_text(action.get('kwargs'))}"
                for action in actions
                if isinstance(action, dict)
            ]
            lines = ["The expected calls were:", *calls] if calls else ["No data was to change."]
            if outputs := task.get("outputs"):
                lines.append(f"The user was to be told: {input_text(outputs)}")
            return "\n".join(lines)
    return None
