"""Setting up the user's own machine, the plugin, upgrading, and where the block goes."""

import json
import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sovara_cli.assistants.setup.parts import CODEX_READS_BYTES, PLUGIN, Instructions
from sovara_cli.assistants.setup.plan import Plan
from sovara_cli.assistants.setup.supported import ASSISTANTS
from sovara_wire.errors import Invalid
from tests.assistants.folders import Folder
from tests.support.plugin import derived_files
from tests.support.servers import clean_environment

ALL = " ".join(f"--assistant {name}" for name in ASSISTANTS)
FIRST_RELEASE = json.loads(Path(__file__).with_name("onboarded_by_0.1.json").read_text())
USER_HOOKS = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "cursor": ".cursor/hooks.json",
    "gemini": ".gemini/settings.json",
    "copilot": ".copilot/hooks/sovara.json",
}


def with_block(folder):
    files = folder.files()
    return {name for name in files if "sovara:begin" in files[name] and "skills" not in name}


def test_the_users_settings_are_set_up_with_no_server_and_given_back(terminal, shop, user, home):
    before = {
        ".claude.json": '{"numStartups": 3, "mcpServers": {"db": {"command": "db"}}}',
        ".gemini/settings.json": '{\n  "ui": {} // mine\n}\n',
    }
    user.write(before)

    planned = terminal(f"onboard --user {ALL} --dry-run")["changes"]
    assert user.files() == before
    assert terminal(f"onboard --user {ALL}")["changes"] == planned
    assert terminal("onboard --user")["changes"] == []

    installed = user.files()
    assert all(f"sovara hook {name}" in installed[file] for name, file in USER_HOOKS.items())
    assert list(json.loads(installed[".claude.json"])["mcpServers"]) == ["db", "sovara"]
    assert (user.root / ".codex/config.toml").stat().st_mode & 0o777 == 0o600
    assert (shop.files(), home.database.exists()) == ({}, False)
    terminal("onboard --user --remove --assistant codex")
    assert ".agents/skills/sovara/SKILL.md" in user.files()
    terminal("onboard --user --remove")
    assert user.files() == before
    assert terminal("onboard --user --project-id shop").code == 2


def test_settings_kept_outside_the_home_folder_are_found(terminal, user, tmp_path, monkeypatch):
    elsewhere = Folder(tmp_path / "elsewhere")
    elsewhere.write({"dotfiles/settings.json": "{}\n"})
    (user.root / ".claude").mkdir(parents=True)
    (user.root / ".claude/settings.json").symlink_to(elsewhere.root / "dotfiles/settings.json")
    monkeypatch.setenv("CODEX_HOME", str(elsewhere.root / "codex"))

    terminal("onboard --user --assistant claude --assistant codex")

    assert (user.root / ".claude/settings.json").is_symlink()
    for name in ("dotfiles/settings.json", "codex/hooks.json"):
        assert "sovara hook" in elsewhere.files()[name]
    terminal("onboard --user --remove")
    assert elsewhere.files() == {"dotfiles/settings.json": "{}\n"}


def test_a_file_that_changes_while_the_user_is_asked_is_not_overwritten(shop, home):
    plan = Plan(shop.root, home)
    plan.add(ASSISTANTS["claude"].parts)
    shop.write({".mcp.json": "{}"})

    with pytest.raises(Invalid, match="another program changed it"):
        plan.write()
    assert shop.files() == {".mcp.json": "{}"}


