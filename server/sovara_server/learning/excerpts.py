"""One run, fitted to the room that a model has for it.

All steps are shown whole if they fit. Otherwise they are shortened, the bulky results of little
rank first. Only when even the shortest forms don't fit are steps left out, and then they are named.
"""

from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from itertools import groupby
from typing import Any

from sovara_server.learning.runs import Run
from sovara_server.learning.shortening import identifiers, shorten
from sovara_server.learning.step_ranking import CONTEXT, DECISIVE, FAILED, rank_steps
from sovara_wire import codec

# A step's room is a scale times a weight for its rank. At the last scale, every step is whole.
_SCALES = [round(25 * 1.25**power) for power in range(37)]
# At this one, every message is whole, and a result of the lowest rank has about 800 characters.
_AMPLE_SCALE = 2_400
_MOST_RESULT_WEIGHT = 14
_LEAST_MESSAGE_WEIGHT = 8
_GROUND_TRUTH_WEIGHT = 30
_STEP_FIELDS = ("step", "kind", "name", "text", "output", "error", "feedback")


def size_of(data: object) -> int:
    """In bytes of JSON, since other scripts cost a model more for each letter."""
    return len(codec.encode(data))


class Excerpt:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._ranks = rank_steps(run)
        self._by_rank = sorted(run.steps, key=lambda at: (-self._ranks[at], -at))
        decisive = (run.steps[at].text for at in run.steps if self._ranks[at] >= DECISIVE)
        self._wanted = identifiers(" ".join([run.trace.groundtruth or "", *decisive]))

    @cached_property
    def key_positions(self) -> list[int]:
        """The steps around each failure and correction, the likeliest first."""
        return [at for at in self._by_rank if self._ranks[at] >= CONTEXT]

    def ample_size(self, stand_ins: Mapping[int, str]) -> int:
        """The room in which it loses only parts of results that nothing points to."""
        return size_of(self._shown(self._by_rank, _AMPLE_SCALE, stand_ins))

    def within(self, room: int, stand_ins: Mapping[int, str]) -> dict[str, Any]:
        """`stand_ins` has texts to show in place of some steps' own. At least one step is shown."""

        def largest(choices: list[int], build: Callable[[int], dict[str, Any]]) -> int | None:
            too_large = bisect_left(choices, True, key=lambda each: size_of(build(each)) > room)
            return choices[too_large - 1] if too_large else None

        def every_step(scale: int) -> dict[str, Any]:
            return self._shown(self._by_rank, scale, stand_ins)

        def best_steps(count: int) -> dict[str, Any]:
            return self._shown(self._by_rank[:count], _SCALES[0], stand_ins)

        if scale := largest(_SCALES, every_step):
            return every_step(scale)
        return best_steps(largest(list(range(1, len(self._by_rank))), best_steps) or 1)

    def _shown(
        self, positions: Collection[int], scale: int, stand_ins: Mapping[int, str]
    ) -> dict[str, Any]:
        trace = self.run.trace
        truth = trace.groundtruth
        shown = {
            "trace_id": trace.trace_id,
            "label": trace.label,
            "groundtruth": truth and shorten(truth, scale * _GROUND_TRUTH_WEIGHT),
            "steps": [self._step(at, scale, stand_ins.get(at)) for at in sorted(positions)],
        }
        if len(positions) < trace.step_count:
            shown["steps_left_out"] = self._left_out(positions)
        return shown

    def _step(self, position: int, scale: int, stand_in: str | None) -> dict[str, Any]:
        step, rank = self.run.steps[position], self._ranks[position]
        for_result = round(scale * min(rank * rank / 3, _MOST_RESULT_WEIGHT))
        for_text = scale * max(2 * rank, _LEAST_MESSAGE_WEIGHT)
        if step.kind == "retrieval":
            # Its text repeats the conversation.
            for_text = for_result
        elif step.kind == "tool" and DECISIVE <= rank < FAILED:
            # What was called matters more than the answer, which mostly repeats it.
            for_result //= 3
        fields = {name: getattr(step, name) for name in _STEP_FIELDS}
        fields["text"] = shorten(stand_in or step.text, for_text, self._wanted)
        fields["output"] = shorten(step.output, for_result, self._wanted)
        return {key: value for key, value in fields.items() if value}

    def _left_out(self, shown: Collection[int]) -> str:
        """Such as "2-5, 9"."""
        steps, total, kept = self.run.steps, self.run.trace.step_count, set(shown)
        if len(steps) < total:
            # Some were not even read, so their numbers are not known here.
            return f"{total - len(kept)} of {total}, wherever the numbers skip"
        spans = []
        for is_shown, positions in groupby(steps, key=kept.__contains__):
            if not is_shown:
                first, *rest = (steps[at].step for at in positions)
                spans.append(f"{first}-{rest[-1]}" if rest else first)
        return ", ".join(spans)
