"""`sovara lessons proposals`."""

from collections.abc import Callable
from typing import Any, get_args

import click

from sovara_cli.commands import options
from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command, group, split_ids, together
from sovara_cli.files.json_text import read_json
from sovara_cli.terminal import proposals as render
from sovara_wire.changes import Side
from sovara_wire.edits import Saved
from sovara_wire.proposals import (
    Conflicts,
    Diff,
    Proposal,
    Proposals,
    StatusFilter,
    Timeline,
)


@group(
    "proposals",
    lazy={
        "preview": "retrieving",
        "trial": "trial",
        **dict.fromkeys(("review", "test", "apply"), "reviewing"),
    },
    example="sovara lessons proposals diff 7be2",
)
def proposals() -> None:
    """Read, review and publish proposed changes."""


def _proposal_command(name: str, output: type, flags: str = "") -> Callable[[Any], Any]:
    example = f"sovara lessons proposals {name} 7be2 {flags}".rstrip()
    return together(
        command(name, under=proposals, example=example, output=output),
        click.argument("proposal_id", metavar="ID"),
    )


@command(
    "list", under=proposals, example="sovara lessons proposals list --status all", output=Proposals
)
@click.option(
    "--status",
    type=click.Choice(get_args(StatusFilter)),
    default="open",
    help="List only the proposals with this status. Default: open.",
)
@click.option(
    "--waiting-for-me", is_flag=True, help="List only the proposals that need your approval."
)
def list_proposals(app: App, status: StatusFilter, waiting_for_me: bool) -> None:
    """List proposals, newest first."""
    found = app.client.proposals(app.project, status=status, waiting_for_me=waiting_for_me)
    app.show(found, lambda: render.listing(found, status, waiting_for_me))


@command(
    "create",
    under=proposals,
    example='sovara lessons proposals create --title "New refund policy"',
    output=Proposal,
)
@click.option("--title", help="The proposal's title. Default: a summary of its first edit.")
@options.allow_secret
def create(app: App, **flags: Any) -> None:
    """Open an empty proposal, to which you can add edits with --proposal."""
    _show(app, app.client.create_proposal(app.project, **flags))


@_proposal_command("show", Proposal)
def show(app: App, proposal_id: str) -> None:
    """Show a proposal and its last review and test."""
    _show(app, app.client.proposal(app.project, proposal_id))


@_proposal_command("diff", Diff)
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "patch"]),
    help="The form of the diff. patch is a JSON Patch (RFC 6902) of the document {lessons: {ID: "
    "lesson}, folders: {PATH: {path}}}.",
)
def diff(app: App, proposal_id: str, style: str | None) -> None:
    """Show what applying a proposal would change in production as it is now.

    For a proposal that has been applied, it shows what it changed.
    """
    found = app.client.diff(app.project, proposal_id)
    if style == "patch":
        from sovara_cli.terminal.json_patch import as_patch

        if found.conflicts:
            app.notice("The proposal has conflicts; this patch takes the proposal's side.")
        app.print_json(as_patch(found))
    elif style == "text":
        app.print(render.diff(found, app.scope))
    else:
        app.show(found, lambda: render.diff(found, app.scope))


@_proposal_command("conflicts", Conflicts)
def conflicts(app: App, proposal_id: str) -> None:
    """List a proposal's conflicts with production."""
    found = app.client.conflicts(app.project, proposal_id)
    app.show(found, lambda: render.conflicts(found, app.scope))


@_proposal_command("resolve", Proposal, "--take production")
@click.option(
    "--take", type=click.Choice(get_args(Side)), help="The side to keep in every conflict."
)
@click.option(
    "--resolutions-file",
    metavar="FILE",
    help="Read the resolutions from this JSON file, or from stdin if it is -. The form is "
    '{"LESSON_ID or FOLDER": {"FIELD": final value}}. To choose a whole lesson or folder, '
    'use lesson or folder as the field, and "production" or "proposal" as the value.',
)
@options.expected_revisions
@options.allow_secret
def resolve(app: App, proposal_id: str, resolutions_file: str | None, **flags: Any) -> None:
    """Settle a proposal's conflicts, and bring it up to date with production.

    Changes that didn't conflict are kept, and nothing is published.
    """
    if (resolutions_file is None) == (flags["take"] is None):
        raise click.UsageError("Give either --take or --resolutions-file.")
    if resolutions_file is not None:
        flags["resolutions"] = read_json(
            resolutions_file, dict[str, dict[str, Any]], resolutions_file
        )
    found = app.client.resolve(app.project, proposal_id, **flags)
    app.show(found, lambda: render.resolved(found, app.scope))


