"""What each format writes, and what an import makes of it."""

import json
from hashlib import sha1
from pathlib import Path
from tempfile import mkdtemp

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sovara_cli.formats.folders.exporting import export
from sovara_wire.lessons import Evidence, Triggers
from tests.support.corpus import Project, numbered
from tests.support.rule_files import read_lessons

AWKWARD = ["no", "1.10", "null", "~", "---", "\n---\n", "# x", " #", ": ", "*a", "&a", "'", '"']
AWKWARD += [
    "\r\n",
    "\r",
    "\n",
    "\t",
    " ",
    "\x85",
    "\u2028",
    "\ufeff",
    "\x1b",
    "e\u0301",
    "😀",
    "\\",
]
letters = st.characters(codec="utf-8", exclude_characters="\0")
texts = (
    st.lists(st.sampled_from(AWKWARD) | st.text(letters, max_size=5), min_size=1, max_size=5)
    .map("".join)
    .filter(lambda text: any(letter.isprintable() and not letter.isspace() for letter in text))
)
FOLDERS = ["a", "A", "CON", ".git", "node_modules", "a:b", "é", "x.", "README.md", "長" * 90]
lessons = st.fixed_dictionaries(
    {
        "title": texts,
        "content": texts,
        "when_to_use": texts,
        "path": st.lists(st.sampled_from(FOLDERS), max_size=3).map("/".join),
        "always": st.booleans(),
        "origin": st.sampled_from(["written", "imported", "taught"]),
        "source": st.none() | texts,
        "source_key": st.none() | texts,
        "triggers": st.sampled_from(
            [Triggers(), Triggers(("*.sql", "a/*.{b,c}"), (" --global", ">"), ("no", "1.10"))]
        ),
        "provenance": st.lists(
            st.builds(Evidence, texts, st.sampled_from([None, "3", "6.10"]), st.none() | texts),
            max_size=2,
        ).map(tuple),
    }
)


def everything(project):
    return project.ls(recursive=True, with_content=True).lessons


def imported(project, folder):
    found, skipped = read_lessons([str(folder)], notice=pytest.fail)
    assert skipped == []
    return project.import_lessons(found)


@settings(max_examples=12)
@given(st.lists(lessons, min_size=6, max_size=12, unique_by=lambda one: one["source_key"]))
@example([{**dict.fromkeys(["title", "content", "when_to_use"], f"{x}z{x}")} for x in AWKWARD])
@example([{**one, "path": path} for one, path in zip(numbered(10), FOLDERS, strict=True)])
def test_export_then_import_is_the_identity(client, fields):
    original = Project.new(client)
    original.publish_all(fields)
    for name in ("markdown", "jsonl"):
        folder, copy = mkdtemp(dir="."), Project.new(client)
        assert export(client, original.name, folder, name).not_carried == {}

        copy.land(imported(copy, folder))

        assert everything(copy) == everything(original) != []
        assert imported(original, folder).unchanged == len(everything(original))


def test_a_listing_with_content_spans_pages(sovara, project):
    project.publish_all(numbered(1_001))
    sovara("lessons export out --format jsonl")
    lines = Path("out/lessons.jsonl").read_text().splitlines()

    assert len({json.loads(line)["content"] for line in lines}) == len(lines) == 1_001


@pytest.mark.parametrize("name", ["cursor", "copilot"])
@pytest.mark.parametrize("body", ["Check totals.", "# Totals\n\nCheck them."])
def test_a_rule_survives_import_export_import(sovara, project, name, body):
    front = "description: Billing: check totals\nglobs: *.sql, api/**/*.{py,pyi}"
    Path("billing.mdc").write_text(f"---\n{front}\n---\n{body}\n")
    project.apply(sovara("lessons import billing.mdc")["proposal_id"])

    sovara("lessons export out --format", name)

    (lesson,) = everything(project)
    (again,), _ = read_lessons(["out"], notice=pytest.fail)
    assert again.when_to_use == lesson.when_to_use == "Billing: check totals"
    assert again.triggers == lesson.triggers == Triggers(("*.sql", "api/**/*.{py,pyi}"))
    assert sovara("lessons import out")["proposal_id"] is None
    bare = "\nglobs: *.sql,api/**/*.{py,pyi}\n"
    assert name != "cursor" or bare in Path(again.location.split(",")[0]).read_text()


@pytest.mark.parametrize(
    ("name", "also"),
    [
        ("cursor", {"when_to_use": 1, "command_triggers": 1, "provenance": 1}),
        ("copilot", {"file_triggers": 1, "command_triggers": 1, "provenance": 1}),
        (
            "agents-md",
            {"when_to_use": 2, "path": 1, "file_triggers": 1}
            | {"command_triggers": 1, "provenance": 1},
        ),
        ("agentsmesh", {"title": 2, "path": 1}),
    ],
)
def test_the_result_counts_what_a_format_cannot_carry(sovara, project, name, also):
    project.publish("Plain")
    extras = {"triggers": Triggers(("src/**",), ("git push",)), "provenance": (Evidence("t"),)}
    project.publish("Full", "Text.", "Two\nlines", path="a/b", always=True, **extras)

    result = sovara("lessons export out --format", name)

    assert result["not_carried"] == {"lesson_id": 2, "origin": 2, **also}
    assert "left out: " in sovara.text("lessons export out --format", name)


def test_agents_md_has_a_section_for_each_lesson(sovara, project):
    project.publish("A", "```sh\nmake")
    project.publish("B", "# Its own\nText.")

    assert sovara("lessons export out --format agents-md")["not_carried"]["title"] == 1
    assert Path("out/AGENTS.md").read_text() == "# A\n\n```sh\nmake\n```\n\n# Its own\nText.\n"


def test_agentsmesh_gets_only_what_its_schema_and_matchers_accept(sovara, project):
    triggers = Triggers(("db/**", "app/(shop)/*"), ("(?i)drop", " --force"))
    evidence = (Evidence("t1", "3"), Evidence(note="commit:1a2b"))
    key = project.publish("Back up", "Back up.", "Migrating", path="db", triggers=triggers)
    project.publish("Twin", "back  UP.", "Deploying", path="ops", always=True, provenance=evidence)

    losses = sovara("lessons export out --format agentsmesh")["not_carried"]

    glob = "t-glob-" + sha1(b"file_glob|db/**").hexdigest()[:8]
    command = "t-cmd-" + sha1(b"command_pattern| --force").hexdigest()[:8]
    assert json.loads(Path("out/lessons.json").read_text()) == {
        "version": 2,
        "topics": {"db": {"summary": "Migrating"}, "ops": {"summary": "Deploying"}},
        "triggers": {
            glob: {"kind": "file_glob", "pattern": "db/**"},
            command: {"kind": "command_pattern", "pattern": " --force"},
        },
        "lessons": {
            f"back-up-{key}": {
                "rule": "Back up.",
                "status": "active",
                "createdAt": "1970-01-01",
                "scope": "always",
                "topics": ["db", "ops"],
                "triggers": [glob, command],
                "evidence": ["trace:t1 step:3", "commit:1a2b"],
            }
        },
    }
    assert losses["file_triggers"] == losses["command_triggers"] == losses["repeated_content"] == 1
