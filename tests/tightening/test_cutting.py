"""Cutting rules out of a text and putting them back, with no server."""

import random
import re

import pytest

from sovara_cli.assistants.tightening.cut_text import cut_out, put_back
from sovara_cli.assistants.tightening.cutting import RuleFile


def cut(text, *rules):
    file = RuleFile(text)
    spans = [file.places_of(rule, "")[0] for rule in rules]
    return cut_out("AGENTS.md", text, file.cuts(spans, []), [])


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("bom", ["", "\ufeff"])
@pytest.mark.parametrize(
    ("text", "rules", "left"),
    [
        ("# A\n\n- One\n- Two\n- Six\n", ["- Two"], "# A\n\n- One\n- Six\n"),
        ("# A\n\nOne.\n\n## B\n\nTwo.\n\n# C\n\nSix.\n", ["Two."], "# A\n\nOne.\n\n# C\n\nSix.\n"),
        ("One.\n\n# B\n\n## C\n\nTwo.", ["Two."], "One.\n"),
        ("A\n===\n\nOne.\n\n# B\nTwo.\n", ["One."], "# B\nTwo.\n"),
        ("Never:\n\n- One\n- Two\n", ["Never:\n\n- One"], "Never:\n\n- Two\n"),
        ("Hi.\n\nNever:\n- One\n- Two\n", ["- One", "- Two"], "Hi.\n"),
        ("**Never**\n\nOne.\n\nTwo.\n", ["**Never**\n\nOne."], "**Never**\n\nTwo.\n"),
        ("- Avoid\n  - One\n  - Two\n", ["- Avoid\n  - One"], "- Avoid\n  - Two\n"),
        ("- One. Two.\n  Six.\n", ["- One."], "- Two.\n  Six.\n"),
        ("One. Two. Six. Ten.\n", ["Two.", "Six."], "One. Ten.\n"),
        ("One. Two.\n", ["Two."], "One.\n"),
        ("Use tabs\nUse pnpm\nBe brief\n", ["Use pnpm"], "Use tabs\nBe brief\n"),
        ("---\npaths: a/*\n---\n# A\n\nOne.\n", ["One."], "---\npaths: a/*\n---\n"),
        ("Run:\n\n```\n# a\n\nb\n```\n\nTwo.\n", ["Run:\n```\n# a\nb\n```"], "Two.\n"),
        ("See [a].\n\nTwo.\n\n[a]: /a\n", ["Two.\n\n[a]: /a"], "See [a].\n\n[a]: /a\n"),
        ("One.\n\n# ===\n# B\n# ===\n\nTwo.\n", ["Two."], "One.\n"),
        ("One. <!-- old\n\nrule -->\n\nTwo.\n", ["One."], "<!-- old\n\nrule -->\n\nTwo.\n"),
        (
            "# A\n\nOne.\n\n<!-- sovara:begin -->\nOurs.\n<!-- sovara:end -->\n",
            ["One."],
            "<!-- sovara:begin -->\nOurs.\n<!-- sovara:end -->\n",
        ),
    ],
)
def test_what_stays_is_tidy_and_the_rest_can_be_put_back(text, rules, left, bom, newline):
    text = bom + text.replace("\n", newline)

    kept, record = cut(text, *rules)

    assert kept == bom + left.replace("\n", newline)
    assert put_back(kept, record) == text


@pytest.mark.parametrize(
    "text",
    [
        "- Never push, unless it is a hotfix\n",
        "- Never push\n  unless it is a hotfix\n",
        "```\n- Never push\nls\n```\n",
        "<!--\n- Never push\n-->\n",
    ],
)
def test_a_rule_that_is_now_part_of_something_else_is_not_found(text):
    assert RuleFile(text).places_of("- Never push", "") == []


def test_a_repeated_rule_is_told_apart_by_its_heading():
    text = "# Do\n\n- Rebase\n\n# Never\n\n- Rebase\n"
    ((start, _),) = RuleFile(text).places_of("- Rebase", "Never > Rebasing")
    assert start == text.rindex("- Rebase")


def test_putting_back_keeps_later_edits_and_follows_new_line_endings():
    _, record = cut("# A\n\n- One\n- Two\n- Six. Ten.\n", "- Two", "Ten.")

    text = put_back("Hi.\r\n\r\n# A\r\n\r\n- One!\r\n- Six.\r\n- New\r\n", record)

    assert text == "Hi.\r\n\r\n# A\r\n\r\n- One!\r\n- Two\r\n- Six. Ten.\r\n- New\r\n"


def test_text_that_is_back_already_is_not_put_back_twice():
    text = "- One\n- Two\n"
    assert put_back(text, cut(text, "- Two")[1]) == text


@pytest.mark.parametrize("seed", range(10))
def test_only_the_chosen_rules_go_and_undoing_restores_every_byte(seed):
    chance = random.Random(seed)
    for _ in range(30):
        rules = [f"Rule {number}x." for number in range(chance.randint(1, 12))]
        openings = ["\n- ", "\n\n", "\r\n\r\n\r\n", "\n\n## Part\n\n", "\n\nNever:\n1. ", " "]
        text = "# Top\n\nStays." + "".join(chance.choice(openings) + rule for rule in rules)
        text += chance.choice(["", "\n", "\n\n"])
        leaving = [rule for rule in rules if chance.random() < 0.5]

        kept, record = cut(text, *leaving)

        assert put_back(kept, record) == text
        assert all(rule in kept for rule in rules if rule not in leaving)
        # One that opens a list stays while the list does.
        assert all(rule not in kept or re.search(f"{rule}.*\n- ", text) for rule in leaving)
