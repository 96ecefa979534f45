"""Create and apply: against git, and as the corpus and its history grow."""

import json
import os
import subprocess
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from benchmarks.corpora import Writer
from benchmarks.harness import Http, medians, process, server_with_lessons
from sovara_wire import codec
from tests.support.servers import clean_environment


def run(report, folder, options):
    writer = Writer(seed=1)
    with ExitStack() as stack:

        def publisher(size):
            http = Http(stack.enter_context(server_with_lessons(folder, size, options)), "bench")
            return lambda: http.publish(writer.lesson())

        middle = publisher(10_000)
        git = _git_publisher(folder / "git", writer, 10_000)
        ours, theirs = medians(middle, git, rounds=40)
        detail = f"{ours:.2f} ms against {theirs:.1f} ms"
        report.bar(
            "create + apply, times faster than git", theirs / ours, at_least=8, detail=detail
        )

        large, old, small = map(publisher, (100_000, 1_000, 1_000))
        for _ in range(10_000):
            old()
        base, *grown = medians(small, large, old, rounds=200)
        for name, took in zip(("100,000 lessons", "10,000 publications"), grown, strict=True):
            detail = f"{took:.2f} ms against {base:.2f} ms at 1,000 lessons"
            report.bar(f"create + apply at {name}", took / base, at_most=1.5, detail=detail)


def _git_publisher(repository, writer, size):
    environment = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}

    def git(*arguments):
        identity = [
            "-c",
            "user.name=bench",
            "-c",
            "user.email=bench@example.com",
            "-c",
            "gc.auto=0",
        ]
        command = ["git", "-C", repository, *identity, *arguments]
        subprocess.run(command, check=True, capture_output=True, env=environment)

    numbers = count()

    def write():
        lesson = writer.lesson()
        file = repository / lesson["path"] / f"{next(numbers)}.json"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(codec.encode(lesson))
        return file

    def publish():
        branch = f"proposal-{next(numbers)}"
        git("switch", "-c", branch)
        git("add", write())
        git("commit", "-m", "Add a lesson")
        git("switch", "main")
        git("merge", branch)

    for _ in range(size):
        write()
    git("init", "-b", "main")
    git("add", ".")
    git("commit", "-m", "Start")
    return publish


def start_up(report, folder, options):
    environment = clean_environment(SOVARA_HOME=folder / "home", SOVARA_PROJECT="p")
    # With sovara's own dependencies alone: beside `rich`, httpx is slower to import.
    plain = Path(subprocess.check_output(["scripts/environment", "demo"], text=True).strip())
    sovara = plain / "sovara"

    def call(*arguments):
        return json.loads(subprocess.check_output([sovara, *arguments], env=environment))

    try:
        call("projects", "create", "--name", "p")
        saved = call("lessons", "create", "--title", "a", "--content", "b", "--when-to-use", "c")
        call("lessons", "proposals", "apply", saved["proposal_id"])
        ours, floor = medians(
            process(sovara, "lessons", "get", saved["lesson_id"], env=environment),
            process(plain / "python", "-c", "import click, httpx", env=environment),
            rounds=40,
        )
    finally:
        call("server", "stop")
    detail = f"{ours:.1f} ms against {floor:.1f} ms"
    report.bar(
        "`lessons get` over importing click and httpx", ours / floor, at_most=1.5, detail=detail
    )
