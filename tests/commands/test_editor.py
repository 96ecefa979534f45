"""`sovara lessons edit`, with a script for an editor."""

import shlex
import sys
from pathlib import Path

import pytest

from sovara_wire.lessons import Evidence, Triggers


@pytest.fixture
def types(monkeypatch):
    """Sets an editor that replaces `old` with `new`, and then runs `afterwards`."""
    monkeypatch.delenv("VISUAL", raising=False)

    def set_editor(old, new, afterwards=""):
        Path("editor.py").write_text(
            "import pathlib, sys\nfile = pathlib.Path(sys.argv[1])\n"
            f"assert {old!r} in file.read_text()\n"
            f"file.write_text(file.read_text().replace({old!r}, {new!r}))\n{afterwards}"
        )
        monkeypatch.setenv("EDITOR", shlex.join([sys.executable, "editor.py"]))

    return set_editor


@pytest.fixture
def key(project):
    extras = {"triggers": Triggers(("*.sql", "*.py")), "provenance": (Evidence("t", "3"),)}
    return project.publish("Refunds", "After 30 days.\n", path="support", **extras)


def test_edits_go_to_a_proposal_and_keep_the_rest(sovara, project, types, key, home):
    types("30 days", "14 days")
    proposal = sovara("lessons edit", key[:8])["proposal_id"]
    for old, new in [("  - '*.py'\n", ""), ("/support/", "billing")]:
        types(old, new)
        assert sovara("lessons edit", key, "--proposal", proposal)["proposal_id"] == proposal

    edited = project.get(key, proposal=proposal)
    assert (edited.content, edited.path) == ("After 14 days.\n", "billing/")
    assert (edited.triggers.files, edited.provenance) == (("*.sql",), (Evidence("t", "3"),))
    assert project.get(key).content == "After 30 days.\n"
    assert list((home.path / "drafts").iterdir()) == []


@pytest.mark.parametrize(
    ("old", "new"), [("30 days", "30 days"), ("\n", "\r\n"), ("/support/", "support")]
)
def test_no_change_opens_no_proposal(sovara, project, types, key, old, new):
    types(old, new)

    assert sovara("lessons edit", key)["proposal_id"] is None
    assert project.status().project.open_proposals == 0


@pytest.mark.parametrize(
    ("old", "new", "afterwards", "cause"),
    [
        ("title: Refunds", "title: a: b", "", "not valid YAML"),
        ("title:", "titel:", "", "'titel'"),
        ("\nid: ", "\nid: x\nsource: ", "", "id can't be changed"),
        ("Refunds\n", "x" * 201 + "\n", "", "the limit is 200"),
        ("30 days", "14 days", "sys.exit(1)", "editor failed"),
    ],
)
def test_a_refusal_keeps_the_text(sovara, project, types, key, old, new, afterwards, cause):
    types(old, new, afterwards)

    error = sovara("lessons edit", key).error

    assert cause in error["message"]
    assert error["draft"] in error["hint"]
    assert new in Path(error["draft"]).read_text()
    assert project.status().project.open_proposals == 0


def test_a_change_published_while_the_editor_is_open_is_not_undone(sovara, project, types, key):
    rival = project.update(key, content="After 60 days.").proposal_id
    types(
        "30 days",
        "14 days",
        f"import sovara_cli; sovara_cli.Client().apply({project.name!r}, {rival!r})",
    )

    outcome = sovara("lessons edit", key)

    assert (outcome.code, outcome.error["code"]) == (3, "stale_revision")
    assert "After 14 days." in Path(outcome.error["draft"]).read_text()


def test_no_editor_opens_without_a_terminal_unless_one_is_named(sovara, key, monkeypatch):
    for name in ("VISUAL", "EDITOR"):
        monkeypatch.delenv(name, raising=False)

    assert sovara("lessons edit", key).error["code"] == "usage"
