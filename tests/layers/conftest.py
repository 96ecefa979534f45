import pytest

from tests.support.corpus import Project


@pytest.fixture
def parent(client, project):
    """A project that `project` extends."""
    company = Project.new(client)
    project.extend_project(company.name)
    return company
