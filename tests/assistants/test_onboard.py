"""`sovara onboard`, `install-skill` and `doctor`, in a real repository."""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from sovara_cli.assistants.hook.places import Places
from sovara_cli.assistants.hook.state_files import HookState
from sovara_cli.assistants.setup.parts import PLUGIN
from sovara_cli.assistants.setup.supported import ASSISTANTS
from sovara_cli.client import logins
from sovara_cli.commands import root
from tests.assistants.folders import Folder
from tests.assistants.hooks import Hook
from tests.commands.test_help import COMMANDS
from tests.support.servers import clean_environment, free_port

ALL = " ".join(f"--assistant {name}" for name in ASSISTANTS)
OTHER = {"matcher": "Bash", "hooks": [{"type": "command", "command": "./lint"}]}
EXISTING = {
    "CLAUDE.md": "# Shop\r\n\r\nBe kind. Café.",
    "AGENTS.md": "Ours:\n\n```\n<!-- sovara:begin -->\n```\n",
    ".claude/settings.json": json.dumps({"model": "é", "hooks": {"PreToolUse": [OTHER]}}),
    ".mcp.json": '\ufeff{\r\n\t"mcpServers": {\r\n\t\t"db": {"command": "db"}\r\n\t}\r\n}\r\n',
    ".codex/config.toml": '# Ours\n[mcp_servers.db]\ncommand = "db"\n\n[tui]\ntheme = "a"\n',
    ".gemini/settings.json": '{\n  "url": "http://a" // why\n}\n',
    ".vscode/mcp.json": '{\n  /* db */\n  "servers": {\n    "db": {},\n  },\n}\n',
}
EMPTY = {".cursor/hooks.json": '{"hooks": {}}', ".cursor/mcp.json": "{}", "GEMINI.md": ""}


def test_twice_is_once_and_removal_gives_back_every_byte(sovara, shop, server, project):
    before = EXISTING | EMPTY | {".sovara.toml": '# Ours\nProject = "old"\n'}
    shop.write(before)
    (shop.root / ".mcp.json").chmod(0o640)

    planned = sovara(f"onboard {ALL} --dry-run")["changes"]
    assert shop.files() == before
    assert sovara("onboard --assistant claude")["changes"]
    sovara(f"onboard {ALL}")
    installed = shop.files()
    assert (sovara("onboard")["changes"], shop.files()) == ([], installed)

    assert {c["file"] for c in planned} == {n for n in installed if installed[n] != before.get(n)}
    hooks = json.loads(installed[".claude/settings.json"])["hooks"]["PreToolUse"]
    assert (len(hooks), hooks[0]) == (2, OTHER)
    assert installed["CLAUDE.md"].count("sovara:begin") == 1
    chosen = tomllib.loads(installed[".sovara.toml"])
    assert chosen.pop("repository").startswith("folder:")
    assert chosen == {"Project": project.name, "server": server.url}
    for private in (server.token, str(shop.root.parent), sys.prefix):
        assert private not in str(installed)
    assert (shop.root / ".mcp.json").stat().st_mode & 0o777 == 0o640

    assert sovara("onboard --remove")["changes"]
    assert shop.files() == before
    assert not (shop.root / ".agents").exists()


def test_a_teammate_can_remove_it_too(sovara, shop, monkeypatch, tmp_path):
    shop.write(EXISTING)
    assert sovara(f"onboard {ALL}")["changes"]
    monkeypatch.setenv("SOVARA_HOME", str(tmp_path / "teammate"))

    sovara("onboard --remove")

    assert shop.files() == EXISTING


def test_an_inline_table_of_servers_is_added_to(sovara, shop):
    shop.write({".codex/config.toml": 'mcp_servers = {db = {command = "db"}}\n'})

    sovara("onboard --assistant codex")

    servers = tomllib.loads(shop.files()[".codex/config.toml"])["mcp_servers"]
    assert {name: servers[name]["command"] for name in servers} == {"db": "db", "sovara": "sovara"}


