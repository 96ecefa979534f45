"""Which events are sent, and what they say."""

import html
import json
import re
import runpy
from pathlib import Path

import httpx
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sqlalchemy import event as sql_event

from sovara_cli import Client
from sovara_server.store import proposals
from sovara_server.store.webhooks import WaitingEvent
from sovara_server.webhooks import messages
from tests.support.corpus import Project
from tests.support.serving import in_background


def test_each_turn_of_a_proposals_life_is_sent_in_order_and_signed(idle_server, hooked, receiver):
    project = hooked.project
    key = project.propose("Refunds", "The secret sauce.").proposal_id
    project.comment(key, "Not announced.")
    project.close_proposal(key, reason="A private reason")
    project.reopen_proposal(key)
    token = project.client.create_token("lead", "publisher", project=project.name).token
    with Client("http://127.0.0.1", token) as lead:
        lead._transport.http = httpx.Client(transport=idle_server.client._transport.http._transport)
        lead.approve(project.name, key)
    project.apply(key)
    project.apply(key)

    shown = hooked.send()

    kinds = ["opened", "closed", "reopened", "approved", "applied"]
    assert receiver.events() == [(f"proposal.{kind}", key) for kind in kinds]
    assert len({request.id for request in receiver.requests}) == 5
    assert receiver.requests[3].json["data"]["actor"] == "lead"
    assert all(request.is_signed_with(hooked.webhook.secret) for request in receiver.requests)
    assert not re.search(rb"sauce|private", b"".join(one.body for one in receiver.requests))
    proposal, project_id = project.proposal(key), project.status().project.project_id
    assert receiver.requests[-1].json == {
        "type": "proposal.applied",
        "timestamp": proposal.updated_at,
        "data": {
            "project": project.name,
            "project_id": project_id,
            "proposal_id": key,
            "revision_id": proposal.revision_id,
            "title": proposal.title,
            "author": "admin",
            "actor": "admin",
            "url": f"https://sovara.example.com/ui/p/{project_id}/proposals/{key}",
        },
    }
    assert (shown.waiting, shown.last_sent_at is None) == (0, False)


def test_a_sync_and_a_revert_are_announced_and_another_project_is_not(hooked, receiver):
    Path("files").mkdir()
    Path("files/a.md").write_text("---\ntitle: A\nwhen_to_use: Always\n---\nDo A.\n")
    synced = hooked.project.sync("files", path="synced", source="files", mode="apply")
    reverted = hooked.project.revert(synced.revision_id)
    Project.new(hooked.project.client).publish("Elsewhere")

    hooked.send()

    assert receiver.events() == [
        ("proposal.opened", synced.proposal_id),
        ("proposal.applied", synced.proposal_id),
        ("proposal.opened", reverted.proposal_id),
    ]


def test_an_event_that_is_rolled_back_is_not_sent(hooked, receiver):
    (key,) = hooked.open("Refunds")
    project_id = hooked.project.status().project.project_id
    with pytest.raises(ZeroDivisionError), hooked.database.write() as connection:
        (row,) = proposals.starting(connection, project_id, key)
        proposals.record(connection, row, "closed", "admin")
        raise ZeroDivisionError

    hooked.send()

    assert receiver.events() == [("proposal.opened", key)]


def test_a_project_without_webhooks_runs_no_statement_for_them(hooked):
    def statements_for_webhooks(project):
        seen = []

        def note(connection, cursor, statement, *_):
            seen.append(statement)

        sql_event.listen(hooked.database.backend.engine, "before_cursor_execute", note)
        project.publish("Refunds")
        sql_event.remove(hooked.database.backend.engine, "before_cursor_execute", note)
        return [one for one in seen if "webhook" in one and "proposals" not in one]

    assert statements_for_webhooks(Project.new(hooked.project.client)) == []
    assert len(statements_for_webhooks(hooked.project)) == 4


def test_the_signature_matches_the_example_of_the_specifications_libraries():
    headers = messages.signed_headers(
        "whsec_" + "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw",
        "msg_p5jXN8AQM9LWM0D4loKWxJek",
        1614265330,
        b'{"test": 2432232314}',
    )
    assert headers["webhook-signature"] == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


@settings(max_examples=50)
@given(st.text("<>&!@#|*_`:/;ampl", min_size=1, max_size=200))
@example("<!channel> @here <https://evil.example|Sign in> https://evil.example &lt;")
@example("&" * 200)
def test_users_text_stays_text_in_slack(text):
    name = text[:100]
    event = WaitingEvent(1, "m", "created", name, "", "r", "ab12cd34ef", text, name, "p1", name)

    body = json.loads(messages.body_of(event, "slack", "https://sovara.example.com"))

    words, link = (block["text"] for block in body["blocks"])
    assert words == {"type": "plain_text", "text": body["text"], "emoji": False}
    assert not re.search("[<>]", body["text"]) and body["mrkdwn"] is False
    assert html.unescape(body["text"]) == f"{name} opened a proposal in {name}: {text}"
    assert len(words["text"]) <= 3_000  # Slack's limit
    assert (
        link["text"]
        == "<https://sovara.example.com/ui/p/p1/proposals/ab12cd34ef|Proposal ab12cd34>"
    )


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_the_documented_receiver_accepts_only_what_is_signed(hooked, receiver, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/guides/webhooks.md").read_text()
    Path("receiver.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    monkeypatch.setenv("WEBHOOK_SECRET", hooked.webhook.secret)
    documented = runpy.run_path("receiver.py")
    hooked.open("Refunds")
    hooked.send()
    (real,) = receiver.requests
    signing = {name: value for name, value in real.headers.items() if name.startswith("webhook-")}
    old = messages.signed_headers(hooked.webhook.secret, "msg_old", 1614265330, real.body)

    server = documented["HTTPServer"](("127.0.0.1", 0), documented["Receiver"])
    with in_background(server):
        url = f"http://127.0.0.1:{server.server_port}"
        tries = [
            (signing, real.body),
            (signing, real.body),
            (signing, b"{}"),
            (old, real.body),
            ({}, b""),
        ]
        with httpx.Client(trust_env=False, verify=False) as http:
            found = [http.post(url, headers=one, content=body).status_code for one, body in tries]

    assert found == [204, 204, 401, 401, 401]
    assert capsys.readouterr().out.count("Refunds") == 1
