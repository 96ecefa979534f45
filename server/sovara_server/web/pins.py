"""Which revision and title of a proposal, and which revision of production, a reviewer has seen.

The page's address holds them, for reloading, Back and each tab. A cookie holds them too, for
coming back by another way. Neither moves on until the reviewer accepts what is new.
"""

from dataclasses import dataclass
from itertools import pairwise

from sovara_server.corpus import ids
from sovara_server.corpus.validation import digest_id
from sovara_server.proposals import lifecycle
from sovara_server.web import security
from sovara_server.web.visit import Visit
from sovara_wire import limits
from sovara_wire.edits import Saved
from sovara_wire.proposals import Diff, Proposal

ACCEPT = "accept-"
_FIELDS = ("revision", "production", "title_hash")
# Each takes 68 bytes, and the cookie goes with every request.
_MOST_PROPOSALS = 40


@dataclass(frozen=True)
class Pin:
    revision: str
    production: str
    title_hash: str
    """A new title makes no new revision, yet it goes into history."""

    def __str__(self) -> str:
        return f"{self.revision}.{self.production}.{self.title_hash}"

    @property
    def accept_field(self) -> str:
        """In the name and not the value, since a browser restores a tick by its name."""
        return f"{ACCEPT}{self}"


def current(proposal: Proposal | Diff) -> Pin:
    return Pin(proposal.revision_id, proposal.production_revision_id, digest_id(proposal.title))


def in_address(visit: Visit) -> Pin | None:
    return _parse(visit.query("seen"))


def remembered(visit: Visit, proposal_id: str) -> Pin | None:
    return _all_remembered(_cookie(visit)).get(proposal_id)


def remember(visit: Visit, proposal_id: str, pin: Pin) -> None:
    cookie = _cookie(visit)
    entries = [f"{key}.{old}" for key, old in _all_remembered(cookie).items() if key != proposal_id]
    cookie.set("-".join([*entries, f"{proposal_id}.{pin}"][-_MOST_PROPOSALS:]))


def after_own_edit(visit: Visit, pin: Pin, edit: Saved | Proposal) -> Pin:
    """The pin moves over an edit just made in this browser, but never over one made before it."""
    events = visit.ask(lifecycle.timeline, proposal=edit.proposal_id).events
    revisions = list(dict.fromkeys(event.revision_id for event in events))
    if (pin.revision, edit.revision_id) not in pairwise(revisions):
        return pin
    title_hash = pin.title_hash
    for event in events:
        # An automatic title follows a drop, and a proposal with none takes that of its next edit.
        names_it = event.kind == "edited" and title_hash == digest_id(lifecycle.UNTITLED)
        if event.revision_id == edit.revision_id and (names_it or event.kind == "retitled"):
            title_hash = digest_id((event.body or lifecycle.UNTITLED)[: limits.TITLE])
    return Pin(edit.revision_id, pin.production, title_hash)


def go_to_own_edit(visit: Visit, saved: Saved) -> None:
    if saved.proposal_id is not None and (pin := remembered(visit, saved.proposal_id)):
        remember(visit, saved.proposal_id, after_own_edit(visit, pin, saved))
    visit.go_to_proposal(saved)


def outdated(visit: Visit, proposal: Diff) -> list[Pin]:
    """Every pin that is behind. One is enough, so a link from someone else accepts nothing."""
    posted = _parse(".".join(visit.form.get(name, "") for name in _FIELDS))
    known = (posted, in_address(visit), remembered(visit, proposal.proposal_id))
    return [pin for pin in known if pin is not None and pin != current(proposal)]


def submitted(visit: Visit) -> Pin:
    """What the form's box accepted, or else what was first shown."""
    pin = Pin(*map(visit.field, _FIELDS))
    for name in visit.form:
        if name.startswith(ACCEPT):
            pin = _parse(name.removeprefix(ACCEPT)) or pin
    return pin


def _cookie(visit: Visit) -> security.Cookie:
    return visit.cookie("seen")


def _all_remembered(cookie: security.Cookie) -> dict[str, Pin]:
    entries = (entry.partition(".") for entry in cookie.value.split("-"))
    return {key: pin for key, _, text in entries if ids.is_whole(key) and (pin := _parse(text))}


def _parse(text: str) -> Pin | None:
    parts = text.split(".")
    return Pin(*parts) if len(parts) == len(_FIELDS) and all(map(ids.is_whole, parts)) else None
