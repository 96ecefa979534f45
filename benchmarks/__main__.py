import argparse
import signal
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.caveats import CAVEATS
from benchmarks.harness import Report

PARTS = {
    "publishing": ("publishing", "run"),
    "start-up": ("start_up", "run"),
    "quality": ("quality", "run"),
    "sizes": ("sizes", "run"),
    "paraphrased": ("quality", "paraphrased"),
    "examples": ("examples", "run"),
    "conversations": ("conversations", "run"),
    "long-requests": ("long_requests", "run"),
    "long-request-speed": ("long_requests", "speed"),
    "upkeep": ("upkeep", "run"),
    "duplicates": ("upkeep", "duplicates"),
    "searching": ("searching", "run"),
    "layers": ("layers", "run"),
    "trial-serving": ("trial_serving", "run"),
    "files": ("files", "run"),
    "hook": ("hook", "run"),
    "local-server": ("local_server", "run"),
    "following": ("following", "run"),
    "replay": ("replay", "run"),
    "review": ("review", "run"),
    "overlap": ("overlap", "run"),
    "checks": ("overlap", "speed"),
    "secrets": ("secrets", "run"),
    "transcripts": ("transcripts", "run"),
    "learning": ("learning", "run"),
    "trials": ("trials", "run"),
    "throughput": ("throughput", "run"),
    "starvation": ("starvation", "run"),
    "sweep": ("sweep", "run"),
}

parser = argparse.ArgumentParser(prog="scripts/bench", description="Exits 1 if a bar is missed.")
parser.add_argument(
    "parts", nargs="*", metavar="PART", help=f"Of {', '.join(PARTS)}. Default: all."
)
parser.add_argument(
    "--sets", type=Path, metavar="DIR", help="Folders that hold lessons.jsonl and queries.jsonl."
)
parser.add_argument(
    "--not-everyday",
    nargs="+",
    default=[],
    metavar="SET",
    help="Sets that share a subject with the folder's everyday.jsonl, and so are not asked it.",
)
parser.add_argument(
    "--model",
    metavar="NAME",
    help="The embedding model that searches the sets. The estimate is fitted with the default.",
)
parser.add_argument(
    "--texts", type=Path, nargs="+", metavar="DIR", help="Folders of text that holds no secret."
)
parser.add_argument(
    "--replays", type=Path, metavar="DIR", help="Folders that hold rules.jsonl and tasks.jsonl."
)
parser.add_argument(
    "--tightened",
    type=Path,
    metavar="DIR",
    help="For each replay, a folder of the JSON files that split its rules.",
)
parser.add_argument(
    "--answers", type=Path, metavar="DIR", help="For learning: the model's requests and answers."
)
parser.add_argument(
    "--runs",
    choices=["tuning", "held_out"],
    default="held_out",
    help="For learning: the set of failed runs (default: held_out).",
)
parser.add_argument(
    "--pgvector",
    type=Path,
    metavar="DIR",
    help="For searching: the folder of programs, such as initdb, of a PostgreSQL with pgvector.",
)
parser.add_argument(
    "--large", action="store_true", help="For sweep: add 100,000 lessons, and a long history."
)
parser.add_argument(
    "--only", nargs="+", metavar="TEXT", help="For sweep: the rows whose names hold one of these."
)
parser.add_argument(
    "--rule-files", type=Path, metavar="DIR", help="For sweep: Cursor's and Copilot's rule files."
)
parser.add_argument("--seed", type=int, default=1907, help="For sweep: it picks the inputs.")
parser.add_argument(
    "--release", type=Path, metavar="DIR", help="A checkout of the release to compare speed with."
)
parser.add_argument("--stock", type=Path, metavar="DIR", help="Keep the corpora here, for reuse.")
options = parser.parse_args()
unknown = [part for part in options.parts if part not in PARTS]
if unknown:
    parser.error(f"there is no part {unknown[0]!r}")

# The servers have sessions of their own, so only a tidy exit ends them.
signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
report = Report()
with tempfile.TemporaryDirectory(prefix="sovara-bench-") as scratch:
    options.stock = options.stock or Path(scratch, "stock")
    for part in options.parts or PARTS:
        print(f"\n{part}", flush=True)
        for caveat in CAVEATS.get(part, ()):
            report.note(caveat)
        module, function = PARTS[part]
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            getattr(import_module(f"benchmarks.{module}"), function)(report, Path(folder), options)
sys.exit(1 if report.misses else 0)
