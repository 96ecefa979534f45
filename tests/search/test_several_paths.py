"""Several folders are searched together."""

import pytest

from sovara_server.search.index import Index
from sovara_wire.lessons import Triggers
from tests.assistants.test_mcp import call
from tests.search.test_pure_search import lesson, search, titles

INDEX = Index.of(
    [
        lesson(1, "General", "Explain the refund and the shipping rules.", path="general/"),
        lesson(2, "Acme refund", "A refund takes a day.", path="customers/acme/"),
        lesson(3, "Other refund", "A refund takes a week.", path="customers/acme2/"),
        lesson(4, "Other tone", "Be formal.", path="customers/acme2/", always=True),
        lesson(5, "Other word", "Ask.", path="x/", triggers=Triggers(keywords=("refund",))),
    ]
)


@pytest.mark.parametrize(
    "folders",
    [
        {"paths": ["general", "customers/acme"]},
        {"paths": ["/customers/acme/", "general", "general/"]},
        {"path": "general", "paths": ["customers\\acme"]},
    ],
)
def test_they_share_one_ranking_and_one_limit(folders):
    assert titles(INDEX, text="refund", min_score=0, **folders) == ["Acme refund", "General"]
    assert titles(INDEX, text="refund", min_score=0, limit=1, **folders) == ["Acme refund"]


def test_an_empty_folder_is_named_and_why_not_names_them_all():
    found = search(INDEX, text="refund", paths=["general", "typo"], why_not="3")

    assert found.notices == ["There is no lesson under typo/."]
    assert found.why_not.message == "It is in customers/acme2/, outside general/ and typo/."


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_the_commands_and_mcp_take_them(sovara, project):
    for name in "ab":
        project.publish(f"Rule {name}", path=name, always=True)
    proposal = project.propose("Rule c", path="c", always=True).proposal_id

    def folders(command):
        return [hit["path"] for hit in sovara(command)["lessons"]]

    assert folders("lessons retrieve -p a --path b") == ["a/", "b/"]
    assert folders(f"lessons proposals preview {proposal} -p a -p c") == ["a/", "c/"]
    by_mcp = call(sovara, "preview_proposal", proposal=proposal, text="x", paths=["a", "c"])
    assert [name for name in "abc" if f"Rule {name}" in by_mcp] == ["a", "c"]
