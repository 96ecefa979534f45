"""What the server remembers of a hook's session, beside the lessons that it received.

It holds no prompt, command or written text.
"""

from collections.abc import Container

from msgspec import Struct
from msgspec.structs import replace

from sovara_server.corpus.hashes import wording_hash
from sovara_wire.lessons import Lesson


def version_of(lesson: Lesson) -> str:
    """To a session, a new wording is a new lesson, and two lessons with one wording are one."""
    return wording_hash(lesson).hex()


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
    is_last: bool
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
    loaded: set[str] = set()
    """Versions that the host has loaded from a rule file."""
    held_back: set[str] = set()
    """IDs of lessons whose text was gone from the checkout, or that the host loads later."""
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
            loaded=set(self.loaded),
            held_back=set(self.held_back),
        )

    def forget_parts_unless(self, received: Container[str]) -> None:
        """A long lesson that was replaced or withdrawn after its last part starts again."""
        self.parts = {
            version: parts
            for version, parts in self.parts.items()
            if version in received or not any(part.is_last for part in parts)
        }

    def unsent(self, lesson: Lesson, version: str) -> tuple[int, range]:
        """The number of its next part, and the first stretch of its content that was not sent."""
        parts, start = sorted(self.parts.get(version, ()), key=lambda part: part.start), 0
        for number, part in enumerate(parts, 1):
            if part.start > start:
                return number, range(start, part.start)
            start = part.end
        return len(parts) + 1, range(start, len(lesson.content))
