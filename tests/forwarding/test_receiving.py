"""The team server trusts a copy no more than it must."""

import pytest
from msgspec.structs import replace

from sovara_server.store import tables
from sovara_server.store.sql import timestamp
from sovara_wire.errors import Invalid
from sovara_wire.forwarding import MOST_IN_A_BATCH, DeliveryKey, Forward, Forwarded


@pytest.fixture
def batch(world):
    """A delivery, its miss and the failure, which the team server has not yet seen."""
    world.ask("s", {"call_id": "1"}, command="push")
    world.ask("s", {"call_id": "2", "failed": True}, command="push", text="Rejected")
    caught = []
    world.forward(lambda batch: caught.append(batch) or Forwarded(batch.batch))
    return caught[0]


def changed(batch, **fields):
    return replace(batch, deliveries=[replace(each, **fields) for each in batch.deliveries])


def test_a_copy_cannot_change_what_another_forwarded(world, batch):
    world.send(batch)
    (sent,) = batch.deliveries
    key = DeliveryKey(lesson_id=sent.lesson_id, session=sent.session, number=sent.number)
    other = replace(changed(batch, withdrawn_at=timestamp()), follower_id="beef", taken_back=[key])
    world.send(other)
    (stored,) = world.on_team.deliveries(sent.lesson_id).deliveries
    assert (stored.user, stored.withdrawn_at) == ("admin", None)

    world.send(Forward(follower_id=batch.follower_id, batch=9, taken_back=[key]))
    assert world.on_team.stats().deliveries == 0


def test_an_unknown_lesson_is_ignored(world, batch):
    world.send(changed(batch, lesson_id="abc"))
    assert world.on_team.stats().deliveries == 0


def test_a_lost_revision_and_a_fast_clock_still_count(world, batch):
    world.send(changed(batch, revision_id="abc", delivered_at="2999-01-01T00:00:00Z"))
    (stored,) = world.on_team.deliveries(world.lesson_ids["push"]).deliveries
    assert stored.revision_id == world.on_team.head()
    assert stored.delivered_at <= timestamp()


def test_a_project_that_keeps_no_outcomes_gets_none(world, batch):
    world.on_team.settings(outcomes=False)
    world.send(batch)
    assert (world.on_team.stats().deliveries, world.on_team.stats().misses) == (1, 0)
    assert world.rows(world.team, tables.outcomes) == []


def test_a_malformed_batch_is_refused_whole(world, batch):
    for malformed in (
        changed(batch, session="a\0b"),
        changed(batch, number=2**63),
        changed(batch, tokens=-1),
        changed(batch, wording=b"short"),
        changed(batch, missed_at="yesterday"),
        replace(batch, failures=batch.failures * (MOST_IN_A_BATCH + 1)),
    ):
        with pytest.raises(Invalid):
            world.send(malformed)
    assert world.on_team.stats().deliveries == 0
