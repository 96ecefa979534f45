"""A reply is read with what came before it, and a request can have two subjects."""

import random
from types import SimpleNamespace

import pytest

from sovara_server.search.index import Index
from sovara_wire import limits
from sovara_wire.conversation import Message, recent_turns
from sovara_wire.errors import Invalid, SovaraError
from sovara_wire.lessons import Triggers
from tests.search.test_pure_search import lesson, search, titles

INDEX = Index.of(
    [
        lesson(1, "Refund a payment", "Refund the payment to the original card within a week."),
        lesson(2, "Reset a password", "Email a link to reset the forgotten password."),
        lesson(3, "Cancel a subscription", "Cancel the subscription at the end of its month."),
        lesson(4, "Lawyers", "Hand over to a person.", triggers=Triggers(keywords=("sue",))),
    ]
)
REFUND, PASSWORD = "Please refund my payment", "I need to reset my password"


def talk(*turns):
    return [Message(("user", "assistant")[place % 2], text) for place, text in enumerate(turns)]


def found(*turns, **options):
    return titles(INDEX, messages=talk(*turns), **options)


@pytest.mark.parametrize(
    ("asked", "reply"),
    [
        ("Shall I go ahead?", "yes please"),
        ("Shall I go ahead?", "Yes, and send the confirmation to my work address"),
        ("One moment.", "👍"),
        ("Soll ich weitermachen?", "ja bitte"),
        ("One moment.", "ndiyo tafadhali"),
        ("進めてもよろしいですか？", "はい、お願いします"),
        ("Could you give me the number?", "order 4471"),
        ("There are two. Which do you mean?", "the second one"),
        ("Who am I speaking with?", "Maria del Carmen Lopez"),
        ("¿En qué ciudad está?", "En Buenos Aires"),
        ("I can do so.", "how long will that take?"),
        ("Shall I send it now?", "no, to my bank account please"),
        ("Soll ich es jetzt senden?", "Nein, lieber erst nächste Woche auf mein Konto"),
        ("What's your name and address?", "Jane Doe, 12 High Street, Little Snoring, Norfolk"),
        pytest.param("Please send me the error.", "Gateway timed out upstream. " * 20, id="log"),
        ("Soll ich weitermachen?", "Das wäre super, vielen Dank"),
        ("Soll ich weitermachen?", "Wie lange dauert das?"),
        ("Devam edeyim mi?", "Ne kadar sürer?"),
    ],
)
def test_a_reply_keeps_the_latest_subject_alone(asked, reply):
    assert found(PASSWORD, "Done.", REFUND, asked, reply) == ["Refund a payment"]
    assert found(PASSWORD, "Done.", REFUND, asked, reply, "Sure?", "ok") == ["Refund a payment"]


@pytest.mark.parametrize("said", ["Done.", "Anything else?", "Shall I go ahead?", "Which card?"])
def test_a_change_of_subject_is_followed(said):
    assert found(REFUND, said, PASSWORD) == ["Reset a password"]
    for ordinary in ("What's the weather in Paris?", "Write a haiku about rain"):
        assert found(REFUND, said, ordinary) == found(REFUND, said, ordinary, "Now?", "yes") == []


def test_a_request_that_begins_with_no_is_a_new_subject():
    assert found(REFUND, "Shall I go ahead?", "No link to reset my password came") == [
        "Reset a password"
    ]


def test_a_search_of_two_words_is_a_new_subject():
    assert found(REFUND, "Done.", "reset password") == ["Reset a password"]


def test_the_assistant_can_raise_the_subject():
    offer = "Shall I cancel your subscription?"

    assert found("Hello", offer, "yes please") == ["Cancel a subscription"]
    assert found(REFUND, offer, "yes please") == ["Refund a payment", "Cancel a subscription"]


