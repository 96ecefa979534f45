"""Searching for lessons, and asking why one was not returned."""

import re

import pytest

from sovara_wire import limits
from sovara_wire.lessons import Triggers
from tests.web.forms import alert, send, values, words

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
QUESTION = "Can I get my money back?"


def titles(page):
    return re.findall('class="title"[^>]*>([^<]*)', page.raise_for_status().text)


def test_a_missed_lesson_is_explained_and_the_question_becomes_a_case_and_an_example(
    project, visitor
):
    lesson, http = project.publish("Refund policy"), visitor("publisher")
    for name in (" refund POLICY", lesson[:6]):
        page = send(http, http.get("retrieve"), "ask", text=QUESTION, why=name)
        assert "Refund policy was not returned None of its triggers matched" in words(page.text)
    assert "when_to_use" not in page.text

    added = send(http, page, "case", example="Money back, please")
    again = send(http, added, "case")
    assert "The case was added" in added.text and "there already" in again.text
    (case,) = project.cases().cases
    assert (case.input, case.must_retrieve) == (QUESTION, [lesson])
    assert values(again, "example")["example"] == "Money back, please"

    other = send(http, again, "ask", text="Reimburse my purchase")
    assert values(other, "example")["example"] == "Reimburse my purchase"
    proposal = send(http, page, "example").url.path.rpartition("/")[2]
    assert project.get(lesson).examples == ()
    project.apply(proposal)
    assert "Refund policy was returned" in words(http.get(page.url).text)


def test_the_person_picks_the_lesson_that_a_name_leaves_open(project, visitor):
    _, second = (project.publish("Refunds", path=path) for path in ("eu", "us"))
    http = visitor("reader")

    for name in ("Refunds", "refund"):
        page = send(http, http.get("retrieve"), "ask", text=QUESTION, why=name)
        assert page.text.count('name="pick"') == 2 and "was not returned</h2>" not in page.text
        picked = send(http, page, "ask", pick=second).text
        assert f'{second}">Refunds</a> was not returned' in picked
        assert re.findall(r'name="do" value="(\w+)"', picked) == ["ask"]
    assert "No published lesson has" in send(http, page, "ask", why="zebra").text


def test_a_lesson_that_is_full_of_examples_gives_one_up(project, visitor):
    examples = tuple(f"Request number {n}" for n in range(limits.EXAMPLES))
    lesson, http = project.publish("Refunds", examples=examples), visitor("proposer")
    page = http.get("retrieve", params={"text": QUESTION, "why": lesson})

    project.apply(send(http, page, "example").url.path.rpartition("/")[2])

    assert 'value="case"' not in page.text
    assert project.get(lesson).examples == (*examples[1:], QUESTION)


def test_a_reworded_example_outlives_its_lesson(project, visitor):
    lesson, http = project.publish("Refunds"), visitor("proposer")
    page = http.get("retrieve", params={"text": QUESTION, "why": lesson})
    project.land(project.remove(lesson_ids=[lesson]))

    refused = send(http, page, "example", example="Pay me back")

    assert refused.status_code == 404
    assert values(refused, "ask").items() >= {"text": QUESTION, "example": "Pay me back"}.items()


def test_a_long_question_is_answered_or_comes_back_with_its_limit(project, visitor):
    project.publish("Refunds")
    http = visitor("reader")
    long, too_long = "refunds 退款 " * 8_000 + "end", "a" * (limits.RETRIEVAL_TEXT + 1)

    for action, name, label in (
        ("ask", "text", "What would an agent get?"),
        ("search", "q", "Search"),
    ):
        page = send(http, http.get("lessons"), action, **{name: long})
        assert titles(page) == ["Refunds"] and len(str(page.url)) < 200
        assert values(page, action)[name] == long
        refused = send(http, page, action, **{name: too_long})
        assert f"“{label}” has 200,001 characters" in alert(refused)
        assert values(refused, action)[name] == too_long


def test_search_finds_an_id_a_trigger_and_what_fires_one(project, visitor):
    triggers = Triggers(
        files=("db/**/*.sql",), commands=(r"terraform\s+apply",), keywords=("SEV1",)
    )
    lesson = project.publish("Careful", path="ops", triggers=triggers)
    project.publish("Be kind", always=True, path="tone")
    http = visitor("reader")

    for text in (
        lesson,
        lesson[:8].upper(),
        "db/**",
        "db/a/b.sql",
        "terraform",
        "terraform apply -x",
        "sev1",
        "caref",
    ):
        assert titles(http.get("lessons", params={"q": text})) == ["Careful"], text
        assert titles(http.get("lessons", params={"q": text, "path": "tone"})) == [], text
    for odd in ("/", "..", "../x", "~", "C:\\a", "(", "*", "a\0b"):
        assert http.get("lessons", params={"q": odd}).is_success, odd


def test_a_lessons_page_shows_the_stored_text(project, visitor):
    content = (
        "Lint src/**/*.py and __init__.py\n\n[note]: https://example.invalid\n`a\u202eb` &amp;"
    )
    page = visitor("reader").get(f"lessons/{project.publish('Lint', content)}").text

    shown = words(page.partition('id="deliveries"')[0])
    assert " ".join(content.replace("\u202e", "U+202E").split()) in shown
