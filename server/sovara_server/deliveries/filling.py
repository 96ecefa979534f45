"""Filling one reply of the hook with lessons, in parts where one is longer than a reply."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from sovara_server.search import prompt
from sovara_wire.retrieval import Hit

# A part that is shorter than this isn't worth its heading.
_LEAST_PART_BYTES = 1_000


class Offer(NamedTuple):
    hit: Hit
    """With the whole of its content."""
    span: range
    """The characters of the content to send."""
    part: int = 1


def fill(offers: Sequence[Offer], room: int, most: int) -> list[Offer]:
    """Those that fit in `room` bytes, in order, each with just the content that is sent.

    The first always gets in, so a session that keeps asking receives everything. Bytes are
    counted because some hosts limit tokens, and other scripts cost more of them for each letter.
    """
    sent: list[Offer] = []
    left = room
    for offer in offers:
        if len(sent) == most:
            break
        if sent and left < min(len(offer.span), _LEAST_PART_BYTES):
            continue
        piece = _piece(offer, len(offer.span))
        needed = size(piece.hit)
        if needed > room and (not sent or left >= _LEAST_PART_BYTES):
            piece = _first_part(offer, left)
            needed = size(piece.hit)
        if needed <= left or not sent:
            sent.append(piece)
            left -= needed
    return sent


def size(hit: Hit) -> int:
    return len(prompt.entry(hit).encode())


def _piece(offer: Offer, length: int) -> Offer:
    content, span = str(offer.hit.content), offer.span[:length]
    hit = offer.hit
    if len(span) < len(content):
        text = content[span.start : span.stop]
        hit = replace(hit, content=text, part=offer.part, truncated=span.stop < len(content))
    return Offer(hit, span, offer.part)


def _first_part(offer: Offer, room: int) -> Offer:
    """As much as fits, up to the end of a paragraph, a line, a sentence or a word."""
    length = min(len(offer.span), room)
    while length > 1 and (needed := size(_piece(offer, length).hit)) > room:
        length = max(length * room // needed, 1)
    text = str(offer.hit.content)[offer.span.start :][:length]
    for ending in ("\n\n", "\n", ". ", " "):
        if (place := text.rfind(ending)) > length // 2:
            return _piece(offer, place + len(ending))
    return _piece(offer, length)
