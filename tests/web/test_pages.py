"""What the pages show and do, over plain HTTP."""

import re

import pytest

from sovara_wire.cases import NewCase
from sovara_wire.lesson_fields import INPUTS
from tests.support.corpus import Project, numbered
from tests.support.credentials import fake_credentials
from tests.support.runs import failed_run, findings
from tests.support.servers import wait_until
from tests.web.visitors import Visitor, hidden_fields

# The services behind the pages are tested on both databases.
pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


def finished(http, started):
    return wait_until(lambda: "Refresh" not in (page := http.get(started.url)).headers and page)


def test_a_reader_who_posts_anyway_is_refused(project, visitor):
    lesson, proposal = project.publish("Refunds"), project.propose("Pending").proposal_id
    http, before = visitor("reader"), (project.head(), project.proposals(status="all"))
    names = "body reason title when_to_use content path candidate lesson example"
    fields = dict.fromkeys(names.split(), "a") | hidden_fields(
        visitor("admin").get(f"proposals/{proposal}")
    )
    fields |= {"csrf": http.csrf, "publication": project.head(), "mode": "suggest"}
    actions = {
        f"proposals/{proposal}": "apply approve resolve drop close reopen comment review test",
        f"lessons/{lesson}": "remove",
        f"lessons/{lesson}/edit": "save",
        "new": "save",
        "history": "revert",
        "learning": "use dismiss undo propose reflect mode",
        "gaps/a": "draft",
        "trace": "capture",
        "retrieve": "example case",
        "teach": "teach",
    }

    for path, listed in actions.items():
        for action in listed.split():
            assert http.submit(path, action, **fields).status_code == 403, (path, action)
    assert (project.head(), project.proposals(status="all")) == before


def test_another_project_does_not_exist(server, client, visitor):
    other = Project.new(client).name
    assert visitor("admin").get(f"{server.url}/ui/p/{other}").status_code == 404


def test_a_proposer_cannot_close_what_is_not_its_own(project, visitor):
    http, path = visitor("proposer"), f"proposals/{project.propose('Theirs').proposal_id}"
    blank = {field.input_name: "" for field in INPUTS if not field.required}
    own = http.submit("new", "save", title="Mine", when_to_use="Now", content="A\r\nB", **blank)

    assert "Close proposal" in own.text and "Close proposal" not in http.get(path).text
    closed = http.submit(own.url, "close", reason="Not needed", **hidden_fields(own))
    assert "Not needed" in closed.text
    assert project.diff(own.url.path.rpartition("/")[2]).changes[0].after.content == "A\nB"
    assert "Close proposal" in http.submit(own.url, "reopen").text


def test_long_lists_are_paged_and_a_publication_can_be_reverted(project, visitor):
    project.publish_all(numbered(120, path="a"))
    moved, http = project.move(path="a", to="b"), visitor("publisher")

    for path, mark, total in (
        ("lessons?path=a", 'class="title"', 120),
        (f"proposals/{moved.proposal_id}", "<article", 121),
    ):
        counts = []
        while path:
            page = http.get(path).text
            counts.append(page.count(mark))
            following = re.search(r'(?:href|formaction)="([^"#]+)[^>]*>Next', page)
            path = following and http.base_url.join(following[1].replace("&amp;", "&"))
        assert counts == [50, 50, total - 100]
    reverted = http.submit("history", "revert", publication=project.land(moved))
    assert "Revert: Move" in reverted.text and "121 moved" in reverted.text


def test_conflicts_beyond_the_page_are_settled_together(project, visitor):
    project.publish_all(numbered(60, path="a"))
    every = [lesson.lesson_id for lesson in project.ls(recursive=True).lessons]
    ours, http = project.move(lesson_ids=every, to="b").proposal_id, visitor("publisher")
    project.land(project.move(lesson_ids=every, to="c"))
    page = http.get(f"proposals/{ours}")
    assert "have not decided" in page.text

    assert http.submit(page.url, "resolve", take="proposal", **hidden_fields(page)).is_success
    project.apply(ours)
    assert {lesson.path for lesson in project.ls(recursive=True).lessons} == {"b/"}


def test_search_retrieval_and_deliveries(project, visitor):
    lesson, http = project.publish("Refunds", path="a/b"), visitor("reader")
    project.publish("Be kind", always=True)
    project.retrieve("refunds", session="chat-1")

    found, answer = http.get("lessons?q=refund").text, http.get("retrieve?text=refunds").text
    assert "Refunds" in found and "Be kind" not in found
    assert "Be kind" in answer and f"{project.retrieve('refunds').lessons[1].score:.2f}" in answer
    assert "2 delivered" in http.get("learning").text
    project.land(project.remove(lesson_ids=[lesson]))
    page = http.get(f"lessons/{lesson}").text
    assert "has been removed" in page and "chat-1" in page


