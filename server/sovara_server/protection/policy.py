"""Setting and reading which folders are protected."""

import shlex

from msgspec.structs import replace

from sovara_server.access.call import Caller, ProjectCall, require_live
from sovara_server.corpus import paths, validation
from sovara_server.corpus.ids import quoted
from sovara_server.corpus.overlay import Overlay
from sovara_server.corpus.user_names import name_key
from sovara_server.layers.stack import live_descendants
from sovara_server.protection.approvers import Approvers
from sovara_server.protection.trial_clearance import end_uncleared_trial
from sovara_server.services import serves
from sovara_server.store import projects, protection
from sovara_server.store.database import WHOLE_DATABASE, Connection
from sovara_server.store.projects import ProjectRow
from sovara_server.store.sql import timestamp
from sovara_wire import endpoints
from sovara_wire.errors import Invalid, NotAllowed, NotFound, over_limit
from sovara_wire.plurals import counted
from sovara_wire.protection import (
    MOST_FOLDERS,
    Policy,
    PolicyChange,
    PolicyLog,
    Protect,
    ProtectedFolder,
)


@serves(endpoints.SHOW_POLICY)
def show_policy(call: ProjectCall) -> Policy:
    """List a project's protected folders."""
    with call.read() as (connection, project):
        return _shown(connection, call.caller, project)


@serves(endpoints.POLICY_LOG)
def policy_log(call: ProjectCall) -> PolicyLog:
    """List the changes to a project's protected folders, newest first."""
    with call.database.read() as connection:
        return PolicyLog(protection.policy_log(connection, call.project.project_id))


@serves(endpoints.PROTECT)
def protect(call: ProjectCall, request: Protect) -> Policy:
    """Protect a folder, change what it needs, or stop protecting it."""
    path = paths.normalise(request.path)
    # No project starts to extend this one meanwhile.
    with call.transaction(WHOLE_DATABASE) as connection:
        project = projects.get(connection, call.project.project_id, lock=True)
        require_live(project)
        # Their publications read this policy too, so those under way end before it changes.
        descendants = live_descendants(connection, project)
        for descendant in descendants:
            projects.get(connection, descendant.project_id, lock=True)
        by_path = {folder.path.casefold(): folder for folder in project.protected_folders}
        before = by_path.pop(path.casefold(), None)
        folders = list(by_path.values())
        if request.remove:
            _check_removal(request, path, before)
            after = None
        else:
            after = _changed(before or ProtectedFolder(path=path), request)
            folders.append(after)
        if before is None and len(folders) > MOST_FOLDERS:
            raise over_limit("The project", len(folders), MOST_FOLDERS, "protected folders")
        notices = []
        if after != before:
            change = PolicyChange(timestamp(), call.caller.user, before, after)
            protection.save_policy(connection, project.project_id, folders, change)
            for each in (project, *descendants):
                ended = end_uncleared_trial(connection, call.caller, each.project_id)
                if ended and ended.end_reason == "requirements_unmet":
                    notices.append(_ended_notice(project, each, ended.proposal_id))
        policy = _shown(connection, call.caller, projects.get(connection, project.project_id))
        return Policy(policy.folders, notices + policy.notices)


def _ended_notice(project: ProjectRow, holder: ProjectRow, proposal_id: str) -> str:
    # This project's admin may have no access to the projects that extend it.
    is_own = holder.project_id == project.project_id
    trial = f"the trial of proposal {proposal_id}" if is_own else "a child project's trial"
    return (
        f"This ended {trial}, which doesn't have the approvals or the test that the folder now "
        "needs."
    )


def follow_moves(connection: Connection, project: ProjectRow, overlay: Overlay, user: str) -> None:
    """A protected folder that is renamed or moved is protected at its new path too.

    One that is merged into an existing folder has been moved out, with its approvers' consent.
    """
    by_path = {folder.path.casefold(): folder for folder in project.protected_folders}
    if not by_path:
        return
    created = set(overlay.created_folders())
    for path, edit in sorted(overlay.folders.items()):
        folder, new_path = by_path.get(path.casefold()), edit.moved_to or ""
        if folder and new_path in created and new_path.casefold() not in by_path:
            by_path[new_path.casefold()] = moved = replace(folder, path=new_path)
            change = PolicyChange(timestamp(), user, None, moved)
            protection.save_policy(connection, project.project_id, by_path.values(), change)


def require_may_remove_cases(caller: Caller, project: ProjectRow) -> None:
    """Otherwise a publisher could pass a required test by removing the case that fails."""
    tested = [folder for folder in project.protected_folders if folder.require_pass]
    if tested and not caller.has("admin"):
        raise NotAllowed(
            f"Only an admin can remove cases, since {paths.shown(tested[0].path)} is a protected "
            "folder that requires them to pass.",
            hint="Ask an admin to run `sovara cases rm`.",
        )


def _check_removal(request: Protect, path: str, before: ProtectedFolder | None) -> None:
    if request != Protect(path=request.path, remove=True):
        raise Invalid("A folder's protection can't be both removed and changed.")
    if before is None:
        raise NotFound(
            f"{quoted(paths.shown(path))} is not a protected folder.",
            hint="`sovara projects protected` lists them.",
        )


def _changed(folder: ProtectedFolder, request: Protect) -> ProtectedFolder:
    if request.approvers is not None:
        names: dict[str, str] = {}
        for name in request.approvers:
            names.setdefault(name_key(validation.check_name("approver", name)), name)
        folder = replace(folder, approvers=tuple(names.values()))
    if request.approvals is not None:
        folder = replace(folder, approvals=request.approvals)
    if request.require_pass is not None:
        folder = replace(folder, require_pass=request.require_pass)
    if folder.approvers and folder.approvals > len(folder.approvers):
        raise Invalid(
            f"{counted(folder.approvals, 'approval')} can't come from "
            f"{counted(len(folder.approvers), 'approver')}, since each user counts once.",
            hint="Name more approvers, or lower --approvals.",
        )
    if not folder.approvals and not folder.require_pass:
        raise Invalid(
            "With no approvals and no test, the folder would not be protected.",
            hint="Add --require-pass, or stop protecting it with --remove.",
        )
    return folder


def _shown(connection: Connection, caller: Caller, project: ProjectRow) -> Policy:
    folders = project.protected_folders
    notices = []
    if caller.has("admin"):
        existing = project.snapshot(connection).folders(folder.path for folder in folders)
        notices = [
            f"There is no folder {folder.path} yet. It is protected all the same."
            for folder in folders
            if folder.path and folder.path not in existing
        ]
        named = {name for folder in folders for name in folder.approvers}
        notices += [
            f"{name} can't approve yet, since they have no publisher's token. An admin can make "
            f"one with `sovara tokens create --name {shlex.quote(name)} --role publisher "
            f"--project-id {shlex.quote(project.name)}`."
            for name in Approvers(connection, caller).unable(project.project_id, named)
        ]
    return Policy(list(folders), notices)
