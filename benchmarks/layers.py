"""What it costs to keep lessons in three layers instead of one project."""

from benchmarks.corpora import Writer
from benchmarks.harness import Http, medians, project_with_lessons, server_with_lessons

_SIZES = (1_000, 10_000)
_LAYERS = ("company", "team", "repository")


def run(report, folder, options):
    for size in _SIZES:
        with server_with_lessons(folder, size, options) as server:
            _spread_over_layers(server, Writer(seed=size).lessons(size))
            searches = _searcher(server, _LAYERS[-1], parents=2), _searcher(server, "bench", 0)
            layered, single = medians(*searches, rounds=400)
        name = f"search over three layers against one project, {size:,} lessons"
        detail = f"{layered:.2f} ms against {single:.2f} ms"
        report.bar(name, layered / single, at_most=1.2, detail=detail)


def _spread_over_layers(server, lessons):
    for number, name in enumerate(_LAYERS):
        project = project_with_lessons(server, name, lessons[number :: len(_LAYERS)])
        if number:
            project.extend_project(_LAYERS[number - 1])


def _searcher(server, project, parents):
    """Each asks the same questions in the same order."""
    http, writer = Http(server, project), Writer(seed=2)

    def search():
        answer = http.post("retrieve", text=writer.query(), prompt=True)
        assert not answer["keywords_only"], answer["notices"]
        assert len(answer["inherited_from"]) == parents

    return search
