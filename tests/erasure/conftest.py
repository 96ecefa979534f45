from contextlib import closing

import pytest

from tests.support.corpus import Project
from tests.support.in_process import InProcessServer


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    with closing(InProcessServer(str(tmp_path_factory.mktemp("erasure") / "team.db"))) as server:
        yield server


@pytest.fixture
def ours(team):
    return Project.new(team.client)
