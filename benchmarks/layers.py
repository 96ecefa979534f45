"""What it costs to keep lessons in three layers instead of one project."""

from benchmarks.corpora import Writer
from benchmarks.harness import Http, medians, project_with_lessons, server_with_lessons

_SIZES = (1_000, 10_000)
_LAYERS = ("company", "team", "repository")


def run(report, folder, options):
    for size in _SIZES:
        with server_with_lessons(folder, size, options) as server:
            _spread_over_layers(server, Writer(seed=size).lessons(size))
            # They never share a question, since the second would find its vector in a cache.
            writer = Writer(seed=2)
            layered, single = medians(
                _searcher(Http(server, _LAYERS[-1]), writer, ancestors=2),
                _searcher(Http(server, "bench"), writer, ancestors=0),
                rounds=1_000,
            )
        name = f"search over three layers against one project, {size:,} lessons"
        detail = f"{layered:.2f} ms against {single:.2f} ms"
        report.bar(name, layered / single, at_most=1.2, detail=detail)


def _spread_over_layers(server, lessons):
    for number, name in enumerate(_LAYERS):
        project = project_with_lessons(server, name, lessons[number :: len(_LAYERS)])
        if number:
            project.extend_project(_LAYERS[number - 1])


def _searcher(http, writer, ancestors):
    def search():
        answer = http.post("retrieve", text=writer.query(), prompt=True)
        assert not answer["keywords_only"], answer["notices"]
        assert len(answer["inherited_from"]) == ancestors

    return search
