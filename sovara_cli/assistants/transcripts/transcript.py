"""One run's transcript, in whichever format, read once from start to end."""

import re
from collections import Counter
from collections.abc import Container, Iterator
from contextlib import suppress
from hashlib import sha256
from itertools import chain
from pathlib import Path

from sovara_cli.assistants.transcripts.chat import Chat
from sovara_cli.assistants.transcripts.claude import Claude
from sovara_cli.assistants.transcripts.codex import Codex
from sovara_cli.assistants.transcripts.reader import Reader, UnknownRecord
from sovara_cli.assistants.transcripts.records import FORMAT_HINT
from sovara_cli.assistants.transcripts.runs import Run
from sovara_wire.errors import Invalid
from sovara_wire.plurals import counted
from sovara_wire.traces import NewStep

SESSION_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_TYPE = re.compile(r"[\w.-]{1,40}", re.ASCII)
_MOST_CAUSES, _MOST_OPENING_STEPS = 20, 10


def no_steps(name: str, skipped: Counter[str]) -> Invalid:
    message = f"{name} holds no steps."
    if skipped["broken"]:
        message += f" No whole JSON object was found on {counted(skipped['broken'], 'line')} of it."
    return Invalid(message, hint=FORMAT_HINT, skipped=skipped.total())


class Transcript:
    """Reads as far as the first turn, by which its format and its session are known."""

    def __init__(
        self, run: Run, name: str, skipped: Counter[str], rewound: Container[int] = ()
    ) -> None:
        self._rewound = rewound
        self.skipped = skipped
        """Lines, by cause. Complete once `steps` is exhausted."""
        self._reader: Reader | None = None
        rest, opening = self._read(run), []
        for step in rest:
            opening.append(step)
            if step.kind != "system" or len(opening) == _MOST_OPENING_STEPS:
                break
        if self._reader is None or not opening:
            raise no_steps(name, skipped)
        self.steps: Iterator[NewStep] = chain(opening, rest)
        self.source: str = self._reader.source
        self.folder: str | None = self._reader.folder
        self.trace_id: str = _trace_id(self._reader, Path(name), run, opening[-1])

    def _read(self, run: Run) -> Iterator[NewStep]:
        for position, record in enumerate(run.records):
            if position in self._rewound:
                continue
            if not isinstance(record, dict):
                self.skipped["broken"] += 1
                continue
            try:
                self._reader = self._reader or _reader_for(record)
                yield from self._reader.steps(record)
            except RecursionError:
                self.skipped["broken"] += 1
            except UnknownRecord as unknown:
                kind = unknown.args[0]
                named = isinstance(kind, str) and _TYPE.fullmatch(kind)
                cause = f"unknown type {kind}" if named else "unknown"
                has_room = cause in self.skipped or len(self.skipped) < _MOST_CAUSES
                self.skipped[cause if has_room else "unknown"] += 1


def rewound_records(run: Run) -> set[int]:
    """The positions of those that the user took back, which only the whole run shows."""
    every = enumerate(run.records)
    objects = ((position, record) for position, record in every if isinstance(record, dict))
    for first in objects:
        with suppress(UnknownRecord):
            return _reader_for(first[1]).rewound(chain([first], objects))
    return set()


def _reader_for(record: dict[str, object]) -> Reader:
    for reader in (Codex, Chat, Claude):
        if reader.recognises(record):
            return reader()
    raise UnknownRecord(record.get("type"))


def _trace_id(reader: Reader, file: Path, run: Run, first_turn: NewStep) -> str:
    # A resumed session's file can start with lines that bear the earlier session's ID.
    if isinstance(reader, Claude) and SESSION_ID.fullmatch(file.stem):
        return file.stem
    known_by = ascii((file.resolve(), first_turn.text, *run.key))
    return reader.session or sha256(known_by.encode()).hexdigest()[:16]
