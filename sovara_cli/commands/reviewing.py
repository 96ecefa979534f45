"""`sovara lessons proposals review`, `test` and `apply`."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import click

from sovara_cli.commands import options
from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command, together
from sovara_cli.terminal import proposals, reviews
from sovara_cli.terminal.progress import job_bar
from sovara_wire.errors import CHECK_FOUND_SOMETHING
from sovara_wire.proposals import Applied
from sovara_wire.reviews import ProposalTest, Review

if TYPE_CHECKING:
    from sovara_cli.client.reviews import Agent


def _as_agent(_: click.Context, __: click.Parameter, line: str | None) -> Agent | None:
    if line is None:
        return None
    from sovara_cli.client.agent_command import ask_command

    return partial(ask_command, line)


_run_option = click.option(
    "--run",
    "agent",
    metavar="CMD",
    callback=_as_agent,
    help="A command that runs your agent on this computer, once for each case. It reads {input, "
    "files, command, lessons} as JSON on stdin, and prints its answer.",
)
require_pass_options = together(
    click.option(
        "--require-pass",
        is_flag=True,
        help="Publish only if the proposal's test passes, and otherwise exit with code 6. The "
        "test is run first if it has no up-to-date result.",
    ),
    _run_option,
)


@command("review", example="sovara lessons proposals review 7be2", output=Review)
@click.argument("proposal_id", metavar="ID")
@click.option("--strict", is_flag=True, help="Exit with code 6 if the review finds errors.")
@click.option("--no-model", is_flag=True, help="Skip the language model's review.")
@options.expected_revision
def review(app: App, proposal_id: str, strict: bool, no_model: bool, **guard: Any) -> int:
    """Check a proposal, and save the findings.

    Findings never stop you from applying the proposal. They go out of date when the proposal,
    production or the golden cases change. If the server has a language model, the review uses it,
    and its provider may charge for that.
    """
    with job_bar("Reviewing", hidden=app.json) as advance:
        found = app.client.review(
            app.project, proposal_id, model=not no_model, on_progress=advance, **guard
        )
    app.show(found, lambda: reviews.review(found))
    return CHECK_FOUND_SOMETHING if strict and found.verdict == "errors" else 0


@command(
    "test", example="sovara lessons proposals test 7be2 --run './agent.py'", output=ProposalTest
)
@click.argument("proposal_id", metavar="ID")
@_run_option
@options.expected_revision
def test(app: App, proposal_id: str, **flags: Any) -> int:
    """Run the project's golden cases with a proposal and without it.

    It exits with code 6 if fewer cases pass with the proposal. The answers come from the --run
    command, or else from the server's language model, whose provider may charge for them.
    """
    with job_bar("Testing", hidden=app.json) as advance:
        found = app.client.test(app.project, proposal_id, on_progress=advance, **flags)
    app.show(found, lambda: reviews.proposal_test(found))
    return CHECK_FOUND_SOMETHING if found.verdict == "failed" else 0


@command(
    "apply",
    example="sovara lessons proposals apply 7be2 --expected-revision 90c3",
    output=Applied,
)
@click.argument("proposal_id", metavar="ID")
@options.expected_revisions
@require_pass_options
def apply(
    app: App, proposal_id: str, require_pass: bool, agent: Agent | None, **guards: Any
) -> None:
    """Publish a proposal to production, whole or not at all.

    Assistants: run this only once the user has approved the diff.

    If the proposal has conflicts, nothing is published and the exit code is 3. Applying a proposal
    again returns the first result, so a CI job can safely retry.
    """
    if agent is not None and not require_pass:
        raise click.UsageError("--run needs --require-pass.")
    if require_pass:
        with job_bar("Testing", hidden=app.json) as advance:
            result = app.client.apply_if_passed(
                app.project, proposal_id, agent=agent, on_progress=advance, **guards
            )
    else:
        result = app.client.apply(app.project, proposal_id, **guards)
    app.show(result, lambda: proposals.applied(result))
