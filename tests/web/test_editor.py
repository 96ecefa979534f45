"""Writing and editing lessons in the pages, into new proposals and open ones."""

import re

import pytest

from sovara_wire.lessons import Triggers
from tests.support.credentials import fake_credentials
from tests.support.runs import failed_run
from tests.web.forms import alert, send, values
from tests.web.visitors import Visitor

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
LESSON = {"title": "Mine", "when_to_use": "Now", "content": "Do it."}


def proposal_of(page):
    return page.raise_for_status().url.path.rpartition("/")[2]


def offered(page):
    return re.findall(r'<option value="(\w{16})"', page.text)


def test_new_edit_and_removal_all_go_into_ones_own_open_proposal(project, visitor):
    kept, gone = project.publish("Kept"), project.publish("Gone")
    project.propose("Someone else's")
    http = visitor("publisher")
    ours = proposal_of(send(http, http.get("new"), "save", **LESSON))
    newer = project.publish("Newer")

    for path, action, typed in (
        ("new", "save", LESSON | {"title": "Second"}),
        (f"lessons/{kept}/edit", "save", {"content": "Changed."}),
        (f"lessons/{gone}", "remove", {}),
    ):
        page = http.get(path)
        assert offered(page) == [ours], path
        assert proposal_of(send(http, page, action, proposal=ours, **typed)) == ours

    kinds = sorted(change.kind for change in project.diff(ours).changes)
    assert kinds == ["added", "added", "removed", "updated"]
    assert offered(http.get(f"lessons/{newer}/edit")) == []


def test_an_edit_within_a_proposal_overwrites_no_change_unseen(project, visitor):
    saved, http = project.propose("Refnds"), visitor("publisher")
    ours, path = saved.proposal_id, f"lessons/{saved.lesson_id}/edit?proposal={saved.proposal_id}"
    page = http.get(path)
    project.update(saved.lesson_id, content="Theirs.", proposal=ours)

    refused = send(http, page, "save", title="Refunds")
    assert refused.status_code == 409 and "changed while you were editing" in alert(refused)
    assert project.get(saved.lesson_id, proposal=ours).title == "Refnds"
    project.propose("An edit to another lesson is no obstacle", proposal=ours)
    assert proposal_of(send(http, refused, "save")) == ours

    found = project.get(saved.lesson_id, proposal=ours)
    assert (found.title, found.content) == ("Refunds", "Theirs.")
    assert visitor("proposer").get(path).status_code == 400


def test_what_the_chosen_proposal_already_says_of_the_lesson_is_shown_first(project, visitor):
    lesson, http = project.publish("Refunds"), visitor("proposer")
    path = f"lessons/{lesson}/edit"
    ours = proposal_of(send(http, http.get(path), "save", content="First thought."))

    assert offered(http.get(f"lessons/{lesson}")) == []
    removal = send(http, http.get(f"lessons/{lesson}"), "remove", proposal=ours)
    refused = send(http, http.get(path), "save", content="Second thought.", proposal=ours)

    assert (removal.status_code, refused.status_code) == (409, 409)
    assert project.get(lesson, proposal=ours).content == "First thought."
    assert "First" in refused.text and values(refused, "save")["content"] == "Second thought."
    assert proposal_of(send(http, refused, "save")) == ours
    assert project.get(lesson, proposal=ours).content == "Second thought."


@pytest.mark.parametrize("ending", ["apply", "close_proposal"])
def test_text_outlives_the_proposal_that_it_was_typed_for(project, visitor, ending):
    saved, http = project.propose("Refunds"), visitor("publisher")
    paths = ("new", f"lessons/{saved.lesson_id}/edit")
    pages = [http.get(path, params={"proposal": saved.proposal_id}) for path in paths]
    getattr(project, ending)(saved.proposal_id)

    for page in pages:
        refused = send(http, page, "save", **LESSON)
        assert refused.is_client_error
        (change,) = project.diff(proposal_of(send(http, refused, "save"))).changes
        assert change.after.content == LESSON["content"]


def test_keywords_and_titles_are_read_as_they_were_meant(project, visitor):
    lesson = project.publish("Two\r\nlines", triggers=Triggers(keywords=("hello, world",)))
    http = visitor("proposer")
    page = http.get(f"lessons/{lesson}/edit")
    assert values(page, "save")["title"] == "Two lines"

    keywords = "hello, world\nrefund, money back,\n1,000 euros,404,500x、退款"
    saved = send(http, page, "save", title=" Now\nthree\r\nlines", keywords=keywords)

    found = project.get(lesson, proposal=proposal_of(saved))
    assert found.title == "Now three lines"
    wanted = ("hello, world", "refund", "money back", "1,000 euros", "404", "500x", "退款")
    assert found.triggers.keywords == wanted


def test_errors_name_fields_as_the_form_does(project, visitor):
    lesson, http = project.publish("Refunds"), visitor("proposer")
    secret = next(iter(fake_credentials().values()))

    for path in ("new", f"lessons/{lesson}/edit"):
        for name, typed, said in (
            ("when_to_use", " ", "“When to use” is blank."),
            ("title", "a" * 201, "“Title” has 201 characters"),
            ("expires_at", "soon", "“Expires” is"),
            ("path", "a/" * 33, "“Folder” has 33 folders"),
            ("when_to_use", secret, "“When to use” seems to hold"),
            ("keywords", secret, "” seems to hold"),
        ):
            refused = send(http, http.get(path), "save", **LESSON | {name: typed})
            assert said in alert(refused), (path, name)
            assert values(refused, "save")[name] == typed


def test_each_form_saves_once_and_outlasts_its_session(project, link):
    lesson, trace = project.publish("Refunds"), failed_run(project)
    project.annotate(trace, step="3", feedback="up")
    saved = project.propose("Pending")
    forms = (
        ("new", "save", LESSON),
        (f"lessons/{lesson}/edit", "save", LESSON),
        (f"lessons/{saved.lesson_id}/edit?proposal={saved.proposal_id}", "save", LESSON),
        (f"teach?id={trace}&step=2", "teach", LESSON),
        (f"gaps/{project.gaps().gaps[0].gap_id}", "draft", {"content": "Mine."}),
        (f"retrieve?text=money+back&why={lesson}", "example", {"example": "Pay me back"}),
    )
    token = project.client.create_token("writer", "publisher", project=project.name).token

    with Visitor() as http:
        http.enter(link("publisher"))
        http.headers["Sec-Fetch-Site"] = "same-origin"
        for path, action, typed in forms:
            page = http.get(path)
            send(http, page, "sign-out")
            ended = send(http, page, action, **typed)
            back = send(http, ended, "sign-in", token=token)
            assert values(back, action).items() >= typed.items(), path

            first, second = (proposal_of(send(http, back, action)) for _ in range(2))
            kinds = [event.kind for event in project.timeline(first).events]
            assert first == second, path
            assert kinds.count("edited") == (2 if first == saved.proposal_id else 1), path
