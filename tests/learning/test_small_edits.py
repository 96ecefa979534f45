"""The smallest edit of a lesson, and the check of a quote."""

import random

import pytest

from sovara_cli.files import plans
from sovara_server.corpus.small_edits import edited
from sovara_server.learning.placing_checks import quoted_sentence
from sovara_wire.errors import Invalid
from sovara_wire.lessons import Lesson, Triggers
from sovara_wire.small_edits import SmallEdit

POLICY = "Never refund a gift card. Refund orders within\r\n14 days.\n\n- **Ask for the receipt**"


def lesson(content=POLICY, **fields):
    return Lesson(lesson_id="1", title="Refunds", when_to_use="Refunds", content=content, **fields)


@pytest.mark.parametrize(
    ("content", "edit", "result"),
    [
        (
            POLICY,
            {"old_text": "within 14", "new_text": "in 30"},
            POLICY.replace("within\r\n14", "in 30"),
        ),
        ("Use pip, not pipx.", {"old_text": "pip", "new_text": "uv"}, "Use uv, not pipx."),
        ("Ask first. Wait. Then pay.", {"old_text": "Wait."}, "Ask first. Then pay."),
        ("返金は14日以内です。", {"old_text": "14", "new_text": "30"}, "返金は30日以内です。"),
        ("Ask first.", {"added_text": "Then pay."}, "Ask first. Then pay."),
        ("```\nmake\n```", {"added_text": "Then pay."}, "```\nmake\n```\n\nThen pay."),
        ("Ask first. Then pay.", {"added_text": "Then pay."}, "Ask first. Then pay."),
        ("Never use sudo.", {"added_text": "use sudo."}, "Never use sudo. use sudo."),
    ],
)
def test_an_edit_changes_only_what_it_names(content, edit, result):
    assert edited(lesson(content), SmallEdit(**edit)) == lesson(result)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({}, "empty"),
        ({"old_text": "4 days", "new_text": "9 days"}, "doesn't have"),
        ({"new_text": "Refund all."}, "needs the old_text"),
        ({"old_text": POLICY, "new_text": "Refund orders in 30 days."}, "most of the lesson"),
        ({"pause": True, "triggers": Triggers(keywords=("refund",))}, "needs a file"),
        ({"triggers": Triggers(commands=("(",))}, "pattern|expression"),
    ],
)
def test_a_bad_edit_is_refused_with_the_cause(edit, cause):
    with pytest.raises(Invalid, match=cause):
        edited(lesson(), SmallEdit(**edit))


def test_a_pause_never_weakens_a_block():
    pause = SmallEdit(pause=True, triggers=Triggers(commands=("rm",)))
    results = [edited(lesson(enforce=each), pause).enforce for each in (None, "inform", "block")]
    assert results == ["pause", "pause", "block"]


@pytest.mark.parametrize("seed", range(3))
def test_a_passage_is_replaced_where_it_is_whatever_the_spacing(seed):
    chance = random.Random(seed)
    for _ in range(50):
        words = [f"w{chance.randrange(30)}" for _ in range(12)]
        gaps = [chance.choice([" ", "  ", "\n", "\r\n", "\t", "\xa0"]) for _ in range(13)]
        place = chance.randrange(11)
        pair, pieces = words[place : place + 2], [g + w for g, w in zip(gaps, words, strict=False)]
        old, edit = lesson("".join(pieces)), SmallEdit(old_text=" ".join(pair), new_text="new")
        if sum(words[at : at + 2] == pair for at in range(11)) > 1:
            with pytest.raises(Invalid, match="more than once"):
                edited(old, edit)
        else:
            pieces[place : place + 2] = [gaps[place] + "new"]
            assert edited(old, edit).content == "".join(pieces)


@pytest.mark.parametrize(
    "quote", ["Never refund a gift card.", "Refund orders within 14 days", "Ask for the receipt"]
)
def test_a_whole_sentence_is_a_quote(quote):
    assert quoted_sentence(lesson(), quote).split() == quote.split()


@pytest.mark.parametrize(
    "quote", ["", ".", "refund a gift card.", "Refund orders", "14 days.", "Refund within 30 days."]
)
def test_part_of_a_sentence_or_an_invented_one_is_not(quote):
    with pytest.raises(Invalid, match="quote"):
        quoted_sentence(lesson(), quote)


@pytest.mark.parametrize("shape", ["[%s]", "%s", '{"Plans": [%s]}', "```json\r\n[%s]\r\n```"])
def test_plans_are_read_as_they_are_written(shape):
    text = '{"candidateId": "52ab", "Action": "Edit", "path": null, "edit": {"Added text": "Ask."}}'
    (plan,) = plans.read(shape % text, "plans.json")
    assert (plan.candidate_id, plan.action, plan.edit) == (
        "52ab",
        "edit",
        SmallEdit(added_text="Ask."),
    )


def test_a_misspelt_field_of_a_plan_is_not_passed_over():
    with pytest.raises(Invalid, match="old_txt"):
        plans.read('{"candidate_id": "52ab", "action": "edit", "edit": {"old_txt": "a"}}', "It")
