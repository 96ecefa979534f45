"""Telling by their times which of a trace's equal steps a span is about."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from sovara_server.store.spans import Origin
from sovara_wire.spans import Span
from sovara_wire.traces import NewStep


@dataclass
class Entry:
    position: int
    step: NewStep
    origin: Origin | None
    """None for a step that did not come from a span."""


class Alike:
    """Steps with the same text, or calls with the same ID."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.last_in_run: dict[str, Entry] = {}
        self._by_end: list[tuple[Origin, Entry]] = []
        self._recorded_by_hand: list[Entry] = []

    def add(self, entry: Entry) -> None:
        self.entries.append(entry)
        if entry.origin is None:
            self._recorded_by_hand.append(entry)
        else:
            self.last_in_run[entry.origin.run] = entry
            insort(self._by_end, (entry.origin, entry), key=_end)

    def covering(self, span: Span, *, skip: int = 0) -> Entry | None:
        """One that can be what the span did: it was seen meanwhile, or in a later history."""
        return next(islice(self._covering(span), skip, None), None)

    def last_before(self, span: Span) -> Entry | None:
        count = bisect_right(self._by_end, span.start, key=_end)
        return self._by_end[count - 1][1] if count else None

    def _covering(self, span: Span) -> Iterator[Entry]:
        for index in range(bisect_left(self._by_end, span.start, key=_end), len(self._by_end)):
            seen, entry = self._by_end[index]
            is_its_own = (seen.run, seen.span_id) == (span.run, span.span_id)
            is_about_it = seen.end > span.start and (seen.from_history or seen.start < span.end)
            if is_its_own or is_about_it:
                yield entry
        yield from self._recorded_by_hand


def _end(pair: tuple[Origin, Entry]) -> int:
    return pair[0].end
