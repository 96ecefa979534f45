"""The caps of `learned/` hold whoever writes there."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from sovara_server.corpus.overlay import LessonEdit, Overlay
from sovara_server.proposals.learned_caps import require_within_caps
from sovara_wire.errors import Invalid
from sovara_wire.lessons import Lesson
from sovara_wire.projects import Settings
from tests.support.corpus import numbered
from tests.support.refusals import nothing_saved
from tests.support.runs import failed_run

on_sqlite = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
LONG = "Be brief. " * 90
RULE = Lesson(lesson_id="a", title="A", content="Be brief.", when_to_use="Always", path="learned/")


@on_sqlite
def test_no_producer_writes_past_a_cap(project, tmp_path):
    inside = project.publish("Inside", path="learned")
    outside = project.publish("Outside", LONG, path="notes")
    trace = failed_run(project)
    Path(tmp_path, "kb").mkdir()
    Path(tmp_path, "kb/a.md").write_text(f"---\ntitle: Synced\nwhen_to_use: Always\n---\n{LONG}")
    adding = [
        lambda: project.propose("New", LONG, path="learned/deeper"),
        lambda: project.teach(trace, "1", content=LONG, path="learned"),
        lambda: project.move(lesson_ids=[outside], to="learned"),
        lambda: project.move(path="notes", to="learned/notes"),
        lambda: project.copy(lesson_ids=[outside], to="learned"),
        lambda: project.publish_all(numbered(1, content=LONG, path="learned")),
        lambda: project.sync(tmp_path / "kb", path="learned", source="kb"),
    ]

    with nothing_saved(project):
        for produce in [*adding, lambda: project.update(inside, content=LONG)]:
            with pytest.raises(Invalid, match="may have 400"):
                produce()


@on_sqlite
def test_proposals_that_each_fit_cannot_both_be_applied(project):
    project.settings(learned_rules=1)
    first, second = (project.propose(title, path="learned") for title in ("One", "Two"))
    with pytest.raises(Invalid, match="would have 2 rules"):
        project.propose("Three", path="learned", proposal=first.proposal_id)
    project.land(first)

    with nothing_saved(project):
        for finish in (project.apply, project.resolve):
            with pytest.raises(Invalid, match="would have 2 rules"):
                finish(second.proposal_id)

    project.land(project.remove(lesson_ids=[first.lesson_id]))
    project.land(second)
    assert project.tree() == ["learned/", "learned/Two"]


@on_sqlite
def test_a_folder_over_its_caps_can_shrink_and_not_grow_back(project):
    one, two, _ = (project.publish(title, title * 300, path="learned") for title in "abc")
    project.settings(learned_rules=1, learned_characters=100)

    project.land(project.update(one, title="Renamed", path="learned/kept"))
    shortened = project.land(project.update(one, content="a" * 200))
    removed = project.land(project.remove(lesson_ids=[two]))

    for revision in (shortened, removed):
        with pytest.raises(Invalid, match="learned_characters"):
            project.revert(revision)


class Folder:
    def __init__(self, *rules):
        self.rules, self.queries = list(rules), 0

    def lessons_under(self, path):
        self.queries += 1
        return self.rules


def test_a_change_elsewhere_reads_nothing():
    folder = Folder(RULE)
    edits = {"a": LessonEdit(RULE, None), "b": LessonEdit(None, replace(RULE, path="learned-by/"))}

    require_within_caps(folder, Overlay(edits), Settings(learned_rules=0))

    assert folder.queries == 0


def test_an_expired_rule_counts_again_once_it_is_renewed():
    expired = replace(RULE, lesson_id="b", expires_at="2020-01-01")
    renewal = Overlay({"b": LessonEdit(expired, replace(expired, expires_at=None))})
    settings = Settings(learned_rules=1)

    require_within_caps(Folder(expired), Overlay({"a": LessonEdit(None, RULE)}), settings)
    with pytest.raises(Invalid, match="would have 2 rules"):
        require_within_caps(Folder(RULE, expired), renewal, settings)


def test_reflected_rules_keep_fitting_their_budget():
    rules = [
        replace(RULE, lesson_id=str(n), origin="reflected", content="é" * 400) for n in range(30)
    ]

    with pytest.raises(Invalid, match="5,000 tokens"):
        added = Overlay({rule.lesson_id: LessonEdit(None, rule) for rule in rules[15:]})
        require_within_caps(Folder(*rules[:15]), added, Settings())
