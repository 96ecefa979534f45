import pytest

from tests.support.corpus import Project


@pytest.fixture
def ours(team):
    return Project.new(team.client)