def test_removal_keeps_later_edits_and_what_other_assistants_need(sovara, shop):
    sovara("onboard --assistant claude --assistant copilot")
    settings = json.loads(shop.files()[".claude/settings.json"])
    settings["hooks"]["PreToolUse"][0]["hooks"] += OTHER["hooks"]
    agents = shop.files()["AGENTS.md"] + "Later.\n"
    shop.write({".claude/settings.json": json.dumps(settings), "AGENTS.md": agents})

    changes = sovara("onboard --remove --assistant claude")["changes"]
    assert [change["file"] for change in changes if not change["file"].startswith(".claude")] == []
    sovara("onboard --remove")

    left = shop.files()
    hooks = json.loads(left.pop(".claude/settings.json"))["hooks"]
    assert [(event, group["hooks"]) for event in hooks for group in hooks[event]] == [
        ("PreToolUse", OTHER["hooks"])
    ]
    assert left == {"AGENTS.md": "Later.\n"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".claude/settings.json", '{"hooks": '),
        (".claude/settings.json", '{"hooks": {"PreToolUse": {}}}'),
        (".cursor/hooks.json", "[]"),
        (".mcp.json", '{"mcpServers": null}'),
        (".codex/config.toml", "mcp_servers = 1"),
        (".codex/config.toml", "[a"),
        (".sovara.toml", "project = "),
        ("GEMINI.md", "<!-- sovara:begin -->\nMine."),
        ("GEMINI.md", "```\nNever closed"),
        (".agents/skills/sovara/SKILL.md", "Mine."),
    ],
)
def test_a_malformed_file_is_refused_before_anything_is_made(sovara, shop, client, name, text):
    shop.write({name: text})

    assert name in sovara(f"onboard {ALL} --project-id unmade").error["message"]

    assert shop.files() == {name: text}
    assert "unmade" not in [project.name for project in client.projects().projects]


@pytest.mark.parametrize(
    ("name", "target"), [(".claude", ".."), ("CLAUDE.md", "../new"), ("AGENTS.md", ".git/config")]
)
def test_nothing_is_written_through_a_link_that_leads_out(sovara, shop, name, target):
    (shop.root / name).symlink_to(target)
    before = Folder(shop.root.parent).files()

    assert "link" in sovara("onboard --assistant claude").error["message"]
    assert Folder(shop.root.parent).files() == before


def test_agents_md_is_never_hidden_and_a_link_to_it_stays_a_link(sovara, shop):
    shop.write({"AGENTS.md": "Ours.\n"})
    sovara("onboard --assistant claude")
    assert "CLAUDE.md" not in shop.files()

    (shop.root / "CLAUDE.md").symlink_to("AGENTS.md")
    sovara("onboard --assistant claude --assistant codex")
    assert (shop.root / "CLAUDE.md").is_symlink()
    assert shop.files()["AGENTS.md"].count("sovara:begin") == 1


def test_entries_written_by_hand_are_left_alone(sovara, shop):
    own = {"hooks": [{"type": "command", "command": "uvx sovara hook claude"}]}
    servers = '{"mcpServers": {"sovara": {"command": "uvx"}}}'
    hooks = json.dumps({"hooks": {"PreToolUse": [own]}})
    shop.write({".mcp.json": servers, ".claude/settings.json": hooks})

    assert sovara("onboard --assistant claude")["changes"]

    assert json.loads(shop.files()[".claude/settings.json"])["hooks"]["PreToolUse"] == [own]
    sovara("onboard --remove")
    assert shop.files() == {".mcp.json": servers, ".claude/settings.json": hooks}


@pytest.mark.parametrize("name", ASSISTANTS)
def test_the_installed_command_answers_and_blocks_nobody(sovara, shop, project, signed_in, name):
    project.publish("Refunds", "Within 30 days.")
    sovara("onboard --assistant", name)
    hooks = json.loads(shop.files()[ASSISTANTS[name].hook_file])["hooks"]
    event = next(
        event for event in hooks if re.search("Prompt(Submit|Transformed)?$|BeforeAgent", event)
    )
    commands = re.findall(r'"(sovara hook [^"]*)"', json.dumps([hooks[event], hooks]))
    payload = json.dumps({"hook_event_name": event, "prompt": "refunds"})

    def run(command, **environment):
        options = {"input": payload, "text": True, "env": clean_environment(**environment)}
        return subprocess.check_output(["/bin/sh", "-c", command], **options)

    assert "Within 30 days." in run(commands[0], **signed_in)
    assert {run(command, PATH="/nowhere") for command in commands} == {""}


def test_a_new_project_is_named_safely_and_rule_files_are_proposed_once(sovara, shop, client):
    name = 'a "b" # é'
    shop.write({"AGENTS.md": "## Tests\nRun them.\n"})

    first = sovara("onboard --project-id", name).json
    assert (first["new_project"], first["importable_lessons"], first["imported"]) == (True, 1, None)
    assert tomllib.loads(shop.files()[".sovara.toml"])["project"] == name
    assert sovara("onboard --yes --project-id", name)["imported"]["added"] == 1
    assert sovara("onboard --yes --project-id", name)["imported"] is None

    status = client.status(name).project
    assert (status.lessons, status.open_proposals) == (0, 1)


