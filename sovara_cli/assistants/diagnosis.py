"""Whether lessons can reach each assistant here, and what to do if they can't."""

import shlex
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from msgspec import Struct

from sovara_cli.assistants import local_copy
from sovara_cli.assistants.hook.state_files import HookState
from sovara_cli.assistants.setup import user_settings
from sovara_cli.assistants.setup.drift import differences
from sovara_cli.assistants.setup.instructions import block_parts
from sovara_cli.assistants.setup.parts import CODEX_READS_BYTES
from sovara_cli.assistants.setup.plan import Plan
from sovara_cli.assistants.setup.supported import ASSISTANTS, Assistant
from sovara_cli.client import settings
from sovara_cli.client.api import Client
from sovara_cli.formats.shared.sections import BLOCK_END
from sovara_wire.copies import CopyStatus
from sovara_wire.errors import Invalid, NotFound, SovaraError, Unreachable
from sovara_wire.home import Home

_TEAM_TIMEOUT_SECONDS = 4
_LOCAL_TIMEOUT_SECONDS = 20
_NOT_ON_THIS_COMPUTER = (
    "A local server's lessons stay on the computer where they were made. Ask their author to move "
    "them to a team server, or run `sovara onboard` to start your own."
)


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
    installed_in: list[Literal["repository", "user", "plugin"]] = []


class Diagnosis(Struct):
    ok: bool
    server: str | None
    project: str | None
    open_proposals: int | None
    assistants: list[AssistantState]
    problems: list[Problem]
    copy: CopyStatus | None = None


def diagnose(root: Path, home: Home, project: str | None) -> Diagnosis:
    found = Diagnosis(False, None, project, None, [], [])
    errors: list[SovaraError] = []
    if not shutil.which("sovara"):
        fix = "Add its folder to the PATH that assistants start with."
        found.problems.append(Problem("sovara is not on PATH, so no hook can run.", fix))
    try:
        found.project = project or settings.default_project()
        _check_server(found, home)
        if found.project:
            with Client(timeout=_LOCAL_TIMEOUT_SECONDS) as client:
                found.problems += [
                    Problem(*each) for each in differences(client, found.project, root)
                ]
    except SovaraError as error:
        errors.append(error)
        is_elsewhere = isinstance(error, NotFound) and found.server == "local"
        hint = _NOT_ON_THIS_COMPUTER if is_elsewhere else error.hint
        found.problems.append(Problem(error.message, hint))
    if found.project and found.server not in (None, "local"):
        _check_copy(found, found.project, home, errors, fetch=found.open_proposals is not None)
    found.assistants = [_state(each, root, home, found.problems) for each in ASSISTANTS.values()]
    with _unusable_file_as_problem(found.problems, None):
        _check_instructions(found, root, home)
    if not found.project:
        found.problems.append(Problem("No project is chosen here.", "Run `sovara onboard`."))
    elif not any(state.installed for state in found.assistants):
        found.problems.append(
            Problem(
                "No assistant has sovara's hook installed in this repository.",
                "Run `sovara onboard`.",
            )
        )
    for cause in errors:
        found.problems = _with_one_mention(cause, found.problems)
    found.ok = not found.problems
    return found


def _with_one_mention(error: SovaraError, problems: list[Problem]) -> list[Problem]:
    """The server, the copy and each hook can all meet one error, as with an archived project."""
    repeats = [problem for problem in problems if error.message in problem.message][1:]
    return [problem for problem in problems if not any(problem is each for each in repeats)]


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


def _check_copy(
    found: Diagnosis, project: str, home: Home, errors: list[SovaraError], *, fetch: bool
) -> None:
    """With `fetch`, it asks as the hook does. That is pointless if the team server has failed."""
    try:
        choice = settings.chosen_server(home)
        assert choice
        if fetch:
            local_copy.LocalCopies(home, choice).fetch(project)
        found.copy = local_copy.status_of(home, choice.url, project)
    except (SovaraError, OSError) as error:
        if isinstance(error, SovaraError):
            errors.append(error)
        fix = (
            error.hint
            if isinstance(error, SovaraError)
            else "Check that you can read and write the folder that SOVARA_HOME names."
        )
        found.problems.append(
            Problem(f"Assistants get no lessons from the local copy. {error}", fix)
        )
    if found.copy and found.copy.last_error and fetch:
        message = f"The local copy is not up to date. {found.copy.last_error}"
        found.problems.append(Problem(message, "Run `sovara doctor` again in a few seconds."))


