"""What a review and `validate` say of examples, and of lessons that nothing could find."""

import pytest

from sovara_server.review.examples import MOST_EXAMPLES_SEARCHED
from sovara_server.review.findability import is_unfindable
from sovara_wire.cases import NewCase
from sovara_wire.edits import ImportedLesson
from sovara_wire.lessons import Lesson, Triggers

on_sqlite = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
REFUNDS = ("Gift card refunds", "Refund a gift card as store credit.", "Refunding a gift card")
TRACKING = ("Tracking", "Send the carrier's link.", "A parcel is late")


def agreed(project, saved):
    """The review's findings, which `validate` must repeat once the proposal is applied."""
    found = project.review(saved.proposal_id).findings
    project.land(saved)
    assert project.validate().findings == found
    return found


@on_sqlite
def test_an_example_that_repeats_a_case_is_named_without_quoting_the_case(project):
    project.add_cases([NewCase(input="Where is my order?", contains=["link"])])
    saved = project.propose(*TRACKING, examples=("my order has not come", "where's my ORDER"))
    (finding,) = agreed(project, saved)
    assert (finding.code, finding.severity) == ("example_repeats_case", "warning")
    assert finding.message.startswith("Example 2 ") and "order" not in finding.message.lower()


@on_sqlite
def test_an_example_that_finds_another_lesson_first(project):
    rival = project.publish(*REFUNDS)
    project.publish("Tone", "Be warm.", "Writing a reply", triggers=Triggers(keywords=("arrived",)))
    saved = project.propose(*TRACKING, examples=("gift card refunds", "my box never arrived"))
    (finding,) = agreed(project, saved)
    assert (finding.code, finding.lesson_ids) == ("example_finds_other", [saved.lesson_id, rival])


@on_sqlite
def test_an_example_that_is_only_a_reply(project):
    saved = project.propose(*TRACKING, examples=("yes please", "E404"))
    (finding,) = agreed(project, saved)
    assert finding.code == "example_names_nothing" and "yes please" in finding.message


@on_sqlite
def test_an_unfindable_lesson_is_one_error_and_can_still_be_applied(project):
    (finding,) = agreed(project, project.propose("the", "Peel kumquats.", "the"))
    assert (finding.code, finding.severity) == ("unfindable", "error")


@on_sqlite
def test_only_so_many_examples_are_searched_for(project):
    lessons = [
        ImportedLesson(
            title=f"Part p{n}",
            content=f"Oil p{n}.",
            when_to_use=f"Servicing p{n}",
            examples=tuple(f"p{n} fault {k}" for k in range(20)),
        )
        for n in range(MOST_EXAMPLES_SEARCHED // 20 + 1)
    ]
    found = project.review(project.import_lessons(lessons).proposal_id).findings
    assert [each.message for each in found if each.code == "partly_checked"] == [
        "Of 320 examples, only 300 were searched for."
    ]


def lesson(words, **fields):
    return Lesson(lesson_id="", title=words, when_to_use=words, content="Text.", **fields)


@pytest.mark.parametrize("words", ["the", "The", "To be", "???", "der", "и"])
def test_stop_words_alone_find_nothing(words):
    assert is_unfindable(lesson(words))
    assert is_unfindable(lesson(words, examples=("of the",)))
    assert not is_unfindable(lesson(words, examples=("refund",)))
    assert not is_unfindable(lesson(words, always=True))
    assert not is_unfindable(lesson(words, triggers=Triggers(files=("*.py",))))


@pytest.mark.parametrize(
    "words",
    ["Thé", "the\u0301", "IT", "C#", "退款", "税", "환불", "คืนเงิน", "İade", "Øl", "कर", "404"],
)
def test_a_word_of_any_language_is_enough(words):
    assert not is_unfindable(lesson(words))
