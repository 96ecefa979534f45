"""From sessions' outcomes to a trial's result."""

import random
from datetime import timedelta

import pytest
from sqlalchemy import update

from sovara_server.process.foreground import open_database
from sovara_server.store import tables
from sovara_server.store.sql import timestamp
from sovara_wire.endpoints import RETRIEVE
from sovara_wire.errors import NotFound
from sovara_wire.retrieval import AgentCall, Retrieve
from sovara_wire.traces import NewStep
from sovara_wire.trial_results import OutcomeSources
from tests.support.trial_sessions import add_outcomes, session_on

sqlite_only = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
STEPS = [NewStep(kind="assistant", text="First"), NewStep(kind="assistant", text="Second")]


@pytest.fixture
def trial(project):
    return project.run_trial(project.propose("Refunds").proposal_id, share=50)


@pytest.fixture
def backdate(server, project, trial):
    database = open_database(server.database)
    project_id = project.status().project.project_id

    def move(column, **span):
        chosen = update(column.table).where(column.table.c.project_id == project_id)
        with database.write() as connection:
            earlier = {column: timestamp(-timedelta(**span))}
            connection.execute(chosen.where(column.is_not(None)).values(earlier))

    yield move
    database.close()


def counts(side):
    return side.sessions, side.successes, side.failures, side.waiting


def test_a_label_comes_before_feedback_and_outlasts_its_trace(project, trial, acting, backdate):
    agent = acting("proposer")

    def run(*thumbs, label=None, by=project):
        session = session_on("proposal", trial)
        by.retrieve("refunds", session=session)
        by.record_trace(STEPS, trace_id=session)
        for step, thumb in enumerate(thumbs, 1):
            by.annotate(session, step=str(step), feedback=thumb)
        if label:
            by.annotate(session, label=label)
        return session

    run("up", by=agent)
    run("up", "down")
    run("up", label="unresolved")
    run()
    corrected = run("down", label="failure")
    project.record_trace(STEPS, trace_id="unaffected")
    project.annotate("unaffected", label="success")
    project.stop_trial(trial.proposal_id)
    project.annotate(corrected, label="success")

    result = project.trial_result(trial.proposal_id)
    assert counts(result.proposal) == (5, 2, 2, 1)
    assert counts(result.production) == (0, 0, 0, 0)
    assert result.sources == OutcomeSources(publishers=3, other_traces=1)
    assert (result.difference, result.verdict) == (None, "not_enough_evidence")

    project.remove_trace(corrected)
    backdate(tables.traces.c.updated_at, days=100)
    assert project.traces().traces == []
    assert project.trial_result(trial.proposal_id) == result


def test_a_session_of_the_hook_is_judged_once_it_is_quiet(project, trial, backdate):
    def event(session, **call):
        request = Retrieve(text="refunds", session=session, call=AgentCall(can_refuse=True, **call))
        project.client.call(RETRIEVE, request, project=project.name)

    fine, failing = (session_on("production", trial) for _ in range(2))
    event(fine)
    event(failing)
    event(failing, failed=True, call_id="1")
    assert counts(project.trial_result(trial.proposal_id).production) == (2, 0, 0, 2)

    backdate(tables.trial_sessions.c.hook_seen_at, minutes=31)
    result = project.trial_result(trial.proposal_id)
    assert (counts(result.production), result.sources.hook) == ((2, 1, 1, 0), 2)

    project.record_trace(STEPS, trace_id=failing)
    project.annotate(failing, label="success")
    assert counts(project.trial_result(trial.proposal_id).production) == (2, 2, 0, 0)


@sqlite_only
def test_a_proposal_without_a_trial_says_how_to_start_one(project):
    with pytest.raises(NotFound, match="has had no trial") as refusal:
        project.trial_result(project.propose("Refunds").proposal_id)
    assert "--share 20" in refusal.value.hint


@sqlite_only
def test_the_command_gives_the_verdict_and_the_next_step(server, project, trial, sovara):
    command = f"lessons proposals trial {trial.proposal_id[:8]}"
    assert "not enough evidence yet. No session has been affected." in sovara.text(command)

    add_outcomes(server, trial, production=(90, 10), proposal=(50, 50))
    text = sovara.text(command)
    assert "Proposal 100 50 50 0 50.0%" in " ".join(text.split())
    assert "Production does better than the proposal." in text
    assert "is -40.0 points" in text
    assert f"{command} --stop" in text

    project.close_proposal(trial.proposal_id)
    assert "sovara lessons" not in sovara.text(command)


@sqlite_only
def test_a_lift_from_60_to_75_percent_is_found_over_http(http, project, trial, sovara):
    # This seed's trial is a short one. `test_interval.py` measures how long they usually take.
    chance = random.Random(3)

    def post(path, **body):
        return http.post(path, json=body).raise_for_status().json()

    for sessions in range(1, 1_501):
        # A trial's ID is random. Choosing the name for its side makes every run the same.
        session = session_on(chance.choice(["production", "proposal"]), trial)
        has_lesson = post("retrieve", text="refunds", session=session)["lessons"] != []
        succeeded = chance.random() < (0.75 if has_lesson else 0.60)
        post("traces", trace_id=session)
        post("traces/annotate", trace=session, label="success" if succeeded else "failure")
        if sessions % 20 == 0:
            result = project.trial_result(trial.proposal_id)
            if result.verdict != "not_enough_evidence":
                break

    assert result.verdict == "proposal_better"
    assert result.production.sessions + result.proposal.sessions == sessions
    assert 0 < result.difference.low < 0.15 < result.difference.high
    advice = sovara.text(f"lessons proposals trial {trial.proposal_id}").splitlines()[-1]
    assert sovara(advice.strip().removeprefix("sovara ")).code == 0
    assert project.titles("refunds") == ["Refunds"]
