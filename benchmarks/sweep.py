"""Every feature through every interface, as the corpus and its history grow."""

import json
import statistics
import subprocess
import time
from contextlib import closing, suppress
from string import Formatter

from benchmarks.corpora import Writer
from benchmarks.features import FEATURES, NOT_SWEPT
from benchmarks.features.inputs import Inputs
from benchmarks.features.scene import Scene
from benchmarks.harness import SOVARA, Http, milliseconds, stocked_server
from sovara_cli.assistants.local_copy import LocalCopies
from sovara_cli.client import local_server
from sovara_cli.client.settings import Choice
from sovara_wire.errors import CopyLoading
from sovara_wire.home import Home
from tests.support.servers import wait_until
from tests.web.visitors import Visitor

# The number of lessons, and of publications after them.
STAGES = {"100": (100, 0), "10,000": (10_000, 0)}
LARGE_STAGES = {"100,000": (100_000, 0), "1,000 and 10,000 publications": (1_000, 10_000)}
COLUMNS = ("Python", "HTTP", "CLI", "MCP", "Hook", "Page")
_SLOW_MILLISECONDS = 500
_ROUNDS = 3
_WORST_SHOWN = 12


class Interfaces:
    """Each method times one call, and gives the milliseconds by column."""

    def __init__(self, scene):
        self._scene, self._home = scene, Home(scene.folder / "home")
        # Or else the first retrievals would time the fetch of the local copy.
        wait_until(self._has_copy, 600)
        self._mcp = subprocess.Popen(
            [SOVARA, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=scene.environment
        )
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}}
        self._rpc("initialize", hello | {"clientInfo": {"name": "bench", "version": "1"}})
        self._visitor = Visitor().enter(scene.client.sign_in_link("bench").url)
        self._pages = str(self._visitor.base_url).partition("/p/")[0]

    def _has_copy(self):
        choice = Choice(self._scene.server.url, "", True, self._scene.server.token)
        with suppress(CopyLoading):
            copies = LocalCopies(self._home, choice)
            return copies.retrieve("bench", "warm up", command="b")
        return False

    def close(self):
        self._visitor.close()
        self._mcp.communicate()
        local_server.stop(self._home)

    def offering(self, feature, calls):
        offered = {
            self._python: calls.python,
            self._cli: feature.command,
            self._tool: calls.mcp,
            self._hook: calls.hook,
            self._page: feature.page,
        }
        return [interface for interface, given in offered.items() if given is not None]

    def _python(self, feature, calls):
        """HTTP is the call's own requests, from first byte sent to last received."""
        responses, hooks = [], self._scene.client._transport.http.event_hooks
        hooks["response"].append(responses.append)
        try:
            figures = {"Python": milliseconds(calls.python)}
        finally:
            hooks["response"].remove(responses.append)
        if responses and not any("/jobs/" in response.url.path for response in responses):
            figures["HTTP"] = sum(each.elapsed.total_seconds() for each in responses) * 1_000
        return figures

    def _cli(self, feature, calls):
        def run():
            self._scene.run(
                [*feature.command.split(), *calls.arguments],
                stdin=calls.stdin,
                folder=calls.folder,
                environment=calls.environment,
                exit_codes=calls.exit_codes,
            )

        return {"CLI": milliseconds(run)}

    def _hook(self, feature, calls):
        event = json.dumps(calls.hook | {"session_id": self._scene.name("s")})
        return {"Hook": milliseconds(lambda: self._scene.run(["hook", "claude"], stdin=event))}

    def _tool(self, feature, calls):
        request = dict(zip(("name", "arguments"), calls.mcp, strict=True))
        return {"MCP": milliseconds(lambda: self._rpc("tools/call", request))}

    def _page(self, feature, calls):
        """Fetching the HTML, without a browser's drawing of it."""
        names = {name for _, name, _, _ in Formatter().parse(feature.page)}
        url = self._pages + feature.page.format_map({"project": "bench", **calls.page})
        query = {name: value for name, value in calls.page.items() if name not in names}

        def fetch():
            response = self._visitor.get(url, params=query).raise_for_status()
            if response.history and response.url.path.endswith("/sign-in"):
                raise RuntimeError("the visitor was signed out")

        return {"Page": milliseconds(fetch)}

    def _rpc(self, method, parameters):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}
        self._mcp.stdin.write(json.dumps(message).encode() + b"\n")
        self._mcp.stdin.flush()
        reply = json.loads(self._mcp.stdout.readline())
        assert not reply["result"].get("isError"), reply


