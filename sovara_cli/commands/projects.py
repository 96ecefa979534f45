"""`sovara projects`."""

from typing import Any

import click
from msgspec import structs

from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command, group
from sovara_cli.terminal import projects as render
from sovara_cli.terminal import protection
from sovara_wire.lesson_fields import FIELDS_BY_NAME
from sovara_wire.projects import Project, Projects, Settings
from sovara_wire.protection import Policy, PolicyLog

_TAKE_NAME = click.option(
    "--take-name",
    is_flag=True,
    help="Use a name that another project used to have. Anything that still uses that name will "
    "then get this project.",
)


@group("projects", example="sovara projects create --name support", invoke_without_command=True)
@click.pass_context
def projects(context: click.Context) -> None:
    """List, create and manage projects. Each has its own lessons and history."""
    if context.invoked_subcommand is None:
        context.invoke(list_projects)


@command("list", under=projects, example="sovara projects list", output=Projects, project=False)
@click.option("--archived", is_flag=True, help="List the archived projects too.")
def list_projects(app: App, archived: bool) -> None:
    """List projects."""
    found = app.client.projects(archived=archived)
    app.show(found, lambda: render.listing(found))


@command(
    "create",
    under=projects,
    example="sovara projects create --name support",
    output=Project,
    project=False,
)
@click.option("--name", required=True, help="A name that no other project has.")
@_TAKE_NAME
def create_project(app: App, name: str, take_name: bool) -> None:
    """Create a project."""
    project = app.client.create_project(name, take_name=take_name)
    app.show(project, lambda: render.created(project))


@command(
    "rename",
    under=projects,
    example="sovara projects rename --project-id support --name helpdesk",
    output=Project,
)
@click.option("--name", required=True, help="A name that no other project has.")
@_TAKE_NAME
def rename_project(app: App, name: str, take_name: bool) -> None:
    """Rename a project. Its former name keeps working, in repositories and in CI."""
    project = app.client.rename_project(app.project, name, take_name=take_name)
    app.show(project, lambda: render.renamed(project))


@command(
    "extend",
    under=projects,
    example="sovara projects extend company --project-id support",
    output=Project,
)
@click.argument("parent")
@click.option("--remove", is_flag=True, help="Stop inheriting the lessons of PARENT.")
def extend_project(app: App, parent: str, remove: bool) -> None:
    """Make a project inherit the lessons of the project PARENT.

    The project's answers then include the lessons of PARENT, and those that PARENT inherits. Its
    tokens can read those lessons too. You must be an admin of both projects.
    """
    project = app.client.extend_project(app.project, parent, remove=remove)
    app.show(project, lambda: render.extended(project))


@command(
    "archive", under=projects, example="sovara projects archive --project-id pilot", output=Project
)
@click.option("--undo", is_flag=True, help="Bring an archived project back, as it was.")
def archive_project(app: App, undo: bool) -> None:
    """Archive a project. It can still be read and exported, but not changed or retrieved from."""
    project = app.client.archive_project(app.project, undo=undo)
    app.show(project, lambda: render.restored(project) if undo else render.archived(project))


@command(
    "protect",
    under=projects,
    example="sovara projects protect billing --approver finance-lead --project-id support",
    output=Policy,
)
@click.argument("path")
@click.option(
    "--approver",
    "approvers",
    multiple=True,
    metavar="USER",
    help="A user who may approve. Repeat it to name them all. Default: any publisher.",
)
@click.option("--any-publisher", is_flag=True, help="Go back to letting any publisher approve.")
@click.option(
    "--approvals",
    type=int,
    metavar="N",
    help="The number of approvals that a change needs. Default: 1.",
)
@click.option(
    "--require-pass/--no-require-pass",
    default=None,
    help="Also require the proposal's test to pass.",
)
@click.option("--remove", is_flag=True, help="Stop protecting the folder.")
def protect(
    app: App, path: str, approvers: tuple[str, ...], any_publisher: bool, **flags: Any
) -> None:
    """Require approvals for changes in the folder PATH, or below it.

    The folder need not exist yet, and / means the whole project. If the folder is already
    protected, any option that you leave out keeps its value.
    """
    if approvers and any_publisher:
        raise click.UsageError("Give either --approver or --any-publisher.")
    named = approvers if approvers or any_publisher else None
    _show_policy(app, app.client.protect(app.project, path, approvers=named, **flags))


@command("protected", under=projects, example="sovara projects protected", output=Policy)
def protected(app: App) -> None:
    """List the protected folders, and what a change in each needs."""
    _show_policy(app, app.client.policy(app.project))


@command(
    "protection-log", under=projects, example="sovara projects protection-log", output=PolicyLog
)
def protection_log(app: App) -> None:
    """List who changed the protected folders, and how, newest first."""
    found = app.client.policy_log(app.project)
    app.show(found, lambda: protection.log(found))


def _show_policy(app: App, found: Policy) -> None:
    app.show(found, lambda: protection.policy(found, app.scope))
    for notice in found.notices:
        app.notice(notice)


@command(
    "settings",
    under=projects,
    example="sovara projects settings --project-id support --max-tokens 2000",
    output=Settings,
)
@click.option(
    "--limit", type=int, help="The most matching lessons that an answer may hold, up to 50."
)
@click.option(
    "--max-tokens", type=int, help="The most tokens that the matching lessons may take, up to 8000."
)
@click.option(
    "--always-tokens", type=int, help="The most tokens that always-on lessons may take, up to 6000."
)
@click.option(
    "--min-score",
    type=float,
    help="The lowest text score at which a lesson is delivered, such as 0.2. The score is the "
    "chance that the lesson is relevant.",
)
@click.option(
    "--enforce",
    type=click.Choice(FIELDS_BY_NAME["enforce"].choices),
    help="What happens to a tool call that fires a trigger, if the lesson doesn't say.",
)
@click.option("--delivery-days", type=int, help="The number of days for which deliveries are kept.")
@click.option(
    "--outcomes/--no-outcomes",
    default=None,
    help="Whether to record failed tool calls. Only hashes of them are kept.",
)
@click.option(
    "--ask-at-stop/--no-ask-at-stop",
    default=None,
    help="Whether to ask an assistant for a lesson after a session with a failure or a pause.",
)
@click.option("--trace-days", type=int, help="The number of days for which traces are kept.")
@click.option(
    "--copy-days",
    type=int,
    help="The number of days for which a local copy is kept without reaching the team server.",
)
@click.option(
    "--learned-rules", type=int, help="The most rules that reflection may keep, up to 40."
)
@click.option(
    "--learned-characters",
    type=int,
    help="The most characters that each of those rules may have, up to 400.",
)
@click.option("--reset", multiple=True, metavar="NAME", help="Put a setting back to its default.")
def settings(app: App, reset: tuple[str, ...], **flags: Any) -> None:
    """Show a project's settings, or change them."""
    changes = {name.replace("-", "_"): None for name in reset}
    changes |= {name: value for name, value in flags.items() if value is not None}
    found = app.client.settings(app.project, **changes)
    app.show(found, lambda: render.settings(structs.asdict(found)))
