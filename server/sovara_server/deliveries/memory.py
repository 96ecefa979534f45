"""What the server remembers of a hook's session, beside the lessons that it received.

It holds no prompt, command or written text.
"""

from msgspec import Struct
from msgspec.structs import replace

from sovara_server.corpus.hashes import wording_hash
from sovara_wire.lessons import Lesson
from sovara_wire.retrieval import CheckoutState


def version_of(lesson: Lesson) -> str:
    """Names one wording of a lesson. A session meets a new wording as a new lesson."""
    return lesson.lesson_id + wording_hash(lesson)[:6].hex()


class Refused(Struct, frozen=True, array_like=True):
    """A call that was paused or blocked."""

    request_id: str
    call_name: str
    action: str
    turn: str | None
    at: float
    paused_for: tuple[str, ...] = ()
    """The versions that it was paused for, and that the session then had in full."""
    carried: tuple[str, ...] = ()
    """The versions that first arrived in its reason."""
    shown: bool = False
    """Whether the model is known to have read the reason."""


class Part(Struct, frozen=True, array_like=True):
    """Some characters of a long lesson's content, which a request sent."""

    start: int
    end: int
    request_id: str


class Waiting(Struct, frozen=True, array_like=True):
    matched: str
    sent_by: str | None = None
    """The request that sent it in the end. If that is abandoned, the lesson waits again."""


class Memory(Struct, kw_only=True, omit_defaults=True):
    refused: list[Refused] = []
    waiting: dict[str, Waiting] = {}
    """By lesson ID, in the order in which they are due."""
    parts: dict[str, list[Part]] = {}
    """By version."""
    states: dict[str, CheckoutState] = {}
    """By version: what the checkout last said of an imported lesson."""
    turn: str | None = None
    sent_in_turn: list[str] = []
    """Versions that the model can't have read before it made that turn's calls."""

    def without(self, request_ids: list[str]) -> "Memory":
        """A copy, as if those requests' answers had never been sent."""
        return replace(
            self,
            refused=[each for each in self.refused if each.request_id not in request_ids],
            waiting={
                key: Waiting(each.matched) if each.sent_by in request_ids else each
                for key, each in self.waiting.items()
            },
            parts={
                version: [part for part in parts if part.request_id not in request_ids]
                for version, parts in self.parts.items()
            },
            states=dict(self.states),
        )

    def unsent(self, lesson: Lesson, version: str) -> tuple[int, range]:
        """The number of its next part, and the first stretch of its content that was not sent."""
        parts, start = sorted(self.parts.get(version, ()), key=lambda part: part.start), 0
        for number, part in enumerate(parts, 1):
            if part.start > start:
                return number, range(start, part.start)
            start = part.end
        return len(parts) + 1, range(start, len(lesson.content))
