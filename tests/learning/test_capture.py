"""Capture, and the candidates that it yields."""

import json
import random
import string
from collections import Counter
from contextlib import closing

import pytest
from msgspec import to_builtins

from sovara_cli.client.jobs import run_job
from sovara_server.store.database import Database
from sovara_server.store.tables import metadata
from sovara_wire import endpoints
from sovara_wire.errors import Invalid, Locked, ModelFailed, NotAllowed, NotFound, StaleRevision
from sovara_wire.lessons import Evidence
from sovara_wire.traces import NewStep
from tests.support.corpus import Project
from tests.support.language_model import Raw
from tests.support.runs import failed_run, findings

MIGRATE = "Run the database migrations before running the tests."
PIN = "Pin the Node version in the Dockerfile."
MORE = [NewStep(kind="user", text="No, migrate first.")]


@pytest.fixture
def server(thinking_server, language_model):
    return thinking_server


def states(project):
    return {found.rule: found.state for found in project.candidates(state="all").candidates}


def test_an_agent_hands_in_its_own_findings(sovara, project, language_model):
    covering = project.publish("Docker", PIN)
    given = findings(MIGRATE, PIN)
    given.candidates += findings("Call me Captain.", scope="personal").candidates
    text = json.dumps(to_builtins(given)).replace('["2"]', "[2]")

    result = sovara("lessons capture --from -", failed_run(project), stdin=text)

    assert [(c["rule"], c["already_documented"], c["lesson_id"]) for c in result["candidates"]] == [
        (MIGRATE, False, None),
        (PIN, True, covering),
    ]
    assert [each["reason"] for each in result["dropped"]] == ["It is personal."]
    assert language_model.requests == []


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda given: given.candidates.extend(given.candidates * 7), "limit is 7"),
        (lambda given: given.candidates[0].steps.append("9"), 'cites step "9"'),
        (lambda given: given.candidates[0].steps.clear(), "must cite"),
        (lambda given: setattr(given.candidates[0], "rule", "x" * 601), "limit is 600"),
        (lambda given: setattr(given.candidates[0], "evidence", "x" * 1_001), "limit is 1,000"),
        (lambda given: setattr(given, "summary", "x" * 601), "limit is 600"),
    ],
)
def test_bad_findings_are_refused_and_can_be_retried(project, spoil, cause):
    trace, given = failed_run(project), findings(MIGRATE)
    spoil(given)

    with pytest.raises(Invalid, match=cause):
        project.capture(trace, findings=given)

    assert project.capture(trace, findings=findings()).unchanged == []


def test_the_model_reads_a_failure_in_the_middle_of_a_very_long_run(project, language_model):
    kinds = ("user", "assistant")
    steps = [NewStep(kind=kinds[n % 2], text=f"#{n + 1} " + "word " * 9) for n in range(1_200)]
    steps[300] = NewStep(kind="tool", output="no such table", error=True)
    long, short = project.record_trace(steps).trace_id, failed_run(project)
    project.annotate(long, groundtruth="Migrate first.")
    read = {}

    def script(_, data):
        read[data["trace_id"]] = data
        return to_builtins(findings(MIGRATE))

    language_model.script = script

    (candidate,) = project.capture(long, short).candidates

    assert [seen.trace_id for seen in candidate.evidence] == [long, short]
    data = read[long]
    numbers = [step["step"] for step in data["steps"]]
    assert {"1", "300", "301", "302", "1200"} <= set(numbers)
    assert data["steps_left_out"].startswith(f"{1_200 - len(numbers)} of 1200")
    assert data["groundtruth"] == "Migrate first."


