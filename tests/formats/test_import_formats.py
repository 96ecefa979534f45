"""What each reader makes of a file, and which files are found."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sovara_cli.assistants.rule_import import read_rule_files
from sovara_cli.formats.folders.lesson_folder import MANIFEST
from sovara_cli.formats.shared.length_limits import pieces
from sovara_wire import limits
from sovara_wire.errors import Invalid
from sovara_wire.lessons import Evidence, Triggers
from tests.support.repository import Repository
from tests.support.rule_files import put, read_lessons

OURS = "---\ntitle: Ours\nwhen_to_use: Now\n---\nText\n"
TABLE = 'title,content,when_to_use\nCafé,"One, two\nthree",Ordering\n'
BOMB = "a: &a [x, x]\n" + "".join(f"k{n}: &k{n} [*a, *a, *a]\n" for n in range(30))


def read(*names, source=None):
    lessons, skipped = read_lessons(names or ["."], source=source)
    return lessons, [f"{skip.location}: {skip.reason}" for skip in skipped]


def only(name, text):
    put({name: text})
    (lesson,), skipped = read(name)
    assert skipped == []
    return lesson


def test_a_lesson_for_each_section():
    fenced = "```sh\n# no heading\n```\n\n> # nor this"
    text = f"Intro\n\n# Shop\n## Tests\n{fenced}\n### Slow\nMark.\n## Never force-push\n"
    put({"CLAUDE.md": text})
    lessons, skipped = read()
    assert [(x.title, x.content, x.when_to_use, x.location) for x in lessons] == [
        ("General rules", "Intro", "Any work", "CLAUDE.md, line 1"),
        ("Shop > Tests", fenced, "Shop > Tests", "CLAUDE.md, line 4"),
        ("Shop > Tests > Slow", "Mark.", "Shop > Tests > Slow", "CLAUDE.md, line 10"),
        (
            "Shop > Never force-push",
            "Never force-push",
            "Shop > Never force-push",
            "CLAUDE.md, line 12",
        ),
    ]
    assert skipped == []


def test_the_block_that_sovara_writes_is_skipped_but_an_example_of_it_is_not():
    block = "<!-- sovara:begin -->\n## Lessons\nAsk.\n<!-- sovara:end -->"
    put({"AGENTS.md": f"# A\nOne\n{block}\n# B\n```\n{block}\n```\n"})
    lessons, skipped = read()
    assert [(x.content, x.location) for x in lessons] == [
        ("One", "AGENTS.md, line 1"),
        (f"```\n{block}\n```", "AGENTS.md, line 7"),
    ]
    assert skipped == ["AGENTS.md, line 3: sovara wrote this block"]


@pytest.mark.parametrize(
    ("name", "front", "path", "globs", "always"),
    [
        ("AGENTS.md", "", None, (), True),
        (".github/copilot-instructions.md", "", None, (), True),
        (".cursorrules", "", None, (), True),
        (".windsurfrules", "", None, (), True),
        (".clinerules", "", None, (), True),
        (".github/workflows/AGENTS.md", "", ".github/workflows", (".github/workflows/**",), False),
        (".github/AGENTS.md", "", ".github", (".github/**",), False),
        (".windsurf/rules/a.md", "trigger: always_on\nglobs: *.py", None, (), True),
        (".windsurf/rules/a.md", "trigger: glob\nglobs: *.py", None, ("*.py",), False),
        (".windsurf/rules/a.md", "trigger: model_decision\ndescription: A", None, (), False),
        (".clinerules/a.txt", "", None, (), True),
        (".cline/rules/a.md", "paths:\n  - src/**", None, ("src/**",), False),
        (".kiro/steering/a.md", "", None, (), True),
        (".kiro/steering/a.md", "inclusion: auto\ndescription: A", None, (), False),
        (
            ".kiro/steering/a.md",
            "inclusion: fileMatch\nfileMatchPattern: a/*",
            None,
            ("a/*",),
            False,
        ),
        (".claude/rules/a.md", "paths: /**/*.spec.js", None, ("./**/*.spec.js",), False),
        ("api/.claude/rules/a.md", "paths: /*.js", "api", ("api/*.js",), False),
        (".github/instructions/a.instructions.md", 'applyTo: "**/*"', None, (), True),
        ("a.instructions.md", "applyTo: a/*\nexcludeAgent: code-review", None, ("a/*",), False),
        ("api/v1/GEMINI.md", "", "api/v1", ("api/v1/**",), False),
        ("api/.claude/CLAUDE.md", "", "api", ("api/**",), False),
        (".cursor/rules/db/a.mdc", 'alwaysApply: "true"', "db", (), True),
        ("api/.cursor/rules/a.mdc", "alwaysApply: true", "api", ("api/**",), False),
        ("api/.cursor/rules/a.mdc", "globs: *.py,api/x", "api", ("api/**/*.py", "api/x"), False),
        ("db/a.mdc", "globs: *.py", "db", ("*.py",), False),
        (".github/instructions/a.instructions.md", "applyTo: '**'", None, (), True),
        (".github/instructions/a.instructions.md", "description: A", None, (), False),
        (".claude/rules/a.md", "", None, (), True),
        (".claude/rules/a.md", "paths:\n  - src/**", None, ("src/**",), False),
    ],
)
def test_where_a_rule_applies(name, front, path, globs, always):
    put({name: f"---\n{front}\n---\nText" if front else "Text"})
    (lesson,), skipped = read()
    assert (lesson.path, lesson.triggers.files, lesson.always) == (path, globs, always)
    assert (lesson.content, skipped) == ("Text", [])


@pytest.mark.parametrize(
    "globs",
    [
        " **/*.{ts,tsx},Makefile",
        " **/*.{ts,tsx}, Makefile  # both",
        " '**/*.{ts,tsx}, Makefile'",
        ' "**/*.{ts,tsx}", "Makefile"',
        ' ["**/*.{ts,tsx}", "Makefile"]',
        " [**/*.{ts,tsx}, Makefile]",
        "\n  - **/*.{ts,tsx}\n  - Makefile",
        '\n- "**/*.{ts,tsx}"\n- Makefile',
    ],
)
def test_globs_as_people_write_them(globs):
    lesson = only("a.mdc", f"---\ndescription: Billing: issue #4\nglobs:{globs}\n---\n# T\nText")
    assert lesson.triggers.files == ("**/*.{ts,tsx}", "Makefile")
    assert (lesson.title, lesson.when_to_use) == ("T", "Billing: issue #4")
    assert lesson.content == "# T\nText"


@pytest.mark.parametrize("text", ["no", "1.10", "null", "2024-01-02", "0x1F"])
@pytest.mark.parametrize("name", ["a.md", "a.mdc"])
def test_yaml_never_retypes_text(name, text):
    lesson = only(name, f"---\ntitle: {text}\ndescription: {text}\n---\nText")
    assert (lesson.title, lesson.when_to_use) == (text, text)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.md", f"---\n{BOMB}---\nText", "alias"),
        ("a.mdc", f"---\n{BOMB}---\nText", "alias"),
        ("a.mdc", "---\nglobs: *.py\nText", "never closed"),
        ("a.mdc", "Title\n---\nglobs: *.py\n---\nText", "above its front matter"),
        ("a.mdc", "Text\n\0", "line 2: It holds a NUL"),
        ("a.csv", "a,b\n1,2", "No row names the columns"),
        ("a.csv", "title,content,Title\n1,2,3", "line 1: Two columns"),
        ("a.csv", 'title,content\nA,"open\nB,text', "line 2: A quoted cell"),
        (
            "lessons.json",
            '{"version": 3, "lessons": {}, "topics": {}, "triggers": {}}',
            "version 3",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_a_named_file_that_can_t_be_trusted_is_refused(name, text, cause):
    put({name: text})
    with pytest.raises(Invalid, match=f"^{name}.*{cause}"):
        read(name)


def test_what_a_found_rule_file_leaves_out_is_reported():
    put({"a.mdc": "---\nglobs:\ntags: x\n---\nText", "b.mdc": "---\nglobs:\n---\n"})
    Path("c.mdc").write_bytes(b"Text\ncaf\xe9")
    lessons, skipped = read()
    assert [lesson.content for lesson in lessons] == ["Text"]
    assert [entry.partition(":")[0] for entry in skipped] == [
        "a.mdc, line 3",
        "b.mdc, line 1",
        "c.mdc",
    ]
    assert "line 2: the file is not UTF-8" in skipped[2]


def test_an_empty_file_and_stray_front_matter_are_reported():
    put({"AGENTS.md": "", "a.mdc": "---\nStray words\nglobs: *.py\n---\nText"})
    (lesson,), skipped = read()
    assert lesson.triggers.files == ("*.py",)
    assert [entry.partition(":")[0] for entry in skipped] == ["AGENTS.md", "a.mdc, line 2"]


@given(st.text("a #\n", max_size=60), st.integers(1, 12))
def test_splitting_loses_no_text(text, most):
    parts = list(pieces(text, most))
    assert all(0 < len(part) <= most for part in parts)
    assert "".join("".join(parts).split()) == "".join(text.split())


def test_references_are_followed_once_and_only_inside_the_tree():
    Repository.new(Path("repo"))
    text = "@AGENTS.md\n# See\n@docs/a.md, @../out.md, @~/me.md, @.env, @link.md, `@b.md`, @team"
    put({"repo/CLAUDE.md": text, "repo/AGENTS.md": "# Agents\nText", "out.md": "Private"})
    put({"repo/docs/a.md": "# A\nBack to @../CLAUDE.md and @a.md", "repo/b.md": "# B\nText"})
    put({"repo/.env": "Private", "repo/.gitignore": ".env"})
    Path("repo/link.md").symlink_to("../out.md")
    lessons, skipped = read("repo/CLAUDE.md")
    assert [(x.title, x.source, x.triggers.files) for x in lessons] == [
        ("See", "CLAUDE.md", ()),
        ("Agents", "AGENTS.md", ()),
        ("A", "docs/a.md", ()),
    ]
    assert [entry.removeprefix("repo/CLAUDE.md, line 3: ") for entry in skipped] == [
        "@../out.md leads out of the imported folder",
        "@~/me.md leads out of the imported folder",
        "@.env leads to a file that git ignores",
        "@link.md leads out of the imported folder",
    ]


def test_a_walk_takes_only_what_holds_the_repository_s_lessons(monkeypatch):
    Repository.new(Path("repo"))
    put({"out/AGENTS.md": "Private"})
    monkeypatch.chdir("repo")
    unwanted = ["node_modules/x", "env", "build", "vendored"]
    put({f"{folder}/AGENTS.md": "Text" for folder in [".", *unwanted]})
    put({"env/pyvenv.cfg": "", ".gitignore": "build/", "vendored/.git": "", "docs/agents.md": "A"})
    put({"data.csv": "title,content\nA,B", "log.jsonl": '{"title": "A"}', "skill/SKILL.md": OURS})
    put({"lessons/a.md": OURS, "lessons/b.md": "Text", "lessons/README.md": "A", "a.csv": TABLE})
    Path("CLAUDE.md").symlink_to("AGENTS.md")
    Path("GEMINI.md").symlink_to("../out/AGENTS.md")
    Path(".claude").symlink_to("../out")
    Path("b.csv").symlink_to("missing.csv")
    lessons, skipped = read()
    assert [lesson.source for lesson in lessons] == ["AGENTS.md", "a.csv", "lessons/a.md"]
    named = [entry.partition(":")[0] for entry in skipped]
    assert named == [".claude", "vendored", "GEMINI.md", "b.csv", "lessons/b.md"]
    assert [x.source for x in read_rule_files(Path(), print).lessons] == ["AGENTS.md"]
    assert len(read("build")[0]) == 1


def test_an_export_s_folders_count_from_its_root_whatever_they_are_called():
    put({f"out/{MANIFEST}": "{}", "out/node_modules/a.md": OURS, "out/added.md": "# Added\nText"})
    assert [(x.title, x.path) for x in read()[0]] == [("Added", ""), ("Ours", "node_modules")]


def test_files_that_share_a_source_keep_their_keys_apart():
    put({"AGENTS.md": "# Tests\nOne", "api/AGENTS.md": "# Tests\nTwo"})
    keys = [lesson.source_key for lesson in read(source="shop")[0]]
    assert keys == ["AGENTS.md#Tests", "api/AGENTS.md#Tests"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        'sep=;\ntitle;content;when_to_use\nCafé;"One, two\nthree";Ordering',
        ' Title \tCONTENT\tWhen to use\t\n\t\t\t\n\nCafé \t"One, two\nthree"\tOrdering\t\n',
        'Hint, Name, Rule\nOrdering, Café, "One, two\nthree"',
    ],
)
def test_a_spreadsheet_as_people_save_it(text):
    lesson = only("a.csv", text)
    assert (lesson.title, lesson.content) == ("Café", "One, two\nthree")
    assert (lesson.when_to_use, lesson.source_key) == ("Ordering", "Café")


def test_unreadable_rows_are_reported_and_the_others_kept():
    rows = [
        "Our rules",
        "title,content,files,commands,always,owner",
        'A,Text,"*.sql, *.{c,h}","x{1,2}",YES,ops',
        "B,,,,,",
        "C,Text,,,perhaps,",
        "D,One, two,,,,ops",
    ]
    put({"a.csv": "\n".join(rows)})
    (lesson,), skipped = read("a.csv")
    assert (lesson.triggers, lesson.always) == (Triggers(("*.sql", "*.{c,h}"), ("x{1,2}",)), True)
    causes = {1: "above the header", 2: "'owner'", 4: "no content", 5: "perhaps", 6: "more cells"}
    for entry, (line, cause) in zip(skipped, causes.items(), strict=True):
        assert entry.startswith(f"a.csv, line {line}: ") and cause in entry


def test_agentsmesh():
    active = {"rule": "Back up first. Always.", "status": "active", "topics": ["db", "ops"]}
    note = "n" * (limits.NOTE + 1)
    graph = {
        "lessons": {
            "a": active
            | {"triggers": [*"gckx"], "evidence": [note], "rationale": "Data was lost."},
            "b": active | {"scope": "always"},
            "old": active | {"status": "superseded", "supersededBy": "a"},
            "odd": active | {"rule": 4},
        },
        "topics": {"db": {"summary": "Databases"}, "ops": {"summary": "Operations"}},
        "triggers": {
            "g": {"kind": "file_glob", "pattern": "db/**"},
            "c": {"kind": "command_pattern", "pattern": " --force"},
            "k": {"kind": "keyword", "pattern": "back up"},
        },
        "version": 2,
    }
    text = json.dumps(graph, indent=2)
    put({".agentsmesh/lessons/lessons.json": text})
    (first, second), skipped = read()
    assert (first.title, first.path, first.source_key) == ("Back up first", "db", "a")
    assert first.content == "Back up first. Always.\n\nWhy: Data was lost."
    assert first.when_to_use == "Databases; Operations"
    assert first.triggers == Triggers(("db/**",), (" --force",), ("back up",))
    assert first.provenance == (Evidence(note=note[:-1]), Evidence(note="n"))
    assert (first.always, second.always) == (False, True)
    causes = {"a": "the trigger x", "old": "old is superseded", "odd": "The lesson odd"}
    for entry, (key, cause) in zip(skipped, causes.items(), strict=True):
        line = text.split("\n").index(f'    "{key}": {{') + 1
        assert f"lessons.json, line {line}: {cause}" in entry
