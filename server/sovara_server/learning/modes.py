"""How much a project learns by itself, and the runs that it flags."""

from datetime import timedelta

from sovara_server.access.call import ProjectCall
from sovara_server.access.projects import save_settings
from sovara_server.learning.traces import head, visibility
from sovara_server.services import serves
from sovara_server.store import cases, traces
from sovara_server.store.database import Connection
from sovara_server.store.projects import ProjectRow
from sovara_wire import endpoints
from sovara_wire.errors import Invalid
from sovara_wire.learning import ChangeMode, Flagged, FlaggedRun, ModeStatus
from sovara_wire.projects import LearningMode

NEEDED_CASES = 5
_FLAGGED_FOR = timedelta(days=30)
_MEANINGS: dict[LearningMode, str] = {
    "off": "No run is flagged. Existing lessons still apply.",
    "suggest": "Runs are flagged, and reflections wait for review.",
    "automatic": "A reflection is published once the server's own test and review find no fault.",
}


@serves(endpoints.SHOW_MODE)
def show_mode(call: ProjectCall) -> ModeStatus:
    """Show the project's learning mode."""
    with call.read() as (connection, project):
        return mode_status(connection, project, project.settings.learning_mode)


@serves(endpoints.CHANGE_MODE)
def change_mode(call: ProjectCall, request: ChangeMode) -> ModeStatus:
    """Set the project's learning mode."""
    with call.write() as (connection, project):
        status = mode_status(connection, project, request.mode)
        if request.mode == "automatic" and not status.automatic_allowed:
            raise Invalid(
                _too_few(status.cases),
                hint="Add some with `sovara cases add INPUT --contains TEXT`.",
                cases=status.cases,
            )
        save_settings(connection, project, {"learning_mode": request.mode})
    return status


def mode_status(connection: Connection, project: ProjectRow, mode: LearningMode) -> ModeStatus:
    count = sum(case.expects_answer for case in cases.every(connection, project.project_id))
    stopped = mode == "automatic" and count < NEEDED_CASES
    message = f"It has stopped. {_too_few(count)}" if stopped else _MEANINGS[mode]
    return ModeStatus(mode, count, count >= NEEDED_CASES, message)


@serves(endpoints.LIST_FLAGGED)
def list_flagged(call: ProjectCall) -> Flagged:
    """List the last 30 days' runs that errored, went unresolved or were marked down."""
    mode, runs = call.project.settings.learning_mode, []
    project_id, kept_for, author_id = visibility(call)
    with call.database.read() as connection:
        within = min(kept_for, _FLAGGED_FOR)
        found = [] if mode == "off" else traces.troubled(connection, project_id, within, author_id)
    for trace, marked_down, failed in found:
        reasons = []
        if trace.errors and trace.label != "success":
            reasons.append("errored")
        if trace.label in ("failure", "unresolved"):
            reasons.append(str(trace.label))
        if marked_down:
            reasons.append("marked_down")
        runs.append(
            FlaggedRun(
                **head(trace),
                reasons=reasons,
                step=marked_down or failed or trace.last_step or None,
                trusted=trace.trusted,
            )
        )
    return Flagged(mode, runs)


def _too_few(count: int) -> str:
    return (
        f"Automatic learning needs {NEEDED_CASES} cases with an expected answer, "
        f"and the project has {count}."
    )
