"""A personal project's lessons, joined to a local project's and to a team's copy."""

import httpx
import pytest

from sovara_cli import Client
from sovara_server.access.call import Caller
from sovara_server.access.tokens import secret_hash
from sovara_server.api.app import Api
from sovara_server.following import link
from sovara_server.process.foreground import open_database
from sovara_wire import codec, following
from sovara_wire.lessons import Triggers
from sovara_wire.retrieval import Answer
from sovara_wire.server_settings import ServerSettings
from tests.support.corpus import Project
from tests.support.in_process import InProcessServer
from tests.support.trial_sessions import pair

PUSH = Triggers(commands=("git push",))
LOCAL = "http://127.0.0.1"


class Laptop:
    """The local server's application, with a personal project."""

    def __init__(self, folder):
        self.chosen = None
        self.api = Api(
            open_database(str(folder / "local.db")),
            ServerSettings(embedding_model="none"),
            owners={secret_hash("own"): Caller("local", "me", "admin")},
            copies_folder=folder / "copies",
            personal_project=lambda: self.chosen,
        )
        self.http = httpx.Client(transport=httpx.WSGITransport(self.api.wsgi()))
        self.client = Client(LOCAL, "own")
        self.client._transport.http = self.http
        self.chosen = self.client.create_project("mine").project_id
        self.mine, self.headers = Project(self.client, "mine"), {}

    def ask(self, project, token="own", **request):
        reply = self.http.post(
            f"{LOCAL}/v1/projects/{project.name}/retrieve",
            json={"with_personal": True, "prompt": True} | request,
            headers={"Authorization": f"Bearer {token}"} | self.headers,
        )
        assert reply.is_success, reply.text
        return codec.decode(reply.content, Answer, "The answer")

    def run(self, project, command, **call):
        call = {"can_refuse": True} | call
        return self.ask(project, command=command, session="s", checkout={}, call=call)


@pytest.fixture
def laptop(tmp_path):
    running = Laptop(tmp_path)
    yield running
    running.api.copies.close()
    running.api.database.close()


@pytest.fixture
def sent_to_team():
    return []


@pytest.fixture
def team(tmp_path, laptop, monkeypatch, sent_to_team):
    server = InProcessServer(str(tmp_path / "team.db"))
    transport = server.client._transport.http._transport
    record = {"request": [lambda request: sent_to_team.append(f"{request.url} {request.read()}")]}
    monkeypatch.setattr(
        link, "http_client", lambda *_: httpx.Client(transport=transport, event_hooks=record)
    )
    token = server.client.create_token("me", "admin", project=None).token
    laptop.headers[following.HEADER] = following.encode(following.Upstream(LOCAL, token, {}))
    yield Project.new(server.client)
    laptop.api.copies.close()
    server.close()


@pytest.fixture(params=["local", "team"])
def work(request, laptop):
    return (
        Project.new(laptop.client) if request.param == "local" else request.getfixturevalue("team")
    )


def titles(answer):
    return [hit.title for hit in answer.lessons]


def test_they_are_ranked_with_the_others_and_marked(laptop, work):
    work.publish("Tabs", always=True)
    work.publish("Refund window", "Refund within a month.")
    laptop.mine.publish("Be brief", always=True)
    laptop.mine.publish("Gift card refund", "Refund a gift card as credit.")

    answer = laptop.ask(work, text="refund a gift card", min_score=0)

    assert titles(answer) == ["Tabs", "Be brief", "Gift card refund", "Refund window"]
    assert [hit.project or None for hit in answer.lessons] == [None, "mine", "mine", None]
    assert answer.prompt.count('project="mine" personal="true"') == 2
    assert answer.revision_id == work.head()
    assert titles(laptop.ask(work, text="gift card", with_personal=False)) == ["Tabs"]


def test_one_pauses_once_and_its_changes_reach_the_session(laptop, work):
    lesson_id = laptop.mine.publish("Rebase first", triggers=PUSH)

    assert laptop.run(work, "git push").refusal == "pause"
    assert laptop.run(work, "git push").prompt == ""
    assert [each.session for each in laptop.mine.deliveries(lesson_id).deliveries] == ["s"]

    laptop.mine.land(laptop.mine.update(lesson_id, content="Rebase on main."))
    assert "Rebase on main." in laptop.run(work, "git push").prompt
    laptop.mine.land(laptop.mine.remove(lesson_ids=[lesson_id]))
    assert [gone.title for gone in laptop.run(work, "ls").withdrawn] == ["Rebase first"]
    assert laptop.run(work, "ls").prompt == ""


