"""From a transcript's file to a trace."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from msgspec.structs import asdict

from sovara_cli.assistants.transcripts.transcript import Transcript, rewound_records
from sovara_cli.client.api import Client
from sovara_wire.errors import Invalid, NotFound
from sovara_wire.limits import MIB
from sovara_wire.traces import Recorded


class ImportedTrace(Recorded, kw_only=True):
    file: str
    skipped: int
    skipped_by_cause: dict[str, int]


def import_transcript(
    client: Client, project: str, name: str, trace_id: str | None = None
) -> ImportedTrace:
    """`-` is standard input."""
    if not name or (name != "-" and not Path(name).exists()):
        raise NotFound(f"There is no file {name!r}.")
    with _rereadable(name) as file:
        start = file.tell()
        rewound = rewound_records(file, name)

        def record(key: str | None) -> tuple[Transcript, Recorded]:
            file.seek(start)
            read = Transcript(file, name, rewound)
            key = read.trace_id if key is None else key
            return read, client.record_trace(
                project, read.steps, trace_id=key, source=read.source, from_start=True
            )

        try:
            transcript, recorded = record(trace_id)
        except Invalid as refusal:
            if not (rewound and trace_id is None and "trace_id" in refusal.details):
                raise
            # The stored trace holds the abandoned turns, and evidence may cite their steps.
            transcript, recorded = record(f"{refusal.details['trace_id']}-rewound-{len(rewound)}")
    return ImportedTrace(
        **asdict(recorded),
        file=name.encode(errors="replace").decode(),
        skipped=transcript.skipped.total(),
        skipped_by_cause=dict(transcript.skipped),
    )


@contextmanager
def _rereadable(name: str) -> Iterator[IO[bytes]]:
    with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as file:
        if file.seekable():
            yield file
            return
        with SpooledTemporaryFile(max_size=16 * MIB) as copy:
            shutil.copyfileobj(file, copy)
            copy.seek(0)
            yield copy
