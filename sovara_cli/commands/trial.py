"""`sovara lessons proposals trial`."""

from typing import Any

import click

from sovara_cli.commands import options
from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command
from sovara_cli.terminal import trial_results, trials
from sovara_wire.trial_results import TrialResult
from sovara_wire.trials import DEFAULT_DAYS, MOST_DAYS, typed_share


def _as_percent(_: click.Context, __: click.Parameter, typed: str | None) -> int | None:
    if typed is None:
        return None
    share = typed_share(typed.strip().removesuffix("%"))
    if share is None:
        raise click.BadParameter("Give a whole percentage from 1 to 100, such as 20.")
    return share


@command("trial", example="sovara lessons proposals trial 7be2 --share 20", output=TrialResult)
@click.argument("proposal_id", metavar="ID")
@click.option(
    "--share",
    metavar="PERCENT",
    callback=_as_percent,
    help="The percentage of sessions that get the proposal, from 1 to 100. This starts a trial, "
    "or changes the share of one that is running.",
)
@click.option(
    "--ends",
    metavar="DATE|30d",
    help=f"When the trial ends by itself. The default is after {DEFAULT_DAYS} days, and a trial "
    f"can last at most {MOST_DAYS} days.",
)
@click.option(
    "--stop", is_flag=True, help="End the trial now, so that every session gets production."
)
@options.expected_revisions
def trial(
    app: App, proposal_id: str, share: int | None, ends: str | None, stop: bool, **guards: Any
) -> None:
    """Try a proposal on a share of sessions, and compare their outcomes with the rest.

    Without --share, --ends or --stop, it shows the result so far. With one of them, the JSON
    output is only the `trial` part of that result.

    A trial reaches real agents, so it needs the same role, approvals and test as applying the
    proposal. It keeps serving the revision that it started with, even if the proposal is edited.

    Assistants: never start a trial; give the user the command.
    """
    runs = share is not None or ends is not None
    if stop and (runs or guards["expected_production"]):
        raise click.UsageError(
            "--stop can't be used with --share, --ends or --expected-production."
        )
    if not (stop or runs):
        if any(guards.values()):
            raise click.UsageError("An expected revision needs --share, --ends or --stop.")
        result = app.client.trial_result(app.project, proposal_id)
        app.show(result, lambda: trial_results.describe(result, app.scope))
        return
    if stop:
        revision = guards["expected_revision"]
        found = app.client.stop_trial(app.project, proposal_id, expected_revision=revision)
    else:
        found = app.client.run_trial(app.project, proposal_id, share=share, ends=ends, **guards)
    app.show(found, lambda: trials.changed(found, app.scope))
