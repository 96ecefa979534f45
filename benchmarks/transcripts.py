"""Importing a long transcript, as a whole command."""

import json
import random
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.harness import SOVARA
from tests.support import transcripts
from tests.support.servers import Server, clean_environment

MB = 1_000_000
# A child's peak starts at its parent's size, so a small parent does the measuring.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
unit = 1 if sys.platform == "darwin" else 1024
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit)
"""


def run(report, folder, options):
    with Server(folder) as server:
        server.client().create_project("bench")
        environment = clean_environment(
            SOVARA_SERVER_URL=server.url, SOVARA_API_KEY=server.token, SOVARA_HOME=folder
        )

        def measure(file, *, adding):
            line = [
                SOVARA,
                "traces",
                "import",
                file,
                "--trace-id",
                file.stem,
                "--project-id",
                "bench",
            ]
            start = time.perf_counter()
            printed = subprocess.check_output(
                [sys.executable, "-c", MEASURE, *line], env=environment
            )
            result, peak = map(json.loads, printed.splitlines())
            if (result["added"], result["skipped"]) != (adding, 0):
                raise RuntimeError(f"{adding} steps were expected: {result}")
            return time.perf_counter() - start, peak / MB

        files = {size: folder / f"{size}.jsonl" for size in (1, 10, 100)}
        # The first, small import has the server load its scanner.
        (tiny, _), (small, _), (large, peak) = (
            measure(file, adding=_write(file, size * MB)) for size, file in files.items()
        )
        again, _ = measure(files[100], adding=0)
    detail = f"{large:.1f} s against {small:.1f} s; 10 is linear"
    report.bar("import of a 100 MB transcript over 10 MB", large / small, at_most=12, detail=detail)
    report.bar("the client's peak memory, in MB", peak, at_most=200)
    report.note(f"1 MB: {tiny:.1f} s; importing 100 MB again: {again:.1f} s")


def _write(file, size):
    """A session that reads this repository's code. Returns how many steps it has."""
    sources = sorted(Path(__file__).parents[1].glob("s*/**/*.py"))
    texts, choose = [source.read_text() for source in sources], random.Random(size).choice
    turn = 0
    with file.open("w") as opened:
        while opened.tell() < size:
            turn += 1
            lines = transcripts.claude_turn(f"Read file {turn}", f"cat {turn}.py", choose(texts))
            opened.write(transcripts.as_lines(lines))
    return turn * 3
