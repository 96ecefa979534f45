"""Whatever happened before, a copy answers exactly as the team server does at its revision."""

import random
from contextlib import closing, suppress

import httpx
import pytest
from msgspec import UNSET

from sovara_server.following import feed
from sovara_server.indexing.embedder import Embedder
from sovara_server.process import maintenance
from sovara_wire.endpoints import RETRIEVE
from sovara_wire.errors import Invalid, MergeConflict
from sovara_wire.lessons import Triggers
from sovara_wire.retrieval import Retrieve
from tests.following.conftest import connected, disconnected
from tests.support.corpus import Project, numbered
from tests.support.in_process import InProcessServer

WORDS = "refund invoice deploy migrate cache token retry queue schema backup".split()  # noqa: SIM905
QUESTIONS = [
    {"text": " ".join(WORDS), "min_score": 0, "limit": 100, "max_tokens": 50_000, "explain": True},
    {"text": "retry the refund", "prompt": True},
    {"files": ["cache/main.py"], "command": "deploy now", "prompt": True},
]


class History:
    """Random events in the life of a project, its parent, their server and one follower."""

    def __init__(self, seed, folder, machine):
        self.random, self.folder, self.machine = random.Random(seed), folder, machine
        self.team = machine.team
        self.child, self.parent = Project.new(self.team.client), Project.new(self.team.client)
        self.child.extend_project(self.parent.name)
        self.is_layered, self.backup, self.steps = True, None, 0
        for _ in range(8):
            self.publish()

    def text(self, words):
        return " ".join(self.random.choices(WORDS, k=words))

    def either(self):
        return self.random.choice([self.child, self.parent])

    def publish(self):
        word = self.random.choice(WORDS)
        self.either().publish(
            self.text(3),
            self.text(self.random.choice([6, 6, 6, 300])),
            triggers=self.random.choice(
                [Triggers(), Triggers(files=(f"{word}/**",)), Triggers(commands=(word,))]
            ),
            always=self.random.random() < 0.1,
        )

    def edit(self):
        """The child's edit of an inherited lesson replaces it, or switches it off."""
        project = self.either()
        if hits := project.retrieve(**QUESTIONS[0]).lessons:
            key = self.random.choice(hits).lesson_id
            if self.random.random() < 0.5:
                project.land(project.update(key, content=f"{self.text(6)} {self.steps}"))
            else:
                project.land(project.remove(lesson_ids=[key]))

    def revert(self):
        project = self.either()
        with suppress(MergeConflict, Invalid):
            if (saved := project.revert(project.head())).proposal_id:
                project.land(saved)

    def change_settings(self):
        self.child.settings(limit=self.random.randint(1, 5))

    def change_parents(self):
        self.child.extend_project(self.parent.name, remove=self.is_layered)
        self.is_layered = not self.is_layered

    def restart(self):
        self.machine.restart()

    def back_up(self):
        self.backup = self.folder / f"{self.steps}.backup", self.is_layered
        maintenance.back_up(self.team.location, self.backup[0])

    def restore(self):
        file, self.is_layered = self.backup
        self.team.location = str(self.folder / f"{self.steps}.db")
        maintenance.restore(self.team.location, file)
        self.team.restart()
        self.publish()  # It takes a number that a lost revision had.

    def step(self, event=None):
        self.steps += 1
        usual = [self.publish, self.edit] * 3 + [self.revert, self.change_settings]
        (event or self.random.choice(usual))()

    def flaky(self, request, send):
        if self.random.random() < 0.5:
            raise httpx.ReadError("Connection reset")
        return send(request)

    def busy(self, request, send):
        """Publications fall between the pages of one fetch."""
        if "cursor" in request.url.params and self.random.random() < 0.4:
            self.step()
        return send(request)

    def teams_answers(self):
        client, name = self.team.client, self.child.name
        return [client.call(RETRIEVE, Retrieve(**each), project=name) for each in QUESTIONS]

    def copys_answers(self):
        first = self.machine.ask(self.child, **QUESTIONS[0])
        return [first, *(self.machine.ask(self.child, after=0, **each) for each in QUESTIONS[1:])]


def live_through(history, rounds):
    machine, chance = history.machine, history.random
    history.step(history.back_up)
    rare = [history.restart] * 3 + [history.change_parents] * 2 + [history.restore]
    events = chance.sample(rare + [None] * (rounds - len(rare)), rounds)
    machine.network, last = history.busy, None
    for event in events:
        for _ in range(chance.choice([0, 1, 1, 2, 5])):
            history.step()
        history.step(event)
        answers = history.copys_answers()
        if answers[0].out_of_touch_seconds is UNSET:
            last = history.teams_answers()
        else:
            for answer in answers:
                answer.out_of_touch_seconds = UNSET
                assert "local copy" in answer.notices.pop()
        assert answers == last
        networks = [connected, history.busy, history.busy, history.flaky, disconnected]
        machine.network = chance.choice(networks)
    machine.network = connected
    assert history.copys_answers() == history.teams_answers()


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(feed, "PAGE_LESSONS", 3)
    monkeypatch.setattr(feed, "PAGE_CHARACTERS", 2_500)


@pytest.mark.parametrize("seed", range(2))
def test_the_copy_answers_as_the_team_server_does(seed, tmp_path, new_machine):
    with closing(InProcessServer(str(tmp_path / "team.db"))) as team:
        live_through(History(seed, tmp_path, new_machine(team)), rounds=14)


def test_it_does_so_with_vectors_too(tmp_path, new_machine, model_folder, monkeypatch):
    with closing(InProcessServer(str(tmp_path / "team.db"), str(model_folder))) as team:
        machine = new_machine(team, str(model_folder))
        history = History(2, tmp_path, machine)
        assert not history.teams_answers()[0].keywords_only

        embedder, embedded = machine.model.embedder(), []
        monkeypatch.setattr(
            embedder, "embed", lambda text: embedded.append(text) or Embedder.embed(embedder, text)
        )
        assert history.copys_answers() == history.teams_answers()
        assert embedded
        assert not [text for text in embedded if "comes up" in text], "the feed brought them"

        live_through(history, rounds=7)


@pytest.mark.parametrize("edit", ["create and remove", "change and revert"])
def test_what_is_undone_between_two_pages_leaves_no_trace(machine, project, edit):
    project.publish_all(numbered(12))
    last = max(lesson.lesson_id for lesson in project.ls().lessons)

    def network(request, send):
        if len(machine.requests) % 2:
            return send(request)
        if edit == "create and remove":
            project.publish("Brief rule")
        else:
            project.land(project.update(last, title="Brief rule"))
        response = send(request)
        response.read()
        project.land(project.revert(project.head()))
        return response

    machine.network = network
    machine.ask(project, "rule")
    assert len(machine.requests) >= 4
    machine.network = connected
    titles = machine.titles(project, "rule", limit=50, min_score=0)
    assert sorted(titles) == sorted(lesson["title"] for lesson in numbered(12))
    assert machine.copies.status()[0].lessons == 12
