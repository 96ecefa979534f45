import sys
from pathlib import Path

import pytest

from tests.assistants.folders import Folder


@pytest.fixture
def user(tmp_path, monkeypatch):
    """A home folder in which no assistant has settings yet."""
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME"):
        monkeypatch.delenv(name, raising=False)
    return Folder(tmp_path / "user")


@pytest.fixture
def shop(tmp_path, monkeypatch, user):
    folder = tmp_path / "shop"
    (folder / ".git").mkdir(parents=True)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    return Folder(folder)


@pytest.fixture
def signed_in(signed_in, follower, home):
    """Onboarding, the hook and MCP all need a local server for a team's project."""
    return signed_in | {"SOVARA_HOME": str(home.path)}


@pytest.fixture
def as_local(server, project, borrow):
    """The environment in which the hook takes the project's server for its local one.

    With no copy in between, a test needn't wait for a publication or a delivery to travel.
    """
    borrow(server.port, server.token)
    return {"SOVARA_PROJECT": project.name}
