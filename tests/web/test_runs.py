"""A run's page, teaching from it, and what the Learning page offers to whom."""

import re

import pytest

from sovara_wire.lessons import Evidence
from tests.support.corpus import Project
from tests.support.runs import failed_run, findings
from tests.support.servers import wait_until
from tests.web.forms import alert, send, words
from tests.web.visitors import Visitor

on_sqlite = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


@on_sqlite
def test_text_outlives_the_run_that_it_was_typed_about(project, visitor):
    trace, http = failed_run(project), visitor("publisher")
    project.annotate(trace, step="3", feedback="up")
    gap = project.gaps().gaps[0].gap_id
    pages = {"teach": http.get(f"teach?id={trace}&step=2"), "draft": http.get(f"gaps/{gap}")}
    project.remove_trace(trace)

    for action, page in pages.items():
        refused = send(http, page, action, content="Migrate first.", when_to_use="Testing")
        assert "with no evidence" in alert(refused)
        saved = send(http, refused, "save").raise_for_status()
        lesson = project.diff(saved.url.path.rpartition("/")[2]).changes[0].after
        assert (lesson.content, lesson.when_to_use) == ("Migrate first.", "Testing")
        assert (lesson.title, lesson.provenance) == ("Migrate first", ())


@on_sqlite
def test_the_pages_file_a_gap_apart_and_keep_the_caps_of_learned(project, visitor):
    trace, http = failed_run(project), visitor("publisher")
    project.annotate(trace, step="3", feedback="up")
    long = "Be brief. " * 90

    page = http.get(f"gaps/{project.gaps().gaps[0].gap_id}")
    saved = send(http, page, "draft").raise_for_status()
    page = http.get(f"teach?id={trace}&step=2")
    refused = send(http, page, "teach", content=long, path="learned")

    assert project.diff(saved.url.path.rpartition("/")[2]).changes[0].after.path == "gaps/"
    assert "may have 400" in alert(refused) and long.strip() in refused.text


def test_a_run_is_marked_while_a_lesson_cites_it(project, visitor):
    project.learning_mode("suggest")
    trace, http = failed_run(project, trace_id="run-1"), visitor("publisher")
    failed_run(project, trace_id="run-10")

    def marks():
        pages = ("learning", "trace?id=run-1", "trace?id=run-10")
        return [http.get(path).text.count(">Taught</span>") for path in pages]

    assert marks() == [0, 0, 0]
    saved = project.teach(trace, step="2", content="Migrate first.")
    assert marks() == [1, 1, 0]
    project.close_proposal(saved.proposal_id)
    assert marks() == [0, 0, 0]
    project.land(project.teach(trace, step="2", content="Migrate first."))
    assert marks() == [1, 1, 0]


@on_sqlite
def test_only_what_works_is_offered_and_an_empty_list_says_why(server, project, visitor):
    project.learning_mode("suggest")
    theirs = failed_run(project)
    project.capture(theirs, findings=findings("Shared rule."))
    token = project.client.create_token("writer", "proposer", project=project.name).token
    with server.client(token) as client, Visitor() as http:
        writer = Project(client, project.name)
        http.enter(writer.sign_in_link().url)
        empty = words(http.get("learning").text)
        assert "None of your runs is flagged" in empty and "No flagged runs" not in empty
        assert empty.count("shown only to them and to publishers") == 3

        own = failed_run(writer)
        found = writer.capture(own, findings=findings("Shared rule.", "Tabs indent makefiles."))
        by_rule = {each.rule: each.candidate_id for each in found.candidates}
        project.decide("use", [by_rule["Shared rule."]])
        page = http.get("learning").text
        assert re.findall(r'name="candidate" value="(\w+)"', page) == [
            by_rule["Tabs indent makefiles."]
        ]
        assert 'value="propose"' not in page and "a publisher decides" in page

        cited = tuple(Evidence(key, "2") for key in (theirs, own, "never-stored"))
        path = f"lessons/{project.publish('Cited', provenance=cited)}"
        assert set(re.findall(r"trace\?id=([\w-]+)", http.get(path).text)) == {own}
    http = visitor("admin")
    assert set(re.findall(r"trace\?id=([\w-]+)", http.get(path).text)) == {own, theirs}
    assert 'value="reflect"' not in http.get("learning").text
    run = http.get(f"trace?id={own}").text
    assert 'value="capture"' not in run and "has no language model" in run


@on_sqlite
def test_a_run_is_captured_from_its_page(thinking_server, language_model):
    with thinking_server.client() as client, Visitor() as http:
        project = Project.new(client)
        project.learning_mode("suggest")
        trace = failed_run(project)
        suggestion = {"rule": "Migrate first.", "evidence": "It failed.", "steps": ["2"]}
        language_model.script = lambda *_: {"summary": "No table.", "candidates": [suggestion]}
        http.enter(project.sign_in_link().url)

        job = send(http, http.get(f"trace?id={trace}"), "capture").url
        done = wait_until(lambda: "Refresh" not in (page := http.get(job)).headers and page)

        assert "1 candidate from this run No table. Migrate first." in words(done.text)
        assert [each.rule for each in project.candidates().candidates] == ["Migrate first."]
        assert "Reflect now" in http.get("learning").text
