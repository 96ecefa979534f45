"""Checking that a lesson's provenance names steps which exist."""

from collections import defaultdict

from sovara_server.corpus import ids
from sovara_server.corpus.overlay import Overlay
from sovara_server.store import traces
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_wire.errors import Invalid


def require_real_steps(connection: Connection, project: ProjectRow, edit: Overlay) -> None:
    """A trace that is not stored may be the caller's own, so its steps can't be checked."""
    cited: defaultdict[str, set[str]] = defaultdict(set)
    for before, after in edit.lessons.values():
        if after is None or not after.provenance:
            continue
        for entry in set(after.provenance).difference(before.provenance if before else ()):
            if entry.trace_id is not None and entry.step is not None:
                cited[entry.trace_id].add(entry.step)
    for trace in traces.named(connection, project.project_id, project.traces_kept_for, cited):
        steps = cited[trace.trace_id]
        missing = steps - traces.positions(connection, trace, steps).keys()
        if missing:
            raise Invalid(
                f"The trace {ids.quoted(trace.trace_id)} has no step {min(missing)}; "
                "nothing was saved.",
                hint="`sovara probe` shows its steps.",
                field="provenance",
            )
