"""Onboards a new repository, runs an assistant in it, and reads what reached the model."""

import shutil
import socket
import sys
import tempfile
from pathlib import Path

from delivery.hosts import HOSTS
from delivery.trials import TRIALS, prepare
from delivery.workspace import Workspace


def try_host(name, folder):
    space = Workspace(name, folder)
    print(space.run(name, "--version").partition("\n")[0], f"({name})", flush=True)
    prepare(space)
    passed = True
    for trial in TRIALS:
        for check, held in trial(space):
            print(f"  {'ok    ' if held else 'FAILED'} {check}", flush=True)
            passed &= held
    space.run("sovara", "server", "stop")
    return passed


def main(names):
    if not set(names) <= set(HOSTS):
        sys.exit(f"Usage: scripts/delivery [{'] ['.join(HOSTS)}]")
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("This runs only where there is no network but loopback: use scripts/delivery.")
    passed = True
    for name in names or HOSTS:
        # Codex's sandbox lets a command write anywhere in /tmp, but not in a real home.
        folder = Path(tempfile.mkdtemp(prefix="sovara-delivery-", dir="/var/tmp"))
        if try_host(name, folder):
            shutil.rmtree(folder)
        else:
            print(f"  What the model was sent is kept in {folder / 'requests.jsonl'}")
            passed = False
    sys.exit(not passed)


main(sys.argv[1:])
