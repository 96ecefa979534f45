"""What a copy records reaches the team server once, whatever happens on the way."""

import random
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from sovara_server.corpus.hashes import wording_hash
from sovara_server.deliveries import effectiveness, forwarding, retention
from sovara_server.store import copy_limits, forward_queue, sql, tables
from sovara_wire.errors import Unreachable
from sovara_wire.retrieval import Checkout, Written
from tests.support.corpus import Project


class Clock:
    """Stands still within a step, so that the copy and the direct server record the same times."""

    def __init__(self):
        self.time = datetime.now(UTC) - timedelta(days=1)

    def now(self, _):
        return self.time


def reported(world, server):
    project = Project(server.client, world.project.name)
    current = project.get_many([each.lesson_id for each in project.ls().lessons]).lessons
    listed = world.row(server).ineffective
    # An entry for an earlier wording has no effect.
    ineffective = [
        each.title for each in current if listed.get(each.lesson_id) == wording_hash(each)
    ]
    deliveries = [project.deliveries(key) for key in world.lesson_ids.values()]
    return project.stats(), deliveries, ineffective


class Network:
    """Loses requests and replies, and lets some requests arrive long after they were sent."""

    def __init__(self, world, chance):
        self.world, self.chance, self.held_up = world, chance, []

    def send(self, batch):
        fate = self.chance.choice(["confirmed", "confirmed", "reply lost", "held up"])
        if fate == "confirmed":
            return self.world.send(batch)
        if fate == "reply lost":
            self.world.send(batch)
        self.held_up.append(batch)
        raise Unreachable(fate)

    def release(self):
        self.chance.shuffle(self.held_up)
        while self.held_up:
            self.world.send(self.held_up.pop())


class Agents:
    def __init__(self, world, chance):
        self.world, self.chance, self.requests = world, chance, {name: [] for name in "abc"}

    def act(self, number):
        chance, session = self.chance, self.chance.choice("abc")
        earlier = self.requests[session]
        call = {"request_id": f"r{number}", "call_id": f"c{number}"}
        fields = {"command": chance.choice([*self.world.lesson_ids, "unknown"])}
        if chance.random() < 0.5:
            fields["checkout"] = Checkout()
            call["can_refuse"] = chance.random() < 0.5
        if chance.random() < 0.3:
            call["failed"], fields["text"] = True, "It broke"
        if chance.random() < 0.25:
            call["abandoned"] = earlier[-2:]
        fields["reset_session"] = chance.random() < 0.15
        for _ in range(2 if chance.random() < 0.1 else 1):
            self.world.ask(session, call, **fields)
        earlier.append(call["request_id"])


def publish_something(world, chance, number):
    project, lesson_id = world.project, chance.choice(list(world.lesson_ids.values()))
    if lesson_id not in [each.lesson_id for each in project.ls().lessons]:
        return
    if lesson_id == world.lesson_ids["push"] or chance.random() < 0.6:
        project.land(project.update(lesson_id, content=f"Wording {number}."))
    else:
        project.land(project.remove(lesson_ids=[lesson_id]))
    world.mirror()


@pytest.mark.parametrize("seed", [0, 21, 22, 27])
def test_the_team_server_reports_what_it_would_have_if_asked_directly(world, seed, monkeypatch):
    monkeypatch.setattr(forwarding, "MOST_IN_A_BATCH", 4)
    monkeypatch.setattr(effectiveness, "ENOUGH_DELIVERIES", 1)
    monkeypatch.setattr(sql, "datetime", clock := Clock())
    chance = random.Random(seed)
    agents, network = Agents(world, chance), Network(world, chance)
    for number in range(60):
        clock.time += timedelta(minutes=chance.randrange(4))
        agents.act(number)
        if chance.random() < 0.06:
            publish_something(world, chance, number)
        if chance.random() < 0.4:
            with suppress(Unreachable):
                world.forward(network.send)
        if chance.random() < 0.05:
            world.drain()
            network.release()
            assert reported(world, world.team) == reported(world, world.direct)
    world.drain()
    network.release()

    assert reported(world, world.team) == reported(world, world.direct)
    assert world.on_team.stats().deliveries > world.on_team.stats().misses > 0
    assert world.backlog() == (0, 0)


