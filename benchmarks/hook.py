"""The whole `sovara hook` process, beside the least that any Node-based hook can cost."""

import json
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import trustme

from benchmarks.corpora import Writer
from benchmarks.harness import medians, process, server_with_lessons
from sovara_cli.client import logins
from sovara_wire.home import Home
from tests.support.servers import clean_environment


def run(report, folder, options):
    if shutil.which("node") is None:
        report.note("skipped: node is not installed")
        return
    with server_with_lessons(folder, 10_000, options) as server:
        tool, prompt, read, node = _measure(folder, server)
    for name, took, bar in (
        ("tool event", tool, 0.65),
        ("prompt", prompt, 0.8),
        ("read that fires nothing", read, 0.5),
    ):
        detail = f"{took:.1f} ms against {node:.1f} ms"
        report.bar(f"hook for a {name}, over `node -e 0`", took / node, at_most=bar, detail=detail)

    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    issued = authority.issue_cert("127.0.0.1")
    issued.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    issued.private_key_pem.write_to_path(folder / "key.pem")
    server = server_with_lessons(folder, 10_000, options)
    server.flags = ["--tls-cert", folder / "cert.pem", "--tls-key", folder / "key.pem"]
    server.url = server.url.replace("http:", "https:")
    with server:
        tool, prompt, read, node = _measure(folder, server)
    report.note(
        f"over TLS: {tool:.1f} ms for a tool event, {prompt:.1f} ms for a prompt, "
        f"{read:.1f} ms for a read"
    )


def _measure(folder, server):
    """As in an onboarded repository, by a user who has logged in."""
    home, writer, calls = Home(folder / f"home-{server.port}"), Writer(seed=4), count()
    logins.add(home, logins.Login(server.url, False, None, server.token))
    (folder / ".git").mkdir(exist_ok=True)
    (folder / ".sovara.toml").write_text(f'project = "bench"\nserver = "{server.url}"\n')
    environment = clean_environment(SOVARA_HOME=home.path, SSL_CERT_FILE=folder / "ca.pem")
    sovara = Path(sys.executable).with_name("sovara")

    def hook(name, **fields):
        event = {"hook_event_name": name, "session_id": f"s{next(calls) // 20}", "cwd": str(folder)}
        data = json.dumps(event | fields).encode()
        return subprocess.check_output([sovara, "hook", "claude"], input=data, env=environment)

    def tool():
        hook("PreToolUse", tool_name="Bash", tool_input={"command": f"npm test -- {next(calls)}"})

    def prompt():
        hook("UserPromptSubmit", prompt=writer.query())

    def read():
        # A session of its own, so that no lesson is waiting from an earlier event.
        file = {"file_path": str(folder / f"unmatched/{next(calls)}.unmatched")}
        reply = hook("PreToolUse", tool_name="Read", tool_input=file, session_id="reader")
        assert not reply, "the read fired a lesson"

    with server.http() as http:
        http.post("/v1/projects/bench/retrieve", json={"text": "warm up", "command": "up"})
    times = medians(tool, prompt, read, process("node", "-e", "0"), rounds=60)
    assert not list(home.path.glob("hooks/*.error")), "the hook failed"
    return times