@pytest.mark.parametrize("source", ["user", "plugin"])
def test_a_subfolder_gets_lessons_and_other_repositories_none(
    sovara, shop, user, project, signed_in, tmp_path, source
):
    project.publish("Refunds", "Within 30 days.")
    shop.write({".sovara.toml": f'project = "{project.name}"', "services/pay/a.py": ""})
    sovara("onboard --user --assistant claude")
    files = {"user": user.root / USER_HOOKS["claude"], "plugin": PLUGIN / "hooks/hooks.json"}
    (entry,) = json.loads(files[source].read_text())["hooks"]["UserPromptSubmit"]
    environment = clean_environment(**signed_in | {"SOVARA_PROJECT": ""})

    def answer(folder):
        event = {"hook_event_name": "UserPromptSubmit", "prompt": "refunds", "cwd": str(folder)}
        command = ["/bin/sh", "-c", entry["hooks"][0]["command"]]
        return subprocess.check_output(command, input=json.dumps(event), text=True, env=environment)

    assert f"--{source}" in entry["hooks"][0]["command"]
    assert "Within 30 days." in answer(shop.root / "services/pay")
    assert answer(tmp_path) == ""


def test_the_plugin_has_the_events_that_onboard_installs():
    for name, text in derived_files().items():
        assert (PLUGIN / name).read_text() == text, "run scripts/reference"


def test_doctor_says_why_a_subfolder_gets_nothing(sovara, shop, user, monkeypatch):
    sovara("onboard --assistant claude --assistant codex")
    shop.write({"services/pay/a.py": ""})
    assert sovara("doctor")["ok"]
    monkeypatch.chdir("services/pay")

    (problem,) = sovara("doctor")["problems"]
    assert (problem["assistant"], "subfolder" in problem["message"]) == ("claude", True)
    sovara(re.search("`sovara (.*)`", problem["fix"])[1])
    found = sovara("doctor").json
    assert (found["ok"], found["assistants"][0]["installed_in"]) == (True, ["repository", "user"])

    sovara("onboard --user --remove")
    user.write({".claude/settings.json": '{"enabledPlugins": {"sovara@sovara": true}}'})
    assert not sovara("doctor")["ok"]
    hooks = (PLUGIN / "hooks/hooks.json").read_text()
    cached = ".claude/plugins/cache/sovara/sovara/{}/hooks/hooks.json"
    user.write({cached.format(1): hooks.replace('"Stop"', '"Other"')})
    (problem,) = sovara("doctor")["problems"]
    assert "out of date, and has no hook for Stop" in problem["message"]
    user.write({cached.format(2): hooks})
    assert sovara("doctor")["ok"]


def test_the_first_releases_files_are_upgraded_in_place(sovara, shop):
    sovara(f"onboard {ALL}")
    fresh = shop.files()
    sovara("onboard --remove")
    shop.write(FIRST_RELEASE)

    problems = sovara("doctor")["problems"]
    assert {"claude", "codex", "cursor", "gemini", "copilot"} <= {p["assistant"] for p in problems}
    assert all("out of date" in problem["message"] for problem in problems)
    sovara("onboard")

    def parsed(files):
        readers = {".json": json.loads, ".toml": tomllib.loads}
        return {name: readers.get(Path(name).suffix, str)(text) for name, text in files.items()}

    upgraded = parsed(shop.files())
    assert upgraded == parsed(fresh)
    assert "BeforeTool" in upgraded[".gemini/settings.json"]["hooks"]
    assert ".agents/skills/sovara/tightening.md" in upgraded
    assert sovara("doctor")["problems"] == []
    sovara("onboard --remove")
    assert shop.files() == {}


def test_the_first_releases_files_can_be_removed(terminal, shop):
    shop.write(FIRST_RELEASE | {".sovara.toml": 'project = "shop" # sovara onboard\n'})
    terminal("onboard --remove")
    assert shop.files() == {}


