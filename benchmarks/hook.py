"""The whole `sovara hook` process, beside the least that any Node-based hook can cost."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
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
    team = server_with_lessons(folder, 10_000, options)
    behind_tls(team, folder)
    own, signed_in = Home(folder / "own-home"), Home(folder / "team-home")
    _copy_database(team, own)
    logins.add(signed_in, logins.Login(team.url, False, None, team.token))
    with (
        team,
        _events(folder / "own", own, "local") as local,
        _events(folder / "team", signed_in, team.url) as followed,
    ):
        *times, node = medians(*local, *followed, process("node", "-e", "0"), rounds=60)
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


def _copy_database(server, home):
    """So that a local server has the same lessons as a project of its own."""
    home.create()
    with (
        closing(sqlite3.connect(server.database.removeprefix("sqlite:///"))) as original,
        closing(sqlite3.connect(home.database)) as copy,
    ):
        original.backup(copy)


@contextmanager
def _events(root, home, server):
    """One action for each of `EVENTS`, in an onboarded repository."""
    writer, calls = Writer(seed=4), count()
    (root / ".git").mkdir(parents=True)
    (root / ".sovara.toml").write_text(f'project = "bench"\nserver = "{server}"\n')
    environment = clean_environment(SOVARA_HOME=home.path, SSL_CERT_FILE=root.parent / "ca.pem")

    def hook(name, **fields):
        event = {"hook_event_name": name, "session_id": f"s{next(calls) // 20}", "cwd": str(root)}
        data = json.dumps(event | fields).encode()
        return subprocess.check_output([SOVARA, "hook", "claude"], input=data, env=environment)

    def tool():
        hook("PreToolUse", tool_name="Bash", tool_input={"command": f"npm test -- {next(calls)}"})

    def prompt():
        hook("UserPromptSubmit", prompt=writer.query())

    def read():
        # A session of its own, so that no lesson is waiting from an earlier event.
        file = {"file_path": str(root / f"unmatched/{next(calls)}.unmatched")}
        reply = hook("PreToolUse", tool_name="Read", tool_input=file, session_id="reader")
        assert not reply, "the read fired a lesson"

    def is_answered():
        prompt()
        return (home.path / "hooks/claude.answered").exists()

    try:
        wait_until(is_answered, 300)
        tool()
        # The first calls may have given up while the lessons loaded.
        (home.path / "hooks/claude.error").unlink(missing_ok=True)
        yield tool, prompt, read
        assert not (home.path / "hooks/claude.error").exists(), "the hook failed"
    finally:
        local_server.stop(home)
