"""Whether the estimate of relevance holds in a project of one lesson, and in one of 100,000."""

from functools import partial
from statistics import mean

from benchmarks.harness import Http, server_with_lessons
from benchmarks.quality import ask_over_http, delivered
from benchmarks.sets import Searcher, load_embedder, read_sets
from tests.support.corpus import Project
from tests.support.servers import wait_until

_MADE_UP_LESSONS = 100_000
_ASKED = 100


def run(report, folder, options):
    if options.sets is None:
        report.note("skipped: pass --sets DIR")
        return
    sets = read_sets(options.sets)
    alone = mean(_found_alone(labelled) for labelled in sets.values())
    report.note(f"right lesson, in a project of that lesson alone: {alone:.3f}")

    with server_with_lessons(folder, _MADE_UP_LESSONS, options) as server:
        every_lesson = [lesson for labelled in sets.values() for lesson in labelled.lessons]
        Project(server.client(), "bench").publish_all(every_lesson)
        http = Http(server, "bench")
        wait_until(lambda: not http.post("retrieve", text="ready")["keywords_only"], 300)
        report.note(f"with all the sets and {_MADE_UP_LESSONS:,} made-up lessons in one project:")
        for name, labelled in sets.items():
            report.note(f"{name}: {delivered(partial(ask_over_http, http), labelled)}")


def _found_alone(labelled):
    by_key = {lesson["source_key"]: lesson for lesson in labelled.lessons}
    return mean(
        bool(Searcher([by_key[query["relevant"][0]]], load_embedder()).ask(query["query"]))
        for query in labelled.answerable[:_ASKED]
    )
