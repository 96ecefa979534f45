import pytest
from hypothesis import given
from hypothesis import strategies as st

from sovara_server.indexing import model_files
from sovara_server.indexing.embedder import Embedder
from sovara_server.review.likeness import relation


@pytest.fixture(scope="module")
def embedder(model_folder):
    return Embedder(model_files.on_disk(str(model_folder)))


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ("Escalate refunds above $200", "Escalate any refund over $200.", "same"),
        ("Cache pages for 2 hours.", "Cache pages for 120 minutes.", "same"),
        ("Never run pip with sudo.", "Don’t run pip with sudo.", "same"),
        ("退款前先核对订单号", "退款前先核对订单号。", "same"),
        ("Escalate refunds above $200", "Escalate refunds above $500", "contradicts"),
        ("Escalate refunds above $200", "Escalate refunds over $500", "contradicts"),
        ("Always squash commits.", "Never squash commits.", "contradicts"),
        ("Back up the wiki daily.", "Back up the wiki weekly.", "contradicts"),
        ("Install Python 3.11.2.", "Install Python 3.12.1.", "contradicts"),
        ("Retry if it is not found.", "Never retry if it is not found.", "contradicts"),
        ("Use pytest, not unittest.", "Use unittest, not pytest.", "contradicts"),
        ("Erstattungen über 200 € melden", "Erstattungen über 500 € melden", "contradicts"),
        ("Never run pip with sudo.", "Never run npm with sudo.", None),
        ("Gold members get 3 free bags.", "Silver members get 1 free bag.", None),
        ("Escalate refunds above $200", "Refunds go to the original card.", None),
        ("", "", None),
    ],
)
def test_close_wordings_need_no_model(ours, theirs, expected):
    assert relation(ours, theirs, None) == expected


@pytest.mark.parametrize(
    ("theirs", "expected"),
    [
        ("Event bookings require 20 percent paid up front as a deposit.", "same"),
        ("Event bookings require 50 percent paid up front as a deposit.", "contradicts"),
        ("Event bookings can be cancelled up to 48 hours ahead.", None),
    ],
)
def test_the_embedder_finds_paraphrases(embedder, theirs, expected):
    assert relation("Collect a 20% deposit when booking an event.", theirs, embedder) == expected


def test_texts_that_the_model_cannot_read_are_not_taken_for_paraphrases(embedder):
    ours, theirs = "Возврат денег оформляет менеджер", "Возврат товара занимает неделю на складе"
    assert relation(ours, theirs, embedder) is None


def test_similar_examples_of_code_do_not_make_one_rule(embedder):
    rule = "Keep it readable.\n```\nnames = {}\n```".format
    ours, theirs = rule("sorted(list(users))"), rule("list(reversed(list(users)))[0].title()")
    assert relation(ours, theirs, embedder) is None
    assert relation(ours, f"Always: {ours}", embedder) == "same"


WORDS = "never , . always over 2 5.1.3 days refund card order é 的"
texts = st.lists(st.sampled_from(WORDS.split()), min_size=1).map(" ".join)


@given(texts, texts)
def test_order_does_not_matter_and_a_text_is_the_same_as_itself(ours, theirs):
    assert relation(ours, theirs, None) == relation(theirs, ours, None)
    assert relation(ours, ours, None) == "same"
