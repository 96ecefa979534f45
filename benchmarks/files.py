"""Sync, import and export, as whole commands."""

import sys

from benchmarks.harness import SOVARA, medians, milliseconds, process, server_with_lessons
from tests.support.servers import clean_environment

PLAIN_LOOP = """
import pathlib, sys, yaml
for file in pathlib.Path(sys.argv[1]).rglob("*.md"):
    yaml.load(file.read_text().split("---\\n")[1], yaml.CSafeLoader)
"""


def run(report, folder, options):
    seconds = {}
    for size in (10_000, 100_000):
        with server_with_lessons(folder, size, options) as server:
            environment = clean_environment(
                SOVARA_SERVER_URL=server.url, SOVARA_API_KEY=server.token, SOVARA_HOME=folder
            )

            def command(*arguments, project="bench", environment=environment):
                line = [SOVARA, "lessons", *arguments, "--project-id", project]
                return process(*line, env=environment)

            files = folder / f"files-{size}"
            server.client().create_project("copy")
            # The copy's vectors are already stored, so this times all of an import but the model.
            seconds[size] = [
                milliseconds(action) / 1_000
                for action in (command("export", files), command("import", files, project="copy"))
            ]
            if size == 10_000:
                sync = command("sync", files, "--apply")
                report.note(f"first sync of 10,000 files: {milliseconds(sync) / 1_000:.1f} s")
                ours, loop = medians(
                    sync, process(sys.executable, "-c", PLAIN_LOOP, files), rounds=5, warm_up=1
                )
                detail = f"{ours:.0f} ms against {loop:.0f} ms"
                report.bar(
                    "no-change sync over a plain loop", ours / loop, at_most=3, detail=detail
                )
    for name, middle, large in zip(("export", "import"), *seconds.values(), strict=True):
        detail = f"{large:.1f} s against {middle:.1f} s; 10 is linear"
        report.bar(f"{name} of 100,000 over 10,000", large / middle, at_most=12, detail=detail)
