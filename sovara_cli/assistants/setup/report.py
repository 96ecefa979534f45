"""What `onboard` and `install-skill` report, as JSON and as text."""

from msgspec import Struct

from sovara_cli.assistants.setup.plan import FileChange
from sovara_cli.assistants.setup.supported import ASSISTANTS
from sovara_cli.assistants.setup.teammates import Teammates
from sovara_cli.terminal import proposals
from sovara_cli.terminal.text import bold, line, next_step, safe
from sovara_wire.edits import Imported
from sovara_wire.plurals import counted


class Installed(Struct):
    root: str
    assistants: list[str]
    changes: list[FileChange]
    dry_run: bool


class Onboarded(Installed):
    project: str | None = None
    server: str | None = None
    new_project: bool = False
    importable_lessons: int = 0
    imported: Imported | None = None
    teammates: Teammates | None = None
    rules_put_back: int = 0


def _project(result: Onboarded) -> list[str]:
    if result.project is None:
        return []
    server = "the local server" if result.server == "local" else result.server
    new = " (new)" if result.new_project else ""
    return [f"Project {bold(line(result.project))}{new}, on {server}."]


def changes(result: Installed, *, done: bool) -> str:
    if not result.changes:
        return f"Nothing to change in {line(result.root)}."
    past_tense = "d" if done else ""
    rows = [f"  {change.action}{past_tense} {line(change.file)}" for change in result.changes]
    heading = f"{'In' if done else 'To change in'} {line(result.root)}"
    return "\n".join([f"{heading}, for {', '.join(result.assistants)}:", *rows])


def planned(result: Onboarded) -> str:
    return "\n".join([*_project(result), changes(result, done=False)])


def onboarded(result: Onboarded, *, listed: bool) -> str:
    rows = [*_project(result), changes(result, done=not result.dry_run)]
    if listed and result.changes:
        rows = [f"Changed {counted(len(result.changes), 'file')}."]
    if result.rules_put_back:
        rules = counted(result.rules_put_back, "rule")
        rows.append(f"This puts back {rules} that `move-out` took out of the rule files.")
    if result.imported:
        rows += ["", proposals.imported(result.imported, "")]
    elif result.importable_lessons:
        lessons = counted(result.importable_lessons, "lesson")
        label = f"The rule files here would add or change {lessons}"
        rows.append(next_step(label, "sovara lessons import ."))
    if result.teammates:
        rows += ["", *map(safe, result.teammates.notes)]
    if result.dry_run:
        rows.append("This was a dry run; nothing was changed.")
    return "\n".join(rows)


def next_steps(result: Onboarded, *, user: bool) -> list[str]:
    if user:
        rows = ["New sessions get lessons in every repository that has a .sovara.toml."]
        if "codex" in result.assistants:
            rows.append("In Codex, trust sovara's hooks in /hooks.")
    else:
        rows = [ASSISTANTS[name].first_use for name in result.assistants]
        if lost := [name for name in result.assistants if not ASSISTANTS[name].finds_root]:
            label = f"For sessions of {', '.join(lost)} that start in a subfolder, also run"
            rows.append(next_step(label, "sovara onboard --user"))
    return ["", *rows, next_step("Then check", "sovara doctor")]
