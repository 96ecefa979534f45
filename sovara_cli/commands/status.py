"""`sovara status`."""

from msgspec.structs import asdict

from sovara_cli.client.settings import chosen_server
from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command
from sovara_cli.terminal import copies, projects
from sovara_wire.copies import CopyStatus
from sovara_wire.errors import SovaraError
from sovara_wire.home import Home
from sovara_wire.projects import Status

_TIMEOUT_SECONDS = 10


class StatusWithCopy(Status):
    copy: CopyStatus | None


@command("status", example="sovara status --project-id support", output=StatusWithCopy)
def status(app: App) -> None:
    """Show which server, user and project commands use here.

    It also shows the state of the project's local copy and of the embedding model.
    """
    app.timeout = _TIMEOUT_SECONDS
    try:
        found = app.client.status(app.optional_project)
    except SovaraError as error:
        # It is when the team server fails that the copy matters most.
        if copy := _copy(app):
            error.details["copy"] = asdict(copy)
            if not app.json:
                app.print(f"Local copy: {copies.summary(copy)}", err=True)
        raise
    shown = StatusWithCopy(**asdict(found), copy=_copy(app))
    app.show(shown, lambda: projects.status(shown, shown.copy))


def _copy(app: App) -> CopyStatus | None:
    home = Home()
    choice, project = chosen_server(home), app.optional_project
    if not (choice and project):
        return None
    from sovara_cli.assistants import local_copy

    try:
        return local_copy.status_of(home, choice.url, project)
    except (SovaraError, OSError) as error:
        app.notice(f"The local copy can't be checked: {error}")
        return None