def test_a_withdrawal_arrives_and_so_does_taking_it_back(world):
    lesson_id = world.lesson_ids["push"]

    def is_withdrawn():
        world.drain()
        (delivery,) = world.on_team.deliveries(lesson_id).deliveries
        return delivery.withdrawn_at is not None

    world.ask("s", command="push")
    world.project.land(world.project.remove(lesson_ids=[lesson_id]))
    world.mirror()
    assert not is_withdrawn()
    world.ask("s", {"request_id": "told"}, command="other")
    assert is_withdrawn()
    world.ask("s", {"abandoned": ["told"], "shown": False}, command="other")
    assert not is_withdrawn()


def test_only_the_team_server_decides_which_lessons_are_ineffective(world):
    for session in map(str, range(effectiveness.ENOUGH_DELIVERIES)):
        world.ask(session, {"call_id": "1"}, command="push")
        world.ask(session, {"call_id": "2", "failed": True}, command="push", text="Rejected")
    world.drain()
    assert list(world.row(world.direct).ineffective) == [world.lesson_ids["push"]]
    assert world.row(world.team).ineffective == world.row(world.direct).ineffective
    assert world.row(world.copy).ineffective == {}

    world.ask("heeded", {"request_id": "unseen"}, command="push")
    world.drain()
    assert world.row(world.team).ineffective == world.row(world.direct).ineffective == {}

    world.ask("heeded", {"abandoned": ["unseen"]}, command="other")
    world.drain()
    assert world.row(world.team).ineffective == world.row(world.direct).ineffective != {}


def test_nothing_that_is_sent_depends_on_a_prompt_a_command_or_written_text(world):
    def sent(session, words):
        asked = {"command": f"push {words}", "files": [words], "written": [Written(text=words)]}
        world.ask(session, {"request_id": "1"}, text=words, task=words, **asked)
        world.ask(session, {"request_id": "2", "failed": True}, text=words, **asked)
        batches = []
        world.forward(lambda batch: batches.append(batch) or world.send(batch))
        (batch,) = msgspec.to_builtins(batches)
        (delivery,), (failure,) = batch["deliveries"], batch["failures"]
        assert words not in str(batch)
        return {*delivery.items(), *failure.items()}

    differing = {name for name, _ in sent("a", "kumquat") ^ sent("b", "papaya")}
    times = {"number", "delivered_at", "missed_at", "at"}
    assert differing - times == {"session", "call_id", "fingerprint"}


def test_a_full_queue_gives_up_its_oldest_entries_and_counts_them(world, monkeypatch):
    monkeypatch.setattr(forward_queue, "MOST_ENTRIES", 3)
    for session in "abcde":
        world.ask(session, command="push")
    assert world.backlog() == (3, 2)

    world.drain()
    arrived = world.on_team.deliveries(world.lesson_ids["push"]).deliveries
    assert ([each.session for each in arrived], world.backlog()) == (["e", "d", "c"], (0, 2))


def test_a_copy_keeps_only_its_newest_records(world, monkeypatch):
    monkeypatch.setattr(copy_limits, "MOST_ROWS", 2)
    for session in "abcd":
        world.ask(session, command="push")
    retention._tidy_copy(world.copy.database, world.row(world.copy))
    assert sorted(row["session"] for row in world.rows(world.copy, tables.deliveries)) == ["c", "d"]


def test_a_copy_whose_count_was_set_back_loses_nothing(world):
    for session in "abc":
        world.ask(session, command="push")
        world.drain()
    with world.copy.database.write() as connection:
        connection.execute(tables.followers.update().values(last_batch=0))
    world.ask("d", command="push")
    world.drain()
    assert world.on_team.stats().deliveries == 4


def test_an_empty_queue_and_a_team_server_send_nothing(world):
    world.project.retrieve(command="push", session="direct")
    assert world.rows(world.direct, tables.forward_queue) == []
    assert world.forward(pytest.fail) is False
