"""Whether an assistant is asked for a lesson, when its hook goes through a local copy."""

import pytest

from sovara_wire.endpoints import DERIVE_TOKEN
from sovara_wire.following import Upstream
from tests.following.conftest import URL, disconnected


def is_asked(machine, project, token=None):
    machine.ask(project, "refund", token=token)
    upstream = Upstream(URL, token or machine.token, {})
    return machine.copies.stop_question(upstream, project.name).ask


@pytest.mark.parametrize(("role", "expected"), [("reader", False), ("proposer", True)])
def test_it_goes_by_the_role_of_the_users_own_token(machine, project, role, expected):
    token = project.client.create_token(role, role, project=project.name).token
    with machine.http_client() as http:
        derived = http.post(URL + DERIVE_TOKEN.path, headers={"Authorization": f"Bearer {token}"})
    assert is_asked(machine, project, token) is expected
    assert is_asked(machine, project, derived.json()["token"]) is expected


def test_the_setting_reaches_the_copy_which_then_asks_the_team_nothing(machine, project):
    assert is_asked(machine, project)
    project.settings(ask_at_stop=False)
    assert not is_asked(machine, project)
    assert not project.stop_question().ask
    assert sum(sent.url.path.endswith("/stop-question") for sent in machine.requests) == 1


def test_nothing_is_asked_while_the_team_server_is_away(machine, project):
    assert is_asked(machine, project)
    machine.network = disconnected
    assert not machine.copies.stop_question(Upstream(URL, machine.token, {}), project.name).ask