def _state(assistant: Assistant, root: Path, home: Home, problems: list[Problem]) -> AssistantState:
    name, hook_state = assistant.name, HookState(home)
    fired, answered = hook_state.last_fired(name), hook_state.last_answered(name)
    state = AssistantState(name, False, _time(fired), _time(answered), None, None)
    onboard = f"Run `sovara onboard --assistant {name}`."
    earlier_problems = len(problems)
    if error := hook_state.last_error(name):
        at, message, hint = error
        state.last_error = HookError(_time(at) or "", message, hint, (answered or 0) > at)
        if not state.last_error.recovered:
            problems.append(Problem(message, hint, name))
    with _unusable_file_as_problem(problems, name):
        plan = Plan(root, home)
        if plan.has_hooks(assistant):
            state.installed_in.append("repository")
            plan.add(assistant.parts)
            problems += _out_of_date(plan, f"--assistant {name}", name)
    with _unusable_file_as_problem(problems, name):
        plan = Plan(Path.home(), home, confined=False)
        if plan.has_hooks(assistant, user_settings.hook_file(assistant)):
            state.installed_in.append("user")
            plan.add(user_settings.parts(assistant))
            problems += _out_of_date(plan, f"--user --assistant {name}", name)
    if user_settings.has_plugin_hooks(assistant):
        state.installed_in.append("plugin")
        if events := user_settings.events_that_plugin_lacks(assistant):
            message = f"The plugin is out of date, and has no hook for {', '.join(events)}."
            problems.append(Problem(message, f"Install the plugin again in {name}.", name))
    state.installed = bool(state.installed_in)
    if state.installed_in == ["repository"] and not _is_found_from_here(assistant, home):
        message = (
            "It gets no lessons when it is started in this subfolder. It reads "
            f"{assistant.hook_file} only in the folder where it starts, and sovara's is in {root}."
        )
        problems.append(Problem(message, f"Run `sovara onboard --user --assistant {name}`.", name))
    if len(problems) > earlier_problems:
        state.fix = problems[-1].fix
    elif not (state.installed and fired):
        state.fix = assistant.first_use if state.installed else onboard
    return state


@contextmanager
def _unusable_file_as_problem(problems: list[Problem], assistant: str | None) -> Iterator[None]:
    try:
        yield
    except Invalid as refusal:
        problems.append(Problem(refusal.message, "Repair or move that file.", assistant))


def _is_found_from_here(assistant: Assistant, home: Home) -> bool:
    if assistant.finds_root:
        return True
    with suppress(Invalid):
        return Plan(Path.cwd(), home).has_hooks(assistant)
    return False


def _check_instructions(found: Diagnosis, root: Path, home: Home) -> None:
    names = [state.assistant for state in found.assistants if "repository" in state.installed_in]
    plan = Plan(root, home)
    plan.add(block_parts(root, [ASSISTANTS[name] for name in names]))
    found.problems += _out_of_date(plan, " ".join(f"--assistant {name}" for name in names), None)
    file = root / ASSISTANTS["codex"].instruction_file(root)
    if "codex" in names and file.is_file():
        text, end = file.read_bytes(), BLOCK_END.encode()
        if end in text and end not in text[:CODEX_READS_BYTES]:
            message = f"It reads only the first 32 KiB of {file.name}, and misses sovara's block."
            found.problems.append(
                Problem(message, "Move the block to the top of the file.", "codex")
            )


def _out_of_date(plan: Plan, flags: str, assistant: str | None) -> list[Problem]:
    files = ", ".join(change.file for change in plan.changes())
    if not files:
        return []
    message = f"These files are missing or out of date: {files}."
    return [Problem(message, f"Run `sovara onboard {flags}`.", assistant)]


def _time(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
