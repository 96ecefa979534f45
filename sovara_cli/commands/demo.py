"""`sovara demo`: the whole loop, with real commands, in a throw-away home."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import click

from sovara_cli.client import local_server
from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command
from sovara_wire.errors import SovaraError, StaleRevision
from sovara_wire.home import Home

_LESSONS = [
    {
        "id": "window",
        "path": "support/refunds",
        "title": "Refund window",
        "when_to_use": "A customer asks for their money back",
        "content": "Refund any order within 30 days of delivery.",
    },
    {
        "id": "gift-cards",
        "path": "support/refunds",
        "title": "Gift cards",
        "when_to_use": "An order was paid with a gift card",
        "content": "Return the balance to the gift card, never as cash.",
    },
    {
        "id": "retries",
        "path": "engineering",
        "title": "Retry rate limits",
        "when_to_use": "An API call fails with HTTP 429",
        "content": "Wait for Retry-After, and give up after five tries.",
    },
]
_RULE = (
    "lessons create --path engineering --title 'Use uv' --when-to-use 'Adding a dependency'"
    " --content 'Add packages with uv add, never with pip install.' --trigger-cmd 'pip install'"
)


@command(
    "demo",
    example="sovara demo",
    output="{steps: [{about, command, output, exit_code}]}",
    project=False,
)
def demo(app: App) -> None:
    """Watch sovara pause a mistake and change a lesson. Your own lessons are not touched."""
    with tempfile.TemporaryDirectory(prefix="sovara-demo-") as folder:
        runner = _Runner(app, Path(folder))
        try:
            _run_steps(runner)
        finally:
            local_server.stop(runner.home)
    ending = "\nThat was a throw-away home. Start your own: sovara projects create --name NAME"
    app.show({"steps": runner.steps}, lambda: ending)


class _Runner:
    def __init__(self, app: App, folder: Path) -> None:
        self.app, self.folder, self.home = app, folder, Home(folder / "home")
        self.steps: list[dict[str, Any]] = []
        self.environment = {
            **{key: value for key, value in os.environ.items() if not key.startswith("SOVARA_")},
            "SOVARA_HOME": str(self.home.path),
            "SOVARA_OUTPUT": "text",
            "FORCE_COLOR": "1" if sys.stdout.isatty() and not app.json else "",
            "PYTHONUTF8": "1",
        }
        (folder / ".sovara.toml").write_text('project = "demo"\nserver = "local"\n')
        # Makes the folder a repository's root, so that the import's source is a short name.
        (folder / ".git").mkdir()
        (folder / "rules.jsonl").write_text("\n".join(map(json.dumps, _LESSONS)))

    def run(self, about: str, line: str, *, exit_code: int = 0) -> str:
        """Show a command and its output, and return that output without colour."""
        self._announce(about, line)
        return self._report(about, line, self._execute(line, exit_code), exit_code)

    def ask_hook(self, about: str, shell_command: str) -> None:
        """Send the hook what Claude Code sends before it runs a command, and show the answer."""
        line = "hook claude"
        event = {
            "hook_event_name": "PreToolUse",
            "session_id": "demo",
            "tool_name": "Bash",
            "tool_input": {"command": shell_command},
        }
        self._announce(about, line)
        reply = json.loads(self._execute(line, 0, stdin=json.dumps(event)).strip() or "{}")
        reason = reply.get("hookSpecificOutput", {}).get("permissionDecisionReason")
        self._report(about, line, reason or "(The hook has no objection, so the command runs.)", 0)

    def _announce(self, about: str, line: str) -> None:
        if not self.app.json:
            self.app.print(click.style(f"\n# {about}", fg="cyan") if about else "")
            self.app.print(click.style(f"$ sovara {line}", bold=True))

    def _execute(self, line: str, exit_code: int, stdin: str = "") -> str:
        done = subprocess.run(
            [sys.executable, "-P", "-m", "sovara_cli", *shlex.split(line)],
            cwd=self.folder,
            env=self.environment,
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        if done.returncode != exit_code:
            output = click.unstyle(done.stdout)
            raise SovaraError(f"The demo's `sovara {line}` exited {done.returncode}: {output}")
        return done.stdout

    def _report(self, about: str, line: str, printed: str, exit_code: int) -> str:
        output = click.unstyle(printed)
        if not self.app.json:
            self.app.print(printed.rstrip() + (f"\n[exit {exit_code}]" if exit_code else ""))
        self.steps.append(
            {"about": about, "command": f"sovara {line}", "output": output, "exit_code": exit_code}
        )
        return output


def _run_steps(runner: _Runner) -> None:
    def read(pattern: str, output: str) -> str:
        return str(re.findall(pattern, output)[0])

    proposal, revision = r"proposal (\w{8})", r"revision (\w{8})"
    run, proposals = runner.run, "lessons proposals"
    run("A project holds lessons and their history.", "projects create --name demo")
    rule = run("Someone proposes a rule, with a trigger for the command that breaks it.", _RULE)
    run("Applying a proposal publishes it.", f"{proposals} apply {read(proposal, rule)}")
    mistake, correction = "pip install requests", "uv add requests"
    runner.ask_hook(f"An assistant is about to run `{mistake}`, so it calls the hook.", mistake)
    runner.ask_hook(f"It has read the rule, and tries `{correction}` instead.", correction)

    imported = run("Every edit goes into a proposal, an import too.", "lessons import rules.jsonl")
    run("", f"{proposals} apply {read(proposal, imported)}")
    listing = run("", "lessons ls -R")
    lesson, first = read(r"(\w{8}) .*Refund window", listing), read(revision, listing)

    update = f"lessons update {lesson} --content 'Refund any order within %d days of delivery.'"
    edit = read(proposal, run("The policy changes, so someone proposes an edit.", update % 14))
    diff = run("A person reads the diff and the review.", f"{proposals} diff {edit}")
    run("", f"{proposals} review {edit}")
    applied = run("They publish exactly what they read.", read(r"sovara (.* apply .*)", diff))

    question = "lessons retrieve 'The customer wants their money back for an order'"
    run("An agent gets the lessons that fit its task.", question)
    run("Unrelated work gets nothing.", "lessons retrieve 'When should I prune a pear tree?'")
    run(
        "An edit made from an old reading is refused, so nobody's change is lost.",
        f"{update % 60} --expected-revision {first}",
        exit_code=StaleRevision.exit_code,
    )

    undo = run("Any publication can be undone.", f"lessons revert {read(revision, applied)}")
    run("", f"{proposals} apply {read(proposal, undo)}")
    run("", question)
    run("History keeps it all.", "lessons history")
