"""What a miss is put down to, and what is offered for it."""

import pytest

from sovara_cli.terminal import answers
from sovara_server.search.index import Index
from tests.search.test_pure_search import lesson, search

REFUNDS = lesson(1, "Refund a payment", "Refund the payment to the original card.")


def ask(text, **options):
    return search(Index.of([REFUNDS]), text=text, why_not=REFUNDS.lesson_id, **options)


def test_a_floor_that_was_meant_as_a_percentage_is_named():
    answer = ask("refund my payment", min_score=20)

    assert "min_score is 20" in answer.why_not.message
    assert "write 0.2" in answer.notices[0]


def test_a_fixed_floor_is_put_down_to_its_setting():
    assert "90.0% that min_score sets" in ask("a card game at night", min_score=0.9).why_not.message


@pytest.mark.parametrize("text", ["glaciers", "original paintings of glaciers at night in winter"])
def test_no_floor_is_shown_for_a_text_on_no_subject(text):
    assert "(floor" not in answers.answer(ask(text), in_session=False)


@pytest.mark.parametrize("text", ["ja bitte", "Hello", "thanks!"])
def test_mere_talk_is_not_offered_as_an_example(text):
    assert ask(text).why_not.add_example is None
