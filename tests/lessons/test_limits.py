"""Each stated limit admits its value, refuses more, and saves nothing then."""

from pathlib import Path

import pytest

from sovara_wire.limits import MIB
from tests.support.refusals import assert_refused, nothing_saved, refused

LESSON = {"title": "T", "content": "C", "when_to_use": "W"}


@pytest.mark.parametrize(
    ("fields", "limit"),
    [
        pytest.param(lambda n: {"title": "𝄞" * n}, 200, id="title"),
        pytest.param(lambda n: {"when_to_use": "é" * n}, 2_000, id="when_to_use"),
        pytest.param(lambda n: {"content": "𝄞" * n}, 65_536, id="content"),
        pytest.param(lambda n: {"path": "a/" * n}, 32, id="depth"),
        pytest.param(lambda n: {"path": "é" * n}, 1_024, id="path"),
        pytest.param(lambda n: {"triggers": {"commands": ["a" * n]}}, 1_024, id="pattern"),
        pytest.param(
            lambda n: {"triggers": {"files": ["*.py"], "keywords": [*map(str, range(n - 1))]}},
            64,
            id="triggers",
        ),
    ],
)
def test_a_limit_admits_its_value_and_refuses_one_more(http, project, fields, limit):
    lesson = project.publish("Refunds")
    for method, route, body in [
        ("POST", "/lessons", lambda n: LESSON | fields(n)),
        ("PATCH", f"/lessons/{lesson}", fields),
        ("POST", "/import", lambda n: {"lessons": [LESSON | fields(n)]}),
    ]:
        with nothing_saved(project):
            response = http.request(method, route, json=body(limit + 1))
        assert_refused(response, 413, f"the limit is {limit:,}")
        assert http.request(method, route, json=body(limit)).status_code == 200


def test_a_limit_holds_for_what_an_edit_adds_up_to(sovara, http, project):
    full = {"keywords": [*map(str, range(64))]}
    saved = http.post("/lessons", json=LESSON | {"triggers": full, "path": "a/" * 32}).json()
    project.apply(saved["proposal_id"])
    with nothing_saved(project):
        refused(sovara("lessons update --trigger-kw more", saved["lesson_id"]), "too_large", "64")
        refused(sovara("lessons mv a b/c"), "too_large", "32")
        refused(sovara("lessons cp a b/c"), "too_large", "32")


def test_the_limits_of_reads(sovara, http, project):
    lesson = project.publish("Refunds")
    assert sovara("lessons retrieve", "refunds " * 25_000)["lessons"]
    refused(sovara("lessons retrieve", "refunds " * 25_000 + "x"), "too_large", "200,000")
    assert_refused(http.post("/lookup", json={"lesson_ids": [lesson] * 10_001}), 413, "10,000")


def test_the_limits_of_files(sovara, project):
    with Path("huge.jsonl").open("wb") as file:
        file.truncate(256 * MIB + 1)
    with nothing_saved(project):
        refused(sovara("lessons import huge.jsonl"), "too_large", "256 MiB")
        line = "lessons create --title T --when-to-use W --content-file huge.jsonl"
        refused(sovara(line), "too_large", "65,536")
