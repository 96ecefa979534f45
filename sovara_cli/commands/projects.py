"""`sovara projects` and `sovara status`."""

from typing import Any

import click
from msgspec import structs

from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command, group
from sovara_cli.terminal import projects as render
from sovara_wire.lessons import FIELDS_BY_NAME
from sovara_wire.projects import Project, Projects, Settings, Status


@group("projects", example="sovara projects create --name support", invoke_without_command=True)
@click.pass_context
def projects(context: click.Context) -> None:
    """List and create projects. Each has its own lessons and history."""
    if context.invoked_subcommand is None:
        context.invoke(list_projects)


@command("list", under=projects, example="sovara projects list", output=Projects, project=False)
def list_projects(app: App) -> None:
    """List projects."""
    found = app.client.projects()
    app.show(found, lambda: render.listing(found))


@command(
    "create",
    under=projects,
    example="sovara projects create --name support",
    output=Project,
    project=False,
)
@click.option("--name", required=True, help="A name that no other project has.")
def create_project(app: App, name: str) -> None:
    """Create a project."""
    project = app.client.create_project(name)
    app.show(project, lambda: render.created(project))


@command(
    "settings",
    under=projects,
    example="sovara projects settings --project-id support --max-tokens 2000",
    output=Settings,
)
@click.option("--limit", type=int, help="Most matches in an answer, up to 50.")
@click.option("--max-tokens", type=int, help="Their budget, up to 8000.")
@click.option("--always-tokens", type=int, help="Always-on lessons' own budget, up to 6000.")
@click.option("--min-score", type=float, help="A fixed relevance floor.")
@click.option(
    "--enforce",
    type=click.Choice(FIELDS_BY_NAME["enforce"].choices),
    help="For lessons that don't set their own.",
)
@click.option("--delivery-days", type=int, help="How long deliveries are kept.")
@click.option("--outcomes/--no-outcomes", default=None, help="Record failures, as fingerprints.")
@click.option("--trace-days", type=int, help="How long traces are kept.")
@click.option("--learned-rules", type=int, help="Most rules that reflection keeps, up to 40.")
@click.option("--learned-characters", type=int, help="Their length, up to 400.")
@click.option("--reset", multiple=True, metavar="NAME", help="Put a setting back to its default.")
def settings(app: App, reset: tuple[str, ...], **flags: Any) -> None:
    """Show a project's defaults, or change them."""
    changes = {name.replace("-", "_"): None for name in reset}
    changes |= {name: value for name, value in flags.items() if value is not None}
    found = app.client.settings(app.project, **changes)
    app.show(found, lambda: render.settings(structs.asdict(found)))


@command("status", example="sovara status --project-id support", output=Status)
def status(app: App) -> None:
    """Show the server, who you are, the project and the embedding model."""
    found = app.client.status(app.optional_project)
    app.show(found, lambda: render.status(found))
