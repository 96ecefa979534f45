"""Creating, listing and choosing projects."""

import shlex
from typing import Any

from sovara_server.access.call import Call, Caller, ProjectCall
from sovara_server.corpus import ids, validation
from sovara_server.services import serves
from sovara_server.store import projects, proposals
from sovara_server.store.database import WHOLE_DATABASE, Connection
from sovara_server.store.projects import ProjectRow
from sovara_wire import codec, endpoints
from sovara_wire.errors import Duplicate, Invalid, NotFound
from sovara_wire.projects import (
    ChangeSettings,
    CreateProject,
    Project,
    Projects,
    ProjectStatus,
    Settings,
)


def find_project(connection: Connection, caller: Caller, selector: str) -> ProjectRow:
    """By name first, then by ID or its prefix. To a project's token, no other project exists."""
    validation.check_name("The project's name", selector)
    project = projects.named(connection, selector)
    if project and caller.sees(project.project_id):
        return project
    matches = []
    if prefix := ids.parse_prefix(selector, "project"):
        if caller.project_id is None:
            matches = projects.starting(connection, prefix)
        elif caller.project_id.startswith(prefix):
            matches = [projects.get(connection, caller.project_id)]
    ids.require_one([match.project_id for match in matches], selector, "project")
    if not matches:
        create = f"Create it with `sovara projects create --name {shlex.quote(selector)}`."
        raise NotFound(
            f"There is no project {ids.quoted(selector)}.",
            hint=create if caller.project_id is None else "`sovara projects` shows this token's.",
        )
    return matches[0]


@serves(endpoints.LIST_PROJECTS)
def list_projects(call: Call) -> Projects:
    """List the projects that the token holds in."""
    with call.database.read() as connection:
        every = projects.every(connection)
    return Projects([_shown(project) for project in every if call.caller.sees(project.project_id)])


@serves(endpoints.CREATE_PROJECT)
def create_project(call: Call, request: CreateProject) -> Project:
    """Create a project."""
    call.caller.require_server_wide("create a project")
    name = validation.check_name("name", request.name)
    with call.transaction(WHOLE_DATABASE) as connection:
        if existing := projects.named(connection, name):
            raise Duplicate(
                f"There is already a project {ids.quoted(name)}.", project_id=existing.project_id
            )
        return _shown(projects.create(connection, name, call.caller.name))


@serves(endpoints.PROJECT_STATUS)
def project_status(call: ProjectCall) -> ProjectStatus:
    """Show a project, with counts of its lessons and open proposals."""
    with call.read() as (connection, project):
        return ProjectStatus(
            project.project_id,
            project.name,
            project.head_revision_id,
            lessons=project.snapshot(connection).count(),
            open_proposals=proposals.count_open(connection, project.project_id),
        )


@serves(endpoints.SHOW_SETTINGS)
def show_settings(call: ProjectCall) -> Settings:
    """Show a project's defaults."""
    return call.project.settings


@serves(endpoints.CHANGE_SETTINGS)
def change_settings(call: ProjectCall, request: ChangeSettings) -> Settings:
    """Change some of a project's defaults."""
    if unknown := request.settings.keys() - Settings.__struct_fields__:
        raise Invalid(
            f"There is no setting {ids.quoted(min(unknown))}.",
            hint=f"The settings are {', '.join(Settings.__struct_fields__)}.",
        )
    if "learning_mode" in request.settings:
        raise Invalid("The learning mode has a check of its own.", hint="Use `sovara learn mode`.")
    with call.write() as (connection, project):
        return save_settings(connection, project, request.settings)


def save_settings(connection: Connection, project: ProjectRow, changes: dict[str, Any]) -> Settings:
    stored = codec.decode(project.stored_settings, dict[str, Any], "The stored settings")
    # Only what was chosen is stored, so that the rest follows later releases' defaults.
    chosen = {name: value for name, value in (stored | changes).items() if value is not None}
    settings = codec.convert(chosen, Settings, "The setting")
    projects.save_settings(connection, project.project_id, codec.encode(chosen).decode())
    return settings


def _shown(project: ProjectRow) -> Project:
    return Project(project.project_id, project.name, project.head_revision_id)
