"""A job's progress. The browser asks again each second, so no thread waits for the job."""

from sovara_server.background.jobs import show_job
from sovara_server.web.visit import Visit
from sovara_wire.errors import error_from_json
from sovara_wire.jobs import Job


def follow(visit: Visit, job: Job, proposal: str | None = None, kept: str | None = None) -> None:
    """A proposal's job carries that page's query, with its pin, its place and its draft."""
    query = {**visit.req.params, "proposal": proposal, "kept": kept} if proposal else {}
    visit.go(visit.url("jobs", job.job_id, **query))


def show(visit: Visit, job: str) -> None:
    found, proposal = visit.ask(show_job, job=job), visit.query("proposal")
    back = visit.url("learning")
    if proposal:
        back = visit.url("proposals", proposal, **{**visit.req.params, "proposal": None})
        back += "#findings" if found.kind == "review" else "#test"
    if found.kind == "placing":
        back += "#candidates"
    if found.status == "done" and found.kind not in ("reflection", "proposal", "capture"):
        return visit.go(back)
    if found.status == "running":
        visit.resp.set_header("Refresh", "1")
    elif found.error is not None:
        visit.error = error_from_json(found.error)
    return visit.render("job", job=found, back=back)
