"""What the hook remembers of one session, in a file that only this user can read."""

import json
import os
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from sovara_wire.home import take_lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

RESET = "reset"
FAILURE, PAUSE, STOP_QUESTION = "failure", "pause", "stop question"
# A host runs its entries for one event at once, or in turn with ten seconds for each.
_TWIN_SECONDS = 15
_SUBAGENT_START_SECONDS = 60
_MOST_EVENTS = 50
_MOST_UNREPORTED = 20
_LOCK_SECONDS = 0.3


class Session:
    """Without a file, or with one that can't be used, it remembers nothing."""

    def __init__(self, file: Path | None) -> None:
        self._file = file
        self.task = ""
        self.start_folder = ""
        self._troubled: set[str] = set()
        self.remembers = False
        """Whether its file could be opened."""

    def begin(self, event_key: str, entry: str, folder: str) -> bool:
        """False if the event is a twin: another entry in the host's settings has just had it."""
        with self._record() as record:
            now = time.time()
            recent = list(record.get("events", {}).items())[-_MOST_EVENTS:]
            events = {key: seen for key, seen in recent if 0 <= now - seen[1] < _TWIN_SECONDS}
            if event_key in events and events[event_key][0] != entry:
                return False
            record["events"] = events | {event_key: [entry, now]}
            self.task = record.get("task", "")
            self.start_folder = record.setdefault("start_folder", folder)
            self._troubled = set(record.get("troubles", {}))
        return True

    def has_seen(self, call_id: str) -> bool:
        with self._record() as record:
            return any(call_id in key.split() for key in record.get("events", {}))

    def set_task(self, task: str) -> None:
        with self._record() as record:
            self.task = record["task"] = task

    def expect_subagent(self, task: str) -> None:
        with self._record() as record:
            record["subagent_tasks"] = [*_subagent_tasks(record), [task, time.time()]]
            record["subagents_due"] = record.get("subagents_due", 0) + 1

    def take_subagent_task(self) -> str:
        """Subagents that start together can't be told apart, so each gets all of their tasks."""
        with self._record() as record:
            tasks = _subagent_tasks(record)
            record["subagents_due"] = min(record.get("subagents_due", 0), len(tasks)) - 1
            if record["subagents_due"] <= 0:
                record["subagent_tasks"], record["subagents_due"] = [], 0
        return "\n".join(task for task, _ in tasks)

    def is_first(self, name: str, *, until_answer_from: str | None = None) -> bool:
        """True once a session, or again after `note_answer`. Never, if it can't be remembered."""
        with self._record() as record:
            if not record or name in record.setdefault("done", []):
                return False
            record["done"].append(name)
            if until_answer_from:
                record.setdefault("troubles", {}).setdefault(until_answer_from, []).append(name)
        return True

    def count_setback(self, kind: str) -> None:
        """The kind is `FAILURE` or `PAUSE`."""
        with self._record() as record:
            counts = record.setdefault("setbacks", {})
            counts[kind] = counts.get(kind, 0) + 1

    def setbacks_to_ask_about(self) -> dict[str, int]:
        """How many there were of each kind. Empty once the session has had its question."""
        if not (self._file and self._file.exists()):
            return {}
        with self._record() as record:
            return {} if STOP_QUESTION in record.get("done", []) else record.get("setbacks", {})

    def note_answer(self, project: str) -> None:
        """The project's troubles are over, so the next one is news."""
        if project in self._troubled:
            with self._record() as record:
                over = record.get("troubles", {}).pop(project, [])
                record["done"] = [name for name in record.get("done", []) if name not in over]

    def reset(self, projects: list[str]) -> None:
        """Have its next request reset it, in these projects and in all that it has used."""
        with self._record() as record:
            unreported = record.setdefault("unreported", {})
            for project in {*unreported, *projects}:
                unreported[project] = [RESET]

    def add_unreported(self, project: str, entries: list[str]) -> None:
        """What the server must still be told: `RESET`, or the ID of an abandoned request."""
        with self._record() as record:
            unreported = record.setdefault("unreported", {})
            owed = [*unreported.get(project, []), *entries]
            unreported[project] = owed[-_MOST_UNREPORTED:] + ([RESET] if RESET in owed else [])

    def take_unreported(self, project: str) -> list[str]:
        """Return the entries and clear them. Of parallel calls, only one gets them."""
        with self._record() as record:
            unreported = record.setdefault("unreported", {})
            entries, unreported[project] = unreported.get(project, []), []
        return list(dict.fromkeys(entries))

    @contextmanager
    def _record(self) -> "Iterator[dict[str, Any]]":
        """The stored record, which is saved afterwards. Other hook calls wait meanwhile."""
        descriptor = None
        with suppress(OSError):
            descriptor = take_lock(self._file, _LOCK_SECONDS) if self._file else None
        if descriptor is None:
            yield {}
            return
        self.remembers = True
        with os.fdopen(descriptor, "r+b", buffering=0) as file:
            before, record = file.read(), {}
            with suppress(ValueError):
                record = json.loads(before or b"{}")
            try:
                yield record
            finally:
                after = json.dumps(record).encode()
                if after != before:
                    with suppress(OSError):
                        file.seek(0)
                        file.write(after)
                        file.truncate()


def _subagent_tasks(record: "dict[str, Any]") -> "list[Any]":
    oldest = time.time() - _SUBAGENT_START_SECONDS
    return [entry for entry in record.get("subagent_tasks", []) if entry[1] > oldest]