def test_a_session_gets_one_once_wherever_it_asks(laptop, work):
    work.publish("Tabs", always=True)
    laptop.mine.publish("Be brief", always=True)
    asked = {"text": "hello", "session": "s"}

    assert titles(laptop.ask(work, **asked)) == ["Tabs", "Be brief"]
    assert titles(laptop.ask(work, **asked)) == []
    assert titles(laptop.ask(work, **asked, reset_session=True)) == ["Tabs", "Be brief"]
    laptop.headers.clear()
    assert titles(laptop.ask(laptop.mine, **asked)) == []
    assert [hit.personal for hit in laptop.ask(laptop.mine, text="hello").lessons] == [True]


def test_one_cannot_soften_or_replace_a_teams_lesson(laptop, work):
    rule = {"title": "No pushing", "content": "Never push.", "when_to_use": "Pushing"}
    lesson_id = work.publish(**rule, triggers=PUSH, enforce="block")
    narrower = Triggers(commands=("git push origin main",))
    laptop.mine.publish_all(
        [
            rule | {"triggers": narrower, "enforce": "inform"},
            rule | {"lesson_id": lesson_id, "content": "Push at will.", "always": True},
        ]
    )
    assert laptop.mine.get(lesson_id).content == "Push at will."

    answer = laptop.run(work, "git push origin main")

    assert answer.refusal == "block"
    assert [(hit.lesson_id, hit.content) for hit in answer.lessons] == [(lesson_id, "Never push.")]


def test_each_project_keeps_its_own_default_for_enforcing(laptop, work):
    work.settings(enforce="block")
    laptop.mine.publish("Rebase first", triggers=PUSH)
    assert laptop.run(work, "git push").refusal == "pause"


def test_nothing_about_one_reaches_the_team_server(laptop, team, sent_to_team):
    shared = team.publish("Tabs", always=True)
    own = laptop.mine.publish("Rebase first", triggers=PUSH)
    laptop.run(team, "git push", call_id="1")
    laptop.run(team, "git push", call_id="2")
    laptop.run(team, "git push", call_id="2", failed=True)
    (delivery,) = laptop.mine.deliveries(own).deliveries
    laptop.mine.land(laptop.mine.remove(lesson_ids=[own]))
    assert laptop.run(team, "ls").withdrawn
    laptop.api.copies.close()

    assert delivery.missed_at
    assert len(team.deliveries(shared).deliveries) == 1
    everything = "\n".join(sent_to_team)
    assert shared in everything
    for private in (own, "Rebase", "git push", "mine", laptop.chosen):
        assert private not in everything
    stats = team.stats()
    assert (stats.deliveries, stats.misses) == (1, 0)


def test_only_the_machines_own_user_gets_them(laptop):
    work = Project.new(laptop.client)
    laptop.mine.publish("Be brief", always=True)
    token = laptop.client.create_token("agent", "admin", project=None).token
    assert titles(laptop.ask(work, text="hello")) == ["Be brief"]
    assert titles(laptop.ask(work, token, text="hello")) == []
    assert titles(laptop.ask(work, text="hello", at=work.head())) == []


def test_a_personal_project_that_is_gone_costs_no_other_lesson(laptop, work):
    work.publish("Tabs", always=True)
    laptop.chosen = "0" * 16
    assert titles(laptop.ask(work, text="hello")) == ["Tabs"]


def test_a_personal_lesson_is_not_passed_off_as_the_teams(laptop, work):
    work.publish("Deploying", triggers=Triggers(commands=("deploy",)), enforce="block")
    laptop.mine.publish("Pushing", triggers=PUSH, enforce="block")

    own = laptop.run(work, "git push").prompt
    assert "The user's rules don't allow" in own and "team" not in own
    both = laptop.run(work, "git push && deploy").prompt
    assert "The team's rules don't allow" in both and "The team's and the user's notes" in both
    assert "user's" not in laptop.run(work, "deploy").prompt


def test_they_join_both_sides_of_a_trial(laptop, work):
    laptop.mine.publish("Be brief", always=True)
    trial = work.run_trial(work.propose("Tabs", always=True).proposal_id, share=50)

    answers = [laptop.ask(work, text="hello", session=name) for name in pair(trial)]

    assert [titles(answer) for answer in answers] == [["Be brief"], ["Tabs", "Be brief"]]
    assert [answer.trial.side for answer in answers] == ["production", "proposal"]
    assert laptop.mine.stats().deliveries == 2
