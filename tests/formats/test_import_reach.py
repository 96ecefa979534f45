"""An imported rule says what its file said, to the agents that its file reached."""

import random
from pathlib import Path

import pytest

from sovara_wire.rule_text import RuleText
from tests.formats.test_import_formats import read
from tests.support.repository import Repository
from tests.support.rule_files import put


def texts(*names):
    return [(lesson.title, lesson.content) for lesson in read(*names)[0]]


def test_a_ban_keeps_the_heading_that_bans_it():
    put({"AGENTS.md": "# AGENTS.md\n## Never do any of these\n### Git\n- Force-push to main"})
    assert texts() == [("Never do any of these > Git", "- Force-push to main")]


def test_comments_are_not_rules_unless_they_are_in_code():
    code = "`<!-- a -->`\n```\n<!-- b -->\n```"
    text = f"# A\n<!-- a retired\n\n# rule -->\n- One <!-- 1 --> rule\n{code}\n# Old\n<!-- Gone -->"
    put({"AGENTS.md": text})
    assert texts() == [("A", f"- One rule\n{code}")]
    assert read()[1] == ["AGENTS.md, line 2: comments are not rules (3 comments)"]


def test_a_stray_comment_mark_hides_nothing():
    text = "Comments open with <!-- in HTML.\n\nDraw arrows as a --> b."
    put({"AGENTS.md": text})
    assert texts() == [("General rules", text)]


@pytest.mark.parametrize(
    "banner", ["# =====\n# Tests\n# =====", "# ==== Tests ====", "=====\nTests\n====="]
)
def test_a_banner_is_a_heading(banner):
    put({".cursorrules": f"{banner}\nRun them.\n\n# -----\n"})
    assert texts() == [("Tests", "Run them.")]


@pytest.mark.parametrize(
    ("name", "front", "reason"),
    [
        (".cursor/rules/a.mdc", "description:\nglobs:\nalwaysApply: false", "manual"),
        (".windsurf/rules/a.md", "trigger: manual", "manual"),
        (".kiro/steering/a.md", "inclusion: manual", "manual"),
        (".github/instructions/a.instructions.md", "name: A", "manual"),
        ("a.instructions.md", "applyTo: '**'\nexcludeAgent: coding-agent", "excludeAgent"),
        ("a.instructions.md", "applyTo: '**'\nexcludeAgent: [cloud-agent]", "excludeAgent"),
    ],
)
def test_a_rule_that_its_host_would_not_offer_is_skipped(name, front, reason):
    put({name: f"---\n{front}\n---\nText"})
    lessons, (skipped,) = read()
    assert lessons == []
    assert reason in skipped


def test_a_linked_folder_of_rules_is_followed_within_the_repository(monkeypatch):
    Repository.new(Path("repo"))
    put({"out/a.md": "Private", "repo/shared/a.md": "---\npaths: src/**\n---\nText"})
    monkeypatch.chdir("repo")
    Path(".claude/rules").mkdir(parents=True)
    for name, target in {"x": "../../shared", "out": "../../../out", "loop": ".."}.items():
        Path(".claude/rules", name).symlink_to(target)
    for name in (".", ".claude/rules/x/a.md"):
        (lesson,), _ = read(name)
        assert (lesson.triggers.files, lesson.imported_from.file) == (("src/**",), "shared/a.md")
    assert [entry.partition(":")[0] for entry in read()[1]] == [
        ".claude/rules/loop",
        ".claude/rules/out",
    ]


def test_a_file_that_is_brought_in_twice_has_both_reaches():
    Repository.new(Path())
    put({"CLAUDE.md": "@docs/AGENTS.md", "docs/AGENTS.md": "Standing", "style.md": "Shared"})
    put({"api/CLAUDE.md": "@../style.md", "web/CLAUDE.md": "@../style.md"})
    assert [(x.content, x.always, x.triggers.files) for x in read()[0]] == [
        ("Standing", True, ()),
        ("Shared", False, ("api/**", "web/**")),
    ]


def test_a_plain_document_is_split_and_is_not_always_on():
    put({"policy.md": "# Policy\n## Refunds\nIn 14 days.\n## Returns\nFree.", "a.md": "# A\nOne"})
    assert texts("policy.md") == [
        ("Policy > Refunds", "In 14 days."),
        ("Policy > Returns", "Free."),
    ]
    assert not any(lesson.always for lesson in read("policy.md")[0])
    assert texts("a.md") == [("A", "# A\nOne")]


def test_every_lesson_can_be_found_in_its_file():
    pieces = ["# A", "## " + "b " * 120, "# ====", "", "", "- One <!-- c --> rule.", "Two", "---"]
    pieces += ["```\n# code\n<!-- d -->\n```", "<!-- e\n\n# f -->", "  three `<!-- g -->`", "==="]
    chance = random.Random(1)
    for _ in range(100):
        text = "\n".join(chance.choices(pieces, k=10))
        put({"AGENTS.md": f"Top\n\n{text}"})
        for lesson in read("AGENTS.md")[0]:
            assert RuleText(f"Top\n\n{text}").holds(lesson.content), text
