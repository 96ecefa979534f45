"""Where a trial stands. `scope` is the flag that names the project."""

from sovara_cli.terminal.text import next_step, short, when
from sovara_wire.trials import END_REASONS, RunningTrial, Trial


def running(trial: RunningTrial, *, is_outdated: bool = False) -> str:
    serving = (
        f"{trial.share}% of sessions get revision {short(trial.revision_id)} until "
        f"{when(trial.ends_at)}."
    )
    if is_outdated:
        serving += "\nThe proposal has changed since, and the trial still serves that old revision."
    return serving


def describe(trial: Trial) -> str:
    subject = f"proposal {short(trial.proposal_id)}"
    if trial.ended_at is None or trial.end_reason is None:
        return f"A trial of {subject} is running. {running(trial)}"
    return (
        f"The trial of {subject}, at revision {short(trial.revision_id)}, ended on "
        f"{when(trial.ended_at)} because {END_REASONS[trial.end_reason]}."
    )


def changed(trial: Trial, scope: str) -> str:
    command = f"sovara lessons proposals trial {trial.proposal_id[:8]}{scope}"
    return f"{describe(trial)}\n{next_step('Read the result', command)}"
