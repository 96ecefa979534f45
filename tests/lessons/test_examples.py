"""A lesson's examples: editing them, and keeping them from agents."""

from pathlib import Path

import pytest

from sovara_server.layers.overriding import inherited_hash
from sovara_wire.errors import Invalid, NotFound, SecretFound
from sovara_wire.tightening import Rule
from tests.assistants.test_mcp import call
from tests.support.corpus import Project
from tests.support.repository import Repository

pytestmark = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


def examples(project, saved):
    found = project.ls(recursive=True, proposal=saved.proposal_id).lessons
    return sorted(lesson.examples for lesson in found)


def test_an_update_adds_and_removes_them_and_each_is_kept_on_one_line(sovara, project):
    key = project.publish("Refunds", examples=("money back", "wrong size"))

    flags = "--example", " It came\r\nbroken ", "--example", "money  back"
    saved = sovara("lessons update", key, *flags, "--remove-example", "wrong\nsize")

    found = project.get(key, proposal=saved["proposal_id"])
    assert found.examples == ("money back", "It came broken")
    with pytest.raises(NotFound, match="no example"):
        project.update(key, remove_examples=("never there",))


def test_what_is_too_much_or_secret_is_refused(project):
    key = project.publish("Refunds", examples=(*map(str, range(19)), "x" * 500))

    with pytest.raises(Invalid, match="21 examples"):
        project.update(key, examples=("one more",))
    with pytest.raises(Invalid, match="501"):
        project.propose("Long", examples=("x" * 501,))
    with pytest.raises(SecretFound, match="examples"):
        project.propose("Card", examples=("Refund my card 4532 0151 1283 0366",))


def test_agents_never_get_them_and_a_change_to_them_delivers_nothing_again(sovara, project):
    key = project.publish("Refunds", examples=("refunds for a kumquat",))

    assert project.titles("refunds", session="one") == ["Refunds"]
    prompt = sovara.text("lessons retrieve refunds --format prompt")
    for reply in (
        sovara.text("lessons retrieve refunds --json"),
        prompt,
        call(sovara, "retrieve_lessons", text="refunds"),
    ):
        assert "Refunds" in reply
        assert "kumquat" not in reply

    project.land(project.update(key, examples=("refunds for a lychee",)))
    assert project.titles("refunds for a lychee", session="one") == []
    assert project.titles("refunds for a lychee", session="two") == ["Refunds"]


def test_a_merge_a_copy_and_a_replacement_keep_them(project, client):
    keeper = project.publish("Refunds", examples=("a", "b"))
    loser = project.publish("Returns", examples=("b", "c"))
    child = Project.new(client)
    child.extend_project(project.name)

    assert examples(project, project.merge(loser, keeper)) == [("a", "b", "c")]
    assert examples(project, project.copy(lesson_ids=[loser], to="old")).count(("b", "c")) == 2
    assert examples(child, child.update(keeper, examples=("d",))) == [("a", "b", "d")]
    before = inherited_hash(project.get(keeper))
    project.land(project.update(keeper, examples=("e",)))
    assert inherited_hash(project.get(keeper)) == before


def test_a_split_gives_a_rule_its_own_and_a_whole_lesson_more(project):
    key = project.publish("Habits", content="- Be kind.\n- Be brief.\n", examples=("old",))
    rule = {"lesson_id": key, "title": "Kind", "when_to_use": "Replying", "examples": ("new",)}

    assert examples(project, project.split([Rule(**rule, lines=1)])) == [("new",), ("old",)]
    assert examples(project, project.split([Rule(**rule)])) == [("old", "new")]


@pytest.mark.parametrize("in_repository", [True, False])
def test_they_outlast_a_change_to_the_rule_file(sovara, project, in_repository):
    def imported(tool):
        Path("AGENTS.md").write_text(f"## Tools\nUse {tool} to install packages.\n")
        project.apply(sovara("lessons import AGENTS.md")["proposal_id"])
        (lesson,) = project.ls(recursive=True).lessons
        return lesson.lesson_id

    if in_repository:
        Repository.new(Path())
    key = imported("npm")
    project.land(project.update(key, examples=("add lodash",)))
    assert not project.get(key).differs_from_file

    found = project.get(imported("pnpm"))
    assert ("pnpm" in found.content, found.examples) == (True, ("add lodash",))