def test_a_new_capture_needs_growth_and_keeps_decided_candidates(project, language_model):
    trace = failed_run(project)
    kept, _ = project.capture(trace, findings=findings(MIGRATE, PIN)).candidates
    project.decide("use", [kept.candidate_id])
    assert project.capture(trace).unchanged == [trace]
    assert language_model.requests == []
    project.record_trace(MORE, trace_id=trace)

    language_model.script = lambda *_: Raw("nonsense")
    with pytest.raises(ModelFailed):
        project.capture(trace)
    language_model.script = lambda *_: (
        project.record_trace(MORE, trace_id=trace) and to_builtins(findings())
    )
    with pytest.raises(StaleRevision, match="gained new steps"):
        project.capture(trace)
    assert states(project) == {MIGRATE: "chosen", PIN: "undecided"}

    def script(*_):
        with pytest.raises(Locked):
            project.decide("undo", [kept.candidate_id])
        return to_builtins(findings("Answer in French for Quebec."))

    language_model.script = script
    project.capture(trace)
    assert states(project) == {MIGRATE: "chosen", "Answer in French for Quebec.": "undecided"}


def test_states_follow_the_proposal(project, sovara):
    limit = project.publish("Escalation", "Escalate refunds above $200.")
    higher = "Escalate refunds above $500."
    trace = failed_run(project)
    found = project.capture(trace, findings=findings(MIGRATE, PIN, higher)).candidates
    project.publish("Docker", PIN)
    decided = sovara("candidates use", *(candidate.candidate_id[:8] for candidate in found))
    assert {(c["decided_by"], bool(c["decided_at"])) for c in decided["candidates"]} == {
        ("admin", True)
    }

    first = project.propose_candidates()
    assert [each.action for each in first.placements] == ["added", "already_covered", "added"]
    assert list(states(project).values()) == ["being_applied", "already_covered", "being_applied"]
    with pytest.raises(Locked):
        project.decide("dismiss", [found[0].candidate_id])
    project.close_proposal(first.proposal_id)
    assert set(states(project).values()) == {"chosen"}

    project.apply(sovara("candidates propose")["proposal_id"])
    assert list(states(project).values()) == ["applied", "already_covered", "applied"]
    assert project.get(limit).content == "Escalate refunds above $200."
    assert {
        (added.content, added.origin, added.provenance) for added in project.ls("captured").lessons
    } == {(rule, "captured", (Evidence(trace, "2"),)) for rule in (MIGRATE, higher)}


def test_one_that_cannot_be_placed_stays_chosen_with_the_reason(project):
    (candidate,) = project.capture(failed_run(project), findings=findings("...")).candidates
    project.decide("use", [candidate.candidate_id])

    assert project.propose_candidates().proposal_id is None

    (stayed,) = project.candidates().candidates
    assert stayed.state == "chosen" and "blank" in stayed.reason


def test_findings_from_an_author_who_cannot_retry_lose_only_a_bad_citation(project):
    given = findings(MIGRATE)
    given.candidates[0].steps = ["9", "2"]

    result = project.capture(failed_run(project), findings=given, skip_bad_citations=True)

    assert result.candidates[0].evidence[0].steps == ["2"]


def test_an_uploader_sees_only_its_own_evidence(project, acting):
    first, second, third = (acting("proposer") for _ in range(3))
    first.capture(failed_run(first), findings=findings(MIGRATE))
    own = failed_run(second)
    (candidate,) = second.capture(own, findings=findings(MIGRATE, title="Own")).candidates

    assert (candidate.title, [seen.trace_id for seen in candidate.evidence]) == ("Own", [own])
    assert third.candidates(state="all").candidates == []
    assert len(project.candidates().candidates[0].evidence) == 2
    with pytest.raises(NotAllowed):
        second.decide("dismiss", [candidate.candidate_id])


def test_an_uploader_never_proposes_anothers_words(project, acting):
    first, second = acting("proposer"), acting("proposer")
    gone = failed_run(first)
    (candidate,) = first.capture(gone, findings=findings(MIGRATE, title="Private")).candidates
    first.decide("use", [candidate.candidate_id])
    second.capture(failed_run(second), findings=findings(MIGRATE, title="Own"))
    first.remove_trace(gone)

    assert second.tree(proposal=second.propose_candidates().proposal_id)[-1] == "captured/Own"


