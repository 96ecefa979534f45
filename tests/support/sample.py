"""A small project with one of everything, and all that can be read of a server.

`python -m tests.support.sample` saves a database of the current schema under `tests/databases`.
Run it once for each new schema; the files of earlier ones never change.
"""

import gzip
import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import msgspec

from sovara_server.store.backups import back_up
from sovara_server.store.schema import VERSIONS
from sovara_wire.cases import NewCase
from sovara_wire.lessons import Evidence, Triggers
from sovara_wire.plans import GivenPlan
from sovara_wire.spans import Part, Span
from tests.support.corpus import Project
from tests.support.in_process import InProcessServer
from tests.support.runs import failed_run, findings

DATABASES = Path(__file__).parent.parent / "databases"


def fill(client):
    client.create_project("support")
    project = Project(client, "support")
    # Long enough for a stored sample never to expire in the product's life.
    project.settings(limit=7, delivery_days=3_650, trace_days=3_650)
    triggers = Triggers(("*.sql",), ("git push",), ("gift card",))
    evidence = (Evidence("run-1", "3", "A note"),)
    refunds = project.publish("Refunds", path="a/b", triggers=triggers, provenance=evidence)
    gone = project.publish("退款", "处理退款\r\n\ttabs 😀", always=True)
    project.publish_all([{"title": "T", "content": "C", "when_to_use": "W", "source_key": "1"}])
    project.retrieve("gift card", session="one")
    clashing = project.update(refunds, content="Ours.")
    project.land(project.update(refunds, content="Theirs."))
    project.land(project.move(path="a", to="c"))
    project.land(project.remove(lesson_ids=[gone]))
    project.land(project.mkdir("empty"))
    project.comment(clashing.proposal_id, "Which is right?")
    project.review(clashing.proposal_id)
    project.close_proposal(project.propose("Rejected", path="new").proposal_id)
    project.add_cases([NewCase(input="refund", must_retrieve=[refunds], contains=["days"])])
    trace = failed_run(project, trace_id="run-1")
    project.annotate(trace, label="failure", step="3", feedback="down")
    (candidate,) = project.capture(trace, findings=findings("Migrate first.")).candidates
    project.decide("use", [candidate.candidate_id])
    client.revoke_token(client.create_token("old", "reader", project="support").token_id)
    project.place_candidates(plans=[GivenPlan(candidate_id=candidate.candidate_id, action="add")])
    asked = [Part(kind="user", text="Hello")]
    span = Span(run="a" * 32, span_id="1", kind="model", is_root=True, input=asked)
    project.record_spans([span])
    _fill_for_a_team(project)
    _run_a_trial(project)


def _fill_for_a_team(project):
    company = Project(project.client, "company")
    company.client.create_project("firm")
    Project(project.client, "firm").rename_project("company")
    inherited = company.publish("Tone")
    project.extend_project("company")
    project.land(project.remove(lesson_ids=[inherited]))

    fields = {"examples": ("Any offer?",), "expires_at": "2130-01-31"}
    sale = project.publish("Sale", "Half price for Example Ltd.", **fields)
    project.land(project.update(sale, content="Half price."))
    project.erase("Example Ltd")

    token = project.client.create_token("laptop", "publisher", project="support", user="finance")
    project.protect("billing", approvers=["finance"])
    waiting = project.propose("Invoices", path="billing").proposal_id
    project.drop_changes(waiting, [project.propose("Unwanted", proposal=waiting).lesson_id])
    project.client.revoke_token(token.token_id)


def _run_a_trial(project):
    """It is stopped, since restoring a backup ends a trial that is running."""
    tried = project.propose("Vouchers", triggers=Triggers(keywords=("voucher",))).proposal_id
    project.run_trial(tried, share=50)
    for number, label in enumerate(["success", "failure", "success", "success"]):
        with project.trace(f"tried-{number}") as run:
            run.step("user", "Is my voucher valid?")
            run.retrieve()
            run.annotate(label=label)
    project.stop_trial(tried)


def everything(client):
    project = Project(client, "support")
    history, proposals = project.history().publications, project.proposals(status="all").proposals
    past = [project.ls(recursive=True, at=entry.revision_id) for entry in history]
    lessons = sorted({lesson.lesson_id for listing in past for lesson in listing.lessons})
    trials = [project.trial_result(x.proposal_id) for x in proposals if "Vouchers" in x.title]
    read = {
        "projects": client.projects(),
        "tokens": client.tokens(project="support"),
        "settings": project.settings(),
        "cases": project.cases(),
        "learning": (project.probe("run-1"), project.candidates()),
        "traces": [project.probe(trace.trace_id) for trace in project.traces().traces],
        "trials": [(tried.trial, tried.production, tried.proposal) for tried in trials],
        "team": (project.policy(), project.policy_log(), project.erasures()),
        "history": history,
        "revisions": past,
        "lessons": [(project.history(lesson_id=key), project.deliveries(key)) for key in lessons],
        "proposals": [
            [ask(entry.proposal_id) for ask in (project.proposal, project.diff, project.timeline)]
            for entry in proposals
        ],
    }
    return json.loads(msgspec.json.encode(read))


if __name__ == "__main__":
    DATABASES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "sample.db")
        with closing(InProcessServer(str(file))) as server:
            fill(server.client)
            expected = json.dumps(everything(server.client), ensure_ascii=False)
            back_up(server.database, DATABASES / f"{VERSIONS[-1]}.backup")
        with closing(sqlite3.connect(file)) as connection:
            connection.execute("VACUUM")
        for suffix, data in (("db", file.read_bytes()), ("json", expected.encode())):
            (DATABASES / f"{VERSIONS[-1]}.{suffix}.gz").write_bytes(gzip.compress(data, mtime=0))
