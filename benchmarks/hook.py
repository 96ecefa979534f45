"""The whole `sovara hook` process, beside the least that any Node-based hook can cost."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import count
from pathlib import Path

from benchmarks.corpora import Writer
from benchmarks.harness import behind_tls, medians, process, server_with_lessons
from sovara_cli.client import local_server, logins
from sovara_wire.home import Home
from tests.support.servers import clean_environment, wait_until

SOVARA = Path(sys.executable).with_name("sovara")
EVENTS = (("tool event", 0.65), ("prompt", 0.8), ("read that fires nothing", 0.5))


def run(report, folder, options):
    if shutil.which("node") is None:
        report.note("skipped: node is not installed")
        return
    team, own, signed_in = team_and_homes(folder, 10_000, options)
    with (
        team,
        Checkout(folder / "own", own, "local") as local,
        Checkout(folder / "team", signed_in, team.url) as followed,
    ):
        events = [each for at in (local, followed) for each in (at.tool, at.prompt, at.read)]
        *times, node = medians(*events, process("node", "-e", "0"), rounds=60)
    local_times, team_times = times[: len(EVENTS)], times[len(EVENTS) :]
    for (name, bar), took, with_team in zip(EVENTS, local_times, team_times, strict=True):
        detail = f"{took:.1f} ms against {node:.1f} ms"
        report.bar(f"hook for a {name}, over `node -e 0`", took / node, at_most=bar, detail=detail)
        report.bar(
            f"hook for a {name} with a team server behind TLS, over the local figure",
            with_team / took,
            at_most=1.1,
            detail=f"{with_team:.1f} ms against {took:.1f} ms",
        )


def team_and_homes(folder, size, options):
    """A team server behind TLS, a home that has its lessons, and a home that is signed in to it."""
    team = server_with_lessons(folder, size, options)
    behind_tls(team, folder)
    own, signed_in = Home(folder / "own-home"), Home(folder / "team-home")
    copy_to_home(team, own)
    logins.add(signed_in, logins.Login(team.url, False, None, team.token))
    return team, own, signed_in


def copy_to_home(server, home):
    """So that a local server has the same lessons as a project of its own."""
    home.create()
    with (
        closing(sqlite3.connect(server.database.removeprefix("sqlite:///"))) as original,
        closing(sqlite3.connect(home.database)) as copy,
    ):
        original.backup(copy)


class Checkout:
    """An onboarded repository, whose local server answers from the start of a `with` block."""

    def __init__(self, root, home, server):
        self._root, self.home = root, home
        self._writer, self._calls = Writer(seed=4), count()
        (root / ".git").mkdir(parents=True)
        (root / ".sovara.toml").write_text(f'project = "bench"\nserver = "{server}"\n')
        authority = root.parent / "ca.pem"
        self._environment = clean_environment(SOVARA_HOME=home.path, SSL_CERT_FILE=authority)

    def __enter__(self):
        try:
            wait_until(self._is_answered, 300)
            self.tool()
        except BaseException:
            local_server.stop(self.home)
            raise
        # The first calls may have given up while the lessons loaded.
        (self.home.path / "hooks/claude.error").unlink(missing_ok=True)
        for note in self.home.path.glob("hooks/*loading*"):
            note.unlink()
        return self

    def __exit__(self, *_):
        local_server.stop(self.home)
        error = self.home.path / "hooks/claude.error"
        assert not error.exists(), f"the hook failed: {error.read_text()}"

    def hook(self, name, **fields):
        session = f"s{next(self._calls) // 20}"
        event = {"hook_event_name": name, "session_id": session, "cwd": str(self._root)}
        data = json.dumps(event | fields).encode()
        command = [SOVARA, "hook", "claude"]
        return subprocess.check_output(command, input=data, env=self._environment)

    def tool(self):
        command = f"npm test -- {next(self._calls)}"
        self.hook("PreToolUse", tool_name="Bash", tool_input={"command": command})

    def prompt(self):
        self.hook("UserPromptSubmit", prompt=self._writer.query())

    def read(self):
        # A session of its own, so that no lesson is waiting from an earlier event.
        file = {"file_path": str(self._root / f"unmatched/{next(self._calls)}.unmatched")}
        reply = self.hook("PreToolUse", tool_name="Read", tool_input=file, session_id="reader")
        assert not reply, "the read fired a lesson"

    def _is_answered(self):
        self.prompt()
        return (self.home.path / "hooks/claude.answered").exists()