def test_a_rule_given_twice_keeps_both_pieces_of_evidence(project):
    given = findings(MIGRATE, MIGRATE)
    given.candidates[1].steps, given.candidates[1].evidence = ["3"], "It said so."

    ((seen,),) = (
        c.evidence for c in project.capture(failed_run(project), findings=given).candidates
    )

    assert (seen.steps, seen.text) == (["2", "3"], "It failed.\nIt said so.")


def test_a_trace_replaced_during_its_capture_is_left_alone(project, language_model):
    def script(*_):
        project.remove_trace("t")
        failed_run(project, "Another run", trace_id="t")
        return to_builtins(findings(MIGRATE))

    language_model.script = script
    with pytest.raises(NotFound, match="removed"):
        project.capture(failed_run(project, trace_id="t"))

    language_model.script = lambda *_: {"summary": "A\0 run.", "candidates": []}
    assert (project.capture("t").summary, states(project)) == ("A run.", {})


def test_findings_are_read_as_agents_write_them(sovara, project):
    rule = {"Rule": MIGRATE, "evidence": "No table.", "steps": [2], "title": None}
    text = json.dumps({"summary": "A run.", "candidates": [rule | {"whenToUse": "Testing"}]})

    (candidate,) = sovara("lessons capture --from -", failed_run(project), stdin=text)["candidates"]

    assert (candidate["rule"], candidate["when_to_use"]) == (MIGRATE, "Testing")


def test_a_planted_credential_reaches_neither_the_database_nor_the_model(
    project, server, http, language_model
):
    secret = "ghp_" + "".join(random.Random(8).choices(string.ascii_letters + string.digits, k=36))
    leak = f"export TOKEN={secret}"
    # Over plain HTTP, so that only the server can have redacted it.
    step = {
        "kind": "tool",
        "name": leak,
        "text": leak,
        "output": "x " * 9_990 + leak + " y" * 9_990,
    }
    http.post("traces", json={"trace_id": "t", "steps": [step, step]}).raise_for_status()
    http.post("traces/annotate", json={"trace": "t", "groundtruth": leak}).raise_for_status()
    language_model.script = lambda *_: to_builtins(findings(f"Use {secret}.")) | {"summary": leak}
    assert project.capture("t").candidates[0].rule == "Use [REDACTED]."
    handed_in = {"traces": [failed_run(project)], "findings": to_builtins(findings(leak))}
    # Not `client.capture`, which would redact the findings before the server could.
    job = run_job(
        project.client._subject, endpoints.CAPTURE, handed_in, object, project=project.name
    )
    project.client._transport.run(job)

    with closing(Database(server.database)) as database, database.read() as connection:
        stored = [connection.execute(table.select()).all() for table in metadata.tables.values()]
    everything = str([tuple(row) for rows in stored for row in rows]) + str(language_model.requests)
    assert "REDACTED" in everything and secret[4:14] not in everything


def test_paraphrases_pile_up_in_one_group(model_server):
    project = Project.new(model_server.client())
    actions = [
        "Run the database migrations",
        "Apply the database migrations",
        "Always run migrations on the database",
        "Migrate the database",
        "You must apply pending migrations",
        "Make sure to run the migrations",
    ]
    moments = ["before running the tests.", "before the tests.", "prior to running the test suite."]
    moments += ["before you run pytest.", "first, and then run the tests."]
    distinct = [
        PIN,
        "Quote refund amounts in the customer's currency.",
        "Run the linter before pushing.",
    ]
    for rule in [*(f"{action} {moment}" for action in actions for moment in moments), *distinct]:
        project.capture(failed_run(project), findings=findings(rule))

    groups = Counter(candidate.group_id for candidate in project.candidates().candidates)
    assert list(groups.values()) == [30, 1, 1, 1]
