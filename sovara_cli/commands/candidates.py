"""`sovara candidates`."""

from typing import Any, get_args

import click

from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command, group, split_ids
from sovara_cli.terminal import learning as render
from sovara_wire.learning import Candidates, CandidateState, Decision, ProposedCandidates


@group(
    "candidates", example="sovara candidates use 52ab", invoke_without_command=True, project=True
)
@click.pass_context
def candidates(context: click.Context) -> None:
    """Decide on the lessons that captures suggest."""
    if context.invoked_subcommand is None:
        context.invoke(list_candidates, state=None, trace=None)


@command("list", under=candidates, example="sovara candidates list --state all", output=Candidates)
@click.option(
    "--state",
    type=click.Choice([*get_args(CandidateState), "all"]),
    metavar="STATE",
    help="One state, or all. Default: undecided, chosen and being_applied.",
)
@click.option("--trace", help="Only those that this trace taught.")
def list_candidates(app: App, **flags: Any) -> None:
    """List candidates, similar ones together, those with the most evidence first."""
    found = app.client.candidates(app.project, **flags)
    app.show(found, lambda: render.candidates(found.candidates) or "No candidates.")


def _add_decision(decision: Decision, summary: str) -> None:
    def decide(app: App, ids: tuple[str, ...]) -> None:
        found = app.client.decide(app.project, decision, split_ids(",".join(ids)))
        app.show(found, lambda: render.candidates(found.candidates))

    decide.__doc__ = summary
    register = command(
        decision, under=candidates, example=f"sovara candidates {decision} 52ab", output=Candidates
    )
    register(click.argument("ids", nargs=-1, required=True, metavar="ID...")(decide))


_add_decision("use", "Choose candidates for the next `propose`.")
_add_decision("undo", "Make candidates undecided again.")
_add_decision("part", "Take candidates out of their groups of similar ones.")


@command("dismiss", under=candidates, example="sovara candidates dismiss 52ab", output=Candidates)
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@click.option("--group", "whole_group", is_flag=True, help="Also the undecided ones like them.")
def dismiss(app: App, ids: tuple[str, ...], whole_group: bool) -> None:
    """Dismiss candidates, so that the same text doesn't come back."""
    found = app.client.decide(app.project, "dismiss", split_ids(",".join(ids)))
    if whole_group:
        groups = {candidate.group_id for candidate in found.candidates}
        undecided = app.client.candidates(app.project, state="undecided").candidates
        if similar := [each.candidate_id for each in undecided if each.group_id in groups]:
            found.candidates += app.client.decide(app.project, "dismiss", similar).candidates
    app.show(found, lambda: render.candidates(found.candidates))


@command(
    "propose", under=candidates, example="sovara candidates propose", output=ProposedCandidates
)
@click.option("-p", "--path", default="captured", help="For new lessons. Default: captured.")
def propose(app: App, path: str) -> None:
    """Turn the chosen candidates into one proposal.

    Each becomes a new lesson. No lesson is changed: the proposal's review shows those that they
    resemble.
    """
    result = app.client.propose_candidates(app.project, path=path)
    app.show(result, lambda: render.proposed_candidates(result, app.scope))
