"""Keeping the data of a prompt within the room that the model's context leaves for it."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from sovara_wire import codec
from sovara_wire.errors import ModelFailed

T = TypeVar("T")
_SHORTEST = 100


def size(data: object) -> int:
    """In characters of JSON, as the model is sent it."""
    return len(codec.encode(data).decode())


def first_that_fit(items: Iterable[T], room: int) -> list[T]:
    kept = []
    for item in items:
        room -= size(item) + len(",")
        if room < 0:
            break
        kept.append(item)
    return kept


def shortened(build: Callable[[int], T], length: int, room: int) -> T:
    """`build(length)`, with a smaller length until it fits."""
    data = build(length)
    while size(data) > room and length > _SHORTEST:
        length = length * 3 // 4
        data = build(length)
    return fitting(data, room)


def fitting(data: T, room: int) -> T:
    """Refuses what is too large, since some servers would cut it without a word."""
    if size(data) > room:
        raise ModelFailed(
            f"The prompt needs {size(data):,} characters of data, and the model's context has "
            f"room for {room:,}.",
            hint="Give the model a larger context, and set the server's model_context to the same.",
        )
    return data
