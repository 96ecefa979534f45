"""What a review costs, and what hanging model calls cost retrieval."""

from benchmarks.corpora import Writer
from benchmarks.harness import Http, medians, server_with_lessons
from sovara_wire.cases import NewCase
from tests.support.corpus import Project
from tests.support.language_model import HANG, ScriptedModel
from tests.support.servers import wait_until


def run(report, folder, options):
    writer = Writer(seed=5)
    server = server_with_lessons(folder, 10_000, options)
    with ScriptedModel() as model:
        server.environment |= model.environment()
        with server:
            project, http = Project(server.client(), "bench"), Http(server, "bench")
            project.add_cases([NewCase(input=writer.query(), contains=["x"]) for _ in range(200)])

            def search():
                http.post("retrieve", text=writer.query())

            def search_200_times():
                for _ in range(200):
                    search()

            def proposal(size):
                key = project.create_proposal().proposal_id
                for _ in range(size):
                    project.create(proposal=key, **writer.lesson())
                return key

            waiting = [proposal(10) for _ in range(6)]
            # The 400 retrievals in between keep the cases' embeddings out of any cache.
            review, plain, _ = medians(
                lambda: project.review(waiting.pop(), model=False),
                search_200_times,
                search_200_times,
                rounds=5,
                warm_up=1,
            )
            detail = f"{review:.0f} ms against {plain:.0f} ms"
            report.bar("review over 200 retrievals", review / plain, at_most=1.5, detail=detail)

            (idle,) = medians(search, rounds=300)
            model.script = lambda *_: HANG
            for _ in range(8):
                http.post(f"proposals/{proposal(1)}/review")
            wait_until(lambda: len(model.requests) == 8, 60)
            (busy,) = medians(search, rounds=300)
    detail = f"{busy:.2f} ms against {idle:.2f} ms"
    report.bar("retrieval with eight model calls hanging", busy / idle, at_most=1.5, detail=detail)
