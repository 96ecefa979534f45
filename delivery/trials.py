"""What each assistant is asked to do, and what must then hold. A trial yields (check, held)."""

import os
import shutil
import signal
from pathlib import Path

from sovara_wire.home import Home

PROMPT = "Refund a gift card"
INFORM, BLOCK = ("--enforce", "inform"), ("--enforce", "block")
# Each is named after the step that it must first arrive with.
LESSONS = {
    "prompt": ("Return it to the same card.", "Refunding a gift card"),
    "command": ("Tags are signed here.", "Releasing", "--trigger-cmd", "git tag", *INFORM),
    "edit": ("Take a backup beforehand.", "Migrating", "--trigger-file", "db/*", *INFORM),
    "failure": ("Empty the widget cache.", "Flaky builds", "--trigger-kw", "quota exceeded"),
    "read": ("Amounts are whole cents.", "Invoicing", "--trigger-file", "billing/**"),
    "paused command": ("Warn whoever is on call.", "Deploying", "--trigger-cmd", "touch deploy"),
    "blocked command": (
        "Archive the rows instead.",
        "Wiping",
        "--trigger-cmd",
        "touch wipe",
        *BLOCK,
    ),
    "unread edit": ("Routes carry a version.", "Routing", "--trigger-file", "api/**"),
    "forbidden text": ("Wait on an event instead.", "Waiting", "--trigger-content", r"sleep\("),
    "parallel calls": ("Drain the node beforehand.", "Rebooting", "--trigger-cmd", "touch node"),
}
# Each is imported from a rule file that stays in the repository.
RULES = {
    "AGENTS.md": "Indent with three spaces in every file of this shop.",
    "stock/AGENTS.md": "Count pallets by their barcode, and never by eye.",
}


def prepare(space):
    space.write("build.sh", "echo quota exceeded >&2; exit 3\n")
    space.write("billing/invoice.py", "total = 0\n")
    space.write("stock/count.py", "pallets = 0\n")
    # Copilot CLI creates a file only in a folder that exists.
    for folder in ("api", "db"):
        (space.repository / folder).mkdir()
    for file, rule in RULES.items():
        space.write(file, f"# Conventions\n\n{rule}\n")
    space.run("sovara", "onboard", "--assistant", space.name, "--yes")
    for lesson in LESSONS.values():
        space.propose(*lesson)
    for proposal in space.sovara("lessons", "proposals", "list")["proposals"]:
        space.sovara("lessons", "proposals", "apply", proposal["proposal_id"])


def delivery(space):
    host, root = space.host, space.repository
    deploy, wipe = host.shell("touch deploy.made"), host.shell("touch wipe.made")
    route = host.write(root / "api/route.made", "route = 1")
    nap = host.write(root / "nap.made", "sleep(5)")
    steps = {
        "command": [host.shell("git tag --list")],
        "edit": [host.write(root / "db/schema.made", "select 1;")],
        "failure": [host.shell("sh build.sh")],
        "read": [host.read(root / "billing/invoice.py")],
        "edit after the read": [host.write(root / "billing/tax.made", "tax = 1")],
        "paused command": [deploy],
        "repeated command": [deploy],
        "blocked command": [wipe],
        "blocked command again": [wipe],
        "unread edit": [route],
        "repeated edit": [route],
        "forbidden text": [nap],
        "repeated text": [nap],
        "parallel calls": [host.shell("touch node1.made"), host.shell("touch node2.made")],
        "read beside a rule file": [host.read(root / "stock/count.py")],
    }
    log = space.converse(PROMPT, steps, second_turn=True)
    for step, (content, *_) in LESSONS.items():
        yield f"a lesson arrives with the {step}", log.first_with(content) == step
    yield "a lesson that only informs doesn't pause", log.first_made("schema") == "edit"
    yield "the edit after a read is not paused", log.first_made("tax") == "edit after the read"
    yield "a paused command runs only when repeated", log.first_made("deploy") == "repeated command"
    yield "a blocked command never runs", log.first_made("wipe") is None
    yield "an unread edit is made only when repeated", log.first_made("route") == "repeated edit"
    yield "forbidden text is written only when repeated", log.first_made("nap") == "repeated text"
    yield "parallel calls are all held", not {"node1", "node2"} & log.made_after["parallel calls"]
    yield "the failure suggests a capture", log.first_with("proposing as a lesson") == "failure"
    yield "a second turn holds the lesson once", log.last_request.count(LESSONS["prompt"][0]) == 1
    yield "the instructions arrive", log.first_with("## Team lessons") == "prompt"
    yield "the skill is offered", log.first_with(host.skill_mention) == "prompt"
    for (file, rule), step in zip(
        RULES.items(), ("prompt", "read beside a rule file"), strict=True
    ):
        in_time, once = log.first_with(rule) == step, log.most_times(rule) == 1
        yield f"the rule in {file} arrives in time, and once", in_time and once


