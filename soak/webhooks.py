"""A webhook whose receiver sometimes fails, and the check that it heard of everything."""

import time
from collections import Counter, defaultdict
from contextlib import closing, contextmanager
from itertools import count
from typing import NamedTuple

from soak.checker import Fault
from soak.final_state import connect
from soak.journal import ANSWERED, PATIENCE_SECONDS
from tests.support.receiver import Receiver

_FAILS_ONE_IN = 500
_APPROVED = "proposal.approved"


class Message(NamedTuple):
    message_id: str
    kind: str
    proposal_id: str
    is_signed: bool


class Announced(NamedTuple):
    """`messages` are those that the receiver accepted, in the order in which they came."""

    messages: list
    proposal_ids: list


@contextmanager
def listening(deployment, project):
    """Yields a function that waits for the outbox to empty, and returns what was announced."""
    accepted, numbers = [], count()

    def answer(request):
        if next(numbers) % _FAILS_ONE_IN == 0:
            return 503
        event, is_signed = request.json, request.is_signed_with(webhook.secret)
        accepted.append(Message(request.id, event["type"], event["data"]["proposal_id"], is_signed))
        return 204

    def announced():
        heard, deadline = len(accepted), time.monotonic() + PATIENCE_SECONDS
        with closing(connect(deployment.database)) as database:
            while time.monotonic() < deadline:
                if not database.execute("SELECT 1 FROM webhook_outbox LIMIT 1").fetchall():
                    break
                # A long backlog may take any time, for as long as it shrinks.
                if len(accepted) > heard:
                    heard, deadline = len(accepted), time.monotonic() + PATIENCE_SECONDS
                time.sleep(0.05)
            stored = database.execute("SELECT proposal_id FROM proposals").fetchall()
        return Announced(list(accepted), [proposal_id for (proposal_id,) in stored])

    with Receiver(answer) as receiver:
        with deployment.servers[0].client() as client:
            webhook = client.add_webhook(project, receiver.url)
        yield announced


def check_announced(journal, final, announced):
    """Each event arrived, under one ID of its own, and nothing arrived that didn't happen."""
    happened = {("proposal.opened", key) for key in announced.proposal_ids}
    happened |= {("proposal.applied", key) for key in final.applied}
    happened |= {(_APPROVED, approval.proposal_id) for approval in journal.approvals}
    ids, events = defaultdict(set), defaultdict(set)
    for message in announced.messages:
        event = (message.kind, message.proposal_id)
        if not message.is_signed:
            yield Fault("wrong event", f"{event} has a wrong signature")
        if event not in happened:
            yield Fault("wrong event", f"{event} was sent, but never happened")
        if message.kind == "proposal.applied" and ("proposal.opened", event[1]) not in ids:
            yield Fault("event out of order", f"{event} came before the proposal was opened")
        ids[event].add(message.message_id)
        events[message.message_id].add(event)

    # A proposal is approved several times, and an approval that was cut off may have counted.
    asked = Counter(each.proposal_id for each in journal.approvals)
    given = Counter(each.proposal_id for each in journal.approvals if each.outcome == ANSWERED)
    for event in happened:
        kind, key = event
        least, most = (given[key], asked[key]) if kind == _APPROVED else (1, 1)
        if len(ids[event]) < least:
            yield Fault("lost event", f"{event} never reached the webhook")
        if len(ids[event]) > most:
            yield Fault("wrong event", f"{event} has more IDs than it happened times")
    if any(len(group) > 1 for group in events.values()):
        yield Fault("wrong event", "two events share an ID")
