"""Changing a hand-written lesson file in place."""

import random
import re

import pytest

from sovara_cli.formats import markdown
from sovara_cli.formats.folders.rewriting import rewritten
from sovara_wire.errors import Invalid
from sovara_wire.lessons import Evidence, Triggers

FILE = """
---
# Owned by billing 💶
When to use: >-  # folded
  A customer wants
  their money back

owner: finance   # not sovara's
title: 'Refunds'  # short
always: yes # for now
triggers:
  # by word
  keywords:
    # the usual one
    - refund  # common
    - chargeback # rare
  files: [billing/**]  # code
examples: [
  "money back",  # from a ticket
]
# the end
---

Refund within 30 days.
Ask for the receipt.

"""
TRIGGERS = {"keywords": ("refund", "chargeback"), "files": ("billing/**",)}


@pytest.mark.parametrize(
    ("values", "old", "new"),
    [
        ({"content": "Refund within 14 days.\nAsk for the receipt."}, "30", "14"),
        ({"title": "Returns: all"}, "'Refunds'", "'Returns: all'"),
        ({"always": False}, "always: yes # for now", "# for now"),
        ({"enforce": "block"}, "# the end\n", "# the end\nenforce: block\n"),
        (
            {"when_to_use": "no"},
            "When to use: >-  # folded\n  A customer wants\n  their money back",
            "# folded\nWhen to use: 'no'",
        ),
        (
            {"triggers": Triggers(**TRIGGERS | {"keywords": ("refund", "return")})},
            "- chargeback # rare",
            "- return\n    # rare",
        ),
        (
            {"triggers": Triggers(**TRIGGERS, commands=("^pay",))},
            "# code\n",
            "# code\n  commands:\n  - ^pay\n",
        ),
        ({"triggers": Triggers(**TRIGGERS | {"files": ("a/*",)})}, "billing/**", "a/*"),
    ],
)
@pytest.mark.parametrize(("bom", "ending"), [("", "\n"), ("\ufeff", "\r\n")])
def test_only_what_changed_is_changed(values, old, new, bom, ending):
    def saved(text):
        return bom + text.replace("\n", ending)

    assert rewritten(saved(FILE), "a.md", values) == saved(FILE.replace(old, new))


@pytest.mark.parametrize(
    ("before", "values", "after"),
    [
        ("# Tax\n\nOld.", {"content": "# Tax\n\nNew."}, "# Tax\n\nNew."),
        ("# Tax\nOld.\n", {"content": "New."}, "---\ntitle: Tax\n---\nNew.\n"),
        ("Old.\n", {"title": "B"}, "---\ntitle: B\nwhen_to_use: a\n---\nOld.\n"),
        ("---\ndescription: X\n---\nA", {"when_to_use": "Y"}, "---\ndescription: Y\n---\nA"),
        ("a\r\nb\nc\r\nd\r\n", {"content": "new\na\nb\nc\nd"}, "new\r\na\r\nb\nc\r\nd\r\n"),
        ("a\r\nb\nc\r\n", {"content": "a\nB\nc"}, "a\r\nB\nc\r\n"),
        ("Old.\n", {"content": "---\nb: c\n---\nD"}, "---\n---\n---\nb: c\n---\nD\n"),
    ],
)
def test_what_a_file_leaves_unsaid_keeps_its_value(before, values, after):
    assert rewritten(before, "a.md", values) == after


def test_a_layout_that_cannot_be_kept_is_refused():
    with pytest.raises(Invalid, match=r"a\.md can't be changed in place"):
        rewritten("---\n{title: A, always: yes}\n---\nText.", "a.md", {"always": False})


@pytest.mark.parametrize("seed", range(3))
def test_any_series_of_changes_reads_back_and_keeps_every_comment(seed):
    dice = random.Random(seed)
    words = ["no", "a: b", "x #y", "- z", "it's", '"q"', "é💶", "[1]", "null", "a, b", "---", "*"]

    def some():
        return tuple(dice.sample(words, dice.randrange(3)))

    def prose():
        return dice.choice([" ", "\n", "\r\n", "\u2028"]).join(dice.sample(words, 2))

    makers = {
        "title": lambda: dice.choice(words),
        "when_to_use": prose,
        "content": lambda: dice.choice(["", "\n"]) + prose() + dice.choice(["", " \n"]),
        "examples": some,
        "triggers": lambda: Triggers(some(), some(), some()),
        "always": lambda: dice.random() < 0.5,
        "expires_at": lambda: dice.choice([None, "2031-01-01T00:00:00Z"]),
        "provenance": lambda: tuple(Evidence(note=word) for word in some()),
    }
    for _ in range(15):
        text = FILE
        for _ in range(5):
            values = {name: makers[name]() for name in dice.sample(sorted(makers), 2)}
            text = rewritten(text, "a.md", values)
            lesson = markdown.parse(text, "a.md", lambda *_: None)
            assert {name: getattr(lesson, name) for name in values} == values
        assert set(re.findall("# .*", FILE)) == set(re.findall("# .*", text))
        assert "\nowner: finance   # not sovara's\n" in text
