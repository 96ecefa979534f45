import pytest

from tests.support.corpus import Project


@pytest.fixture
def user(server, project):
    """`user("lead")` is the project as that user sees it, with a new token."""
    clients = []

    def signed_in(name, role="publisher", *, everywhere=False):
        holds_in = None if everywhere else project.name
        token = project.client.create_token(name, role, project=holds_in).token
        clients.append(server.client(token))
        return Project(clients[-1], project.name)

    yield signed_in
    for client in clients:
        client.close()


@pytest.fixture
def author(user):
    return user("author")


@pytest.fixture
def lead(user):
    return user("finance-lead")


@pytest.fixture
def refunds(project, lead):
    """A lesson in shop/billing/, which needs one approval from finance-lead."""
    lesson_id = project.publish(
        "Refunds", "Within 30 days.\n\nAsk why.\n\nBy card.", path="shop/billing"
    )
    project.protect("shop/billing", approvers=["finance-lead"])
    return lesson_id
