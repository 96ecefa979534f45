"""Projects and the server's status."""

import shlex
from typing import Any

from sovara_cli.terminal import copies, trials
from sovara_cli.terminal.text import bold, fields, line, next_step, short, table
from sovara_wire.copies import CopyStatus
from sovara_wire.plurals import counted
from sovara_wire.projects import Project, Projects, Status
from sovara_wire.retrieval import ModelStatus


def listing(found: Projects) -> str:
    if not found.projects:
        return next_step("No projects yet. Create one", "sovara projects create --name NAME")
    rows = ((short(project.project_id), _name(project)) for project in found.projects)
    return table(("ID", "Name"), rows)


def created(project: Project) -> str:
    step = next_step("Make it the default", f"export SOVARA_PROJECT={shlex.quote(project.name)}")
    return f"Created the project {bold(line(project.name))} ({short(project.project_id)}).\n{step}"


def renamed(project: Project) -> str:
    done = f"The project {short(project.project_id)} is now called {bold(line(project.name))}."
    if not project.former_names:
        return done
    return f"{done}\nIts former names still work: {line(', '.join(project.former_names), 600)}."


def extended(project: Project) -> str:
    if not project.parents:
        return f"{bold(line(project.name))} now extends no project."
    listing = f"sovara lessons ls --inherited --project-id {shlex.quote(project.name)}"
    return (
        f"{bold(line(project.name))} now extends {line(', '.join(project.parents), 600)}.\n"
        f"{next_step('See what it inherits', listing)}"
    )


def archived(project: Project) -> str:
    undo = f"sovara projects archive --undo --project-id {shlex.quote(project.name)}"
    return (
        f"Archived {bold(line(project.name))}. It can be read and exported, "
        f"but agents get none of its lessons.\n{next_step('Undo it', undo)}"
    )


def restored(project: Project) -> str:
    return f"{bold(line(project.name))} is no longer archived."


def _name(project: Project) -> str:
    notes = ["archived"] if project.archived_at else []
    if project.parents:
        notes.append(f"extends {line(', '.join(project.parents))}")
    if project.former_names:
        notes.append(f"formerly {line(', '.join(project.former_names))}")
    return line(project.name) + (f" ({'; '.join(notes)})" if notes else "")


def status(shown: Status, copy: CopyStatus | None) -> str:
    project = "none chosen; pass --project-id or set SOVARA_PROJECT"
    trial = None
    if chosen := shown.project:
        project = (
            f"{_name(chosen)}: {counted(chosen.lessons, 'lesson')} at revision "
            f"{short(chosen.revision_id)}, {counted(chosen.open_proposals, 'open proposal')}"
        )
        if chosen.trial:
            serving = trials.running(chosen.trial, is_outdated=chosen.trial_is_outdated)
            trial = f"Proposal {short(chosen.trial.proposal_id)} is on trial. {serving}"
    token = f", with the token {line(shown.user.token_name)}" if shown.user.token_name else ""
    local = "local, " if shown.local else ""
    return fields(
        [
            ("Server", f"{shown.server} ({local}version {line(shown.version)})"),
            ("User", f"{line(shown.user.name)} ({line(shown.user.role)}{token})"),
            ("Project", project),
            ("Trial", trial),
            ("Local copy", copies.summary(copy) if copy else None),
            ("Embeddings", _model(shown.model)),
            ("Language model", line(shown.language_model or "none")),
        ]
    )


def settings(values: dict[str, Any]) -> str:
    return fields((name, _setting(value)) for name, value in values.items())


def _setting(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return "automatic" if value is None else line(str(value))


def _model(model: ModelStatus) -> str:
    if model.state == "off":
        return "off; retrieval uses keywords alone"
    state = {
        "not_downloaded": "downloads on first use",
        "downloading": f"downloading, {model.received_bytes / 1e6:.0f} MB so far",
        "unavailable": f"unavailable ({model.reason}); retrieval uses keywords alone",
    }.get(model.state, model.state)
    return line(f"{model.name}: {state}", 600)
