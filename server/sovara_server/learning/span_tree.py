"""What a span's ancestors say of it: its conversation, its depth, and whether it can be placed."""

from typing import NamedTuple

from sovara_server.store.spans import Link
from sovara_wire.traces import DEEPEST


class Place(NamedTuple):
    has_root: bool = False
    """Every span between it and a root has arrived."""
    conversation: str | None = None
    """The outermost, since a framework may make one up for each agent that a tool calls."""
    within: str = ""
    """The span of the tool inside which it ran, if any."""
    depth: int = 0


def places(links: dict[str, Link]) -> dict[str, Place]:
    """Of every span of one run. A loop of parents counts as a missing parent."""
    found: dict[str, Place] = {}
    for link in links.values():
        chain: dict[str, Link] = {}
        next_up: Link | None = link
        while next_up and next_up.span_id not in found and next_up.span_id not in chain:
            chain[next_up.span_id] = next_up
            next_up = links.get(next_up.parent_id or "")
        for each in reversed(chain.values()):
            parent = each.parent_id or ""
            above = found.get(parent, Place())
            within, depth = above.within, above.depth
            if parent in found and links[parent].kind == "tool" and depth < DEEPEST:
                within, depth = parent, depth + 1
            conversation = above.conversation or each.conversation
            found[each.span_id] = Place(above.has_root or each.is_root, conversation, within, depth)
    return found


def retold(links: dict[str, Link]) -> set[str]:
    """The spans whose messages are also in a model's call somewhere inside them."""
    found: set[str] = set()
    for link in links.values():
        if link.kind in ("model", "events") and link.has_text:
            above = links.get(link.parent_id or "")
            while above and above.span_id not in found and above.kind != "tool":
                found.add(above.span_id)
                above = links.get(above.parent_id or "")
    return found


def trace_ids(run: str, placed: dict[str, Place]) -> dict[str, str]:
    """A span outside any conversation joins its run's, if the run has just one."""
    named = {place.conversation for place in placed.values() if place.conversation}
    usual = named.pop() if len(named) == 1 else run
    return {key: place.conversation or usual for key, place in placed.items()}