def run(report, folder, options):
    stages = STAGES | LARGE_STAGES if options.large else STAGES
    names = [name for name in FEATURES if any(text in name for text in options.only or [""])]
    inputs = Inputs(options.seed, options.sets)
    real = "up to a seventh of the lessons, and the requests," if options.sets else "no lessons"
    report.note(f"seed {options.seed}; {real} are real")
    times, failures = {name: {} for name in names}, 0
    for stage, (size, publications) in stages.items():
        began, own = time.monotonic(), folder / f"{size}-{publications}"
        own.mkdir()
        stock = options.stock / f"{inputs.name}-{size}"
        with stocked_server(folder, stock, lambda size=size: inputs.corpus(size)) as server:
            http, writer = Http(server, "bench"), Writer(seed=f"{options.seed} history")
            for _ in range(publications):
                http.publish(writer.lesson())
            # Each stage gets the same requests.
            scene = Scene(server, own, Inputs(options.seed, options.sets), options.rule_files)
            scene.project.retrieve("warm up", files=["a"], command="b", timeout=600)
            with closing(Interfaces(scene)) as interfaces:
                for name in names:
                    try:
                        times[name][stage] = _measure(interfaces, FEATURES[name], scene)
                    except Exception as error:
                        report.note(f"{name} failed at {stage}: {error!r}")
                        failures += 1
            if size >= 10_000 and not options.only:
                _large_move(report, scene.project, size)
        report.note(f"the stage of {stage} took {time.monotonic() - began:.0f} s")
    _print_table(times, stages)
    _report_worst(report, times, list(stages)[:3][-2:])
    for name, reason in NOT_SWEPT.items():
        report.note(f"not swept: `{name}`. {reason}")
    report.bar("rows that failed", failures, at_most=0, detail=f"of {len(names)}")


def _measure(interfaces, feature, scene):
    """Every call gets data of its own. A slow one is made only once."""
    calls, taken = feature.prepare(scene), {}
    for interface in interfaces.offering(feature, calls):
        for _ in range(_ROUNDS):
            calls = calls or feature.prepare(scene)
            figures = interface(feature, calls)
            calls.undo()
            calls = None
            for column, took in figures.items():
                taken.setdefault(column, []).append(took)
            if max(figures.values()) > _SLOW_MILLISECONDS:
                break
    return {column: statistics.median(each) for column, each in taken.items()}


def _large_move(report, project, size):
    """Of about 10,000 lessons: all the made-up ones, or a tenth of the larger corpus."""
    gather = project.create_proposal().proposal_id
    for area in range(20 * 10_000 // size):
        project.move(path=f"area-{area}", to=f"large/{area}", proposal=gather)
    project.apply(gather)
    moved = len(project.ls("large", recursive=True).lessons)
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
    report.note(f"a folder of {moved:,} lessons among {size:,}, in ms: {', '.join(figures)}")


def _shown(took):
    if took is None:
        return "–"
    return f"{took:.1f}" if took < 10 else f"{took:,.0f}"


def _print_table(times, stages):
    print(f"\nMilliseconds, with these numbers of lessons: {' / '.join(stages)}.\n")
    print(f"| Feature | {' | '.join(COLUMNS)} |\n|{'---|' * (len(COLUMNS) + 1)}")
    for name, figures in times.items():
        cells = []
        for column in COLUMNS:
            taken = [figures.get(stage, {}).get(column) for stage in stages]
            cells.append(" / ".join(map(_shown, taken)) if any(taken) else "")
        print(f"| {name} | {' | '.join(cells)} |")
    print()


def _report_worst(report, times, compared):
    """The rows that a larger corpus slows most, each by the interface that it slows most."""
    rows = []
    for name, figures in times.items():
        small, large = (figures.get(stage, {}) for stage in compared)
        if columns := small.keys() & large.keys():
            added, column = max((large[column] - small[column], column) for column in columns)
            rows.append(
                (added, name, f"{column} {_shown(small[column])} to {_shown(large[column])}")
            )
    for whole, job in ((False, "a fixed job"), (True, "a job on the whole corpus")):
        report.note(f"the worst rows from {' to '.join(compared)} lessons, for {job}, in ms:")
        of_kind = [row for row in rows if FEATURES[row[1]].whole == whole]
        for _, name, change in sorted(of_kind, reverse=True)[:_WORST_SHOWN]:
            report.note(f"  {name}: {change}")
