"""When a copy is deleted, when it is not, and what the caller is told."""

import httpx
import pytest

from sovara_wire.errors import CopyExpired, NotFound, NotSignedIn, ProjectArchived, Unreachable
from tests.following.conftest import DAY, URL, connected, disconnected
from tests.support.corpus import Project


@pytest.fixture(autouse=True)
def refunds(project):
    return project.publish("Refunds")


def reader(project):
    return project.client.create_token("agent", "reader", project=project.name)


def test_it_lasts_as_long_as_the_project_says(machine, project):
    machine.ask(project, "refunds")
    machine.network = disconnected
    answer = machine.ask(project, "refunds", after=7 * DAY - 1)
    assert (len(answer.lessons), answer.out_of_touch_seconds) == (1, 7 * DAY - 1)
    with pytest.raises(CopyExpired, match=f"deleted because {URL} had not been .* over 7 days"):
        machine.ask(project, "refunds", after=2)
    assert b"Refunds" not in machine.stored_bytes()

    machine.network = connected
    project.settings(copy_days=1)
    assert machine.titles(project, "refunds") == ["Refunds"]
    machine.network = disconnected
    machine.now += DAY + 1
    machine.restart()
    assert b"Refunds" not in machine.stored_bytes(), "with no request"
    assert "over 1 day" in machine.copies.status()[0].last_error
    with pytest.raises(CopyExpired, match="over 1 day"):
        machine.ask(project, "refunds")


def test_a_poll_that_brings_nothing_renews_it_and_a_sweep_ends_it(machine, project):
    machine.ask(project, "refunds")
    machine.ask(project, "refunds", after=6 * DAY)
    machine.network = disconnected
    machine.restart()
    assert machine.titles(project, "refunds", after=6 * DAY) == ["Refunds"]
    machine.now += 2 * DAY
    machine.copies.sweep()
    assert b"Refunds" not in machine.stored_bytes()


def test_a_revoked_token_deletes_it_and_another_token_brings_it_back(machine, project):
    token = reader(project)
    machine.ask(project, "refunds", token=token.token)
    project.client.revoke_token(token.token_id)
    for network in (connected, connected, disconnected):
        machine.network = network
        with pytest.raises(NotSignedIn, match=r"local copy of .* was deleted") as refused:
            machine.ask(project, "refunds", token=token.token)
        assert refused.value.details["copy_deleted"]
        assert b"Refunds" not in machine.stored_bytes()
    machine.network = connected
    assert machine.titles(project, "refunds", token=reader(project).token, after=0) == ["Refunds"]


def test_one_callers_wrong_token_costs_the_others_nothing(machine, project):
    assert machine.titles(project, "refunds", session="s") == ["Refunds"]
    elsewhere = reader(Project.new(project.client)).token
    for token, error in (("sovara_wrong", NotSignedIn), (elsewhere, NotFound)):
        with pytest.raises(error) as refused:
            machine.ask(project, "refunds", token=token, after=0)
        assert "deleted" not in refused.value.message
    assert machine.titles(project, "refunds", session="s") == [], "the session is remembered"


def test_archiving_deletes_it(machine, project):
    machine.ask(project, "refunds")
    project.archive_project()
    with pytest.raises(ProjectArchived):
        machine.ask(project, "refunds")
    assert b"Refunds" not in machine.stored_bytes()


def test_only_sovara_itself_can_refuse_it(machine, project):
    machine.ask(project, "refunds")
    no_route = {"code": "not_found", "message": "There is no such route.", "hint": None}
    replies = [httpx.Response(status, html="<p>No.</p>") for status in (200, 302, 401, 403, 404)]
    replies += [
        httpx.Response(401, json={"error": {"code": "not_signed_in", "message": "A gateway."}}),
        httpx.Response(200, json={"position": "elsewhere"}),
        httpx.Response(404, json={"error": no_route}),
    ]
    for reply in replies:
        machine.network = lambda *_, reply=reply: reply
        answer = machine.ask(project, "refunds")
        assert len(answer.lessons) == 1
        assert answer.out_of_touch_seconds > 0
    with pytest.raises(Unreachable) as failed:
        machine.ask(Project(None, "another"), "refunds")
    assert failed.value.hint == "Upgrade the team server."


def test_a_copy_that_is_removed_during_a_fetch_stays_removed(machine, project):
    def network(request, send):
        (follower,) = machine.copies._followers.values()
        follower.forget()
        return send(request)

    machine.network = network
    with pytest.raises(Unreachable):
        machine.ask(project, "refunds")
    machine.copies.close()
    assert machine.stored_bytes() == b""