def test_the_hook_gets_a_token_and_the_last_login_stays(terminal, shop, home, server, project):
    later = f"http://127.0.0.1:{free_port()}"
    logins.add(home, logins.Login(server.url, False, server.token))
    logins.add(home, logins.Login(later, False, "token"))
    shop.write({".sovara.toml": f'server = "{server.url}"\n'})

    assert terminal("onboard --project-id", project.name)["server"] == server.url

    assert list(logins.read(home)) == [server.url, later]
    with server.client(logins.read(home)[server.url].hook_token or "none") as derived:
        assert derived.status().user.role == "reader"


def test_a_terminal_is_asked_first(shop, signed_in):
    def answering(typed):
        leader, follower = os.openpty()
        os.write(leader, typed)
        command = [sys.executable, "-m", "sovara_cli", "onboard"]
        with os.fdopen(leader), os.fdopen(follower) as stdin:
            return subprocess.run(command, stdin=stdin, env=clean_environment(**signed_in))

    assert (answering(b"n\n").returncode, shop.files()) == (1, {})
    assert (answering(b"y\n").returncode, ".sovara.toml" in shop.files()) == (0, True)


def test_the_skill_installs_alone_and_is_the_plugins(terminal, shop, tmp_path):
    top = Path(__file__).parents[2]
    (plugin,) = json.loads((top / ".claude-plugin/marketplace.json").read_text())["plugins"]
    skill = Folder(top / plugin["source"] / "skills").files()
    assert all("<!-- Installed by sovara" in text for text in skill.values())

    def installed(*folders):
        return {f"{to}/skills/{name}": text for to in folders for name, text in skill.items()}

    terminal("install-skill")
    assert shop.files() == installed(".claude", ".agents")
    terminal("install-skill --remove")
    terminal("install-skill --user --assistant codex")
    assert shop.files() == {}
    assert Folder(tmp_path / "user").files() == installed(".agents")


def test_the_skill_and_the_instructions_name_only_commands_that_parse(sovara, shop):
    sovara("onboard --assistant codex")
    text = (PLUGIN / "skills/sovara/SKILL.md").read_text() + shop.files()["AGENTS.md"]
    lines = re.findall(r"(?m)(?:^ *|`)sovara ([^`\n]+)", text.replace("\\\n", ""))

    assert len(lines) >= 10
    for line in lines:
        (name,) = (name for name in COMMANDS if f"{line} ".startswith(f"{name} "))
        arguments = shlex.split(line.removeprefix(name))
        # Click keeps the first names that it is given for a command's help option.
        COMMANDS[name].make_context(name, arguments, **root.sovara.context_settings)


def test_doctor_tells_what_is_installed_fired_and_waiting(sovara, shop, project, signed_in, home):
    project.propose("Returns")
    assert sovara("doctor --strict").code == 6
    sovara("onboard --assistant claude --assistant codex")
    HookState(home).failed("claude", "It was down.", "Start it.")
    shown = sovara.text("doctor")
    assert "Fix: Start it." in shown
    assert "Proposals 1 open" in " ".join(shown.split())
    Hook(shop.root, **signed_in).prompt("refund")

    found = sovara("doctor --strict").json

    claude, codex, cursor, *_ = found["assistants"]
    assert found["open_proposals"] == 1
    assert claude["installed"] and claude["last_fired"] and claude["last_error"]["recovered"]
    assert (codex["last_fired"], "/hooks" in codex["fix"]) == (None, True)
    assert (cursor["installed"], "--assistant cursor" in cursor["fix"]) == (False, True)

    (shop.root / ".mcp.json").unlink()
    shop.write({".codex/hooks.json": "{"})
    missing, broken = (problem["message"] for problem in sovara("doctor")["problems"])
    assert ".mcp.json" in missing and ".codex/hooks.json" in broken


def test_doctor_tells_why_while_the_server_hangs(sovara, shop, signed_in, home, monkeypatch):
    sovara("onboard --assistant claude")
    monkeypatch.setattr("sovara_cli.assistants.diagnosis._TEAM_TIMEOUT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        signed_in["SOVARA_SERVER_URL"] = f"http://127.0.0.1:{silent.getsockname()[1]}"
        monkeypatch.setenv("SOVARA_SERVER_URL", signed_in["SOVARA_SERVER_URL"])
        # As if it had waited once already, so that it now waits only briefly.
        HookState(home).loading(Places(HookState(home)).own.key)
        Hook(shop.root, **signed_in).prompt("refund")

        found = sovara("doctor").json

    assert (found["ok"], found["open_proposals"]) == (False, None)
    assert "didn't answer" in found["problems"][0]["message"]
    assert signed_in["SOVARA_SERVER_URL"] in found["assistants"][0]["last_error"]["message"]
