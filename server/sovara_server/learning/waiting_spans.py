"""Deciding which stored spans can become steps, and adding those to their traces.

A parent ends after its children, so they come first. They wait for their run's root, which may
name the conversation and shows what ran inside which tool.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from datetime import timedelta
from math import inf

from msgspec.structs import replace

from sovara_server.learning import span_tree, trace_writing
from sovara_server.learning.span_steps import Placed, Steps
from sovara_server.store import spans, traces
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_server.store.spans import Link, Sender
from sovara_server.store.traces import TraceRow
from sovara_wire import limits
from sovara_wire.spans import Span
from sovara_wire.traces import Step

LONGEST_WAIT = timedelta(minutes=10)
"""For a root that may never come, as after a crash."""
_LINKS_KEPT_FOR = timedelta(hours=1)
NO_CONTENT = "No messages: turn on content capture in the OpenTelemetry instrumentation"
_TAKEN = "whose conversation ID is that of another user's trace"
_FULL = f"whose trace would be over the limit of {limits.STEPS:,} steps"


def are_overdue(connection: Connection, project: ProjectRow) -> bool:
    """Whether `place_overdue` has anything to do."""
    if spans.has_links_older_than(connection, project.project_id, _LINKS_KEPT_FOR):
        return True
    return bool(spans.waiting_runs(connection, project.project_id, quiet_for=LONGEST_WAIT))


def place_overdue(connection: Connection, project: ProjectRow) -> None:
    """Call it with the project's head held."""
    kept_for = project.traces_kept_for
    spans.remove_old(connection, project.project_id, kept_for, kept_for)
    overdue = spans.waiting_runs(connection, project.project_id, quiet_for=LONGEST_WAIT)
    for sender, runs in overdue.items():
        Placing(connection, project, sender).place(runs, ended=runs)
    spans.remove_old(connection, project.project_id, _LINKS_KEPT_FOR, kept_for)


def forget_trace(connection: Connection, trace: TraceRow) -> None:
    """Drop the spans that wait to join it, since their histories would bring it back."""
    for sender, run_ids in spans.waiting_runs(connection, trace.project_id).items():
        if not sender.may_add_to(trace):
            continue
        for run, (links, waiting) in spans.runs(connection, sender, run_ids).items():
            trace_ids = span_tree.trace_ids(run, span_tree.places(links))
            its_own = [(run, key) for key in waiting if trace_ids[key] == trace.trace_id]
            spans.drop_contents(connection, sender, its_own)


