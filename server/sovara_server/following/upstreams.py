"""The tokens with which callers have asked for one copy. They are kept in memory alone."""

from typing import TypeVar

from sovara_wire.errors import SovaraError
from sovara_wire.following import Upstream

T = TypeVar("T")
_MOST_TOKENS = 4


class Upstreams:
    """There are several, so that one caller's stale token costs the others nothing.

    It has no lock of its own.
    """

    def __init__(self) -> None:
        # Both are by token, with the latest last.
        self._usable: dict[str, Upstream] = {}
        self._refusals: dict[str, SovaraError] = {}

    @property
    def latest(self) -> Upstream | None:
        return next(reversed(self._usable.values()), None)

    def has(self, token: str) -> bool:
        return token in self._usable

    def refusal(self, token: str) -> SovaraError | None:
        return self._refusals.get(token)

    def add(self, upstream: Upstream) -> None:
        """A token that was refused is tried again, and counts as refused until it is accepted."""
        _put_last(self._usable, upstream.token, upstream)

    def note_accepted(self, token: str) -> None:
        self._refusals.pop(token, None)

    def note_refused(self, token: str, refusal: SovaraError) -> None:
        self._usable.pop(token, None)
        _put_last(self._refusals, token, refusal)


def _put_last(by_token: dict[str, T], token: str, value: T) -> None:
    by_token.pop(token, None)
    by_token[token] = value
    if len(by_token) > _MOST_TOKENS:
        del by_token[next(iter(by_token))]