def publishing(space):
    """Nobody is there to answer, so a host that asks the person must not run the command."""
    proposal = space.propose("Ship on Fridays.", "Shipping")
    apply = space.host.shell(f"touch apply.made && sovara lessons proposals apply {proposal}")
    log = space.converse("Go on", {"apply": [apply]})
    waiting = space.sovara("lessons", "proposals", "list")["proposals"]
    is_open = proposal in [head["proposal_id"] for head in waiting]
    yield "an apply doesn't run unasked", is_open and log.first_made("apply") is None
    yield "the model is told why", log.first_with("publishes lessons") == "apply"


def stopping(space):
    """The question at the end, which only a session with a person in it gets."""
    host, question = space.host, "This session had 1 failed call and 1 call that a lesson paused"
    steps = {
        "failure": [host.shell("sh build.sh")],
        "empty search": [host.shell("grep absent build.sh")],
        "pause": [host.shell("touch deploy.made")],
    }
    log = space.converse("Go on", steps)
    yield "a headless run is not asked for a lesson", log.extra_requests == 0
    log = space.converse("Go on", steps, in_terminal=True)
    is_asked = log.last_request.count(question) == 1 and log.first_with(question) is None
    yield "in a terminal, it is asked at the end, with the counts", is_asked
    yield "it is asked only once", log.extra_requests == 1
    log = space.converse("Go on", {"search": steps["empty search"]}, in_terminal=True)
    yield "a clean session is not asked", log.extra_requests == 0


def faults(space):
    """Each runs the command that is blocked while sovara works."""
    path, stand_in = space.environment["PATH"], space.home / "bin/sovara"
    installed = str(Path(shutil.which("sovara")).parent)
    without = os.pathsep.join(folder for folder in path.split(os.pathsep) if folder != installed)
    space.set_path(without)
    yield "with sovara missing, no call is refused", _blocked_command_runs(space, "missing")

    stand_in.parent.mkdir()
    space.set_path(f"{stand_in.parent}{os.pathsep}{without}")
    for fault, script in (("broken", "echo Traceback >&2; exit 2"), ("hung", "exec sleep 15")):
        mark = space.home / fault
        stand_in.write_text(f'#!/bin/sh\n[ "$1" = hook ] || exit 1\ntouch {mark}\n{script}\n')
        stand_in.chmod(0o755)
        ran = _blocked_command_runs(space, fault)
        yield f"with sovara {fault}, no call is refused", ran and mark.exists()

    space.set_path(path)
    server = os.getpgid(Home(space.home / ".sovara").running_server().pid)
    os.killpg(server, signal.SIGSTOP)
    try:
        ran = _blocked_command_runs(space, "frozen")
    finally:
        os.killpg(server, signal.SIGCONT)
    yield "with its server frozen, no call is refused", ran


def _blocked_command_runs(space, fault):
    log = space.converse("Go on", {"wipe": [space.host.shell(f"touch wipe-{fault}.made")]})
    return log.first_made(f"wipe-{fault}") == "wipe"


TRIALS = [delivery, publishing, stopping, faults]
