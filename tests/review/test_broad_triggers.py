"""Which triggers are over-broad."""

import pytest

from sovara_server.review.broad_triggers import broad_findings
from sovara_wire.lessons import Lesson, Triggers

BROAD = {
    "files": ["**", "*", "**/*", "*.*", "./**", "{*,src/a.py}"],
    "commands": [".*", ".", "^", r"\w+", "git|", " ", "e"],
    "keywords": ["the", "It"],
    "content": [".*", "^", r"\w+", "e"],
}
NARROW = {
    "files": ["*.py", "src/**", "*.{md,rst}", "Makefile", "[id].tsx"],
    "commands": ["git push", r"^rm\b", "npm|yarn|pnpm", "--force"],
    "keywords": ["refund", "the end", "su"],
    "content": [r"print\(", "^import os$", "TODO"],
}


def reasons(kind, patterns, **fields):
    triggers = Triggers(**{kind: tuple(patterns)})
    texts = {"title": "Rule", "content": "Text.", "when_to_use": "A case"}
    lesson = Lesson(lesson_id="0" * 16, triggers=triggers, **texts, **fields)
    return [finding.message for finding in broad_findings(lesson)]


@pytest.mark.parametrize("kind", BROAD)
def test_each_broad_trigger_gets_a_reason_and_no_other(kind):
    assert [pattern for pattern in BROAD[kind] if not reasons(kind, [pattern])] == []
    assert reasons(kind, NARROW[kind]) == []
    found = reasons(kind, [*NARROW[kind], *BROAD[kind]])
    assert len(found) == len(BROAD[kind])
    assert BROAD[kind][0] in found[0]


@pytest.mark.parametrize("kind", BROAD)
def test_nothing_is_too_broad_for_an_always_on_lesson(kind):
    assert reasons(kind, BROAD[kind], always=True) == []


def test_any_text_within_one_file_is_neither_broad_nor_pruned(project):
    frozen = Triggers(files=("docs/frozen.md",), content=(r"\S",), commands=(".*",))
    project.publish("Frozen", triggers=frozen)

    assert [fix.trigger for fix in project.prune().fixes] == [".*"]
    codes = [finding.code for finding in project.validate().findings]
    assert codes.count("broad_trigger") == 1
