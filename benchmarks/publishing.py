"""Create and apply: against git, and as the corpus and its history grow."""

import json
import subprocess
from contextlib import ExitStack

from benchmarks.corpora import Writer, lesson_flags
from benchmarks.git_peer import GitLessons
from benchmarks.harness import Http, medians, plain_programs, server_with_lessons
from tests.support.servers import clean_environment


def run(report, folder, options):
    against_git(report, folder, options)
    writer = Writer(seed=1)
    with ExitStack() as stack:

        def publisher(size):
            http = Http(stack.enter_context(server_with_lessons(folder, size, options)), "bench")
            return lambda: http.publish(writer.lesson())

        large, old, small = map(publisher, (100_000, 1_000, 1_000))
        for _ in range(10_000):
            old()
        base, *grown = medians(small, large, old, rounds=200)
        for name, took in zip(("100,000 lessons", "10,000 publications"), grown, strict=True):
            detail = f"{took:.2f} ms against {base:.2f} ms at 1,000 lessons"
            report.bar(f"create + apply at {name}", took / base, at_most=1.5, detail=detail)


def against_git(report, folder, options):
    writer = Writer(seed=2)
    git, sovara = GitLessons(folder / "git", writer, 10_000), plain_programs() / "sovara"
    with server_with_lessons(folder, 10_000, options) as server:
        http = Http(server, "bench")
        environment = clean_environment(
            SOVARA_SERVER_URL=server.url,
            SOVARA_API_KEY=server.token,
            SOVARA_PROJECT="bench",
            SOVARA_HOME=folder / "home",
        )

        def through_the_cli():
            create = [sovara, "lessons", "create", *lesson_flags(writer.lesson())]
            saved = json.loads(subprocess.check_output(create, env=environment))
            apply = [sovara, "lessons", "proposals", "apply", saved["proposal_id"]]
            subprocess.check_output(apply, env=environment)

        over_http, by_cli, by_branch, by_commit = medians(
            lambda: http.publish(writer.lesson()),
            through_the_cli,
            git.through_a_branch,
            git.straight_to_main,
            rounds=30,
        )
    report.bar(
        "create + apply over warm HTTP, times faster than git's processes",
        by_branch / over_http,
        at_least=8,
        detail=f"{over_http:.1f} ms against {by_branch:.1f} ms to branch, commit and merge",
    )
    report.note(
        f"whole processes on both sides: the CLI's create + apply takes {by_cli:.0f} ms, "
        f"which is {by_cli / by_branch:.1f} times as long as git's {by_branch:.1f} ms"
    )
    report.note(
        f"git's commit straight to main, with no branch to review, takes {by_commit:.1f} ms: "
        f"{by_commit / over_http:.1f} times warm HTTP, and {by_commit / by_cli:.2f} of the CLI"
    )
