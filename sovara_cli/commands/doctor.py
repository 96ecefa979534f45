"""`sovara doctor`."""

import click

from sovara_cli.assistants.diagnosis import AssistantState, Diagnosis, diagnose
from sovara_cli.assistants.setup.plan import working_root
from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command
from sovara_cli.terminal import copies
from sovara_cli.terminal.text import fields, line, table, when
from sovara_wire.errors import CHECK_FOUND_SOMETHING
from sovara_wire.home import Home


@command("doctor", example="sovara doctor", output=Diagnosis)
@click.option("--strict", is_flag=True, help="Exit with code 6 if there is a problem.")
def doctor(app: App, strict: bool) -> int:
    """Check that lessons can reach this repository's coding assistants.

    For each assistant, it shows whether sovara is installed, when the hook last ran on this
    computer, and the last error with its fix. It finds installed files that are out of date, and
    rule files that differ from their lessons. It also shows the local copy of a team's project,
    and counts the open proposals.

    Run it in the folder where you start the assistant. It works even while the server is down.
    """
    found = diagnose(working_root(), Home(), app.project_flag)
    app.show(found, lambda: _report(found))
    return CHECK_FOUND_SOMETHING if strict and not found.ok else 0


def _report(found: Diagnosis) -> str:
    open_proposals = found.open_proposals
    summary = [
        ("Server", found.server),
        ("Project", line(found.project or "")),
        ("Local copy", copies.summary(found.copy) if found.copy else None),
        ("Proposals", None if open_proposals is None else f"{open_proposals:,} open"),
    ]
    heads = ("Assistant", "Installed", "Last fired", "Last error")
    rows = [fields(summary), "", table(heads, map(_row, found.assistants)), ""]
    for problem in found.problems:
        label = click.style(f"{problem.assistant or 'Problem'}:", fg="red", bold=True)
        rows.append(f"{label} {line(problem.message)}")
        if problem.fix:
            rows.append(f"  Fix: {line(problem.fix)}")
    if found.ok:
        unused = (state for state in found.assistants if state.installed and state.fix)
        rows += ["No problems found.", *(state.fix or "" for state in unused)]
    return "\n".join(rows)


def _row(state: AssistantState) -> tuple[str, ...]:
    error = ""
    if last := state.last_error:
        error = when(last.at)
        if last.recovered:
            error += f" (since recovered) {line(last.message, 50)}"
    fired = when(state.last_fired) if state.last_fired else "never"
    return state.assistant, ", ".join(state.installed_in) or "no", fired, error
