"""From a file to a trace for each run in it."""

from collections import Counter, deque
from pathlib import Path
from typing import IO

from msgspec.structs import asdict

from sovara_cli.assistants.transcripts import otlp
from sovara_cli.assistants.transcripts.opening import open_transcript
from sovara_cli.assistants.transcripts.runs import Run, runs_in
from sovara_cli.assistants.transcripts.transcript import Transcript, no_steps, rewound_records
from sovara_cli.client.api import Client
from sovara_wire.errors import Invalid, NotFound
from sovara_wire.traces import Recorded


class ImportedTrace(Recorded, kw_only=True):
    """`traces` has one for each run in the file. The fields beside it are the first one's."""

    traces: list[Recorded]
    file: str
    skipped: int
    skipped_by_cause: dict[str, int]


def import_transcript(
    client: Client, project: str, name: str, trace_id: str | None = None
) -> ImportedTrace:
    """`-` is standard input."""
    if not name or (name != "-" and not Path(name).exists()):
        raise NotFound(f"There is no file {name!r}.")
    with open_transcript(name) as file:
        importer = _import_spans if otlp.is_otlp(file) else _import_runs
        return importer(client, project, file, name, trace_id)


def _import_spans(
    client: Client, project: str, file: IO[bytes], name: str, trace_id: str | None
) -> ImportedTrace:
    skipped: Counter[str] = Counter()
    spans = otlp.read_spans(file, name, skipped)
    if trace_id is not None:
        otlp.rename_conversations(spans, trace_id)
    recorded = client.record_spans(project, spans)
    if recorded.rejected and not recorded.traces:
        causes = " or ".join(recorded.rejected)
        raise Invalid(f"{name} has only spans {causes}.", hint="Give another --trace-id.")
    return _imported(name, recorded.traces, skipped + Counter(recorded.rejected))


def _import_runs(
    client: Client, project: str, file: IO[bytes], name: str, trace_id: str | None
) -> ImportedTrace:
    start = file.tell()
    count, rewound = _survey(file, name)

    def record(key: str | None) -> ImportedTrace:
        file.seek(start)
        skipped: Counter[str] = Counter()
        recorded = []
        for number, run in enumerate(runs_in(file, name, skipped), 1):
            try:
                read = Transcript(run, name, skipped, rewound)
            except Invalid:
                if count == 1:
                    raise
                skipped["empty run"] += 1
                continue
            own_key = f"{key}-{number}" if count > 1 and key is not None else key
            recorded.append(_record_run(client, project, run, read, own_key))
        return _imported(name, recorded, skipped)

    try:
        return record(trace_id)
    except Invalid as refusal:
        if not (rewound and trace_id is None and "trace_id" in refusal.details):
            raise
        # The stored trace holds the abandoned turns, and evidence may cite their steps.
        return record(f"{refusal.details['trace_id']}-rewound-{len(rewound)}")


def _survey(file: IO[bytes], name: str) -> tuple[int, set[int]]:
    """How many runs there are, and what a lone one took back. Bad JSON fails before any upload."""
    count, rewound = 0, set()
    for run in runs_in(file, name, Counter()):
        count += 1
        rewound = rewound_records(run)
        deque(run.records, maxlen=0)
    return count, rewound if count == 1 else set()


def _record_run(
    client: Client, project: str, run: Run, read: Transcript, key: str | None
) -> Recorded:
    key = read.trace_id if key is None else key
    recorded = client.record_trace(
        project, read.steps, trace_id=key, source=read.source, from_start=True
    )
    # What the trace has already may be a person's.
    label = None if recorded.label else run.label
    truth = None if recorded.groundtruth else run.groundtruth
    if label or truth:
        noted = client.annotate(project, recorded.trace_id, label=label, groundtruth=truth)
        recorded.label, recorded.groundtruth = noted.label, noted.groundtruth
    return recorded


def _imported(name: str, recorded: list[Recorded], skipped: Counter[str]) -> ImportedTrace:
    if not recorded:
        raise no_steps(name, skipped)
    return ImportedTrace(
        **asdict(recorded[0]),
        traces=recorded,
        file=name.encode(errors="replace").decode(),
        skipped=skipped.total(),
        skipped_by_cause=dict(skipped),
    )
