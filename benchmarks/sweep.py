"""Every feature through every interface, as the corpus and its history grow."""

import json
import statistics
import subprocess
from contextlib import suppress

from benchmarks.corpora import Writer
from benchmarks.features import FEATURES, Fixture
from benchmarks.harness import SOVARA, Http, milliseconds, server_with_lessons
from sovara_cli.assistants.local_copy import LocalCopies
from sovara_cli.client import local_server
from sovara_cli.client.settings import Choice
from sovara_wire.errors import CopyLoading
from sovara_wire.home import Home
from tests.support.corpus import Project
from tests.support.servers import clean_environment, wait_until
from tests.web.visitors import Visitor

STAGES = {"100": (100, 0), "10,000": (10_000, 0), "100,000": (100_000, 0), "old": (1_000, 10_000)}
SLOW_MILLISECONDS = 300


class Interfaces:
    """Each method times one call."""

    def __init__(self, server, project, folder):
        self._project, self._folder = project, folder
        self._environment = clean_environment(
            SOVARA_SERVER_URL=server.url,
            SOVARA_API_KEY=server.token,
            SOVARA_PROJECT="bench",
            SOVARA_HOME=folder / "home",
        )
        # Or else the first retrievals would time the fetch of the local copy.
        wait_until(lambda: self._has_copy(server), 600)
        self._mcp = subprocess.Popen(
            [SOVARA, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=self._environment
        )
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}}
        self._rpc("initialize", hello | {"clientInfo": {"name": "bench", "version": "1"}})
        self._visitor = Visitor().enter(project.client.sign_in_link("bench").url)

    def _has_copy(self, server):
        home, choice = Home(self._folder / "home"), Choice(server.url, "", True, server.token)
        with suppress(CopyLoading):
            return LocalCopies(home, choice, timeout=600).retrieve("bench", "warm up", command="b")
        return False

    def close(self):
        self._visitor.close()
        self._mcp.communicate()
        local_server.stop(Home(self._folder / "home"))

    def python(self, calls):
        return milliseconds(calls.python)

    def http(self, calls):
        """The requests that the Python call makes, from first byte sent to last received."""
        responses, hooks = [], self._project.client._transport.http.event_hooks
        hooks["response"].append(responses.append)
        calls.python()
        hooks["response"].clear()
        is_job = any("/jobs/" in response.url.path for response in responses)
        return None if is_job else sum(r.elapsed.total_seconds() for r in responses) * 1_000

    def cli(self, calls):
        if calls.cli is None:
            return None
        return milliseconds(lambda: self._run(calls.cli))

    def hook(self, calls):
        if calls.hook is None:
            return None
        event = json.dumps(calls.hook | {"session_id": str(id(calls))}).encode()
        return milliseconds(lambda: self._run(["hook", "claude"], event))

    def mcp(self, calls):
        if calls.mcp is None:
            return None
        request = dict(zip(("name", "arguments"), calls.mcp, strict=True))
        return milliseconds(lambda: self._rpc("tools/call", request))

    def page(self, calls):
        """Fetching the HTML, without a browser's drawing of it."""
        if calls.page is None:
            return None
        url = f"{self._visitor.base_url}{calls.page}"
        return milliseconds(lambda: self._visitor.get(url).raise_for_status())

    def _run(self, arguments, stdin=b""):
        done = subprocess.run(
            [SOVARA, *arguments],
            input=stdin,
            env=self._environment,
            cwd=self._folder,
            capture_output=True,
        )
        assert done.returncode == 0, done.stderr

    def _rpc(self, method, parameters):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}
        self._mcp.stdin.write(json.dumps(message).encode() + b"\n")
        self._mcp.stdin.flush()
        reply = json.loads(self._mcp.stdout.readline())
        assert not reply["result"].get("isError"), reply


INTERFACES = ("python", "http", "cli", "mcp", "hook", "page")


def run(report, folder, options):
    times = {name: {} for name in FEATURES}
    for stage, (size, publications) in STAGES.items():
        (folder / stage).mkdir()
        with server_with_lessons(folder, size, options) as server:
            http, writer = Http(server, "bench"), Writer(seed="history")
            for _ in range(publications):
                http.publish(writer.lesson())
            project = Project(server.client(), "bench")
            scene = Fixture(project, folder / stage)
            project.retrieve("warm up", files=["a"], command="b")
            interfaces = Interfaces(server, project, folder / stage)
            for name, (prepare, _) in FEATURES.items():
                times[name][stage] = _measure(interfaces, lambda p=prepare, s=scene: p(s))
            interfaces.close()
            if size >= 10_000:
                _large_move(report, project, size)
    _print(report, times)


def _measure(interfaces, prepare):
    """Slow features get one round, and no warm-up."""
    first = interfaces.python(prepare())
    figures = {}
    for name in INTERFACES:
        rounds = 3 if name in ("cli", "hook") else 5
        if first > SLOW_MILLISECONDS:
            rounds = 1
        if first > 10 * SLOW_MILLISECONDS and name != "cli":
            figures[name] = first if name == "python" else None
            continue
        taken = [getattr(interfaces, name)(prepare())]
        taken += [getattr(interfaces, name)(prepare()) for _ in range(rounds - 1) if taken[0]]
        figures[name] = taken[0] and statistics.median(filter(None, taken))
    return figures


def _large_move(report, project, size):
    """Of 10,000 lessons: everything, or a tenth of the larger corpus."""
    gather = project.create_proposal().proposal_id
    for area in range(20 * 10_000 // size):
        project.move(path=f"area-{area}", to=f"large/{area}", proposal=gather)
    project.apply(gather)
    results, figures = [], []
    for name, step in {
        "mv": lambda: project.move(path="large", to="moved"),
        "diff": lambda: project.diff(results[0].proposal_id),
        "apply": lambda: project.apply(results[0].proposal_id),
        "next search": lambda: project.retrieve("refund the order"),
        "revert": lambda: project.revert(results[2].revision_id),
        "its apply": lambda: project.apply(results[4].proposal_id),
    }.items():
        figures.append(f"{name} {milliseconds(lambda s=step: results.append(s())):,.0f}")
    report.note(f"a 10,000-lesson folder among {size:,}, in ms: {', '.join(figures)}")


def _print(report, times):
    def shown(took):
        if not took:
            return ""
        return f"{took:.1f}" if took < 10 else f"{took:,.0f}"

    print(f"\n| Feature | {' | '.join(INTERFACES)} |\n|{'---|' * (len(INTERFACES) + 1)}")
    for name, stages in times.items():
        columns = ([shown(figures[way]) for figures in stages.values()] for way in INTERFACES)
        cells = (
            " / ".join(each or "–" for each in column) if any(column) else "" for column in columns
        )
        print(f"| {name} | {' | '.join(cells)} |")
    print(f"\nMilliseconds at {' / '.join(STAGES)}; old is after 10,000 publications.\n")
    growth = {
        name: stages["100,000"]["python"] / stages["10,000"]["python"]
        for name, stages in times.items()
    }
    for whole, label in ((False, "a fixed job"), (True, "the whole corpus")):
        worst = max((name for name in growth if FEATURES[name][1] == whole), key=growth.get)
        report.note(f"steepest from 10,000 to 100,000, for {label}: {worst}, {growth[worst]:.1f}x")
