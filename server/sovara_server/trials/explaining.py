"""A trial's result in sentences, which the terminal and the proposal's page both show."""

from sovara_wire.plurals import counted
from sovara_wire.trial_results import OutcomeSources, TrialFinding


def _points(fraction: float) -> str:
    return f"{fraction * 100:+z.1f}"


def conclusion(result: TrialFinding) -> str:
    verdict, difference = _verdict(result), result.difference
    if difference is not None:
        return (
            f"{verdict} The measured difference in success rate is {_points(difference.estimate)} "
            f"points with the proposal (95% interval: {_points(difference.low)} to "
            f"{_points(difference.high)})."
        )
    if result.production.sessions or result.proposal.sessions:
        return f"{verdict} A comparison needs outcomes on both sides, under the same share."
    return (
        f"{verdict} No session has been affected. A session counts from the first time that the "
        "two sides would give it different lessons."
    )


def _verdict(result: TrialFinding) -> str:
    if result.verdict == "proposal_better":
        return "The proposal does better than production."
    if result.verdict == "production_better":
        return "Production does better than the proposal."
    if result.trial.status == "ended":
        return "There is not enough evidence yet, and the trial has ended."
    return "There is not enough evidence yet."


def notes(result: TrialFinding, *, hook_counts: bool) -> list[str]:
    found = _sources(result.sources)
    if waiting := result.production.waiting + result.proposal.waiting:
        of_the_hook = (
            "A coding assistant's session gets an outcome once it has been quiet for 30 minutes."
            if hook_counts
            else (
                "Coding assistants' sessions get no outcome while the project's setting "
                "`outcomes` is off."
            )
        )
        found.append(
            f"The rates leave out {counted(waiting, 'session')} with no outcome yet. An outcome is "
            f"a label or feedback on the trace whose ID is the session's name. {of_the_hook}"
        )
    if result.difference and len({each.share for each in result.trial.shares}) > 1:
        found.append(
            "The share has changed, so sessions are compared with others that began under the same "
            "share. Both rates are weighted to match."
        )
    if result.trial.status == "running" and result.trial.share == 100:
        found.append("At a share of 100%, new sessions have nothing to be compared with.")
    return found


def _sources(sources: OutcomeSources) -> list[str]:
    kinds = (
        (sources.publishers, "traces that a publisher recorded or annotated"),
        (sources.other_traces, "traces that someone other than a publisher recorded or annotated"),
        (sources.hook, "the hook, where any failed tool call is a failure"),
    )
    return [
        f"It rests on {counted(number, 'outcome')} from {kind}." for number, kind in kinds if number
    ]
