"""What the local server costs its user: the wait for a first prompt, and its memory."""

import statistics
import sys
import time

import httpx

from benchmarks.corpora import Writer
from benchmarks.harness import memory, milliseconds, process, server_with_lessons
from benchmarks.hook import Checkout, copy_to_home, team_and_homes
from sovara_cli import Client
from sovara_cli.client import local_server
from sovara_server.process.memory import SCANNER_IDLE_SECONDS
from sovara_wire.cases import NewCase
from sovara_wire.home import Home
from tests.support.corpus import Project

_STARTS = 9


def run(report, folder, options):
    _cold_prompts(report, folder, options)
    _memory(report, folder, options)


def _cold_prompts(report, folder, options):
    team, own, signed_in = team_and_homes(folder, 5_000, options)
    with Checkout(folder / "own", own, "local") as checkout:
        _cold_prompt(report, checkout, "a local project")
    with team, Checkout(folder / "team", signed_in, team.url) as checkout:
        _cold_prompt(report, checkout, "a team project's copy")


def _cold_prompt(report, checkout, kind):
    floor = process(sys.executable, "-c", "import click, httpx")
    cold_times, floor_times, answers, unlike = [], [], [], 0
    for number, lesson in enumerate(Writer(seed=5_000).lessons(_STARTS)):

        def prompt(session, text=lesson["when_to_use"]):
            answers.append(checkout.hook("UserPromptSubmit", prompt=text, session_id=session))

        local_server.stop(checkout.home)
        floor_times += [milliseconds(floor) for _ in range(3)]
        cold_times.append(milliseconds(lambda session=f"cold-{number}": prompt(session)))
        prompt(f"warm-{number}")
        cold, warm = answers[-2:]
        unlike += cold != warm or lesson["title"].encode() not in cold
    ours, theirs = statistics.median(cold_times), statistics.median(floor_times)
    report.bar(
        f"prompt with the server stopped, 5,000 lessons in {kind}, over `import click, httpx`",
        ours / theirs,
        at_most=9,
        detail=f"{ours:.0f} ms against {theirs:.0f} ms",
    )
    report.bar("  of those, answered otherwise than by a warm server", unlike, at_most=0)


def _memory(report, folder, options):
    home = Home(folder / "working-home")
    copy_to_home(server_with_lessons(folder, 1_000, options), home)
    with Checkout(folder / "working", home, "local") as checkout:
        server = home.running_server()
        _work(checkout, Client(server.url, server.token))
        # It gives freed memory back within a second of a request.
        time.sleep(1.5)
        with_scanner, _ = memory(server.pid)
        # Prompts go on, while the secret scanner's rules are unloaded for lack of edits.
        for _ in range(SCANNER_IDLE_SECONDS):
            checkout.prompt()
            time.sleep(1)
        time.sleep(1.5)
        resident, proportional = memory(server.pid)
    report.bar(
        f"local server's memory at 1,000 lessons, {SCANNER_IDLE_SECONDS} s after its last edit, MB",
        resident,
        at_most=200,
        detail=f"RSS; its PSS is {proportional:.0f} MB",
    )
    report.bar("  the same, just after an edit", with_scanner, at_most=200, detail="RSS")


def _work(checkout, client):
    """The kinds of request that a working day brings."""
    writer, project = Writer(seed=6), Project(client, "bench")
    for _ in range(100):
        assert not project.retrieve(writer.query()).keywords_only
    for _ in range(20):
        checkout.prompt()
        checkout.tool()
        checkout.read()
    checkout.hook("UserPromptSubmit", prompt=writer.sentence(300))
    project.add_cases([NewCase(input=writer.query(), contains=["x"]) for _ in range(10)])
    with httpx.Client(follow_redirects=True, trust_env=False) as browser:
        link = client.sign_in_link("bench")
        inbox = browser.get(link.url).raise_for_status().url
        for _ in range(5):
            lesson = writer.lesson() | {"content": writer.sentence(200)}
            proposal = project.create(**lesson).proposal_id
            project.review(proposal, model=False)
            browser.get(f"{inbox}/proposals/{proposal}").raise_for_status()
            project.apply(proposal)
            project.retrieve(writer.query())
        browser.get(f"{inbox}/lessons").raise_for_status()
