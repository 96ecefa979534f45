"""What the hook finds of an imported lesson in the checkout."""

from pathlib import Path

import pytest

from sovara_cli.assistants.hook.checkout import states
from tests.support.rule_files import put

RULE = "Use npm to\ninstall"
TEXT = f"# Tools\n\n{RULE}\n"
FOR_SPECS = f'---\npaths:\n  - "src/**/*.{{ts,js}}"\n---\n{TEXT}'


def state(host, file="AGENTS.md", start=".", reads=(), **fields):
    lesson = {"lesson_id": "a1", "file": file, "text": RULE} | fields
    return states(Path.cwd(), host, start, reads, [lesson])["a1"]


@pytest.mark.parametrize(
    ("files", "loaded_by"),
    [
        ({"AGENTS.md": TEXT}, "claude codex cursor copilot vscode"),
        ({"AGENTS.md": TEXT, "CLAUDE.md": "Other"}, "codex cursor copilot vscode"),
        ({"AGENTS.md": TEXT, "AGENTS.override.md": "Other"}, "claude cursor copilot vscode"),
        ({"AGENTS.md": "x" * 33_000 + "\n" + TEXT}, "claude cursor copilot vscode"),
        ({"a.md": TEXT, "CLAUDE.md": "See @a.md.", "GEMINI.md": "`@a.md`"}, "claude copilot"),
        ({"a.md": TEXT, "GEMINI.md": TEXT}, "gemini copilot"),
        ({"a.md": TEXT, ".gemini/settings.json": '{"context": {"fileName": "a.md"}}'}, "gemini"),
        ({".claude/rules/a.md": TEXT}, "claude copilot vscode"),
        ({".cursor/rules/a.mdc": f"---\nalwaysApply: true\n---\n{TEXT}"}, "cursor"),
        (
            {".github/instructions/a.instructions.md": f"---\napplyTo: '**'\n---\n{TEXT}"},
            "copilot vscode",
        ),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, dict) else "",
)
def test_each_host_loads_its_own_files(files, loaded_by):
    put(files)
    for host in ("claude", "codex", "gemini", "cursor", "copilot", "vscode", "unknown"):
        expected = "loaded" if host in loaded_by.split() else "not_loaded"
        assert (host, state(host, next(iter(files)))) == (host, expected)


def test_a_nested_file_loads_with_a_read_below_it_or_a_start_there():
    put({"CLAUDE.md": "Other", "api/AGENTS.md": TEXT, "web/a.py": ""})
    assert state("claude", "api/AGENTS.md") == "not_loaded"
    Path("api/CLAUDE.md").symlink_to("AGENTS.md")
    assert state("claude", "api/AGENTS.md", reads=["web/a.py"]) == "loads_later"
    assert state("claude", "api/AGENTS.md", reads=["api/v1/a.py"]) == "loaded"
    assert state("claude", "api/AGENTS.md", start="web") == "not_loaded"
    assert state("codex", "api/AGENTS.md", reads=["api/a.py"]) == "not_loaded"
    assert state("codex", "api/AGENTS.md", start="api") == "loaded"


def test_a_rule_with_globs_loads_with_a_matching_read():
    put({"shared/a.md": FOR_SPECS})
    Path(".claude/rules").mkdir(parents=True)
    Path(".claude/rules/shared").symlink_to("../../shared")
    for host in ("claude", "copilot"):
        assert state(host, "shared/a.md", reads=["src/a.py"]) == "loads_later"
        assert state(host, "shared/a.md", reads=["src/x/a.js"]) == "loaded"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Use npm\r\nto <!-- why --> install\r\n", "not_loaded"),
        ("- Be brief. Use npm to install.", "not_loaded"),
        ("Use pnpm to install", "gone"),
        ("Never Use npm to install", "gone"),
        ("Use npm to install nothing", "gone"),
        (f"<!-- {RULE} -->", "gone"),
        (f"{RULE}, but not in CI", "gone"),
        (f"{RULE} (or pnpm)", "gone"),
        (f"{RULE}\nonly in CI", "gone"),
        (f"In CI: {RULE}", "gone"),
        (f"~~{RULE}~~", "gone"),
        (f"~~Be brief. {RULE}\nTest it.~~", "gone"),
        (f"~~Be brief.~~\n{RULE}\n~~Test it.~~", "not_loaded"),
    ],
)
def test_an_edited_rule_is_gone(text, expected):
    put({"AGENTS.md": text})
    assert state("gemini") == expected


@pytest.mark.parametrize(
    ("above", "section", "title", "holds"),
    [
        ("# New title\n## Other\n## Do", "Do", "Rules > Do", True),
        ("# New title\n## 2. **do**", "1. Do #2", "Rules > 1. Do", True),
        ("# Rules\n## Do\n```\n# Code\n```", "Do", "", True),
        ("Do\n---", "Do", "Do", True),
        ("# Anything", "rule", "Do", True),
        ("Don't\n---", "Do", "Do", False),
        ("# Rules\n## Don't", "Do", "Rules > Do", False),
        ("# Rules\n## ~~Do~~", "Do", "Rules > Do", False),
        ("# Rules\n## Do\n### Except", "Do", "Rules > Do", False),
        ("# Rules", "Do", "Rules > Do", False),
        ("# Rules\n## Don't\n### Git", "Do > Git", "", False),
        ("# Intro\n# Don't\n## Git", "Git", "Do > Git", False),
        ("# New title", "Rules", "Rules", True),
    ],
)
def test_headings_are_part_of_a_rule(above, section, title, holds):
    put({"AGENTS.md": f"{above}\n\n{RULE}\n\n## Last\n"})
    assert state("codex", section=section, title=title) == ("loaded" if holds else "gone")
    put({".sovara-moved": "a1 Tools\n"})
    assert state("codex", section=section, title=title) == "loaded"


def test_a_deleted_rule_is_gone_unless_it_was_moved_out():
    assert state("claude") == "gone"
    put({".sovara-moved": "b2 Other\na1 Tools\n"})
    assert state("claude") == "not_loaded"


def test_no_file_outside_the_checkout_is_read(monkeypatch):
    put({"AGENTS.md": TEXT, "repo/CLAUDE.md": "@../AGENTS.md"})
    monkeypatch.chdir("repo")
    assert state("claude", "../AGENTS.md") == "gone"
