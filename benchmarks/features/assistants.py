"""Setting up a repository's assistants, and tightening its rule files."""

import json

from benchmarks.features.registry import Calls, feature
from sovara_wire import codec
from sovara_wire.tightening import Rule

_FOUND_SOMETHING = 6


def _in_new_repository(s, *arguments):
    return Calls(None, arguments, folder=s.new_repository(), environment=s.no_user_settings)


@feature("onboard")
def _(s):
    return _in_new_repository(s, "--assistant", "claude", "--yes")


@feature("install-skill")
def _(s):
    return _in_new_repository(s, "--assistant", "claude")


@feature("lessons import", "rule files again")
def _(s):
    return Calls(None, [".", "--path", "imported"], folder=s.repository)


@feature("doctor")
def _(s):
    exit_codes = (0, _FOUND_SOMETHING)
    return Calls(folder=s.repository, environment=s.no_user_settings, exit_codes=exit_codes)


@feature("hook", "a session's start")
def _(s):
    event = {"hook_event_name": "SessionStart", "session_id": s.name("s"), "cwd": str(s.repository)}
    return Calls(None, ["claude"], stdin=json.dumps(event), folder=s.repository)


@feature("mcp", "its start")
def _(s):
    return Calls()


@feature("lessons rules")
def _(s):
    mcp = "list_rules", {"file": "AGENTS.md"}
    return Calls(None, ["AGENTS.md"], mcp, folder=s.repository)


@feature("lessons split")
def _(s):
    listed = s.run(["lessons", "rules", "AGENTS.md", "--json"], folder=s.repository)
    key = json.loads(listed)["lessons"][0]["lesson_id"]
    rules = [Rule(lesson_id=key, lines=3, title="One rule", when_to_use=s.writer.query())]
    written = codec.encode(rules).decode()
    return Calls(
        lambda: s.project.split(rules),
        [s.file(written, ".json")],
        ("propose_split", {"rules": json.loads(written)}),
        folder=s.repository,
    )


@feature("lessons move-out", "a dry run")
def _(s):
    return Calls(None, ["--dry-run"], folder=s.repository)
