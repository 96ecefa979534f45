"""What holds with the embedding model and without it."""

import pytest

from sovara_wire.errors import SovaraError
from tests.support.corpus import Project, numbered

REFUNDS = ("Refund window", "Refunds close after 30 days.", "A customer asks for a refund")
RETRIES = ("Retry rate limits", "Back off and retry five times.", "An API answers HTTP 429")


@pytest.fixture(params=["server", "model_server"])
def project(request, new_database):
    with request.getfixturevalue(request.param).client() as client:
        yield Project.new(client)


def test_ranks_by_stems_and_honours_the_path(project):
    project.publish(*REFUNDS, path="support/refunds")
    project.publish("Refund ledger", "Book each refund.", "Closing the books", path="finance")
    project.publish(*RETRIES)

    assert project.titles("customers asking for refunds")[0] == "Refund window"
    assert project.titles("refund", path="finance") == ["Refund ledger"]
    assert project.titles("refund", path="/support") == ["Refund window"]
    assert project.titles("refund", path="supp") == []


@pytest.mark.parametrize("others", [0, 1, 300])
def test_unrelated_text_gets_nothing(project, others):
    project.publish(*REFUNDS)
    if others:
        project.publish_all(numbered(others))

    assert project.titles("When should I prune a pear tree?") == []
    assert project.titles("The customer would like a refund") == ["Refund window"]


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("退款", "核对"),
        ("我想申请退款，应该怎么办？", "核对"),
        ("ВОЗВРАТ", "Дважды"),
        ("Как проверять возвраты?", "Дважды"),
        ("デプロイの手順", "本番"),
        ("환불 방법", "주문"),
        ("CREME BRULEE", "Dessert"),
        ("ＰＲＥ－ＣＯＭＭＩＴ", "Hooks"),
        ("can't run pre-commit (C++) \"src/a:b* NOT", "Hooks"),
        ("E501", "Line length"),
        ("getUserName", "Names"),
        ("user name", "Names"),
        ("billing/ledger.py", "Ledger"),
        ("ledger", "Ledger"),
        ("梨树什么时候修剪？", None),
        ("Когда обрезать грушу?", None),
        ("¿Cuándo debo podar un peral en el jardín?", None),
    ],
)
def test_any_script_and_identifiers(project, text, title):
    lessons = {
        "核对": "处理退款之前必须核对订单号",
        "Дважды": "Проверяй возврат дважды",
        "本番": "本番環境にデプロイする前にテストを実行する",
        "주문": "환불하기 전에 주문 번호를 확인하세요",
        "Dessert": "Crème brûlée needs a torch.",
        "Pedidos": "El cliente puede devolver un pedido en la tienda.",
        "Hooks": "Run pre-commit before every push.",
        "Line length": "Never silence E501.",
        "Names": "Call get_user_name, not the raw column.",
        "Ledger": "src/billing/ledger.py is generated.",
    }
    project.publish_all({"title": t, "content": c, "when_to_use": t} for t, c in lessons.items())

    assert project.titles(text)[:1] == ([title] if title else [])


def test_the_end_of_a_long_lesson_and_of_a_long_query_count(project):
    filler = "Meetings start on the hour and someone takes the minutes. " * 1_000
    project.publish("Handbook", filler + "Calibrate the spectrometer monthly.", "Office life")
    project.publish(*REFUNDS)
    chatter = " ".join(f"The weather at buoy {n}x on the voyage was calm." for n in range(3_000))

    assert project.titles("calibrate spectrometer") == ["Handbook"]
    assert project.titles(chatter + " A customer asks for a refund.") == ["Refund window"]
    assert project.titles(chatter) == []


def test_removing_the_only_lesson_leaves_an_empty_answer(project):
    lesson = project.publish(*REFUNDS)
    assert project.titles("refund") == ["Refund window"]

    revision = project.land(project.remove(lesson_ids=[lesson]))

    answer = project.retrieve("refund")
    assert (answer.lessons, answer.revision_id) == ([], revision)


def test_preview_answers_as_production_will(project):
    old = project.publish(*REFUNDS)
    saved = project.propose("Gift card refunds", "Refund to the card.", "A refund of a gift card")
    project.update(old, content="Refunds close after 14 days.", proposal=saved.proposal_id)
    project.publish(*RETRIES)

    ahead = project.preview(saved.proposal_id, "refund", min_score=0).lessons
    assert project.titles("refund") == ["Refund window"]
    project.land(saved)

    assert ahead == project.retrieve("refund", min_score=0).lessons
    assert {"Refund to the card.", "Refunds close after 14 days."} <= {h.content for h in ahead}


def test_the_score_is_the_estimate_and_min_score_sets_the_floor(project):
    project.publish(*REFUNDS)
    text = (
        "how many apples, pears, plums, figs, dates, quinces, limes and lemons grow in 30 orchards"
    )

    assert project.titles(text) == []
    (hit,) = project.retrieve(text, min_score=0, explain=True).lessons
    assert 0 < hit.score == hit.explain.relevance < hit.explain.subject < 0.35
    assert project.titles("refund", min_score=0.5) == ["Refund window"]
    assert project.titles("refund", min_score=1) == []


def test_text_past_the_limit_is_refused(project):
    project.publish(*REFUNDS)

    assert project.titles("refund " + "x" * 199_993) == ["Refund window"]
    with pytest.raises(SovaraError, match="200,000"):
        project.retrieve("x" * 200_001)
