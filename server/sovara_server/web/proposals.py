"""The inbox, and one proposal with all that can be done to it."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise, takewhile
from typing import Any

from sovara_server.access.call import ProjectCall
from sovara_server.lessons import reading
from sovara_server.proposals import lifecycle, lookup, publishing
from sovara_server.review import reviewing, running_cases
from sovara_server.web import conflicts, jobs, pins
from sovara_server.web.visit import Visit
from sovara_wire.changes import Publication
from sovara_wire.errors import StaleRevision
from sovara_wire.proposals import Event

_INBOX_SIZE = 25
_MOST_CHANGES_SHOWN = 10


def show_inbox(visit: Visit) -> None:
    status, cursor = visit.query("status") or "open", visit.query("cursor") or None
    found = visit.ask(lifecycle.list_proposals, status=status, cursor=cursor, limit=_INBOX_SIZE)
    rows = [visit.ask(lifecycle.show_proposal, proposal=row.proposal_id) for row in found.proposals]
    visit.render("inbox", status=status, proposals=rows, cursor=found.next_cursor)


def show(visit: Visit, proposal: str) -> None:
    found = visit.ask(lifecycle.show_proposal, proposal=proposal)
    key = found.proposal_id
    if found.status != "applied" and visit.req.method == "GET":
        addressed, remembered = pins.in_address(visit), pins.remembered(visit, key)
        first = remembered or addressed or pins.current(found)
        pins.remember(visit, key, first)
        if addressed is None:
            return visit.go(visit.here(seen=first))
    diff = visit.ask(publishing.diff, proposal=key)
    events = visit.ask(lifecycle.timeline, proposal=key).events
    is_own, outdated = _is_own(visit, key), pins.outdated(visit, diff)
    may_decide = visit.can("apply")
    if diff.conflicts:
        may_decide = visit.can("resolve") and is_own
    shows_changes = outdated and may_decide and diff.status == "open"
    return visit.render(
        "proposal",
        proposal=found,
        diff=diff,
        kinds=Counter(change.kind for change in diff.changes),
        events=events[::-1],
        is_own=is_own,
        shown=pins.current(diff),
        pin=outdated[0] if outdated else pins.current(diff),
        news=_changes_since(visit, outdated, events) if shows_changes else None,
        is_renamed=any(pin.title_hash != pins.current(diff).title_hash for pin in outdated),
        field_name=conflicts.field_name,
        unplaced=conflicts.unplaced(visit, diff.conflicts),
    )


def _is_own(visit: Visit, proposal_id: str) -> bool:
    assert isinstance(visit.call, ProjectCall)
    with visit.call.read() as (connection, project):
        found = lookup.find_proposal(connection, project, proposal_id)
    return visit.call.caller.owns(found.author_id)


def _changes_since(visit: Visit, outdated: list[pins.Pin], events: list[Event]) -> dict[str, Any]:
    """The edits and publications since the oldest of the pins, newest first."""
    edits = [now for before, now in pairwise(events) if now.revision_id != before.revision_id]
    latest = visit.ask(reading.list_history, limit=_MOST_CHANGES_SHOWN + 1).publications
    edited = max((_since(pin.revision, edits[::-1]) for pin in outdated), key=len)
    published = max((_since(pin.production, latest) for pin in outdated), key=len)
    return {
        "events": edited[:_MOST_CHANGES_SHOWN],
        "publications": published[:_MOST_CHANGES_SHOWN],
        "has_more": max(len(edited), len(published)) > _MOST_CHANGES_SHOWN,
    }


def _since(
    revision_id: str, newest_first: Sequence[Event | Publication]
) -> list[Event | Publication]:
    return list(takewhile(lambda entry: entry.revision_id != revision_id, newest_first))


def _act_and_return(
    visit: Visit, service: Callable[..., Any], proposal: str, **fields: Any
) -> None:
    done = visit.ask(service, proposal=proposal, **fields)
    address = visit.url("proposals", done.proposal_id, seen=pins.in_address(visit))
    visit.go(address + ("#activity" if "body" in fields else ""))


def _guards(visit: Visit, proposal: str) -> dict[str, str]:
    """The revisions that a decision is pinned to. A title that was not accepted is refused."""
    pin, found = pins.submitted(visit), visit.ask(lifecycle.show_proposal, proposal=proposal)
    if pin.title_hash != pins.current(found).title_hash:
        raise StaleRevision("The proposal has a new title; nothing was changed.")
    return {"expected_revision": pin.revision, "expected_production": pin.production}


def _apply(visit: Visit, proposal: str) -> None:
    _act_and_return(visit, publishing.apply, proposal, **_guards(visit, proposal))


def _resolve(visit: Visit, proposal: str) -> None:
    listed = visit.ask(publishing.conflicts, proposal=proposal).conflicts
    resolved = visit.ask(
        publishing.resolve,
        proposal=proposal,
        resolutions=conflicts.chosen(visit, listed),
        take=visit.form.get("take"),
        allow_secret=visit.allows_secret,
        **_guards(visit, proposal),
    )
    # The new revision is the reviewer's own work on what they had accepted.
    pins.remember(visit, resolved.proposal_id, pins.current(resolved))
    visit.go(visit.url("proposals", resolved.proposal_id, seen=pins.current(resolved)))


def _close(visit: Visit, proposal: str) -> None:
    fields = {"reason": visit.field("reason").strip() or None, "allow_secret": visit.allows_secret}
    _act_and_return(
        visit, lifecycle.close, proposal, expected_revision=visit.field("on_screen"), **fields
    )


def _reopen(visit: Visit, proposal: str) -> None:
    _act_and_return(visit, lifecycle.reopen, proposal)


def _comment(visit: Visit, proposal: str) -> None:
    body = visit.field("body")
    _act_and_return(visit, lifecycle.comment, proposal, body=body, allow_secret=visit.allows_secret)


def _review(visit: Visit, proposal: str) -> None:
    jobs.follow(visit, visit.ask(reviewing.review, proposal=proposal), proposal)


def _test(visit: Visit, proposal: str) -> None:
    jobs.follow(visit, visit.ask(running_cases.test, proposal=proposal), proposal)


ACTIONS = {
    "apply": _apply,
    "resolve": _resolve,
    "close": _close,
    "reopen": _reopen,
    "comment": _comment,
    "review": _review,
    "test": _test,
}
