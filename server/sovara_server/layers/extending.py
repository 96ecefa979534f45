"""Choosing the projects whose lessons a project inherits."""

from sovara_server.access.call import ProjectCall, require_live
from sovara_server.access.projects import find_project, shown_project
from sovara_server.corpus.ids import quoted
from sovara_server.layers.stack import Stack
from sovara_server.services import serves
from sovara_server.store import projects
from sovara_server.store.database import WHOLE_DATABASE, Connection
from sovara_server.store.projects import ProjectRow
from sovara_wire import endpoints
from sovara_wire.errors import Invalid, NotFound, over_limit
from sovara_wire.projects import ExtendProject, Project

# Every retrieval reads each ancestor's head.
MOST_ANCESTORS = 20


@serves(endpoints.EXTEND_PROJECT)
def extend_project(call: ProjectCall, request: ExtendProject) -> Project:
    """Make a project's answers include another project's lessons, or stop that."""
    # A token holds in one project or in all, so no other admin is an admin of both.
    call.caller.require_server_wide(
        "change what a project extends, since that needs an admin of both projects"
    )
    # These take turns, so two of them can't each add half of a cycle.
    with call.transaction(WHOLE_DATABASE) as connection:
        child = projects.get(connection, call.project.project_id)
        require_live(child)
        parent = find_project(connection, call.caller, request.parent)
        if request.remove:
            _remove(connection, child, parent)
        elif parent.project_id not in child.parent_ids:
            _add(connection, child, parent)
        return shown_project(connection, projects.get(connection, child.project_id))


def _remove(connection: Connection, child: ProjectRow, parent: ProjectRow) -> None:
    if parent.project_id not in child.parent_ids:
        raise NotFound(
            f"{quoted(child.name)} does not extend {quoted(parent.name)} directly.",
            hint="`sovara projects` shows what each project extends.",
        )
    kept = [key for key in child.parent_ids if key != parent.project_id]
    projects.save_parents(connection, child.project_id, kept)


def _add(connection: Connection, child: ProjectRow, parent: ProjectRow) -> None:
    require_live(parent)
    if parent.project_id == child.project_id:
        raise Invalid(
            "A project can't extend itself.",
            hint="Use --project-id to name the project that should inherit the lessons.",
        )
    if child in Stack.read(connection, parent).ancestors:
        raise Invalid(
            f"{quoted(parent.name)} already inherits from {quoted(child.name)}, "
            "so this would make a cycle.",
            hint="`sovara projects` shows what each project extends.",
        )
    projects.save_parents(connection, child.project_id, [*child.parent_ids, parent.project_id])
    # The child's own descendants gain ancestors too. An error undoes the write.
    for project in projects.every(connection):
        count = len(Stack.read(connection, project).ancestors)
        if count > MOST_ANCESTORS:
            raise over_limit(quoted(project.name), count, MOST_ANCESTORS, "ancestors")
