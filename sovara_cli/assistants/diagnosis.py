"""Whether lessons can reach each assistant here, and what to do if they can't."""

import shlex
import shutil
import threading
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from sovara_cli.assistants.hook.state_files import HookState
from sovara_cli.assistants.setup.plan import Plan
from sovara_cli.assistants.setup.supported import ASSISTANTS, Assistant
from sovara_cli.client import settings
from sovara_cli.client.api import Client
from sovara_wire.errors import Invalid, SovaraError, Unreachable
from sovara_wire.home import Home

_TEAM_TIMEOUT_SECONDS = 4
_LOCAL_TIMEOUT_SECONDS = 20


class Problem(Struct):
    message: str
    fix: str | None
    assistant: str | None = None


class HookError(Struct):
    at: str
    message: str
    fix: str | None
    recovered: bool


class AssistantState(Struct):
    assistant: str
    installed: bool
    last_fired: str | None
    last_answered: str | None
    last_error: HookError | None
    fix: str | None


class Diagnosis(Struct):
    ok: bool
    server: str | None
    project: str | None
    open_proposals: int | None
    assistants: list[AssistantState]
    problems: list[Problem]


def diagnose(root: Path, home: Home, project: str | None) -> Diagnosis:
    found = Diagnosis(False, None, project, None, [], [])
    if not shutil.which("sovara"):
        fix = "Add its folder to the PATH that assistants start with."
        found.problems.append(Problem("sovara is not on PATH, so no hook can run.", fix))
    try:
        found.project = project or settings.default_project()
        _check_server(found, home)
    except SovaraError as error:
        found.problems.append(Problem(error.message, error.hint))
    found.assistants = [_state(each, root, home, found.problems) for each in ASSISTANTS.values()]
    if not found.project:
        found.problems.append(Problem("No project is chosen here.", "Run `sovara onboard`."))
    elif not any(state.installed for state in found.assistants):
        found.problems.append(Problem("No assistant has the hook here.", "Run `sovara onboard`."))
    found.ok = not found.problems
    return found


def _check_server(found: Diagnosis, home: Home) -> None:
    choice = settings.chosen_server(home)
    found.server = choice.url if choice else "local"
    if choice and choice.signed_in and not (choice.hook_token or choice.token):
        fix = f"Run `sovara onboard`, or `sovara login --url {shlex.quote(choice.url)}`."
        found.problems.append(Problem(f"The hook has no token for {choice.url}.", fix))
    errors: list[Exception] = []

    def ask() -> None:
        try:
            with Client() as client:
                if project := client.status(found.project).project:
                    found.open_proposals = project.open_proposals
        except Exception as error:
            errors.append(error)

    # A thread, since no socket timeout bounds a server that drips.
    asking = threading.Thread(target=ask, daemon=True)
    asking.start()
    seconds = _TEAM_TIMEOUT_SECONDS if choice else _LOCAL_TIMEOUT_SECONDS
    asking.join(seconds)
    if asking.is_alive():
        raise Unreachable(
            f"The server ({found.server}) didn't answer in {seconds} s.",
            hint="Check its load, and any proxy in between.",
        )
    if errors:
        raise errors[0]


def _state(assistant: Assistant, root: Path, home: Home, problems: list[Problem]) -> AssistantState:
    name, hook_state, plan = assistant.name, HookState(home), Plan(root, home)
    fired, answered = hook_state.last_fired(name), hook_state.last_answered(name)
    state = AssistantState(name, False, _time(fired), _time(answered), None, None)
    onboard = f"Run `sovara onboard --assistant {name}`."
    earlier_problems = len(problems)
    if error := hook_state.last_error(name):
        at, message, hint = error
        state.last_error = HookError(_time(at) or "", message, hint, (answered or 0) > at)
        if not state.last_error.recovered:
            problems.append(Problem(message, hint, name))
    try:
        state.installed = plan.has_hooks(assistant)
        if state.installed:
            plan.add(assistant.parts(root))
        if stale := ", ".join(change.file for change in plan.changes()):
            problems.append(Problem(f"Missing or out of date: {stale}.", onboard, name))
    except Invalid as refusal:
        problems.append(Problem(refusal.message, "Repair or move that file.", name))
    if len(problems) > earlier_problems:
        state.fix = problems[-1].fix
    elif not (state.installed and fired):
        state.fix = assistant.first_use if state.installed else onboard
    return state


def _time(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
