"""Creating, renaming, archiving, listing and choosing projects."""

import shlex
from typing import Any

from msgspec.structs import asdict

from sovara_server.access.call import Call, Caller, ProjectCall, require_live
from sovara_server.corpus import ids, validation
from sovara_server.services import serves
from sovara_server.store import former_names, projects, proposals, trials
from sovara_server.store.database import WHOLE_DATABASE, Connection
from sovara_server.store.projects import ProjectRow
from sovara_server.store.sql import timestamp
from sovara_wire import codec, endpoints
from sovara_wire.errors import Duplicate, Invalid, NotFound
from sovara_wire.projects import (
    ArchiveProject,
    ChangeSettings,
    CreateProject,
    ListProjects,
    Project,
    Projects,
    ProjectStatus,
    RenameProject,
    Settings,
)


def find_project(connection: Connection, caller: Caller, selector: str) -> ProjectRow:
    """By name or former name, then by ID or its prefix. A project's token finds no other."""
    validation.check_name("The project's name", selector)
    project = projects.named(connection, selector) or _formerly_named(connection, selector)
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
            hint=create
            if caller.project_id is None
            else "Run `sovara projects` to see the projects that this token can use.",
        )
    return matches[0]


def _formerly_named(connection: Connection, name: str) -> ProjectRow | None:
    project_id = former_names.owner_id(connection, name)
    return None if project_id is None else projects.get(connection, project_id)


@serves(endpoints.LIST_PROJECTS)
def list_projects(call: Call, request: ListProjects) -> Projects:
    """List the projects in which the token is valid."""
    with call.database.read() as connection:
        every, former = projects.every(connection), former_names.by_project(connection)
        seen = [project for project in every if call.caller.sees(project.project_id)]
        listed = [project for project in seen if request.archived or project.archived_at is None]
        return Projects([_shown(connection, project, former) for project in listed])


@serves(endpoints.CREATE_PROJECT)
def create_project(call: Call, request: CreateProject) -> Project:
    """Create a project."""
    call.caller.require_server_wide("create a project")
    with call.transaction(WHOLE_DATABASE) as connection:
        _clear_name(connection, request, None)
        return _shown(connection, projects.create(connection, request.name, call.caller.user), {})


@serves(endpoints.RENAME_PROJECT)
def rename_project(call: ProjectCall, request: RenameProject) -> Project:
    """Rename a project. Its former name still selects it."""
    # Names are shared by the whole server, and a refusal would tell of other projects.
    call.caller.require_server_wide("rename a project")
    with call.transaction(WHOLE_DATABASE) as connection:
        project = projects.get(connection, call.project.project_id)
        require_live(project)
        if request.name != project.name:
            _clear_name(connection, request, project.project_id)
            former_names.add(connection, project.name, project.project_id)
            projects.rename(connection, project.project_id, request.name)
        return shown_project(connection, project._replace(name=request.name))


def _clear_name(connection: Connection, request: CreateProject, taker_id: str | None) -> None:
    """Make the name free for a project to take, or refuse it."""
    name = validation.check_name("name", request.name)
    if existing := projects.named(connection, name):
        kind = "a project" if existing.archived_at is None else "an archived project"
        raise Duplicate(
            f"There is already {kind} {ids.quoted(name)}.", project_id=existing.project_id
        )
    owner = _formerly_named(connection, name)
    if owner and owner.project_id != taker_id and not request.take_name:
        raise Duplicate(
            f"{ids.quoted(name)} is a former name of the project {ids.quoted(owner.name)}, and "
            "repositories or CI may still use it.",
            hint="Choose another name, or pass --take-name to make them get this project's "
            "lessons instead.",
            project_id=owner.project_id,
        )
    former_names.remove(connection, name)


@serves(endpoints.ARCHIVE_PROJECT)
def archive_project(call: ProjectCall, request: ArchiveProject) -> Project:
    """Archive a project, or undo that. Nothing is deleted."""
    # Extending takes the same lock, so no project can start to extend this one meanwhile.
    # Edits under way hold the project's row, so saving it waits for them.
    with call.transaction(WHOLE_DATABASE) as connection:
        project = projects.get(connection, call.project.project_id)
        if request.undo:
            for parent_id in project.parent_ids:
                require_live(projects.get(connection, parent_id))
            archived_at = None
        else:
            _require_no_live_child(connection, project)
            archived_at = project.archived_at or timestamp()
        projects.save_archived_at(connection, project.project_id, archived_at)
        if not request.undo and (trial := trials.unended(connection, project.project_id)):
            trials.end(connection, trial, "archived", call.caller.user)
        changed = project._replace(archived_at=archived_at)
        return shown_project(connection, changed)


def _require_no_live_child(connection: Connection, project: ProjectRow) -> None:
    children = [
        ids.quoted(other.name)
        for other in projects.every(connection)
        if project.project_id in other.parent_ids and other.archived_at is None
    ]
    if children:
        raise Invalid(
            f"{ids.quoted(project.name)} can't be archived, since it is extended by "
            f"{', '.join(children)}.",
            hint="Archive those first, or run "
            f"`sovara projects extend {shlex.quote(project.name)} --remove` in each.",
        )


@serves(endpoints.PROJECT_STATUS)
def project_status(call: ProjectCall) -> ProjectStatus:
    """Show a project, with counts of its lessons and open proposals."""
    with call.read() as (connection, project):
        trial, is_outdated = project.running_trial, False
        if trial is not None:
            (tried,) = proposals.starting(connection, project.project_id, trial.proposal_id)
            is_outdated = tried.revision_id != trial.revision_id
        return ProjectStatus(
            **asdict(shown_project(connection, project)),
            lessons=project.snapshot(connection).count(),
            open_proposals=proposals.count_open(connection, project.project_id),
            trial=trial,
            trial_is_outdated=is_outdated,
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
        raise Invalid(
            "The learning mode is not changed like the other settings.",
            hint="Change it with `sovara learn mode`.",
        )
    with call.write() as (connection, project):
        return save_settings(connection, project, request.settings)


def save_settings(connection: Connection, project: ProjectRow, changes: dict[str, Any]) -> Settings:
    stored = codec.decode(project.stored_settings, dict[str, Any], "The stored settings")
    # Only what was chosen is stored, so that the rest follows later releases' defaults.
    chosen = {name: value for name, value in (stored | changes).items() if value is not None}
    settings = codec.convert(chosen, Settings, "The setting")
    projects.save_settings(connection, project.project_id, codec.encode(chosen).decode())
    return settings


def shown_project(connection: Connection, project: ProjectRow) -> Project:
    return _shown(connection, project, former_names.by_project(connection))


def _shown(connection: Connection, project: ProjectRow, former: dict[str, list[str]]) -> Project:
    return Project(
        project.project_id,
        project.name,
        project.head_revision_id,
        former_names=tuple(former.get(project.project_id, ())),
        archived_at=project.archived_at,
        parents=tuple(projects.get(connection, key).name for key in project.parent_ids),
    )
