from contextlib import closing

import pytest

from sovara_wire.lessons import Triggers
from tests.forwarding.world import World
from tests.support.in_process import InProcessServer


@pytest.fixture(scope="session")
def direct_and_copy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forwarding")
    with (
        closing(InProcessServer(str(folder / "direct.db"))) as direct,
        closing(InProcessServer(str(folder / "copy.db"))) as copy,
    ):
        yield direct, copy


@pytest.fixture(scope="session")
def team(new_database):
    with closing(InProcessServer(new_database())) as server:
        yield server


@pytest.fixture
def world(direct_and_copy, team):
    """It has a lesson for each of the commands `push`, `build` and `deploy`."""
    direct, copy = direct_and_copy
    made = World(direct, team, copy)
    made.project.publish_all(
        {
            "title": command,
            "content": f"Take care to {command} well.",
            "when_to_use": f"To {command}",
            "triggers": Triggers(commands=(command,)),
        }
        for command in ("push", "build", "deploy")
    )
    made.lesson_ids = {each.title: each.lesson_id for each in made.project.ls().lessons}
    made.mirror()
    return made
