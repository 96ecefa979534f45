"""Whether a tool call goes ahead. It reads no database and no clock.

A host may issue several calls from one reply of the model, which reads no result until all have
returned. So a pause counts only once there is a sign that the model has read it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from sovara_server.deliveries.memory import Refused
from sovara_server.search.firing import Cause
from sovara_wire.lessons import Enforce, Lesson
from sovara_wire.retrieval import Refusal

# Calls from one reply follow each other within milliseconds, and a model takes seconds to reply.
SAME_TURN_SECONDS = 2.0
# Hosts end a hook by then, so a call that seems older than this comes from a clock that was reset.
_LONGEST_HOOK_SECONDS = 10.0


class ToolCall(NamedTuple):
    request_id: str
    name: str
    action: str
    """The same for two calls that do the same."""
    turn: str | None
    began_at: float
    can_refuse: bool
    is_prompt: bool = False


class Concern(NamedTuple):
    """A lesson whose triggers the call fired."""

    version: str
    enforce: Enforce
    causes: frozenset[Cause]
    seen: bool
    """Whether it was in the model's context before this turn, as far as deliveries tell."""


class Decision(NamedTuple):
    blocking: list[str]
    pausing: list[str]

    @property
    def refusal(self) -> Refusal | None:
        if self.blocking:
            return "block"
        return "pause" if self.pausing else None


def causes_that_refuse(lesson: Lesson, causes: frozenset[Cause]) -> frozenset[Cause]:
    """Beside content triggers, file triggers only say where to look."""
    return causes - {"change"} if lesson.triggers.content else causes


def decide(call: ToolCall, concerns: Sequence[Concern], refused: Sequence[Refused]) -> Decision:
    """Which lessons refuse the call. `refused` is as `with_shown_marked` leaves it.

    - A read, a keyword, an `inform` lesson, and a call that can't be refused never refuse.
    - A `block` lesson refuses each command, content or change that fires it.
    - If its pattern matches only across separate commands, it pauses instead.
    - A command or content trigger pauses even if its lesson was seen, and a change only if not.
    - An always-on lesson that has not arrived pauses a change too, and never blocks it.
    - Until a lesson's pause has been shown, every call that fires it is held.
    - After that the lesson never pauses again, so a repeated call goes through.
    """
    if not call.can_refuse:
        return Decision([], [])
    done = {version for each in refused if each.shown for version in each.paused_for}
    unread = unread_versions(refused)
    blocking, pausing = [], []
    for concern in concerns:
        is_direct = not concern.causes.isdisjoint(("command", "content"))
        is_fired = is_direct or "change" in concern.causes
        if concern.enforce == "inform" or not (is_fired or "standing" in concern.causes):
            continue
        is_doubtful = "across_commands" in concern.causes
        is_doubtful &= concern.causes.isdisjoint(("content", "change"))
        if concern.enforce == "block" and is_fired and not is_doubtful:
            blocking.append(concern.version)
        elif concern.version not in done:
            is_unseen = not concern.seen or concern.version in unread
            if is_direct or is_unseen:
                pausing.append(concern.version)
    return Decision(blocking, pausing)


def unread_versions(refused: Sequence[Refused]) -> set[str]:
    return {version for each in refused if not each.shown for version in each.carried}


def with_shown_marked(call: ToolCall, refused: Sequence[Refused]) -> list[Refused]:
    """The earlier refusals, with those marked that this call proves the model to have read."""
    latest = max((each.at for each in refused), default=0)
    was_quiet = abs(call.began_at - latest) > SAME_TURN_SECONDS
    return [
        replace(each, shown=True) if not each.shown and _was_read(each, call, was_quiet) else each
        for each in refused
    ]


def _was_read(refusal: Refused, call: ToolCall, was_quiet: bool) -> bool:
    if 0 < refusal.at - call.began_at < _LONGEST_HOOK_SECONDS:
        return False
    if call.is_prompt:
        return True
    if not call.can_refuse:
        return False
    # Before the turn is compared, so that a host that misreports turns can't pause for ever.
    if call.action == refusal.action:
        return True
    if call.turn and refusal.turn:
        return call.turn != refusal.turn
    return was_quiet
