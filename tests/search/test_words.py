"""Words that need care: bare replies, short names, and long runs."""

import time

import pytest

from sovara_server.search import passages, words


def test_a_bare_reply_gets_nothing(project):
    project.publish("No force push", "Don't do it now, and never on main.", "Not sure of a push")

    for reply in ("no", "No!", "never mind", "don't do that", "not now", "I'm not sure"):
        assert project.titles(reply) == []
    assert project.titles("no push") == project.titles("no", min_score=0) == ["No force push"]


@pytest.mark.parametrize("names", [("C++", "C#"), ("EU", "US")])
def test_short_names_are_told_apart(project, names):
    for name in names:
        project.publish(f"{name} rules", "Follow the checklist.", f"Work for {name}")

    for name in names:
        assert project.titles(name)[0] == project.titles(f"{name} checklist")[0] == f"{name} rules"


@pytest.mark.parametrize("run", ["\n", "\u0315\u0316", "\u0f73", "\u0f72\u200d\u0f71"])
def test_a_long_run_of_blanks_or_marks_is_read_promptly(run):
    text = f"a{run * (199_000 // len(run))} refund"
    started = time.process_time()

    assert passages.sentences(text)[-1].endswith("refund")
    assert words.terms(text)[-1] == words.plain_words(text)[-1] == "refund"
    assert time.process_time() - started < 2


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("producer", "production"),
        ("employee", "employer"),
        ("transaction", "transatlantic"),
        ("password", "passwordless"),
    ],
)
def test_words_that_only_begin_alike_differ(one, other):
    assert words.terms(one) != words.terms(other)


@pytest.mark.parametrize(
    "forms",
    [
        "migrate migrations migrating",
        "authenticate authentication authenticated",
        "remboursement remboursements",
        "reembolso reembolsos",
    ],
)
def test_the_forms_of_a_word_share_a_stem(forms):
    assert len(set(words.terms(forms))) == 1


def test_a_producer_is_not_production(project):
    project.publish("Production restarts", "Drain the node first.", "Restarting production")
    project.publish("Kafka", "Producers must set acks to all.", "Writing to a topic")

    assert project.titles("producer") == ["Kafka"]