@_proposal_command("rebase", Proposal)
@options.expected_revisions
def rebase(app: App, proposal_id: str, **guards: Any) -> None:
    """Bring a proposal up to date with production, so that its edits see newer lessons.

    If there are conflicts, it changes nothing and exits with code 3. Use `resolve` then.
    """
    found = app.client.resolve(app.project, proposal_id, **guards)
    app.show(found, lambda: render.resolved(found, app.scope))


@_proposal_command("approve", Proposal, "--expected-revision 41d0")
@options.expected_revisions
def approve(app: App, proposal_id: str, **guards: Any) -> None:
    """Approve a proposal that changes a protected folder. Nothing is published.

    The approval stops counting if the proposal is edited. You can't approve a proposal that you
    wrote or edited.
    """
    found = app.client.approve(app.project, proposal_id, **guards)
    app.show(found, lambda: render.approved(found, app.scope))


@_proposal_command("drop", Saved, "--lesson 41c9,d07a")
@click.option(
    "--lesson",
    "lessons",
    required=True,
    multiple=True,
    metavar="ID[,ID]",
    help="The IDs of the lessons whose changes to take out, as `diff` shows them.",
)
@options.expected_revision
def drop(app: App, proposal_id: str, lessons: tuple[str, ...], **guard: Any) -> None:
    """Take some changes out of a proposal, and keep the rest.

    Production keeps those lessons as they are. A change that came from an import is not proposed
    again until its file changes. The parts of a split or a merge must be dropped together.
    """
    lesson_ids = split_ids(",".join(lessons))
    result = app.client.drop_changes(app.project, proposal_id, lesson_ids, **guard)
    app.show(result, lambda: render.saved(result, app.scope))


@_proposal_command("rename", Proposal, '--title "Shorter refund window"')
@click.option("--title", required=True, help="The new title.")
@options.expected_revision
@options.allow_secret
def rename(app: App, proposal_id: str, **flags: Any) -> None:
    """Change a proposal's title."""
    _show(app, app.client.rename_proposal(app.project, proposal_id, **flags))


@_proposal_command("comment", Proposal, '--body "Finance agreed to 14 days."')
@click.option("--body", required=True, help="The comment.")
@options.expected_revision
@options.allow_secret
def comment(app: App, proposal_id: str, **flags: Any) -> None:
    """Add a comment to a proposal's timeline."""
    found = app.client.comment(app.project, proposal_id, **flags)
    app.show(found, lambda: f"Commented on proposal {found.proposal_id[:8]}.")


@_proposal_command("timeline", Timeline)
def timeline(app: App, proposal_id: str) -> None:
    """List a proposal's edits, reviews and comments, oldest first."""
    found = app.client.timeline(app.project, proposal_id)
    app.show(found, lambda: render.timeline(found))


@_proposal_command("close", Proposal, '--reason "Too broad"')
@click.option(
    "--reason", help="Why you are closing it. Later reflections take the reason into account."
)
@options.allow_secret
@options.expected_revision
def close(app: App, proposal_id: str, **guard: Any) -> None:
    """Close a proposal without publishing it."""
    _show(app, app.client.close_proposal(app.project, proposal_id, **guard))


@_proposal_command("reopen", Proposal)
@options.expected_revision
def reopen(app: App, proposal_id: str, **guard: Any) -> None:
    """Reopen a closed proposal."""
    _show(app, app.client.reopen_proposal(app.project, proposal_id, **guard))


def _show(app: App, proposal: Proposal) -> None:
    app.show(proposal, lambda: render.proposal(proposal))
