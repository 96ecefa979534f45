"""Deliveries joined to the outcomes of traces."""

import time
from contextlib import closing
from datetime import timedelta

import pytest

from sovara_server.process.foreground import open_database
from sovara_server.store.sql import timestamp
from sovara_server.store.tables import deliveries, traces
from sovara_wire.upkeep import LessonRuns, Runs
from tests.support.corpus import Project
from tests.support.runs import failed_run
from tests.web.visitors import Visitor


def test_each_judged_run_counts_once_on_one_side(server, project):
    refunds, unused = project.publish("Refunds"), project.publish("Zebras")

    def run(name, *, gets_lesson, **annotation):
        if gets_lesson:
            for _ in range(2):
                assert project.retrieve("refunds", session=name, reset_session=True).lessons
        failed_run(project, trace_id=name)
        if annotation:
            project.annotate(name, **annotation)

    run("labelled", gets_lesson=True, label="success")
    run("rated", gets_lesson=True, step="3", feedback="down")
    run("unresolved", gets_lesson=True, label="unresolved")
    run("unjudged", gets_lesson=True)
    run("other", gets_lesson=False, step="3", feedback="up")
    project.retrieve("refunds", session="elsewhere")
    stranger = Project.new(project.client)
    stranger.annotate(failed_run(stranger, trace_id="elsewhere"), label="failure")

    expected = LessonRuns(Runs(succeeded=1, failed=2), others=Runs(succeeded=1))
    assert [row.runs for row in project.stats().lessons] == [expected]
    assert project.lesson_runs(unused) == LessonRuns(Runs(), others=Runs(2, 2))
    token = project.client.create_token("reader", "reader", project=project.name).token
    with server.client(token) as reader, Visitor() as visitor:
        assert reader.lesson_runs(project.name, refunds) == expected
        page = visitor.enter(reader.sign_in_link(project.name).url).get(f"lessons/{refunds}").text
    assert "1 succeeded, 2 failed" in page and "1 succeeded, 0 failed" in page
    assert "sovara lessons proposals trial" in page


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_a_run_that_got_a_trials_wording_is_no_run_without_the_lesson(project):
    refunds = project.publish("Refunds", "Within 30 days.")
    project.run_trial(project.update(refunds, content="Within 14 days.").proposal_id, share=100)
    project.retrieve("refunds", session="tried")
    project.annotate(failed_run(project, trace_id="tried"), label="failure")

    assert project.lesson_runs(refunds) == LessonRuns(Runs(failed=1), others=Runs())


def test_a_run_that_is_labelled_after_its_deliveries_expired_counts_on_neither_side(
    server, project
):
    refunds, age = project.publish("Refunds"), timedelta(days=3)
    project.settings(delivery_days=2)
    project.retrieve("refunds", session="labelled-late")
    failed_run(project, trace_id="labelled-late")
    began = int((time.time() - age.total_seconds()) * 1e6)
    with closing(open_database(server.database)) as database, database.write() as connection:
        its_deliveries = deliveries.update().where(deliveries.c.session == "labelled-late")
        connection.execute(its_deliveries.values(delivered_at=timestamp(-age)))
        its_trace = traces.update().where(traces.c.trace_id == "labelled-late")
        connection.execute(its_trace.values(number=began, updated_at=timestamp(-age)))

    project.annotate("labelled-late", label="failure")

    assert project.lesson_runs(refunds) == LessonRuns(Runs(), others=Runs())
