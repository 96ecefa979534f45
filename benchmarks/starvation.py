"""What one caller's heaviest requests cost everyone else, and what many projects cost in memory."""

import multiprocessing
import random
import statistics
import string
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import count
from types import SimpleNamespace

from benchmarks.corpora import Writer
from benchmarks.harness import Http, default_server, megabytes, milliseconds, project_with_lessons
from sovara_server.indexing.index_cache import MOST_BYTES
from sovara_wire.lessons import Triggers
from sovara_wire.limits import MIB

QUIET_SECONDS, BUSY_SECONDS = 2, 4
# Callers arrive by the clock. Back to back, most would fall in the gaps between stalls.
PAUSE_SECONDS = 0.01
_calls = count()


def run(report, folder, options):
    loads = {
        "1,000 long paths": (_long_paths, 5_000),
        "100 lessons of 512 choices": (_brace_lessons, 100),
        "a 65,000-character lesson": (_long_lesson, 100),
    }
    # The load has a process of its own, so that it shares no interpreter lock with the timing.
    spawn = multiprocessing.get_context("spawn")
    with default_server(folder) as server, ProcessPoolExecutor(1, spawn) as pool:
        address = SimpleNamespace(port=server.port, token=server.token)
        pool.submit(_repeat, _long_lesson, address, "", 0).result()
        project_with_lessons(server, "other", Writer(seed=4).lessons(100))
        for name, (load, size) in loads.items():
            project = f"busy-{next(_calls)}"
            project_with_lessons(
                server, project, Writer(seed=5).lessons(100) + _glob_lessons(size - 100)
            )
            callers = _callers(server, "the same project", project)
            callers |= _callers(server, "another project", "other")
            end = time.monotonic() + QUIET_SECONDS
            quiet = _times(callers, lambda end=end: time.monotonic() > end)
            running = pool.submit(_repeat, load, address, project, BUSY_SECONDS)
            busy = _times(callers, running.done)
            report.note(f"{name}: each takes {running.result():,.0f} ms")
            for caller in callers:
                before, during = statistics.median(quiet[caller]), statistics.median(busy[caller])
                detail = f"{during:.2f} ms against {before:.2f} ms"
                report.bar(f"{name}: {caller}", during / before, at_most=3, detail=detail)
            report.bar(f"{name}: longest wait, ms", max(map(max, busy.values())), at_most=1_000)
    _many_projects(report, folder / "many")


def _callers(server, where, project):
    http, writer = Http(server, project), Writer(seed=project)

    def search():
        http.search(writer.query())

    def tool_call():
        number = next(_calls)
        file, command = f"web/view{number}.tsx", f"npm run lint -- --shard {number}"
        http.post("retrieve", files=[file], command=command, session=f"session-{number // 20}")

    return {f"a search in {where}": search, f"a tool call in {where}": tool_call}


def _times(callers, is_over):
    times = {name: [] for name in callers}
    while not is_over():
        for name, call in callers.items():
            time.sleep(PAUSE_SECONDS)
            times[name].append(milliseconds(call))
    return times


def _repeat(load, address, project, seconds):
    """The median time of the load, which is sent again and again for that long."""
    http, end, times = Http(address, project), time.monotonic() + seconds, []
    while time.monotonic() < end:
        times.append(milliseconds(load(http)))
    return statistics.median(times or [0])


def _lesson(globs):
    title = f"Rule {next(_calls)} of {time.monotonic_ns()}"
    return {"title": title, "content": title, "when_to_use": title, "triggers": Triggers(globs)}


def _glob_lessons(globs):
    return [
        _lesson(tuple(f"**/part{first + n}/**/*.py" for n in range(50)))
        for first in range(0, globs, 50)
    ]


def _long_paths(http):
    letters = random.Random(0).choices(string.ascii_lowercase + "///", k=5_000)
    text = "".join(letters)
    paths = [f"part{n}x/{text[n : n + 3_980]}.py" for n in range(1_000)]
    return lambda: http.post("retrieve", files=paths)


def _brace_lessons(http):
    def globs():
        return tuple(f"src/m{next(_calls)}/{'{a,b}' * 8}/*.py" for _ in range(2))

    lessons = [_lesson(globs()) for _ in range(100)]
    return lambda: http.post(
        f"proposals/{http.post('import', lessons=lessons)['proposal_id']}/apply"
    )


def _long_lesson(http):
    writer = Writer(seed=next(_calls))
    content = " ".join(writer.sentence(12) + "." for _ in range(1_200))[:65_000]
    return lambda: http.publish(_lesson(()) | {"content": content})


def _many_projects(report, folder):
    folder.mkdir()
    # The same lessons in each, so that they are embedded only once.
    writer = Writer(seed=6)
    lessons = writer.lessons(100)
    with default_server(folder) as server:
        for number in range(200):
            project_with_lessons(server, f"project-{number}", lessons)
            for call in _callers(server, "", f"project-{number}").values():
                call()
            if number == 0:
                first = megabytes(server)
        last = megabytes(server)
    # A quarter more is allowed for the database's cache, and for memory that is freed but kept.
    name, most = "memory for 200 projects of 100 lessons, MB", 1.25 * MOST_BYTES / MIB
    report.bar(name, last - first, at_most=most, detail=f"{first:.0f} MB became {last:.0f} MB")