def test_keywords_fire_only_within_the_present_subject():
    assert found("I will sue", "May I pass this on?", "yes") == ["Lawyers"]
    assert found("I will sue", "Noted.", PASSWORD) == ["Reset a password"]
    assert titles(INDEX, messages=[Message("system", "Never sue"), Message("user", "ok")]) == []


def test_a_text_is_the_next_message():
    assert found(REFUND, "Shall I?", text="yes") == ["Refund a payment"]


def test_a_score_is_explained_by_the_turn_that_found_the_lesson():
    alone = search(INDEX, text=REFUND, explain=True).lessons
    assert search(INDEX, messages=talk(REFUND, "Now?", "yes"), explain=True).lessons == alone


def test_a_request_with_two_subjects_gets_both_lessons():
    text = "Email a link to reset the forgotten password. After lunch, cancel my subscription."

    assert titles(INDEX, text=text) == ["Reset a password", "Cancel a subscription"]


def test_an_always_on_lesson_pushes_no_other_under_the_floor():
    wanted = lesson(1, "Damaged goods", "Ask for a photo, then refund the payment.")
    habit = lesson(2, "Refund a payment", "Refund a payment politely.", always=True)

    answer = search(Index.of([wanted, habit]), text="refund payment", explain=True)

    assert [hit.title for hit in answer.lessons] == [habit.title, wanted.title]
    assert answer.lessons[0].explain.relevance > 0.5


def test_a_reply_that_finds_only_an_always_on_lesson_keeps_the_subject():
    habit = lesson(5, "Bank accounts", "Never repeat a bank account's number.", always=True)
    index = Index.of([*INDEX.lessons(), habit])

    answer = titles(index, messages=talk(REFUND, "I can do so.", "bank account"))

    assert answer == ["Bank accounts", "Refund a payment"]


def test_only_speech_is_read_from_the_providers_shapes():
    image = {"type": "image_url", "image_url": {"url": "data:"}}
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "User", "content": [{"type": "text", "text": "one"}, image, "two"], "name": "a"},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
        {"role": "tool", "content": "result", "tool_call_id": "1"},
        SimpleNamespace(role="assistant", content=[SimpleNamespace(type="text", text="three")]),
        {"role": "user", "content": [{"type": "tool_result", "content": "result"}]},
        {"type": "function_call", "name": "look_up"},
        {"role": "assistant", "content": [{"type": "output_text", "text": "four"}]},
    ]

    assert recent_turns(messages) == talk("one\ntwo", "three\nfour")


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ("hello", "must be a list"),
        (["hello"], "Message 1 has no role"),
        ([{"type": "text", "text": "a"}], "Message 1 has no role"),
        ([{"type": "message", "content": "a"}], "Message 1 has no role"),
        ([{"role": "usr", "content": "a"}], "unknown role 'usr'"),
        ([{"role": "user", "text": "a"}], "Message 1 has no content"),
        ([{"role": "user", "content": 5}], "neither a text nor a list"),
    ],
)
def test_bad_messages_are_named(messages, cause):
    with pytest.raises(Invalid, match=cause):
        recent_turns(messages)


def test_only_the_latest_message_can_be_too_long():
    huge = "a" * (limits.RETRIEVAL_TEXT + 1)

    with pytest.raises(SovaraError, match="200,000"):
        recent_turns(talk(huge))
    assert recent_turns(talk(huge, "?", "yes")) == talk(huge[4:], "?", "yes")


def test_what_is_read_is_bounded_and_the_server_reads_the_same_as_the_client():
    chance = random.Random(0)
    for _ in range(50):
        messages = [
            Message(chance.choice(["user", "assistant", "tool"]), "a" * chance.choice([1, 30_000]))
            for _ in range(200)
        ]
        turns = recent_turns([object(), *messages])

        assert turns == recent_turns(turns)
        assert len(turns) <= limits.TURNS
        assert sum(len(t.content) for t in turns if t.role == "user") <= limits.RETRIEVAL_TEXT
