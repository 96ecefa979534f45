"""After any run of changes, a stack answers as one project with the same lessons would.

Which lessons those are is worked out here, from each project's own listing.
"""

import random
from contextlib import suppress

import pytest
from msgspec.structs import replace

from sovara_server.search import answering
from sovara_server.search.index import Index
from sovara_server.search.query import read_query
from sovara_server.search.ranking import Ranking
from sovara_server.search.selection import select
from sovara_wire.edits import ImportedLesson
from sovara_wire.errors import Duplicate, Invalid, MergeConflict, NotFound
from sovara_wire.lessons import Lesson, Triggers
from sovara_wire.projects import Settings
from sovara_wire.retrieval import Retrieve
from tests.support.corpus import Project
from tests.support.in_process import InProcessServer

WORDS = ["refund", "invoice", "deploy", "schema", "token", "backup"]
ASKED = {"files": ["db/a.sql"], "limit": 50, "max_tokens": 8_000, "min_score": 0, "explain": True}


class Team:
    def __init__(self, client, seed):
        self.random = random.Random(seed)
        self.projects = {each.name: each for each in (Project.new(client) for _ in range(4))}
        self.parents = {name: [] for name in self.projects}
        self.own = {name: [] for name in self.projects}
        bottom, left, right, top = self.projects
        for child, parent in ((bottom, left), (bottom, right), (left, top), (right, top)):
            self.extend(child, parent)

    def extend(self, child, parent):
        remove = parent in self.parents[child]
        if parent == child or child in self.ancestors(parent):
            with pytest.raises(Invalid):
                self.projects[child].extend_project(parent)
        else:
            changed = self.projects[child].extend_project(parent, remove=remove)
            self.parents[child] = list(changed.parents)

    def ancestors(self, name):
        found, level = [], self.parents[name]
        while level:
            found += level
            level = [above for each in level for above in self.parents[each]]
        return list(dict.fromkeys(found))

    def effective(self, name):
        layers, found = [name, *self.ancestors(name)], {}
        for layer in layers:
            below = [other for other in layers if layer in self.ancestors(other)]
            hidden = {lesson.overrides for other in below for lesson in self.own[other]}
            for lesson in self.own[layer]:
                if not (self.is_hidden(lesson, hidden - {None}, layers) or lesson.switches_off):
                    marks = {"project": layer} if len(layers) > 1 else {}
                    marks |= {"inherited": True} if layer != name else {}
                    found.setdefault(lesson.lesson_id, replace(lesson, **marks))
        return list(found.values())

    def is_hidden(self, lesson, hidden, layers):
        """It is overridden, or it stands for a lesson that is."""
        if hidden & {lesson.lesson_id, lesson.replaces}:
            return True
        held = (each for layer in layers for each in self.own[layer] if each.replaces)
        older = next((each for each in held if each.lesson_id == lesson.replaces), None)
        return older is not None and self.is_hidden(older, hidden, layers)

    def text(self):
        return " ".join(self.random.sample(WORDS, 3))

    def proposal(self, name):
        project, pick = self.projects[name], self.random.choice
        reachable = [x for each in (name, *self.ancestors(name)) for x in self.own[each]]
        kind = pick(["add", "add", "update", "update", "remove", "revert", "same ID"])
        if kind == "add" or not reachable:
            triggers = Triggers(files=pick([(), (), ("db/*.sql",)]))
            always = pick([False, False, False, True])
            return project.propose(self.text(), self.text(), triggers=triggers, always=always)
        key = pick(reachable).lesson_id
        if kind == "update":
            return project.update(key, content=self.text())
        if kind == "remove":
            return project.remove(lesson_ids=[key])
        if kind == "revert":
            return project.revert(project.head())
        texts = {field: self.text() for field in ("title", "content", "when_to_use")}
        return project.import_lessons([ImportedLesson(lesson_id=key, **texts)])

    def publish(self, name):
        project, text = self.projects[name], self.text()
        with suppress(Duplicate, NotFound, Invalid, MergeConflict):
            if proposal := self.proposal(name).proposal_id:
                previewed = project.preview(proposal, text, **ASKED).lessons
                project.apply(proposal)
                listing = project.ls(recursive=True, with_content=True)
                self.own[name] = [lesson.shown_as(Lesson) for lesson in listing.lessons]
                assert previewed == self.expected(name, text)

    def expected(self, name, text):
        request = Retrieve(text=text, **ASKED)
        ranking = Ranking(Index.of(self.effective(name)), read_query(request, Settings()), None, {})
        return answering.answer(ranking, request, select(ranking, request), "").lessons


@pytest.mark.parametrize("seed", range(2))
def test_a_stack_answers_as_one_project(tmp_path, seed):
    server = InProcessServer(str(tmp_path / "sovara.db"))
    team = Team(server.client, seed)
    names, pick = list(team.projects), team.random.choice

    for _ in range(60):
        if team.random.random() < 0.12:
            team.extend(pick(names), pick(names))
        else:
            team.publish(pick(names))
        # Some indexes catch up on one change, and some on several.
        name, text = pick([names[0], *names]), team.text()
        assert team.projects[name].retrieve(text, **ASKED).lessons == team.expected(name, text)

    held = [lesson for lessons in team.own.values() for lesson in lessons]
    assert any(lesson.overrides for lesson in held)
    server.close()
