"""Real servers, which send by themselves."""

from contextlib import closing

import pytest

from sovara_cli import Client
from sovara_server.store import webhooks
from sovara_server.store.database import Database
from tests.support.corpus import Project
from tests.support.receiver import Receiver
from tests.support.servers import wait_until
from tests.web.visitors import Visitor


def test_a_hanging_receiver_delays_nothing_and_a_kill_loses_nothing(own_server, receiver):
    with Receiver() as hanging, own_server.client() as client:
        hanging.answer = hanging.hang
        project = Project.new(client)
        stuck = project.add_webhook(hanging.url)
        project.add_webhook(receiver.url)
        key = project.propose("Refunds").proposal_id
        both = [("proposal.opened", key), ("proposal.applied", key)]
        wait_until(lambda: hanging.requests)

        project.apply(key)
        wait_until(lambda: receiver.events() == both)

        # The first request is still held: it has been neither answered nor given up on.
        shown = {one.webhook_id: one for one in project.webhooks().webhooks}[stuck.webhook_id]
        assert (len(hanging.requests), shown.waiting, shown.failures) == (1, 2, 0)

        own_server.kill()
        hanging.released.set()
        # The soak waits for dead servers' leases to lapse. This test has no time to.
        with closing(Database(own_server.database)) as database, database.write() as connection:
            webhooks.change(connection, stuck.webhook_id, due_at_ms=0)
        own_server.start()
        wait_until(lambda: len(hanging.requests) == 3)

    assert hanging.events() == [both[0], *both]
    assert hanging.requests[0].id == hanging.requests[1].id
    assert "hush" not in own_server.log.read_text()


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_the_commands_show_failures_but_never_the_url(sovara, server, project, receiver):
    receiver.answer = lambda _: (404, {"Retry-After": "600"})
    said = sovara.text("webhooks add - --format slack", stdin=f"\ufeff{receiver.url}\r\n")
    assert f"Links start with {server.url};" in said
    project.propose("Refunds")
    wait_until(lambda: project.webhooks().webhooks[0].failures)

    said += sovara.text("webhooks list")
    assert "has failed 1 time in a row: HTTP 404." in said
    said += sovara.text("webhooks rm", sovara("webhooks list")["webhooks"][0]["webhook_id"][:8])
    assert "with 1 unsent event." in said
    assert "hush" not in said + server.log.read_text()
    assert sovara.text("webhooks list") == "No webhooks.\n"

    link = receiver.requests[0].json["blocks"][1]["text"]["text"][1:].partition("|")[0]
    with Visitor() as browser:
        browser.enter(project.sign_in_link().url)
        assert "Refunds" in browser.get(link).text


def test_the_local_server_sends_too_but_gives_no_link(shared_local_server, borrow, receiver):
    borrow(shared_local_server.port, shared_local_server.token)
    with Client() as client:
        project = Project.new(client)
        project.add_webhook(receiver.url)
        project.create_proposal()

    (request,) = wait_until(lambda: receiver.requests)

    assert (request.json["data"]["title"], request.json["data"]["url"]) == ("Untitled", None)
