"""`sovara projects personal`."""

import click
from msgspec import Struct

from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command
from sovara_cli.commands.projects import projects
from sovara_cli.terminal.text import safe
from sovara_wire import endpoints
from sovara_wire.errors import NotFound, Usage
from sovara_wire.home import Home, write_private
from sovara_wire.plurals import counted
from sovara_wire.projects import ProjectStatus


class Personal(Struct):
    project: ProjectStatus | None
    created: bool = False


@command(
    "personal",
    under=projects,
    example="sovara projects personal mine",
    output=Personal,
    project=False,
)
@click.argument("name", required=False)
@click.option(
    "--remove",
    is_flag=True,
    help="Stop sending its lessons to your assistants. The project is kept.",
)
def personal(app: App, name: str | None, remove: bool) -> None:
    """Show or choose your personal project, whose lessons are for you alone.

    Its lessons are added to all of your assistants' sessions, and stay on this computer. The
    project is on the local server, and is created if it doesn't exist. To work on it from any
    folder, pass --personal to a `sovara lessons` command.
    """
    app.personal = True
    home = Home()
    if remove:
        result = _remove(app, home, name)
    elif name is not None:
        result = _choose(app, home, name)
    else:
        chosen = home.personal_project()
        result = Personal(_status(app, chosen) if chosen else None)
    app.show(result, lambda: _as_text(result))


def _choose(app: App, home: Home, name: str) -> Personal:
    try:
        project, created = _status(app, name), False
    except NotFound:
        project, created = _status(app, app.client.create_project(name).project_id), True
    write_private(home.personal, project.project_id)
    return Personal(project, created)


def _remove(app: App, home: Home, name: str | None) -> Personal:
    if name is not None and _status(app, name).project_id != home.personal_project():
        raise Usage(
            f"{name!r} is not your personal project.", hint="`sovara projects personal` shows it."
        )
    home.personal.unlink(missing_ok=True)
    return Personal(None)


def _status(app: App, selector: str) -> ProjectStatus:
    return app.client.call(endpoints.PROJECT_STATUS, project=selector)


def _as_text(result: Personal) -> str:
    if result.project is None:
        return "You have no personal project. Choose one with `sovara projects personal NAME`."
    name = safe(result.project.name)
    created = f"Created {name} on the local server. " if result.created else ""
    return (
        f"{created}Your personal project is {name}, with "
        f"{counted(result.project.lessons, 'lesson')}.\nIts lessons are added to all of your "
        "assistants' sessions, and stay on this computer.\nAdd one with `sovara lessons create "
        "--personal`."
    )
