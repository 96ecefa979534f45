from contextlib import closing

import pytest

from sovara_server.store import webhooks
from sovara_server.webhooks.sending import send_waiting
from tests.support.corpus import Project
from tests.support.in_process import InProcessServer
from tests.support.receiver import Receiver


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running


@pytest.fixture(scope="module")
def idle_server(new_database):
    """It sends nothing by itself, so a test needn't wait for a poll or a back-off."""
    with closing(InProcessServer(new_database())) as server:
        yield server


class Hooked:
    """A project with one webhook."""

    def __init__(self, server, url):
        self.database, self.project = server.database, Project.new(server.client)
        self.webhook = self.project.add_webhook(url, public_url="https://sovara.example.com/")

    def send(self):
        """Returns the webhook as `list` then shows it."""
        send_waiting(self.database, self.webhook.webhook_id)
        return self.project.webhooks().webhooks[0]

    def retry(self):
        with self.database.write() as connection:
            webhooks.change(connection, self.webhook.webhook_id, due_at_ms=0)
        return self.send()

    def open(self, *titles):
        return [self.project.create_proposal(title=title).proposal_id for title in titles]


@pytest.fixture
def hooked(idle_server, receiver):
    return Hooked(idle_server, receiver.url)
