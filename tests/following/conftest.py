"""A real team server and real copies in one process, with a clock that a test moves by hand."""

import math

import httpx
import pytest

from sovara_server.access.tokens import issue_admin
from sovara_server.following import link
from sovara_server.following.copies import Copies
from sovara_server.following.follower import Pace
from sovara_server.indexing.embedding_model import Model
from sovara_wire.following import Upstream
from sovara_wire.retrieval import Retrieve
from tests.support.corpus import Project

URL = "https://team.example"
DAY = 86_400
POLL_SECONDS = 100


class Machine:
    """A user's machine. `network` takes a request and the way to the server, and answers it."""

    def __init__(self, folder, team, model="none"):
        self.folder, self.team, self.model = folder, team, Model(model)
        self.token = issue_admin(team.database, "user")
        self.now = 1_800_000_000.0
        self.network = connected
        self.requests = []
        self.pace = Pace(POLL_SECONDS, math.inf, check_seconds=20, clock=lambda: self.now)
        self.copies = Copies(folder, self.model, self.pace)

    def http_client(self, *_):
        def carry(request):
            self.requests.append(request)
            server = self.team.client._transport.http._transport
            return self.network(request, server.handle_request)

        return httpx.Client(transport=httpx.MockTransport(carry))

    def restart(self, **pace):
        self.copies.close()
        self.copies = Copies(self.folder, self.model, self.pace._replace(**pace))

    def ask(self, project, text=None, *, token=None, after=POLL_SECONDS + 2, **request):
        """By default so long after the last request that the copy is checked first."""
        self.now += after
        upstream = Upstream(URL, token or self.token, {})
        return self.copies.retrieve(upstream, project.name, Retrieve(text=text, **request))

    def titles(self, *arguments, **options):
        return [hit.title for hit in self.ask(*arguments, **options).lessons]

    def stored_bytes(self):
        return b"".join(path.read_bytes() for path in self.folder.rglob("*") if path.is_file())


def connected(request, send):
    return send(request)


def disconnected(request, send):
    raise httpx.ConnectError("Connection refused")


@pytest.fixture
def project(team):
    return Project.new(team.client)


@pytest.fixture
def new_machine(tmp_path, monkeypatch):
    made = []

    def make(team, model="none"):
        made.append(Machine(tmp_path / f"machine-{len(made)}" / "copies", team, model))
        monkeypatch.setattr(link, "http_client", made[-1].http_client)
        return made[-1]

    yield make
    for machine in made:
        machine.copies.close()


@pytest.fixture
def machine(new_machine, team):
    return new_machine(team)
