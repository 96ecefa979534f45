"""Candidates, flagged runs, gaps, the mode, and how lessons have fared."""

from sovara_server.access.call import ProjectCall
from sovara_server.deliveries import stats
from sovara_server.learning import candidates, modes, proposing_candidates, reflection, teaching
from sovara_server.web import jobs
from sovara_server.web.visit import Visit


def show(visit: Visit) -> None:
    visit.require(stats.lesson_stats)
    assert isinstance(visit.call, ProjectCall)
    found = (
        visit.ask(candidates.list_candidates, state="all").candidates
        if visit.can("list_candidates")
        else None
    )
    visit.render(
        "learning",
        mode=visit.ask(modes.show_mode),
        needed_cases=modes.NEEDED_CASES,
        daily=stats.daily_usage(visit.call),
        candidates=found,
        flagged=visit.ask(modes.list_flagged).runs if visit.can("list_flagged") else None,
        gaps=visit.ask(teaching.list_gaps).gaps if visit.can("list_gaps") else None,
    )


def _decide(visit: Visit) -> None:
    chosen = visit.field("candidate").split(",")
    visit.ask(candidates.decide, candidate_ids=chosen, decision=visit.field("do"))
    visit.go(visit.here() + "#candidates")


def _propose(visit: Visit) -> None:
    jobs.follow(visit, visit.ask(proposing_candidates.propose_candidates))


def _reflect(visit: Visit) -> None:
    jobs.follow(visit, visit.ask(reflection.reflect))


def _draft(visit: Visit) -> None:
    saved = visit.ask(
        teaching.draft_gap,
        gap_id=visit.field("gap"),
        allow_secret=visit.allows_secret,
        **{name: visit.field(name).strip() or None for name in ("content", "when_to_use")},
    )
    visit.go_to_proposal(saved)


def _change_mode(visit: Visit) -> None:
    visit.ask(modes.change_mode, mode=visit.field("mode"))
    visit.go(visit.here())


ACTIONS = {
    **dict.fromkeys(("use", "dismiss", "undo", "part"), _decide),
    "propose": _propose,
    "reflect": _reflect,
    "draft": _draft,
    "mode": _change_mode,
}
