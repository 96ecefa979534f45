"""One run's ID never leads to another run."""

from functools import partial

import pytest

from sovara_wire.errors import NotFound
from tests.support.runs import failed_run
from tests.web.visitors import Visitor


@pytest.mark.parametrize(
    ("removed", "kept"),
    [
        ("ticket-7", "ticket-71"),
        ("7", "7f3a9c0712345678"),
        ("7f3a9c0712345678", "7f3a9c07123456789"),
    ],
)
def test_a_removed_runs_id_does_not_come_to_mean_another(project, removed, kept):
    for trace_id in (removed, kept):
        failed_run(project, trace_id=trace_id)
    project.remove_trace(removed)

    for use in (
        project.probe,
        project.capture_brief,
        project.remove_trace,
        partial(project.teach, step="2", content="Check it.", title="Check", when_to_use="Now"),
    ):
        with pytest.raises(NotFound, match="removed"):
            use(removed)


@pytest.mark.parametrize(
    ("removed", "kept"), [("ticket-7", "ticket-71"), ("7f3a9c07", "7f3a9c0712345678")]
)
def test_an_evidence_link_to_a_removed_run_says_so(project, removed, kept):
    for trace_id in (removed, kept):
        failed_run(project, trace_id=trace_id)
    taught = project.teach(removed, step="2", content="Check it.", title="Check", when_to_use="Now")
    project.remove_trace(removed)

    with Visitor() as http:
        http.enter(project.sign_in_link().url)
        shown = http.get(f"proposals/{taught.proposal_id}").text
        assert f"run {removed}, step 2" in shown and "trace?id=" not in shown
        for path in ("trace", "teach"):
            page = http.get(path, params={"id": removed, "step": "2"})
            assert page.status_code == 404 and "removed" in page.text and kept not in page.text
