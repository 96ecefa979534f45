"""One proposal's page. `proposal_actions` has what its buttons do."""

from collections import Counter, defaultdict
from posixpath import commonpath
from typing import NamedTuple

from sovara_server.access.call import ProjectCall
from sovara_server.proposals import lifecycle, lookup, preview, publishing
from sovara_server.web import conflicts, destinations, news, pins, proposal_form, trials
from sovara_server.web.visit import PAGE_SIZE, Visit
from sovara_wire.changes import LessonChange
from sovara_wire.errors import SovaraError
from sovara_wire.proposals import Diff, Proposal
from sovara_wire.retrieval import Answer
from sovara_wire.reviews import Finding, Review


class Offered(NamedTuple):
    """The controls that would work for this visitor, as the proposal now stands."""

    apply: bool
    approve: bool
    trial: bool
    stop_trial: bool
    settle: bool
    edit: bool
    rename: bool
    close: bool
    reopen: bool
    comment: bool
    ask: bool

    @property
    def decides(self) -> bool:
        """Whether any of them is pinned to the revisions that the visitor has seen."""
        return self.apply or self.approve or self.trial or self.settle


def show(visit: Visit, proposal: str) -> None:
    found = visit.ask(lifecycle.show_proposal, proposal=proposal)
    key = found.proposal_id
    if found.status != "applied" and visit.req.method == "GET":
        addressed, remembered = pins.in_address(visit), pins.remembered(visit, key)
        first = remembered or addressed or pins.current(found)
        pins.remember(visit, key, first)
        if addressed is None:
            return visit.go(_pinned_address(visit, key, first))
    diff = visit.ask(publishing.diff, proposal=key)
    events = visit.ask(lifecycle.timeline, proposal=key).events
    offered, typed = _offered(visit, found, diff), proposal_form.typed(visit)
    outdated = pins.outdated(visit, diff)
    answer, unanswered = _answer(visit, key, typed) if offered.ask else (None, None)
    whats_new = None
    if offered.decides or offered.edit:
        news.remember_shown(visit, diff)
        if _must_accept(offered, outdated, diff):
            whats_new = news.since(visit, outdated, diff, events)
    change_pages = _change_pages(diff)
    settled_here = diff.conflicts if offered.settle else []
    return visit.render(
        "proposal",
        proposal=found,
        diff=diff,
        kinds=Counter(change.kind for change in diff.changes),
        events=events[::-1],
        offered=offered,
        shown=pins.current(diff),
        pin=outdated[0] if outdated else pins.current(diff),
        news=whats_new,
        typed=typed,
        unplaced=_unplaced(typed, offered) | conflicts.unplaced(typed, settled_here),
        choices=conflicts.Choices(visit, typed, diff.conflicts),
        findings=_by_lesson(found.review),
        change_pages=change_pages,
        ticked=[each for each in proposal_form.ticked(visit) if each in change_pages],
        folder=_shared_folder(diff),
        trial_result=trials.latest_result(visit, key),
        answer=answer,
        unanswered=unanswered,
    )


def _pinned_address(visit: Visit, proposal_id: str, pin: pins.Pin) -> str:
    """An address that names a change leads to the page of changes that has it."""
    start: int | None = visit.number("changes")
    if lesson_id := visit.query("change"):
        start = _change_pages(visit.ask(publishing.diff, proposal=proposal_id)).get(lesson_id)
    return visit.here(seen=pin, kept=visit.query("kept"), change=None, changes=start)


def _shared_folder(diff: Diff) -> str:
    """The deepest folder that has all the proposal's lessons, for the next one to start in."""
    lessons = (change.after for change in diff.changes if isinstance(change, LessonChange))
    folders = [lesson.path for lesson in lessons if lesson]
    return commonpath(folders) if folders else ""


def _offered(visit: Visit, found: Proposal, diff: Diff) -> Offered:
    is_open, is_own = diff.status == "open", _is_own(visit, diff.proposal_id)
    is_ready = is_open and not diff.conflicts
    is_held = any(requirement.missing for requirement in diff.requirements)
    has_lessons = any(isinstance(change, LessonChange) for change in diff.changes)
    may_start, is_on_trial = is_ready and not is_held and has_lessons, found.trial is not None
    return Offered(
        apply=is_ready and not is_held and visit.can("apply"),
        approve=is_ready and diff.waits_for_me and visit.can("approve"),
        trial=(may_start or is_on_trial) and visit.can("run_trial"),
        stop_trial=is_on_trial and is_own and visit.can("stop_trial"),
        settle=is_open and bool(diff.conflicts) and is_own and visit.can("resolve"),
        edit=destinations.may_edit(visit, diff.proposal_id),
        rename=is_open and is_own and visit.can("rename"),
        close=is_open and is_own and visit.can("close"),
        reopen=diff.status == "closed" and is_own and visit.can("reopen"),
        comment=visit.can("comment"),
        ask=is_ready and visit.can("preview"),
    )


def _is_own(visit: Visit, proposal_id: str) -> bool:
    assert isinstance(visit.call, ProjectCall)
    with visit.call.read() as (connection, project):
        found = lookup.find_proposal(connection, project, proposal_id)
    return visit.call.caller.owns(found.author_id)


def _must_accept(offered: Offered, outdated: list[pins.Pin], diff: Diff) -> bool:
    """Someone who can only drop changes need not accept a new title, or a new production."""
    if offered.decides:
        return bool(outdated)
    return any(pin.revision != diff.revision_id for pin in outdated)


def _answer(
    visit: Visit, proposal_id: str, typed: dict[str, str]
) -> tuple[Answer | None, SovaraError | None]:
    """What an agent would get for the question that was typed, or why that can't be said."""
    text, file, command = (typed.get(name, "").strip() for name in proposal_form.QUESTION)
    if not (text or file or command):
        return None, None
    question = {"text": text, "files": [file] if file else [], "command": command}
    try:
        return visit.ask(preview.preview, proposal=proposal_id, **question), None
    except SovaraError as error:
        return None, error


def _unplaced(typed: dict[str, str], offered: Offered) -> dict[str, str]:
    """Text whose field is no longer on the page, as when someone else has closed the proposal."""
    has_field = {"body": offered.comment, "reason": offered.close, "new_title": offered.rename}
    has_field |= dict.fromkeys(proposal_form.QUESTION, offered.ask)
    return {name: text for name, text in typed.items() if not has_field.get(name, True)}


def _by_lesson(review: Review | None) -> dict[str, list[Finding]]:
    found = defaultdict(list)
    for finding in review.findings if review else ():
        for lesson_id in dict.fromkeys(finding.lesson_ids):
            found[lesson_id].append(finding)
    return dict(found)


def _change_pages(diff: Diff) -> dict[str, int]:
    """For each changed lesson, the position at which its page of changes starts."""
    return {
        change.lesson_id: position - position % PAGE_SIZE
        for position, change in enumerate(diff.changes)
        if isinstance(change, LessonChange)
    }
