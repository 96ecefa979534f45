"""Triggers on text that is about to be written, and file triggers on reads and searches."""

from contextlib import closing

import pytest

from sovara_server.search.index import Index
from sovara_server.store import tables
from sovara_server.store.database import Database
from sovara_wire.errors import Invalid
from sovara_wire.lessons import Triggers
from sovara_wire.retrieval import Written
from tests.deliveries.conftest import agent  # noqa: F401
from tests.search.test_pure_search import lesson, search

PRINTS = Triggers(files=("src/**",), content=(r"\bprint\(",))


def matched(triggers, **asked):
    hits = search(Index.of([lesson(1, "Rule", "Text.", triggers=triggers)]), **asked).lessons
    return [label for hit in hits for label in hit.matched]


@pytest.mark.parametrize(
    ("pattern", "text", "fires"),
    [
        ("^import os$", "a = 1\nimport os\nb = 2", True),
        ("^import os$", "a = 1\r\nimport os\r\n", True),
        ("^import os$", "# import os", False),
        (r"except:$\s+pass", "except:\n    pass", True),
        ("(?i)todo", "x" * 100_000 + " TODO", True),
        ("TODO", "todo", False),
    ],
    ids=range(6),
)
def test_a_pattern_matches_anywhere_and_anchors_bind_to_lines(pattern, text, fires):
    found = matched(Triggers(content=(pattern,)), written=[Written(text=text)])
    assert found == [f"content:{pattern}"] * fires


def test_file_triggers_say_in_which_files_to_look():
    def written(**texts):
        return [Written(file=f"{folder}/a.py", text=text) for folder, text in texts.items()]

    assert matched(PRINTS, written=written(src="print(1)")) == [r"content:\bprint\("]
    assert matched(PRINTS, written=written(src="pass", scripts="print(1)")) == []
    assert matched(PRINTS, command="print(1)", text="print(1)") == []


@pytest.mark.parametrize(
    ("glob", "read", "fires"),
    [
        ("billing/**", "billing/a.py", True),
        ("billing/**", "billing/", True),
        ("billing/", "billing/old/", True),
        ("billing/**/*.{py,pyi}", "billing/old/", True),
        ("{billing/*.py,docs/*}", "docs/", True),
        ("billing/*.py", "billing/old/", False),
        ("billing/**", "./", False),
        ("src/billing/**", "src/", False),
        ("**/*.py", "billing/", False),
        ("billing/a.py", "billing/", False),
    ],
)
def test_a_read_or_a_search_fires_the_triggers_that_cover_it(glob, read, fires):
    assert matched(Triggers(files=(glob,)), read_files=[read]) == [f"file:{glob}"] * fires


@pytest.mark.parametrize(("pattern", "fault"), [("(?=x)", "not an RE2"), ("$HOME", "never match")])
def test_a_useless_pattern_is_refused(project, pattern, fault):
    with pytest.raises(Invalid, match=f"content trigger .* {fault}"):
        project.propose("Rule", triggers=Triggers(content=(pattern,)))


def test_the_command_line_tries_a_text(sovara, project):
    project.publish("No prints", triggers=PRINTS)

    def labels(file):
        found = sovara("lessons retrieve --content 'print(1)' --file", file)["lessons"]
        return {label for hit in found for label in hit["matched"]}

    assert labels("src/a.py") == {r"content:\bprint\(", "file:src/**"}
    assert labels("scripts/a.py") == set()


def test_an_export_reports_what_a_rule_file_cannot_hold(sovara, project):
    project.publish("No prints", triggers=PRINTS, enforce="block")
    lost = sovara("lessons export out --format cursor")["not_carried"]
    assert (lost["content_triggers"], lost["enforce"]) == (1, 1)


def test_prune_drops_a_pattern_that_matches_anything_but_never_widens_a_lesson(project):
    broad = project.publish("Broad", triggers=Triggers(content=(".*", "TODO")))
    project.publish("Everywhere", triggers=Triggers(files=("**",), content=("TODO",)))

    fixes = project.prune().fixes

    assert [(fix.lesson_id, fix.trigger) for fix in fixes] == [(broad, ".*")]


def test_only_the_text_refuses_and_it_is_never_stored(project, server, agent):  # noqa: F811
    project.publish("No prints", triggers=PRINTS)
    session = agent()

    def write(text):
        written = [{"file": "src/a.py", "text": text}]
        return session.refusal(files=["src/a.py"], written=written, task="Sell kumquats")

    assert [write(text) for text in ("pass", "print('kumquat')", "print('kumquat')")] == [
        None,
        "pause",
        None,
    ]
    with closing(Database(server.database)) as database, database.connect() as connection:
        rows = [
            connection.execute(table.select().where(table.c.session == "main")).all()
            for table in (tables.deliveries, tables.session_memory, tables.outcomes)
        ]
    assert "No prints" in repr(rows)
    assert "kumquat" not in repr(rows)
