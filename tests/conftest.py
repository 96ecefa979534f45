import os
from collections import Counter
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

from sovara_cli import Client
from sovara_cli.client import local_server
from sovara_cli.client.git_branch import CI_VARIABLES
from sovara_server.indexing import model_files
from sovara_server.process import maintenance
from sovara_wire.copies import LIST_COPIES, REMOVE_COPIES, RemoveCopies
from sovara_wire.home import Home
from tests.support import postgres
from tests.support.corpus import Project
from tests.support.in_process import InProcessServer
from tests.support.language_model import ScriptedModel
from tests.support.local_servers import borrowing, without_a_model
from tests.support.servers import Server
from tests.support.terminal import Terminal

pytest_plugins = ["tests.support.planning"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Keeps every test away from the user's own settings and lessons."""
    for name in [name for name in os.environ if name.startswith("SOVARA_")]:
        monkeypatch.delenv(name)
    for name in ("FORCE_COLOR", *CI_VARIABLES):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SOVARA_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    monkeypatch.chdir(tmp_path)
    isolated = Home(tmp_path / "home")
    yield isolated
    if isolated.running_server():
        local_server.stop(isolated)


@pytest.fixture(scope="session")
def cluster():
    if postgres.programs() is None:
        if os.environ.get("CI"):
            pytest.fail("PostgreSQL is not installed")
        pytest.skip("PostgreSQL is not installed, so only SQLite is tested")
    with postgres.Cluster() as running:
        yield running


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def new_database(request, tmp_path_factory):
    """Makes an empty database, and returns its URL. What uses it can run on both kinds."""
    if request.param == "postgresql":
        return request.getfixturevalue("cluster").new_database
    return lambda: f"sqlite:///{tmp_path_factory.mktemp('database')}/sovara.db"


@pytest.fixture(scope="session")
def server(tmp_path_factory, new_database):
    """One server for many tests, each of which has a project of its own."""
    with Server(tmp_path_factory.mktemp("server"), new_database(), cold=True) as running:
        yield running
    assert "Traceback" not in running.log.read_text()
    assert maintenance.check(running.database).problems == []


@pytest.fixture(scope="session")
def model_folder():
    """The default embedding model, downloaded once. Only CI insists on it."""
    name = model_files.DEFAULT_MODEL
    try:
        files = model_files.on_disk(name) or model_files.download(name, lambda *_: None)
    except Exception as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"the embedding model can't be downloaded: {error}")
    return files.tokenizer.parent


@pytest.fixture(scope="session")
def model_server(tmp_path_factory, model_folder, new_database):
    with Server(
        tmp_path_factory.mktemp("model"), new_database(), SOVARA_EMBEDDING_MODEL=""
    ) as running:
        yield running
    assert "Traceback" not in running.log.read_text()


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """A team's server without sockets, on SQLite."""
    with closing(InProcessServer(str(tmp_path_factory.mktemp("team") / "team.db"))) as server:
        yield server


@pytest.fixture
def own_server(tmp_path, new_database):
    """For tests that restart it."""
    with Server(tmp_path, new_database()) as running:
        yield running


@pytest.fixture
def client(server):
    with server.client() as connected:
        yield connected


@pytest.fixture
def project(client):
    return Project.new(client)


@pytest.fixture
def http(server, project):
    """Plain HTTP, with paths relative to the project."""
    with server.http() as connected:
        connected.base_url = f"{server.url}/v1/projects/{project.name}"
        yield connected


@pytest.fixture
def signed_in(server, project):
    """The environment that points the CLI at the project."""
    return {
        "SOVARA_SERVER_URL": server.url,
        "SOVARA_API_KEY": server.token,
        "SOVARA_PROJECT": project.name,
    }


@pytest.fixture
def borrow(home):
    """`borrow(port, token)` makes a running server this test's local server."""
    with borrowing(home) as function:
        yield function


@pytest.fixture(scope="session")
def shared_local_server(tmp_path_factory):
    shared = without_a_model(Home(tmp_path_factory.mktemp("local")))
    yield local_server.ensure_running(shared)
    local_server.stop(shared)
    assert "Traceback" not in shared.log.read_text()


@pytest.fixture
def follower(borrow, shared_local_server):
    """A real local server, for a test that only needs its copies of team projects."""
    borrow(shared_local_server.port, shared_local_server.token)
    yield
    with Client(shared_local_server.url, shared_local_server.token) as local:
        for url in {copy.url for copy in local.call(LIST_COPIES).copies}:
            local.call(REMOVE_COPIES, RemoveCopies(url=url))


@pytest.fixture
def terminal(capsys, monkeypatch):
    """The CLI with nothing configured."""
    return Terminal(capsys, monkeypatch)


@pytest.fixture
def sovara(terminal, signed_in, monkeypatch):
    for name, value in signed_in.items():
        monkeypatch.setenv(name, value)
    return terminal


@pytest.fixture(scope="session")
def scripted_model():
    with ScriptedModel() as running:
        yield running


@pytest.fixture
def language_model(scripted_model):
    scripted_model.reset()
    yield scripted_model
    assert not scripted_model.refusals, "The real service would refuse a request."


@pytest.fixture(scope="session")
def thinking_server(tmp_path_factory, new_database, scripted_model):
    """A server whose language model is the scripted one."""
    folder = tmp_path_factory.mktemp("thinking")
    with Server(folder, new_database(), **scripted_model.environment()) as running:
        yield running
    assert "Traceback" not in running.log.read_text()


@pytest.fixture
def acting(server, project):
    made = Counter()

    def as_role(role):
        """Each is another user."""
        made[role] += 1
        name = role if made[role] == 1 else f"{role}-{made[role]}"
        token = project.client.create_token(name, role, project=project.name).token
        return Project(server.client(token), project.name)

    return as_role
