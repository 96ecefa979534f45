"""What `validate` and `prune` cost as a project grows, and how many duplicates `validate` finds."""

import random
from functools import partial
from itertools import combinations, pairwise
from statistics import median

from benchmarks.corpora import Writer
from benchmarks.harness import Http, milliseconds, server_with_lessons
from benchmarks.release import released_server_with_lessons
from benchmarks.sets import Searcher, read_sets
from sovara_server.review.overlap import lesson_relation, similar_pairs

_SIZES = (1_000, 10_000, 100_000)
_COMPARED_SIZE = 10_000
_TIMES_FASTER = {"validate": 5, "prune": 3}
_CALLS = ("as a server's first request", "repeated")
_ROUNDS = 3
_DUPLICATES, _COPIES = 10, 100
# As the CLI sends them from a repository in which some files were deleted.
_PATHS = {
    "tracked": [f"services/app{number % 50}/module{number}.py" for number in range(2_000)],
    "gone": {f"services/app{number % 50}/old{number}.py": None for number in range(200)},
}


def run(report, folder, options):
    servers = {size: server_with_lessons(folder, size, options, embedded=False) for size in _SIZES}
    if options.release:
        servers["release"] = released_server_with_lessons(
            folder, _COMPARED_SIZE, options, embedded=False
        )
    else:
        report.note("not compared with a release: pass --release DIR")
    for server in servers.values():
        _add_duplicates(server)
    for route, times_faster in _TIMES_FASTER.items():
        for call, took in _medians(servers, route).items():
            if options.release:
                ours, theirs = took[_COMPARED_SIZE], took["release"]
                name = f"{route} at {_COMPARED_SIZE:,} lessons, {call}, times faster"
                detail = f"{ours:,.0f} ms against the release's {theirs:,.0f} ms"
                report.bar(name, theirs / ours, at_least=times_faster, detail=detail)
            for small, large in pairwise(_SIZES):
                name = f"{route} at {large:,} lessons over {small:,}, {call}"
                detail = f"{took[large]:,.0f} ms against {took[small]:,.0f} ms"
                report.bar(name, took[large] / took[small], at_most=11, detail=detail)


def _add_duplicates(server):
    """The made-up lessons have none, and `validate` has less to do where there are none."""
    with server:
        http = Http(server, "bench")
        for lesson in Writer(seed="duplicates").lessons(_DUPLICATES):
            del lesson["triggers"]  # The release knows fewer kinds.
            http.publish(lesson)
            http.publish(lesson | {"title": "A copy", "content": f"Note: {lesson['content']}"})


def _medians(servers, route):
    """For each of `_CALLS`, by server. The servers take turns, and start afresh each time."""
    times = {call: {name: [] for name in servers} for call in _CALLS}
    for _ in range(_ROUNDS):
        for name, server in servers.items():
            with server:
                request = partial(Http(server, "bench").post, route, paths=_PATHS)
                for call in _CALLS:
                    times[call][name].append(milliseconds(request))
    return {call: {name: median(each) for name, each in times[call].items()} for call in _CALLS}


def duplicates(report, folder, options):
    """Against the same judgement of every pair, in real sets to which edited copies are added."""
    if options.sets is None:
        report.note("skipped: pass --sets DIR")
        return
    for name, labelled in read_sets(options.sets).items():
        index = Searcher(labelled.lessons + _edited_copies(labelled.lessons), None).index
        lessons = index.lessons()
        exact = [pair for pair in combinations(lessons, 2) if lesson_relation(*pair, None)]
        found = {frozenset(pair) for pair in similar_pairs(index, lessons)}
        pairs = sum(frozenset(pair) in found for pair in exact)
        with_twin, named = set().union(*exact), set().union(*found)
        report.note(
            f"{name}: {pairs} of {len(exact)} similar pairs are found, which name "
            f"{len(named & with_twin)} of their {len(with_twin)} lessons"
        )


def _edited_copies(lessons):
    """Each lacks up to a third of its words, so that many are barely similar enough."""
    chance, copies = random.Random(0), []
    for lesson in chance.sample(lessons, min(_COPIES, len(lessons))):
        lost = chance.random() / 3
        content = " ".join(word for word in lesson["content"].split(" ") if chance.random() > lost)
        copies.append(lesson | {"source_key": f"{lesson['source_key']} copy", "content": content})
    return copies
