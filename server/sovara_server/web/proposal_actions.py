"""What the buttons on a proposal's page do. Each comes back to its place, with what was typed."""

from dataclasses import replace

from sovara_server.proposals import approving, dropping, lifecycle, publishing
from sovara_server.review import reviewing, running_cases
from sovara_server.trials import lifecycle as trials
from sovara_server.web import conflicts, destinations, form_words, jobs, pins, proposal_form
from sovara_server.web.visit import Visit
from sovara_wire.errors import Invalid, StaleRevision
from sovara_wire.trials import typed_share


def _go_back(visit: Visit, kept: str | None, anchor: str = "", **changes: object) -> None:
    visit.go(visit.here(kept=kept, **changes) + (f"#{anchor}" if anchor else ""))


def _move_pin(visit: Visit, proposal_id: str, pin: pins.Pin, kept: str | None, anchor: str) -> None:
    pins.remember(visit, proposal_id, pin)
    _go_back(visit, kept, anchor, seen=pin)


def _guards(visit: Visit, proposal: str) -> dict[str, str]:
    """The revisions that a decision is pinned to. A title that was not accepted is refused."""
    pin, found = pins.submitted(visit), visit.ask(lifecycle.show_proposal, proposal=proposal)
    if pin.title_hash != pins.current(found).title_hash:
        raise StaleRevision("The proposal has a new title; nothing was changed.")
    return {"expected_revision": pin.revision, "expected_production": pin.production}


def _apply(visit: Visit, proposal: str) -> None:
    kept = proposal_form.keep(visit, *proposal_form.QUESTION)
    visit.ask(publishing.apply, proposal=proposal, **_guards(visit, proposal))
    _go_back(visit, kept, "decision")


def _approve(visit: Visit, proposal: str) -> None:
    kept = proposal_form.keep(visit)
    approved = visit.ask(approving.approve, proposal=proposal, **_guards(visit, proposal))
    _move_pin(visit, approved.proposal_id, pins.submitted(visit), kept, "decision")


def _trial(visit: Visit, proposal: str) -> None:
    kept = proposal_form.keep(visit, "share")
    share = typed_share(visit.field("share").strip().removesuffix("%").strip())
    if share is None:
        raise Invalid("The share must be a whole number from 1 to 100.")
    # Otherwise "Change share" would start anew a trial that someone has just stopped.
    running = visit.ask(lifecycle.show_proposal, proposal=proposal).trial
    if visit.field("trial_on_screen") != (running.trial_id if running else ""):
        raise Invalid("A trial has started or ended meanwhile; nothing was changed.")
    trial = visit.ask(trials.run_trial, proposal=proposal, share=share, **_guards(visit, proposal))
    _move_pin(visit, trial.proposal_id, pins.submitted(visit), kept, "trial")


def _stop_trial(visit: Visit, proposal: str) -> None:
    """It has no guard, since stopping must work whatever has changed."""
    kept = proposal_form.keep(visit, "share")
    visit.ask(trials.stop_trial, proposal=proposal)
    _go_back(visit, kept, "trial")


def _resolve(visit: Visit, proposal: str) -> None:
    kept = proposal_form.keep(visit, *conflicts.typed(visit))
    listed = visit.ask(publishing.conflicts, proposal=proposal).conflicts
    resolved = visit.ask(
        publishing.resolve,
        proposal=proposal,
        resolutions=conflicts.chosen(visit, listed),
        take=visit.form.get("take") or None,
        allow_secret=visit.allows_secret,
        **_guards(visit, proposal),
    )
    pin = pins.after_own_edit(visit, pins.submitted(visit), resolved)
    _move_pin(visit, resolved.proposal_id, pin, kept, "changes")


