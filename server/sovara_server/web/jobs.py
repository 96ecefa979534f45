"""A job's progress. The browser asks again each second, so no thread waits for the job."""

from sovara_server.background.jobs import show_job
from sovara_server.web import pins
from sovara_server.web.visit import Visit
from sovara_wire.errors import error_from_json
from sovara_wire.jobs import Job


def follow(visit: Visit, job: Job, proposal: str | None = None) -> None:
    visit.go(visit.url("jobs", job.job_id, proposal=proposal, seen=pins.in_address(visit)))


def show(visit: Visit, job: str) -> None:
    found, proposal = visit.ask(show_job, job=job), visit.query("proposal")
    back = visit.url("learning")
    if proposal:
        back = visit.url("proposals", proposal, seen=pins.in_address(visit))
    if found.status == "done" and found.kind not in ("reflection", "proposal", "capture"):
        return visit.go(back)
    if found.status == "running":
        visit.resp.set_header("Refresh", "1")
    elif found.error is not None:
        visit.error = error_from_json(found.error)
    return visit.render("job", job=found, back=back)