def test_an_event_that_is_no_longer_used_loses_its_entry(sovara, shop):
    stale = {"hooks": [{"type": "command", "command": "sovara hook claude ; exit 0"}]}
    shop.write({".claude/settings.json": json.dumps({"hooks": {"SessionEnd": [stale]}})})
    sovara("onboard --assistant claude")
    assert "SessionEnd" not in json.loads(shop.files()[".claude/settings.json"])["hooks"]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"CLAUDE.md": "@AGENTS.md\n", "GEMINI.md": "See @./AGENTS.md\n"}, {"AGENTS.md"}),
        ({".claude/CLAUDE.md": "@../a.md\n", "a.md": "@AGENTS.md\n"}, {"AGENTS.md", "GEMINI.md"}),
        ({"CLAUDE.md": "Not `@AGENTS.md`.\n"}, {"AGENTS.md", "CLAUDE.md", "GEMINI.md"}),
        ({"CLAUDE.md": "Ours.\n", "GEMINI.md": "@CLAUDE.md\n"}, {"AGENTS.md", "CLAUDE.md"}),
        ({".github/copilot-instructions.md": "Ours.\n"}, {"AGENTS.md", "GEMINI.md"}),
    ],
)
def test_no_block_is_added_to_a_file_that_brings_one_in(sovara, shop, files, expected):
    shop.write(files | {"AGENTS.md": "Ours.\n"})
    sovara(f"onboard {ALL}")
    assert with_block(shop) == expected
    assert sovara("doctor")["problems"] == []


def test_a_block_that_has_become_a_repeat_is_taken_out(sovara, shop):
    shop.write({"CLAUDE.md": "Ours.\n"})
    sovara("onboard --assistant claude --assistant codex")
    shop.write({"CLAUDE.md": "@AGENTS.md\n" + shop.files()["CLAUDE.md"]})

    assert "CLAUDE.md" in sovara("doctor")["problems"][0]["message"]
    sovara("onboard --assistant codex")
    assert shop.files()["CLAUDE.md"] == "@AGENTS.md\nOurs.\n"
    sovara("onboard --remove --assistant codex")
    assert with_block(shop) == {"AGENTS.md"}


def test_an_assistant_that_stays_keeps_a_block(sovara, shop):
    shop.write({"CLAUDE.md": "Ours.\n"})
    sovara("onboard --assistant claude --assistant copilot")
    assert with_block(shop) == {"CLAUDE.md"}
    sovara("onboard --remove --assistant claude")
    assert len(with_block(shop)) == 1
    assert sovara("doctor")["problems"] == []


def test_codex_reads_the_block_or_doctor_says_so(sovara, shop):
    shop.write({"AGENTS.md": "Rule.\n" * 5_800})
    sovara("onboard --assistant codex")
    assert "sovara:end" in shop.files()["AGENTS.md"][:CODEX_READS_BYTES]
    assert sovara("doctor")["problems"] == []

    # It only just fits, and the block must not push any of it out.
    fitting = "Rule.\n" * (CODEX_READS_BYTES // 6)
    shop.write({"AGENTS.md": fitting})
    sovara("onboard --assistant codex")
    assert shop.files()["AGENTS.md"].startswith(fitting)
    assert "32 KiB" in sovara("doctor")["problems"][0]["message"]


@given(st.lists(st.sampled_from(["---\n", "\n", "# Title\n", "a: b\n", "text"]), max_size=6))
def test_a_block_at_the_top_comes_out_exactly(pieces):
    text, block = "".join(pieces) + "x" * (CODEX_READS_BYTES + 1), Instructions(read_by_codex=True)
    added = block.added_to(text)
    assert "sovara:end" in added[:1_000]
    assert (block.added_to(added), block.taken_from(added)) == (added, text)


def test_hosts_are_told_which_variables_the_mcp_server_needs(sovara, shop):
    sovara("onboard --assistant codex --assistant gemini")
    codex = tomllib.loads(shop.files()[".codex/config.toml"])["mcp_servers"]["sovara"]
    gemini = json.loads(shop.files()[".gemini/settings.json"])["mcpServers"]["sovara"]

    needed = {"SOVARA_API_KEY", "SSL_CERT_FILE", "SSL_CERT_DIR", "HTTPS_PROXY", "https_proxy"}
    also = {"SOVARA_ALLOW_HTTP", "NO_PROXY", "DBUS_SESSION_BUS_ADDRESS"}
    assert needed | also <= set(codex["env_vars"])
    assert all(gemini["env"][name] == f"${{{name}:-}}" for name in needed)
    assert os.environ["SOVARA_API_KEY"] not in str(shop.files())
