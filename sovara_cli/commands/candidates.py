"""`sovara candidates`."""

from typing import Any, get_args

import click

from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command, group, split_ids
from sovara_cli.files import plans
from sovara_cli.files.text import read_text
from sovara_cli.terminal import candidates as render
from sovara_cli.terminal.learning import proposed_candidates
from sovara_cli.terminal.progress import job_bar
from sovara_cli.terminal.text import next_step
from sovara_wire import limits
from sovara_wire.learning import (
    Candidate,
    Candidates,
    CandidateState,
    Decision,
    PlacedCandidates,
    PlacingBrief,
    ProposedCandidates,
)


@group(
    "candidates", example="sovara candidates use 52ab", invoke_without_command=True, project=True
)
@click.pass_context
def candidates(context: click.Context) -> None:
    """Choose or dismiss the possible lessons that captures have found."""
    if context.invoked_subcommand is None:
        context.invoke(list_candidates, state=None, trace=None)


@command("list", under=candidates, example="sovara candidates list --state all", output=Candidates)
@click.option(
    "--state",
    type=click.Choice([*get_args(CandidateState), "all"]),
    metavar="STATE",
    help="List only the candidates in this state, or all of them. Default: undecided, chosen and "
    "being_applied.",
)
@click.option("--trace", help="List only the candidates that came from this trace.")
def list_candidates(app: App, **flags: Any) -> None:
    """List candidates, with similar ones together and the best supported first."""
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


_add_decision("use", "Choose candidates, so that `place` and the next `propose` include them.")
_add_decision("undo", "Make candidates undecided again.")
_add_decision("part", "Take candidates out of their groups of similar ones.")


@command("dismiss", under=candidates, example="sovara candidates dismiss 52ab", output=Candidates)
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@click.option(
    "--group",
    "whole_group",
    is_flag=True,
    help="Also dismiss the undecided candidates that are like them.",
)
def dismiss(app: App, ids: tuple[str, ...], whole_group: bool) -> None:
    """Dismiss candidates, so that the same text is not suggested again."""
    found = app.client.decide(app.project, "dismiss", split_ids(",".join(ids)))
    if whole_group:
        groups = {candidate.group_id for candidate in found.candidates}
        undecided = app.client.candidates(app.project, state="undecided").candidates
        if similar := [each.candidate_id for each in undecided if each.group_id in groups]:
            found.candidates += app.client.decide(app.project, "dismiss", similar).candidates
    app.show(found, lambda: render.candidates(found.candidates))


@command("add", under=candidates, example="sovara candidates add 52ab", output=Candidates)
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@click.option(
    "-p",
    "--path",
    default="",
    help="The folder for the new lessons. Default: the one that `propose` uses.",
)
def add(app: App, ids: tuple[str, ...], path: str) -> None:
    """Choose candidates as new lessons, whatever their plans were."""
    found = app.client.decide(app.project, "add", split_ids(",".join(ids)), path=path)
    app.show(found, lambda: _planned(found.candidates, app.scope))


@command("related", under=candidates, example="sovara candidates related 52ab", output=PlacingBrief)
@click.argument("ids", nargs=-1, metavar="[ID...]")
def related(app: App, ids: tuple[str, ...]) -> None:
    """Show candidates beside their related lessons, so that you can plan them yourself.

    By default it shows the chosen and the undecided candidates. Hand in your plans with `sovara
    candidates place --from FILE`.
    """
    found = app.client.placing_brief(app.project, _named(ids))
    app.show(found, lambda: render.brief(found))


@command(
    "place",
    under=candidates,
    example="sovara candidates place\nsovara candidates place --from plans.json",
    output=PlacedCandidates,
)
@click.argument("ids", nargs=-1, metavar="[ID...]")
@click.option(
    "--from",
    "file",
    metavar="FILE",
    help="Read your own plans from this JSON file, or from stdin if it is -. The form is "
    "[{candidate_id, action: add|edit|covered, reason, path, lesson_id, quote, "
    "expected_revision, edit: {old_text, new_text, added_text, when_to_use, examples, triggers, "
    "pause}}].",
)
def place(app: App, ids: tuple[str, ...], file: str | None) -> None:
    """Plan where each candidate belongs.

    A plan says whether the candidate becomes a new lesson, edits an existing lesson, or is already
    covered by one. By default the server's language model plans the chosen candidates that have no
    plan yet, and its provider may charge for that. Nothing is proposed yet.
    """
    if ids and file is not None:
        raise click.UsageError("--from takes no IDs, since each plan names its candidate.")
    given = None if file is None else plans.read(read_text(file, limits.MIB), file)
    with job_bar("Placing", hidden=app.json) as advance:
        result = app.client.place_candidates(
            app.project, _named(ids), plans=given, on_progress=advance
        )
    app.show(result, lambda: _planned(result.candidates, app.scope))


def _named(ids: tuple[str, ...]) -> list[str]:
    return split_ids(",".join(ids)) if ids else []


def _planned(found: list[Candidate], scope: str) -> str:
    step = next_step("If the plans are right", f"sovara candidates propose{scope}")
    return f"{render.candidates(found)}\n\n{step}"


@command(
    "propose", under=candidates, example="sovara candidates propose", output=ProposedCandidates
)
@click.option(
    "-p",
    "--path",
    default="captured",
    help="The folder for new lessons whose plans name none. Default: captured.",
)
def propose(app: App, path: str) -> None:
    """Turn the chosen candidates into one proposal.

    Each candidate follows its plan, which `place` makes. A candidate without a plan becomes a new
    lesson. No language model is used.
    """
    result = app.client.propose_candidates(app.project, path=path)
    app.show(result, lambda: proposed_candidates(result, app.scope))