def test_learning_from_a_run(project, visitor):
    trace, http = failed_run(project), visitor("admin")
    project.annotate(trace, step="3", feedback="up")
    (candidate,) = project.capture(trace, findings=findings("Migrate first.")).candidates

    assert 'value="automatic" required disabled' in http.get("learning").text
    assert http.submit("learning", "mode", mode="automatic").status_code == 400
    assert "Reflecting needs" in http.submit("learning", "mode", mode="suggest").text
    assert "The reflection failed" in finished(http, http.submit("learning", "reflect")).text
    for action, state in (("dismiss", "dismissed"), ("undo", "undecided"), ("use", "chosen")):
        http.submit("learning", action, candidate=candidate.candidate_id).raise_for_status()
        assert project.candidates(state="all").candidates[0].state == state
    assert "Open the proposal" in finished(http, http.submit("learning", "propose")).text
    assert "They fail." in http.get(f"gaps/{project.gaps().gaps[0].gap_id}").text
    blank = dict.fromkeys(("title", "when_to_use", "path"), "")
    taught = http.submit(f"teach?id={trace}&step=2", "teach", content="Check it.", **blank)
    assert f"trace?id={trace}&amp;step=2#step-2" in taught.text
    project.add_cases([NewCase(input=f"Case {n}", contains=["a"]) for n in range(5)])
    assert "disabled" not in http.get("learning").text


def test_a_refused_credential_keeps_the_form_and_can_be_overridden(project, visitor):
    secret, http = next(iter(fake_credentials().values())), visitor("proposer")
    path = f"proposals/{project.propose('Refunds').proposal_id}"

    refused = http.submit(path, "comment", body=f"Keep this {secret}")
    assert (
        refused.status_code == 422
        and "Keep this" in refused.text
        and "allow_secret" in refused.text
    )
    assert http.submit(path, "comment", body=secret, allow_secret="on").is_success


def test_text_outlives_the_conflict_or_lesson_that_it_was_typed_for(project, visitor):
    lesson, http = project.publish("Refunds"), visitor("publisher")
    ours = project.update(lesson, content="Ours.").proposal_id
    project.land(project.update(lesson, content="Theirs."))
    page, editor = http.get(f"proposals/{ours}"), http.get(f"lessons/{lesson}/edit")
    name = re.search(r'name="(conflict-\w+)"', page.text)[1]
    project.land(project.remove(lesson_ids=[lesson]))

    choice = {name: "own", f"{name}-text": "Hard-won words"}
    stale = http.submit(page.url, "resolve", **choice, **hidden_fields(page))
    assert stale.status_code == 409 and "Hard-won words" in stale.text
    names = ("title", "when_to_use", "content", "path", "files", "commands", "keywords")
    form = {field.input_name: "" for field in INPUTS} | dict.fromkeys(names, "typed")
    gone = http.submit(editor.url, "save", **form, **hidden_fields(editor))
    assert "removed meanwhile" in gone.text and gone.text.count("typed") == len(names)


def test_a_reflection_leads_to_its_proposal(thinking_server, language_model):
    with thinking_server.client() as client, Visitor() as http:
        project = Project.new(client)
        project.learning_mode("suggest")
        cited = [{"trace_id": failed_run(project), "step": "2"}]
        change = {"action": "add", "title": "Migrate", "rule": "Migrate first.", "runs": cited}
        language_model.script = lambda *_: {"summary": "It lacks a step.", "changes": [change]}
        http.enter(project.sign_in_link().url)

        page = finished(http, http.submit("learning", "reflect")).text

        assert "It lacks a step." in page
        assert f'/proposals/{project.proposals().proposals[0].proposal_id}"' in page


def test_applying_a_proposal_with_no_changes_says_that_nothing_was_published(project, visitor):
    lesson, http = project.publish("Refunds"), visitor("publisher")
    ours = project.update(lesson, content="Ours.").proposal_id
    head = project.land(project.update(lesson, content="Theirs."))
    page = http.get(f"proposals/{ours}")

    settled = http.submit(page.url, "resolve", take="production", **hidden_fields(page))
    applied = http.submit(settled.url, "apply", **hidden_fields(settled))

    assert "Applying it publishes nothing" in settled.text
    assert "Nothing was published" in applied.text and "To undo it" not in applied.text
    assert (project.head(), project.proposal(ours).status) == (head, "applied")
