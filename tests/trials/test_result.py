"""From sessions' outcomes to a trial's result."""

import random
from datetime import timedelta

import numpy as np
import pytest
from sqlalchemy import update

from sovara_server.process.foreground import open_database
from sovara_server.store import tables
from sovara_server.store.sql import timestamp
from sovara_server.trials import interval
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


@sqlite_only
@pytest.mark.parametrize(("first", "then"), [("proposer", "publisher"), ("publisher", "proposer")])
def test_a_kept_outcome_keeps_its_source_when_the_name_is_reused(
    project, trial, acting, first, then
):
    session, labeller = session_on("proposal", trial), acting(first)
    project.retrieve("refunds", session=session)
    labeller.record_trace(STEPS, trace_id=session)
    labeller.annotate(session, label="success")
    labeller.remove_trace(session)
    before = project.trial_result(trial.proposal_id).sources

    acting(then).record_trace(STEPS, trace_id=session)

    assert project.trial_result(trial.proposal_id).sources == before != OutcomeSources()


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
def test_a_trial_over_http_decides_as_a_simulated_one_does(http, project, trial, sovara):
    """The seed was chosen to end early, so this says nothing of how soon a lift is found.

    `test_interval.py` measures that. This shows that its figures are those of the real server.
    """
    chance, drawn = random.Random(3), np.zeros((1, 2, 2))

    def post(path, **body):
        return http.post(path, json=body).raise_for_status().json()

    for sessions in range(1, 1_501):
        # A trial's ID is random. Choosing the name for its side makes every run the same.
        session = session_on(chance.choice(["production", "proposal"]), trial)
        has_lesson = post("retrieve", text="refunds", session=session)["lessons"] != []
        succeeded = chance.random() < (0.75 if has_lesson else 0.60)
        post("traces", trace_id=session)
        post("traces/annotate", trace=session, label="success" if succeeded else "failure")
        drawn[0, int(has_lesson), int(succeeded)] += 1
        if sessions % 20 == 0:
            result = project.trial_result(trial.proposal_id)
            sides = result.production, result.proposal
            assert [[side.failures, side.successes] for side in sides] == drawn[0].tolist()
            simulated = interval.compare(np.array([trial.share / 100]), drawn)
            assert (result.difference.low, result.difference.high) == simulated[2:]
            if result.verdict != "not_enough_evidence":
                break

    assert result.verdict == "proposal_better"
    assert result.production.sessions + result.proposal.sessions == sessions
    assert 0 < result.difference.low < 0.15 < result.difference.high
    advice = sovara.text(f"lessons proposals trial {trial.proposal_id}").splitlines()[-1]
    assert sovara(advice.strip().removeprefix("sovara ")).code == 0
    assert project.titles("refunds") == ["Refunds"]