class Placing:
    def __init__(self, connection: Connection, project: ProjectRow, sender: Sender) -> None:
        self._connection, self._project, self._sender = connection, project, sender
        self.added: list[tuple[TraceRow, int]] = []
        """Each trace that the spans belong to, with how many steps it gained."""
        self.rejected: Counter[str] = Counter()
        self._done: list[tuple[str, str]] = []
        self._ended: set[str] = set()
        self._just_rooted: set[str] = set()

    def place(
        self, run_ids: Collection[str], *, ended: Collection[str], arrived: Collection[Span] = ()
    ) -> None:
        """`arrived` are the spans of this request, which are already stored."""
        ended = self._ended = set(ended)
        self._just_rooted = {span.run for span in arrived if span.is_root}
        at_hand = {(span.run, span.span_id): span for span in arrived}
        by_trace: dict[str, dict[str, list[Placed]]] = defaultdict(lambda: defaultdict(list))
        for run, (links, waiting) in spans.runs(self._connection, self._sender, run_ids).items():
            places = span_tree.places(links)
            ready = [key for key in waiting if run in ended or places[key].has_root]
            stored = [key for key in ready if (run, key) not in at_hand]
            found = spans.contents(self._connection, self._sender, run, stored)
            found += [at_hand[run, key] for key in ready if (run, key) in at_hand]
            trace_ids = span_tree.trace_ids(run, places)
            for span in self._joined(found, links, has_ended=run in ended):
                by_trace[trace_ids[span.span_id]][run].append((span, places[span.span_id]))
        for trace_id, runs in by_trace.items():
            self._add_to_trace(trace_id, sorted(runs.values(), key=_start))
        spans.drop_contents(self._connection, self._sender, self._done)

    def _joined(self, found: list[Span], links: dict[str, Link], *, has_ended: bool) -> list[Span]:
        """Each span with its log records, and without messages that a span inside it repeats."""
        retold = span_tree.retold(links)
        parents = {link.parent_id for link in links.values()}
        joined: dict[str, Span] = {}
        events: dict[str, list[Span]] = defaultdict(list)
        for span in sorted(found, key=lambda span: (span.start, span.span_id)):
            if span.kind == "events":
                events[span.parent_id or ""].append(span)
            elif _is_only_a_failure(span) and span.span_id not in parents and not has_ended:
                continue  # It has overtaken the spans that led to the failure.
            elif span.span_id in retold and span.kind == "agent":
                joined[span.span_id] = replace(span, input=[], output=[])
            else:
                joined[span.span_id] = span
        for key, batches in events.items():
            first, own = batches[0], joined.get(key)
            is_whole = any(batch.output or batch.failed_evaluation for batch in batches)
            if not (is_whole or has_ended or (own and own.error)):
                continue
            link = links.get(key, links[first.span_id])
            span = own or Span(
                run=first.run, span_id=link.span_id, kind="model", start=link.start, end=link.end
            )
            if not span.has_text and span.kind != "tool":
                span.input = [part for batch in batches for part in batch.input]
                span.output = [part for batch in batches for part in batch.output]
            span.failed_evaluation |= any(batch.failed_evaluation for batch in batches)
            joined[span.span_id] = span
            self._done += [(batch.run, batch.span_id) for batch in batches]
        return list(joined.values())

    def _add_to_trace(self, trace_id: str, runs: list[list[Placed]]) -> None:
        connection, sender = self._connection, self._sender
        every = [span for run in runs for span, _ in run]
        found = traces.named(
            connection, sender.project_id, self._project.traces_kept_for, [trace_id]
        )
        trace = (
            found[0]
            if found
            else TraceRow(
                sender.project_id, trace_id, sender.author_id, sender.author, True, "opentelemetry"
            )
        )
        if not sender.may_add_to(trace):
            self._reject(every, _TAKEN)
            return
        steps = Steps(spans.steps_with_origins(connection, trace) if found else [])
        for run in runs:
            placeable = self._placeable(run, steps)
            steps.add_run(placeable)
            self._done += [(span.run, span.span_id) for span, _ in placeable]
        if len(steps.entries) > limits.STEPS:
            self._reject(every, _FULL)
            return
        has_text = any(span.has_text for span in every if span.kind != "tool")
        is_silent = not has_text and any(
            span.kind == "model" and not (span.error or span.failed_evaluation) for span in every
        )
        if not (found or steps.entries or is_silent):
            return
        count, before = trace.step_count, (trace.label, trace.title)
        if is_silent and not trace.title:
            trace.title = NO_CONTENT
        elif has_text and trace.title == NO_CONTENT:
            trace.title = ""
        if trace.label is None and any(span.failed_evaluation for span in every):
            trace.label = "failure"
        if len(steps.entries) > count or steps.changed or before != (trace.label, trace.title):
            self._save(trace, steps)
        self.added.append((trace, trace.step_count - count))

    def _placeable(self, run: list[Placed], steps: Steps) -> list[Placed]:
        """A tool's span, or an agent's failure, waits on if it has overtaken what led to it."""
        run_id = run[0][0].run
        if run_id in self._ended:
            return run
        follows_root = run_id not in self._just_rooted
        talk = [
            span
            for span, _ in run
            if span.kind != "tool" and (span.kind == "model" or span.has_text)
        ]
        mentioned = {part.call_id for span in talk for part in (*span.input, *span.output)}
        first_start = min((span.start for span in talk), default=inf)
        early = set()
        for span, place in run:
            if span.kind == "tool":
                call = span.input[0]
                is_asked = call.call_id in mentioned or steps.has_call(call, place)
                if not is_asked and (follows_root or (call.call_id and span.start < first_start)):
                    early.add(span.span_id)
        if early or follows_root:
            early |= {span.span_id for span, _ in run if _is_only_a_failure(span)}
        return [(span, place) for span, place in run if span.span_id not in early]

    def _save(self, trace: TraceRow, steps: Steps) -> None:
        count = trace.step_count
        new = trace_writing.append(
            self._connection, trace, [entry.step for entry in steps.entries[count:]]
        )
        rewritten = {at: (step, steps.entries[at].origin) for at, step in enumerate(new, count)}
        for entry in (steps.entries[at] for at in steps.changed if at < count):
            assert isinstance(entry.step, Step)
            rewritten[entry.position] = entry.step, entry.origin
        spans.save_steps(self._connection, trace, rewritten)
        trace.errors = sum(entry.step.error for entry in steps.entries)
        trace.trusted = trace.trusted and self._sender.is_publisher
        traces.save(self._connection, trace)

    def _reject(self, refused: list[Span], cause: str) -> None:
        self.rejected[cause] += len(refused)
        self._done += [(span.run, span.span_id) for span in refused]


def _is_only_a_failure(span: Span) -> bool:
    return span.kind == "agent" and bool(span.error) and not span.has_text


def _start(run: list[Placed]) -> int:
    return min(span.start for span, _ in run)
