"""Whole processes of the everyday commands, beside a process that only imports click and httpx."""

import subprocess
from itertools import cycle
from pathlib import Path

import certifi

from benchmarks.corpora import Writer
from benchmarks.harness import behind_tls, medians, plain_programs, process
from sovara_cli import Client
from sovara_cli.client import local_server
from sovara_wire.home import Home
from tests.support.servers import Server, clean_environment

_BAR = 1.15
_ROUNDS, _WARM_UP = 20, 2


def run(report, folder, options):
    programs, home = plain_programs(), Home(folder / "home")
    # Beside rich, `import httpx` takes twice as long, which would flatter every ratio.
    has_rich = subprocess.run([programs / "python", "-c", "import rich"], capture_output=True)
    assert has_rich.returncode != 0, f"{programs} has more than sovara's own dependencies"
    (folder / ".sovara.toml").write_text('project = "p"\n')

    def compare(name, actions, **environment):
        options = {
            "cwd": folder,
            "stderr": subprocess.DEVNULL,
            "env": clean_environment(SOVARA_HOME=home.path, **environment),
        }
        ours = [_taking_turns(programs / "sovara", lines, options) for lines in actions.values()]
        imports = process(programs / "python", "-c", "import click, httpx", **options)
        floor, *times = medians(imports, *ours, rounds=_ROUNDS, warm_up=_WARM_UP)
        ratios = [f"{line} {took / floor:.2f}" for line, took in zip(actions, times, strict=True)]
        report.bar(
            f"{name}, the slowest, over `import click, httpx`",
            max(times) / floor,
            at_most=_BAR,
            detail=f"{max(times):.1f} ms against {floor:.1f} ms; {', '.join(ratios)}",
        )

    groups = ("--help", "lessons --help", "lessons proposals --help", "lessons create --help")
    compare("help", {line: [line.split()] for line in groups})
    try:
        local_server.change_setting(home, "embedding_model", "none")
        with Client("local", home=home.path) as client:
            client.create_project("p")
            compare("commands, local server", _everyday(client, "json"))
            compare(
                "commands as text, local server", _everyday(client, "text"), SOVARA_OUTPUT="text"
            )
    finally:
        local_server.stop(home)

    team = Server(folder)
    with team, team.client() as client:
        client.create_project("p")
        commands = _everyday(client, "team")
        _one_bare_request(report, programs / "python", f"{team.url}/healthz")
    # With the usual roots as well as the test's own, since loading them is part of the cost.
    roots = behind_tls(team, folder)
    roots.write_bytes(roots.read_bytes() + Path(certifi.where()).read_bytes())
    with team:
        access = {"SOVARA_SERVER_URL": team.url, "SOVARA_API_KEY": team.token}
        compare(
            "commands, team server behind TLS",
            commands,
            SSL_CERT_FILE=roots,
            **access,
        )
    report.note("A token from the system keyring costs a second process, which is not timed here.")


def _one_bare_request(report, python, url):
    """httpx imports the code that speaks HTTP only for its first request."""
    imports = "import click, httpx"
    request = f"{imports}; httpx.get({url!r}, verify=False, trust_env=False)"
    floor, took = medians(
        process(python, "-c", imports), process(python, "-c", request), rounds=_ROUNDS
    )
    report.note(f"one request with httpx alone, over `{imports}`: {took / floor:.2f}")


def _everyday(client, label):
    """Each command's arguments. A command that can't be repeated has some for each round."""
    writer, rounds = Writer(seed=len(client.history("p").publications)), range(_ROUNDS + _WARM_UP)

    def propose():
        return client.create("p", **{**writer.lesson(), "path": ""})

    published = propose()
    client.apply("p", published.proposal_id)
    shown = client.update("p", published.lesson_id, content="Ask before you refund.")
    create = ["lessons", "create", "--when-to-use", "Always.", "--title"]
    return {
        "get": [["lessons", "get", published.lesson_id]],
        "ls": [["lessons", "ls"]],
        "retrieve": [["lessons", "retrieve", writer.query()]],
        "create": [[*create, f"Rule {n}", "--content", f"Say {label} {n} times."] for n in rounds],
        "diff": [["lessons", "proposals", "diff", shown.proposal_id]],
        "apply": [["lessons", "proposals", "apply", propose().proposal_id] for _ in rounds],
        "status": [["status"]],
    }


def _taking_turns(program, lines, options):
    turns = cycle(lines)
    return lambda: process(program, *next(turns), **options)()
