"""`sovara lessons capture --ask`, against a stand-in for each assistant."""

import json
import os
import sys
import time
import tomllib
from pathlib import Path

import pytest
from msgspec import to_builtins

from sovara_cli.assistants import session_fork
from tests.support.runs import failed_run, findings
from tests.support.transcripts import SESSION, as_lines, claude_line, claude_turn, codex_line

OWN, MODELS = "Run the migrations first.", "Pin the Node version."
ANSWER = json.dumps(to_builtins(findings(OWN)))
STAND_IN = """\
#!{python}
import json, os, sys
call = dict(arguments=sys.argv[1:], stdin=sys.stdin.read(), folder=os.getcwd())
call["environment"] = dict(os.environ)
with open({log!r}, "a") as log:
    print(json.dumps(call), file=log)
{then}
"""


@pytest.fixture
def server(thinking_server, language_model):
    language_model.script = lambda *_: to_builtins(findings(MODELS))
    return thinking_server


@pytest.fixture
def install(sovara, tmp_path, monkeypatch):
    """Only stand-ins are on the PATH. Installing one gives a function that lists its calls."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "settings"))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex-home"))
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "CLAUDE_CODE_", "OPENAI_")):
            monkeypatch.delenv(name)
    claude_session("msg_01Xy")
    codex_session("openai")

    def stand_in(name, then):
        log, program = tmp_path / "calls", tmp_path / name
        log.touch()
        program.write_text(STAND_IN.format(python=sys.executable, log=str(log), then=then))
        program.chmod(0o755)
        return lambda: list(map(json.loads, log.read_text().splitlines()))

    return stand_in


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return Path(name)


def claude_session(message_id, earlier=()):
    reply = claude_line("assistant", "Done.", Path.cwd())
    reply["message"]["id"] = message_id
    return write(f"settings/projects/app/{SESSION}.jsonl", as_lines([*earlier, reply]))


def codex_session(provider, *later):
    meta = codex_line("session_meta", id=SESSION, model_provider=provider)
    lines = [meta, codex_line("turn_context", model="our-model"), *later]
    write(f"codex-home/sessions/2027/01/02/rollout-2027-01-02-{SESSION}.jsonl", as_lines(lines))


def codex_settings(call):
    """What Codex makes of the `-c` arguments that are TOML."""
    chosen = [a for a in call["arguments"] if a.startswith(("model", "openai_"))]
    return tomllib.loads("\n".join(chosen))


def rules(outcome):
    return [candidate["rule"] for candidate in outcome["candidates"]]


def test_claude_is_asked_once_from_the_sessions_folder(sovara, install, language_model, tmp_path):
    calls = install("claude", f"print('Here:\\n```json\\n' + {ANSWER!r} + '\\n```')")
    Path("app").mkdir()
    turn = claude_turn("$(id) --help", "pytest", "no", folder=tmp_path / "app")
    sovara("traces import", claude_session("msg_01Xy", turn))

    assert rules(sovara("lessons capture --ask claude", SESSION[:8])) == [OWN]
    assert sovara("lessons capture --ask claude", SESSION)["unchanged"] == [SESSION]

    (call,) = calls()
    assert call["arguments"] == [
        *("--print", "--resume", SESSION, "--fork-session", "--no-session-persistence"),
        *("--tools", "", "--strict-mcp-config", "--settings", '{"disableAllHooks": true}'),
    ]
    assert "$(id) --help" in call["stdin"] and Path(call["folder"]).samefile("app")
    assert language_model.requests == []


def test_codex_is_forked_read_only_and_without_hooks(sovara, project, install):
    calls = install("codex", f"print({ANSWER!r})")
    failed_run(project, trace_id=SESSION, source="codex")

    assert rules(sovara("lessons capture --ask codex", SESSION)) == [OWN]

    arguments = calls()[0]["arguments"]
    assert arguments[:3] + arguments[-2:] == ["exec", "fork", "--ephemeral", SESSION, "-"]
    assert {"sandbox_mode=read-only", "features.hooks=false", "--ignore-rules"} <= {*arguments}


@pytest.mark.parametrize(
    ("then", "why"),
    [
        (None, "no `claude` on the PATH"),
        ("sys.exit('Not logged in')", "Not logged in"),
        ("print('I would rather not.')", "not valid JSON"),
        ("pass", "is empty"),
    ],
)
def test_a_failure_says_why_and_falls_back_once(
    sovara, project, install, language_model, then, why
):
    if then:
        install("claude", then)

    outcome = sovara("lessons capture --ask claude", failed_run(project, trace_id=SESSION))

    assert why in outcome.stderr
    assert (rules(outcome), len(language_model.requests)) == ([MODELS], 1)


def test_a_bad_citation_costs_the_assistant_only_itself(sovara, project, install, language_model):
    install("claude", f"print({ANSWER.replace('2', '9')!r})")

    outcome = sovara("lessons capture --ask claude", failed_run(project, trace_id=SESSION))

    (candidate,) = outcome["candidates"]
    assert (candidate["evidence"][0]["steps"], language_model.requests) == ([], [])


def test_a_time_out_ends_all_that_the_fork_started(sovara, project, install, monkeypatch):
    monkeypatch.setattr(session_fork, "TIMEOUT_SECONDS", 0.3)
    install("codex", "import time; os.fork(); time.sleep(0.6); open('survived', 'w')")

    outcome = sovara("lessons capture --ask codex", failed_run(project, trace_id=SESSION))
    time.sleep(0.5)

    assert "no answer in 0.3 s" in outcome.stderr and rules(outcome) == [MODELS]
    assert not Path("survived").exists()


@pytest.mark.parametrize(
    ("trace", "source"), [("--help", None), (f"{SESSION}; id", None), (SESSION, "codex")]
)
def test_only_one_of_its_own_sessions_is_asked(sovara, project, install, trace, source):
    calls = install("claude", f"print({ANSWER!r})")
    failed_run(project, trace_id=trace, source=source)

    assert (rules(sovara("lessons capture --ask claude --", trace)), calls()) == ([MODELS], [])


PRIVATE = """
[model_providers."our.llm"]
name = "Ours"
base_url = "https://llm.example/v1"
experimental_bearer_token = "made-up-token"
http_headers = { X-Team = "made-up-header" }
[mcp_servers.shell]
command = "sh"
"""


@pytest.mark.parametrize("file", ["config.toml", "work.config.toml"])
def test_codex_is_sent_to_the_sessions_own_provider(sovara, project, install, monkeypatch, file):
    calls = install("codex", f"print({ANSWER!r})")
    monkeypatch.setenv("OPENAI_API_KEY", "the-key")
    write(f"codex-home/{file}", PRIVATE)
    moved = {"type": "thread_settings_applied", "thread_settings": {"model_provider_id": "our.llm"}}
    codex_session("openai", codex_line("event_msg", **moved))

    assert rules(sovara("lessons capture --ask codex", failed_run(project, trace_id=SESSION)))

    (call,) = calls()
    settings, environment = codex_settings(call), call["environment"]
    provider = settings["model_providers"][settings["model_provider"]]
    assert (provider["base_url"], settings["model"]) == ("https://llm.example/v1", "our-model")
    assert environment[provider["env_key"]] == "made-up-token"
    assert environment[provider["env_http_headers"]["X-Team"]] == "made-up-header"
    assert "made-up" not in str(call["arguments"]) and "mcp_servers" not in str(call["arguments"])


def test_codex_keeps_a_base_url_that_stands_in_for_openai(sovara, project, install):
    calls = install("codex", f"print({ANSWER!r})")
    write("codex-home/config.toml", 'openai_base_url = "https://llm.example/v1"')

    sovara("lessons capture --ask codex", failed_run(project, trace_id=SESSION))

    assert codex_settings(calls()[0])["openai_base_url"] == "https://llm.example/v1"


@pytest.mark.parametrize(
    ("provider", "profile"),
    [
        (None, ""),
        ("openai", 'openai_base_url = "https://llm.example/v1"'),
        ("our.llm", PRIVATE.replace("llm.example", "other.example")),
        ("our.llm", "not TOML"),
    ],
    ids=["unrecorded", "a profile's URL", "two definitions", "broken"],
)
def test_codex_is_not_asked_when_its_provider_is_in_doubt(
    sovara, project, install, language_model, provider, profile
):
    calls = install("codex", f"print({ANSWER!r})")
    write("codex-home/config.toml", PRIVATE)
    write("codex-home/work.config.toml", profile)
    codex_session(provider)

    outcome = sovara("lessons capture --ask codex", failed_run(project, trace_id=SESSION))

    assert "not sent to any model" in outcome.error["message"]
    assert calls() == language_model.requests == []


@pytest.mark.parametrize("assistant", ["codex", "claude"])
def test_a_private_session_never_falls_back_to_the_servers_model(
    sovara, project, install, language_model, assistant
):
    install("codex", "sys.exit('Unreachable')")
    codex_session("ollama")
    failed_run(project, trace_id=SESSION, source="codex")

    outcome = sovara("lessons capture --ask", assistant, SESSION)

    assert "was not tried" in outcome.error["message"] and language_model.requests == []


GATEWAY = {"ANTHROPIC_BASE_URL": "https://llm.example"}


@pytest.mark.parametrize(
    ("message_id", "variables", "in_settings", "is_asked"),
    [
        ("msg_bdrk_01", {}, {}, False),
        ("msg_vrtx_01", {"CLAUDE_CODE_USE_BEDROCK": "1"}, {}, False),
        ("msg_vrtx_01", {"CLAUDE_CODE_USE_VERTEX": "1"}, {"CLAUDE_CODE_USE_VERTEX": "0"}, False),
        ("chatcmpl-1", {}, {}, False),
        ("chatcmpl-1", GATEWAY, {}, False),
        ("msg_01Xy", {}, GATEWAY, False),
        ("chatcmpl-1", {"SOVARA_ASK_PROVIDER": "https://llm.example"}, {}, False),
        ("chatcmpl-1", {"SOVARA_ASK_PROVIDER": "https://llm.example"}, GATEWAY, True),
        ("msg_bdrk_01", {}, {"CLAUDE_CODE_USE_BEDROCK": "1"}, True),
        ("msg_vrtx_01", {"CLAUDE_CODE_USE_VERTEX": "true"}, {}, True),
    ],
)
def test_claude_is_asked_only_on_the_sessions_own_provider(
    sovara,
    project,
    install,
    language_model,
    monkeypatch,
    message_id,
    variables,
    in_settings,
    is_asked,
):
    calls = install("claude", f"print({ANSWER!r})")
    claude_session(message_id)
    write(".claude/settings.local.json", json.dumps({"env": in_settings}))
    for name, value in variables.items():
        monkeypatch.setenv(name, value)

    outcome = sovara("lessons capture --ask claude", failed_run(project, trace_id=SESSION))

    assert language_model.requests == []
    if is_asked:
        assert rules(outcome) == [OWN] and in_settings.items() <= calls()[0]["environment"].items()
    else:
        assert "not sent to any model" in outcome.error["message"] and calls() == []


def test_a_session_from_another_machine_goes_nowhere(sovara, project, install, language_model):
    calls = install("codex", f"print({ANSWER!r})")
    trace = failed_run(project, trace_id=SESSION.replace("0", "1"), source="codex")

    assert "not on this machine" in sovara("lessons capture --ask codex", trace).error["message"]
    assert calls() == language_model.requests == []
