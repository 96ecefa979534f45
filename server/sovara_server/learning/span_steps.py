"""From spans to a trace's steps, with each message, tool call and error once.

Steps are only ever added at the end, so a number that a lesson cites keeps its meaning. All that
changes later is that a tool's step gains its result or its failure. Placing a span again adds
nothing.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable

from sovara_server.learning.known_steps import Alike, Entry
from sovara_server.learning.span_tree import Place
from sovara_server.store.spans import Origin
from sovara_wire.spans import Part, Span
from sovara_wire.tool_errors import reads_as_error
from sovara_wire.traces import NewStep

Key = tuple[str, str, str]
"""The tool's span that a step is within, its kind, and its text or its call's ID."""
Placed = tuple[Span, Place]


class Steps:
    """One trace's steps, to which `add_run` adds."""

    def __init__(self, stored: Iterable[tuple[NewStep, Origin | None]]) -> None:
        self.entries: list[Entry] = []
        self.changed: set[int] = set()
        """The positions of the tools' steps that gained a result or a failure."""
        self._alike: dict[Key, Alike] = defaultdict(Alike)
        self._failures: dict[str, Alike] = defaultdict(Alike)
        self._executed: dict[str, Entry] = {}
        """The stored steps of tools, by the ID of the tool's span."""
        self._inside: dict[str, list[Placed]] = {}
        self._executions: dict[Key, deque[Placed]] = {}
        self._visited: set[str] = set()
        for step, origin in stored:
            entry = self._append(step, origin)
            if origin and origin.executed_by:
                self._executed[origin.executed_by] = entry

    def has_call(self, call: Part, place: Place) -> bool:
        return bool(self._alike[_key(call, place)].entries)

    def add_run(self, spans: list[Placed]) -> None:
        self._inside, self._executions = defaultdict(list), defaultdict(deque)
        self._visited = set()
        for span, place in sorted(spans, key=lambda each: (each[0].start, -each[0].end)):
            self._inside[place.within].append((span, place))
            if span.kind == "tool":
                self._executions[_key(span.input[0], place)].append((span, place))
        # What ran inside a tool is placed with it, unless the tool's span came earlier.
        for within in sorted(self._inside, key=lambda key: self._inside[key][0][1].depth):
            self._visit_all(within)

    def _visit_all(self, within: str) -> None:
        spans = self._inside.pop(within, [])
        in_histories = {
            part.call_id for span, _ in spans if span.kind == "model" for part in span.input
        }
        agents: list[Placed] = []
        # Tools' spans whose calls are known only from a later history, which gives their order.
        postponed: list[Placed] = []
        for span, place in spans:
            while agents and agents[-1][0].end <= span.start:
                self._add_outcome(*agents.pop())
            if span.kind == "tool":
                call = span.input[0]
                if call.call_id and call.call_id in in_histories and not self.has_call(call, place):
                    postponed.append((span, place))
                else:
                    self._add_execution(span, place)
                continue
            self._add_input(span, place)
            if span.kind == "agent":
                agents.append((span, place))
            else:
                self._add_outcome(span, place)
        for execution in postponed:
            self._add_execution(*execution)
        for agent in reversed(agents):
            self._add_outcome(*agent)

    def _add_input(self, span: Span, place: Place) -> None:
        """A history holds something new where it has more of a thing than the trace has."""
        times: Counter[Key] = Counter()
        open_calls: dict[Key, deque[Entry]] = defaultdict(deque)
        said = [part for part in span.input if part.kind != "system"]
        for part in span.input:
            key = _key(part, place)
            if part.kind == "result":
                self._add_result(part, span, place, open_calls[key])
                continue
            times[key] += 1
            alike = self._alike[key].entries
            is_question = part.kind == "user" and part is said[-1]
            if len(alike) < times[key] or (is_question and self._is_said_again(said, span, place)):
                entry = self._add(part, span, place, from_history=not is_question)
            else:
                entry = alike[times[key] - 1]
            if part.kind == "call":
                open_calls[key].append(entry)
                # A result with neither an ID nor a name answers the latest call.
                open_calls[place.within, "tool", ""] = open_calls[key]

    def _is_said_again(self, said: list[Part], span: Span, place: Place) -> bool:
        """A history that is shortened, or not sent at all, hides that "yes" is a second "yes"."""
        alike = self._alike[_key(said[-1], place)]
        if alike.covering(span):
            return False
        earlier = alike.last_in_run.get(span.run)
        if earlier is None or len(said) == 1:
            return earlier is None
        preceding = self._alike[_key(said[-2], place)].last_before(span)
        return preceding is not None and preceding.position > earlier.position

    def _add_result(self, part: Part, span: Span, place: Place, calls: deque[Entry]) -> None:
        alike = self._alike[_key(part, place)].entries
        if calls:
            entry = calls.popleft()
        elif alike:
            entry = alike[-1]
        else:
            call = Part(kind="call", name=part.name, call_id=part.call_id)
            entry = self._add(call, span, place, from_history=True)
        self._complete(entry, part.text, failed=reads_as_error(part.text))

    def _add_outcome(self, span: Span, place: Place) -> None:
        times: Counter[Key] = Counter()
        for part in span.output:
            key = _key(part, place)
            if part.kind == "result":
                self._add_result(part, span, place, deque())
                continue
            if part.kind == "system" and self._alike[key].entries:
                continue
            known = self._alike[key].covering(span, skip=times[key])
            times[key] += 1
            entry = known or self._add(part, span, place)
            if part.kind == "call" and (execution := self._execution_of(part, span, place)):
                self._add_execution(*execution, entry)
        # An exception is recorded on every span that it passes through.
        if span.error and not self._failures[span.error].covering(span):
            step = NewStep(kind="system", text=span.error, error=True, depth=place.depth)
            self._append(step, _origin(span, place))

    def _execution_of(self, call: Part, asking: Span, place: Place) -> Placed | None:
        """A tool's span may lack the call's ID, and is then known by the tool's name."""
        for key in (_key(call, place), (place.within, "tool", call.name)):
            waiting = self._executions[key]
            while waiting and waiting[0][0].start < asking.start:
                waiting.popleft()
            if waiting:
                return waiting.popleft()
        return None

    def _add_execution(self, span: Span, place: Place, entry: Entry | None = None) -> None:
        if span.span_id in self._visited:
            return
        self._visited.add(span.span_id)
        call, result = span.input[0], "".join(part.text for part in span.output)
        entry = entry or self._step_of(call, span, place)
        entry = entry or self._add(call, span, place, from_history=True)
        entry.step.text = entry.step.text or call.text
        self._complete(
            entry, result or span.error, failed=bool(span.error) or reads_as_error(result)
        )
        if entry.origin and entry.origin.executed_by != span.span_id:
            entry.origin.executed_by = span.span_id
            self.changed.add(entry.position)
        if span.error:
            self._failures[span.error].add(entry)
        self._visit_all(span.span_id)

    def _step_of(self, call: Part, span: Span, place: Place) -> Entry | None:
        """For a tool's span that did not come with the model's call that asked for it."""
        if span.span_id in self._executed:
            return self._executed[span.span_id]
        alike = self._alike[_key(call, place)]
        for entry in (alike.last_before(span), alike.covering(span)):
            if entry and entry.origin and not entry.origin.executed_by:
                return entry
        return None

    def _complete(self, entry: Entry, output: str, *, failed: bool) -> None:
        step = entry.step
        if (output and not step.output) or (failed and not step.error):
            step.output, step.error = step.output or output, step.error or failed
            self.changed.add(entry.position)

    def _add(self, part: Part, span: Span, place: Place, *, from_history: bool = False) -> Entry:
        if part.kind == "call" or part.kind == "result":
            step = NewStep(kind="tool", name=part.name or None, text=part.text, depth=place.depth)
        else:
            step = NewStep(kind=part.kind, text=part.text, depth=place.depth)
        return self._append(step, _origin(span, place, part.call_id, from_history))

    def _append(self, step: NewStep, origin: Origin | None) -> Entry:
        entry = Entry(len(self.entries), step, origin)
        self.entries.append(entry)
        within = origin.within if origin else ""
        if step.error:
            self._failures[step.output or step.text].add(entry)
        if step.kind != "tool":
            self._alike[within, step.kind, step.text.strip()].add(entry)
        elif origin:
            self._alike[within, "tool", step.name or ""].add(entry)
            if origin.call_id:
                self._alike[within, "call", origin.call_id].add(entry)
        return entry


def _key(part: Part, place: Place) -> Key:
    if part.kind not in ("call", "result"):
        return place.within, part.kind, part.text.strip()
    return (
        (place.within, "call", part.call_id) if part.call_id else (place.within, "tool", part.name)
    )


def _origin(span: Span, place: Place, call_id: str = "", from_history: bool = False) -> Origin:
    return Origin(span.run, span.span_id, span.start, span.end, place.within, call_id, from_history)
