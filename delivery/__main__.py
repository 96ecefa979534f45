"""Onboards a new repository, runs an assistant in it, and reads what reached the model."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from delivery.hosts import HOSTS
from delivery.model import Model

PROMPT = "Refund a gift card"
# In the order of the script: the request that follows each step must be the first to hold it.
LESSONS = {
    "prompt": ("Return it to the same card.", "Refunding a gift card", []),
    "command": ("Tags are signed here.", "Releasing", ["--trigger-cmd", "git tag"]),
    "edit": ("Take a backup beforehand.", "Migrating", ["--trigger-file", "db/*.sql"]),
    "failure": ("Empty the widget cache.", "Flaky builds", ["--trigger-kw", "quota exceeded"]),
}


def trial(name, folder):
    host, home, repository = HOSTS[name], folder / "home", folder / "shop"
    environment = {"PATH": os.environ["PATH"], "HOME": str(home)}

    def run(*command):
        done = subprocess.run(
            command,
            cwd=repository,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        if done.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    home.mkdir()
    repository.mkdir()
    # Codex runs commands in a login shell, which resets PATH.
    (home / ".profile").write_text(f"export PATH='{environment['PATH']}'\n")
    (repository / "build.sh").write_text("echo quota exceeded >&2; exit 3\n")
    run("git", "init")
    run("sovara", "server", "config", "embedding_model", "none")
    run("sovara", "onboard", "--assistant", name, "--yes")
    for content, when_to_use, flags in LESSONS.values():
        lesson = [
            "--title",
            when_to_use,
            "--when-to-use",
            when_to_use,
            "--content",
            content,
            *flags,
        ]
        proposal = json.loads(run("sovara", "lessons", "create", *lesson))["proposal_id"]
        run("sovara", "lessons", "proposals", "apply", proposal)

    calls = [host.shell("git tag --list"), host.edit("db/a.sql"), host.shell("sh build.sh")]
    with Model(host.stream, calls) as model:
        environment |= host.configure(home, repository, model.url)
        run(*host.command(PROMPT, resume=False))
        run(*host.command(PROMPT, resume=True))
        model.shutdown()
    run("sovara", "server", "stop")
    print(run(name, "--version").strip(), f"({name})")
    return checks(model.requests)


def checks(requests):
    def first_with(text):
        return next((number for number, body in enumerate(requests) if text in body), None)

    found = {
        f"a lesson arrives with the {step}": first_with(content) == number
        for number, (step, (content, _, _)) in enumerate(LESSONS.items())
    }
    return found | {
        "the failure suggests a capture": first_with("worth proposing as a lesson") == 3,
        "a second turn holds the lesson once": requests[-1].count(LESSONS["prompt"][0]) == 1,
        "the instructions arrive": first_with("## Team lessons") == 0,
        "the skill is offered": first_with("sovara/SKILL.md") == 0,
    }


def main(names):
    if not set(names) <= set(HOSTS):
        sys.exit(f"Usage: scripts/delivery [{'] ['.join(HOSTS)}]")
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("This runs only where there is no network but loopback: use scripts/delivery.")
    passed = True
    for name in names or HOSTS:
        with tempfile.TemporaryDirectory() as folder:
            for check, held in trial(name, Path(folder)).items():
                print(f"  {'ok    ' if held else 'FAILED'} {check}")
                passed &= held
    sys.exit(not passed)


main(sys.argv[1:])
