import argparse
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import msgspec

from soak import trial
from soak.deployment import REPLICAS, deployed
from tests.support import postgres

_SHOWN_OF_A_KIND = 5
_KILLS_A_LOGGED_LINE = 20


def positive(text):
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse():
    parser = argparse.ArgumentParser(prog="scripts/soak", description="Exits 1 on any fault.")
    parser.add_argument("--database", choices=REPLICAS, help="Default: each in turn.")
    parser.add_argument("--kills", type=positive, default=200, help="Default: %(default)s.")
    parser.add_argument("--clients", type=positive, default=32, help="Default: %(default)s.")
    parser.add_argument("--followers", type=positive, default=3, help="Default: %(default)s.")
    parser.add_argument("--seed", type=int, default=1, help="Default: %(default)s.")
    parser.add_argument(
        "--warm", action="store_true", help="Restart servers sooner, with their imports done."
    )
    options = parser.parse_args()
    if options.database != "sqlite" and postgres.programs() is None:
        parser.error("PostgreSQL is not installed; install it, or pass --database sqlite")
    return options


def soak(kind, options):
    """Returns whether it passed. If not, its folder is kept."""
    folder, began = Path(tempfile.mkdtemp(prefix="sovara-soak-")), time.monotonic()
    print(f"\n{kind}: {options.clients} clients, seed {options.seed}, in {folder}", flush=True)
    with deployed(kind, folder, warm=options.warm) as deployment:
        result = trial.run(
            deployment,
            seed=options.seed,
            kills=options.kills,
            clients=options.clients,
            followers=options.followers,
            on_progress=show_progress,
        )
    for name, value in (result.figures | {"seconds": round(time.monotonic() - began)}).items():
        print(f"{value:>9,}  {name}")
    if not result.faults:
        print("ok: neither the checker nor `sovara server check` found a fault", flush=True)
        shutil.rmtree(folder)
        return True
    seen = Counter()
    for fault in result.faults:
        seen[fault.kind] += 1
        if seen[fault.kind] <= _SHOWN_OF_A_KIND:
            print(f"FAULT  {fault.kind}: {fault.detail}")
    (folder / "result.json").write_bytes(msgspec.json.encode(result._asdict()))
    print(f"FAILED: {dict(seen)}. The journal and the logs are in {folder}", flush=True)
    return False


def show_progress(killed):
    if sys.stderr.isatty():
        print(f"{killed:>9,}  kills", end="\r", file=sys.stderr, flush=True)
    elif killed % _KILLS_A_LOGGED_LINE == 0:
        print(f"{killed:>9,}  kills at {time.strftime('%X')}", file=sys.stderr, flush=True)


options = parse()
# The servers have sessions of their own, so only a tidy exit ends them.
for ending in (signal.SIGTERM, signal.SIGHUP):
    signal.signal(ending, lambda number, _: sys.exit(128 + number))
passed = [soak(kind, options) for kind in ([options.database] if options.database else REPLICAS)]
sys.exit(0 if all(passed) else 1)
