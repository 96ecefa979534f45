"""Candidates, flagged runs, gaps, the mode, and how lessons have fared."""

from sovara_server.access.call import ProjectCall
from sovara_server.deliveries import stats
from sovara_server.learning import (
    candidates,
    modes,
    placing,
    proposing_candidates,
    reflection,
    teaching,
)
from sovara_server.web import destinations, editor, form_words, jobs, pins, traces
from sovara_server.web.visit import Visit
from sovara_wire.errors import NotFound


def show(visit: Visit) -> None:
    visit.require(stats.lesson_stats)
    assert isinstance(visit.call, ProjectCall)
    found = (
        visit.ask(candidates.list_candidates, state="all").candidates
        if visit.can("list_candidates")
        else None
    )
    flagged = visit.ask(modes.list_flagged).runs if visit.can("list_flagged") else None
    visit.render(
        "learning",
        mode=visit.ask(modes.show_mode),
        needed_cases=modes.NEEDED_CASES,
        daily=stats.daily_usage(visit.call),
        candidates=found,
        decidable=candidates.decidable_ids(visit.call) if visit.can("decide") else set(),
        flagged=flagged,
        taught=traces.taught_from(visit) if flagged else {},
        gaps=visit.ask(teaching.list_gaps).gaps if visit.can("list_gaps") else None,
        sees_every_run=visit.call.caller.has("publisher"),
    )


def show_gap(visit: Visit, gap: str) -> None:
    visit.require(teaching.draft_gap)
    found = next((each for each in visit.ask(teaching.list_gaps).gaps if each.gap_id == gap), None)
    if found is not None:
        return visit.render("gap", gap=found, open_proposals=destinations.offered(visit))
    cause = "The gap has been drafted already, or its run was removed."
    if not visit.form:
        raise NotFound(cause)
    return editor.show_without_evidence(visit, cause)


@form_words.labelled(content="Lesson")
def draft(visit: Visit, gap: str) -> None:
    saved = visit.ask(
        teaching.draft_gap,
        gap_id=gap,
        content=visit.field("content"),
        when_to_use=visit.field("when_to_use").strip() or None,
        proposal=destinations.chosen(visit),
        allow_secret=visit.allows_secret,
    )
    pins.go_to_own_edit(visit, saved)


def _decide(visit: Visit) -> None:
    chosen = visit.field("candidate").split(",")
    visit.ask(candidates.decide, candidate_ids=chosen, decision=visit.field("do"))
    # By its row and not its ID, since a dismissed candidate moves to the end of the list.
    row = visit.form.get("row", "")
    visit.go(visit.here() + (f"#candidate-{int(row)}" if _is_row(row) else "#candidates"))


def _is_row(typed: str) -> bool:
    return typed.isdecimal() and len(typed) < 10


def _place(visit: Visit) -> None:
    jobs.follow(visit, visit.ask(placing.place_candidates))


def _propose(visit: Visit) -> None:
    jobs.follow(visit, visit.ask(proposing_candidates.propose_candidates))


def _reflect(visit: Visit) -> None:
    jobs.follow(visit, visit.ask(reflection.reflect))


def _change_mode(visit: Visit) -> None:
    visit.ask(modes.change_mode, mode=visit.field("mode"))
    visit.go(visit.here() + "#mode")


ACTIONS = {
    **dict.fromkeys(("use", "add", "dismiss", "undo", "part"), _decide),
    "place": _place,
    "propose": _propose,
    "reflect": _reflect,
    "mode": _change_mode,
}