def _drop(visit: Visit, proposal: str) -> None:
    """The button names the lessons, unless they are ticked, and after a slash the place."""
    visit.require(dropping.drop_changes)
    named, _, anchor = visit.subject.partition("/")
    lesson_ids = named.split(",") if named else proposal_form.ticked(visit)
    if not lesson_ids:
        raise Invalid("No change is ticked, so nothing was dropped.")
    kept, pin = proposal_form.keep(visit), pins.submitted(visit)
    saved = visit.ask(
        dropping.drop_changes,
        proposal=proposal,
        lesson_ids=lesson_ids,
        expected_revision=pin.revision,
    )
    assert saved.proposal_id is not None
    place = anchor if anchor.isascii() and anchor.replace("-", "").isalnum() else "changes"
    _move_pin(visit, saved.proposal_id, pins.after_own_edit(visit, pin, saved), kept, place)


def _add(visit: Visit, proposal: str) -> None:
    _open_editor(visit, proposal, "new", path=visit.subject)


def _edit(visit: Visit, proposal: str) -> None:
    _open_editor(visit, proposal, "lessons", visit.subject, "edit")


def _open_editor(visit: Visit, proposal: str, *segments: str, **query: str) -> None:
    destinations.require_editable(visit, proposal)
    visit.go(visit.url(*segments, **query, proposal=proposal, back=proposal_form.keep(visit)))


@form_words.labelled(title="New title")
def _rename(visit: Visit, proposal: str) -> None:
    kept, pin = proposal_form.keep(visit, "new_title"), pins.submitted(visit)
    if "new_title" not in proposal_form.typed(visit):
        return _go_back(visit, kept)
    renamed = visit.ask(
        lifecycle.rename,
        proposal=proposal,
        title=visit.field("new_title"),
        allow_secret=visit.allows_secret,
    )
    pin = replace(pin, title_hash=pins.current(renamed).title_hash)
    return _move_pin(visit, renamed.proposal_id, pin, kept, "")


@form_words.labelled(reason="Reason")
def _close(visit: Visit, proposal: str) -> None:
    kept = proposal_form.keep(visit, "reason", *proposal_form.QUESTION)
    visit.ask(
        lifecycle.close,
        proposal=proposal,
        expected_revision=visit.field("on_screen"),
        reason=visit.field("reason").strip() or None,
        allow_secret=visit.allows_secret,
    )
    _go_back(visit, kept, "decision")


def _reopen(visit: Visit, proposal: str) -> None:
    kept = proposal_form.keep(visit)
    visit.ask(lifecycle.reopen, proposal=proposal)
    _go_back(visit, kept, "decision")


@form_words.labelled(body="Comment")
def _comment(visit: Visit, proposal: str) -> None:
    kept, body = proposal_form.keep(visit, "body"), visit.field("body")
    visit.ask(lifecycle.comment, proposal=proposal, body=body, allow_secret=visit.allows_secret)
    _go_back(visit, kept, "activity", activity=None)


def _review(visit: Visit, proposal: str) -> None:
    kept = proposal_form.keep(visit)
    jobs.follow(visit, visit.ask(reviewing.review, proposal=proposal), proposal, kept)


def _test(visit: Visit, proposal: str) -> None:
    kept = proposal_form.keep(visit)
    jobs.follow(visit, visit.ask(running_cases.test, proposal=proposal), proposal, kept)


def _ask(visit: Visit, proposal: str) -> None:
    """The page answers whatever question it is shown with."""
    _go_back(visit, proposal_form.keep(visit), "ask")


def _turn(visit: Visit, proposal: str) -> None:
    """The button's own address names the page of the list, and its anchor."""
    _go_back(visit, proposal_form.keep(visit))


def _enter(visit: Visit, proposal: str) -> None:
    """The Enter key in a one-line field, which must never press Drop or Apply."""
    action = _rename if "new_title" in proposal_form.typed(visit) else _ask
    action(visit, proposal)


ACTIONS = {
    "apply": _apply,
    "approve": _approve,
    "trial": _trial,
    "stop_trial": _stop_trial,
    "resolve": _resolve,
    "drop": _drop,
    "add": _add,
    "edit": _edit,
    "rename": _rename,
    "close": _close,
    "reopen": _reopen,
    "comment": _comment,
    "review": _review,
    "test": _test,
    "ask": _ask,
    "turn": _turn,
    "enter": _enter,
}
