"""Emptying the outbox. A lease picks one server process for each webhook.

An event leaves the outbox only after its receiver has accepted it, so a crash can repeat an
event but can't lose one. No transaction is open while a request waits.
"""

import asyncio
import logging
import random
import time
from datetime import timedelta
from typing import Any

import httpx

from sovara_server.store import webhooks
from sovara_server.store.database import Database
from sovara_server.store.sql import timestamp
from sovara_server.store.webhooks import WaitingEvent, WebhookRow
from sovara_server.webhooks import messages, posting
from sovara_server.webhooks.polling import log_unexpected, ms_from_now
from sovara_server.webhooks.posting import Failure
from sovara_wire.connecting import client_factory
from sovara_wire.errors import Usage

RETRIED_FOR = timedelta(days=3)
LONGEST_WAIT_SECONDS = 600
_LONGEST_RETRY_AFTER_SECONDS = 3_600
_LEASE_SECONDS = 5
_SAVE_SECONDS = 1
_BATCH = 200
# These answers may be about one message, so after some tries it lets the others go first.
_REFUSALS = (400, 413, 422, 500)
_TRIES_BEFORE_OTHERS = 5

logger = logging.getLogger("sovara")


def send_waiting(database: Database, webhook_id: str) -> None:
    """Send a webhook's events until none is left or one fails, unless it is not yet due."""
    try:
        with database.write(durable=False) as connection:
            now, until = ms_from_now(0), ms_from_now(_LEASE_SECONDS)
            webhook = webhooks.take_lease(connection, webhook_id, now, until)
        if webhook is not None:
            asyncio.run(_Lease(database, webhook).send_all())
    except _LeaseLost:
        pass
    except Exception as error:
        log_unexpected(error)


def wait_after(failures: int, retry_after: int = 0) -> float:
    """In seconds. It doubles with each failure, and is spread so that retries don't bunch."""
    doubled = min(2.0 ** min(failures - 1, 20), LONGEST_WAIT_SECONDS)
    return max(doubled * random.uniform(0.8, 1), min(retry_after, _LONGEST_RETRY_AFTER_SECONDS))


class _LeaseLost(Exception):
    """The webhook was removed, or another replica has taken over."""


class _Lease:
    """One process's turn at one webhook. It lapses unless it is renewed."""

    def __init__(self, database: Database, webhook: WebhookRow) -> None:
        self._database, self._webhook = database, webhook
        self._failures = webhook.failures
        self._sent: list[int] = []
        self._expired: list[int] = []

    async def send_all(self) -> None:
        try:
            http = client_factory(httpx.AsyncClient, self._webhook.url, posting.TIMEOUT_SECONDS)()
        except Usage:
            self._fail(Failure("the server's proxy or certificate settings can't be used"))
            return
        async with http:
            while events := self._waiting():
                # Saving after every event would wait for the write lock each time.
                save_at = time.monotonic() + _SAVE_SECONDS
                for event in events:
                    if event.at < timestamp(-RETRIED_FOR):
                        self._expired.append(event.place)
                    elif failure := await self._post(http, event):
                        self._fail(failure, event.place)
                        return
                    else:
                        self._sent.append(event.place)
                        self._failures = 0
                    if time.monotonic() > save_at:
                        break
                self._renew()
        self._save(lease_id=None, due_at_ms=0)

    def _waiting(self) -> list[WaitingEvent]:
        with self._database.connect() as connection:
            return webhooks.waiting(connection, self._webhook, _BATCH)

    async def _post(self, http: httpx.AsyncClient, event: WaitingEvent) -> Failure | None:
        webhook = self._webhook
        body = messages.body_of(event, webhook.format, webhook.public_url)
        headers = messages.signed_headers(webhook.secret, event.message_id, int(time.time()), body)
        request = asyncio.create_task(posting.post(http, webhook.url, headers, body))
        try:
            while True:
                await asyncio.wait([request], timeout=_SAVE_SECONDS)
                if request.done():
                    return request.result()
                self._renew()
        finally:
            request.cancel()

    def _fail(self, failure: Failure, place: int | None = None) -> None:
        failures = self._failures + 1
        gives_way = failure.status in _REFUSALS and failures % _TRIES_BEFORE_OTHERS == 0
        self._save(
            to_back=place if gives_way else None,
            lease_id=None,
            due_at_ms=ms_from_now(wait_after(failures, failure.retry_after)),
            failures=failures,
            last_error=failure.cause,
            paused="gone" if failure.status == httpx.codes.GONE else None,
        )
        logger.warning("Webhook %s failed: %s.", self._webhook.webhook_id, failure.cause)

    def _renew(self) -> None:
        self._save(due_at_ms=ms_from_now(_LEASE_SECONDS))

    def _save(self, to_back: int | None = None, **changes: Any) -> None:
        """Not durably, since a power cut could only make events be sent again."""
        key = self._webhook.webhook_id
        if self._sent:
            changes = {"failures": 0, "last_error": None, "last_sent_at": timestamp()} | changes
        with self._database.write(durable=False) as connection:
            if not webhooks.change_leased(connection, self._webhook, **changes):
                raise _LeaseLost
            webhooks.dequeue(connection, key, self._sent, self._expired)
            if to_back is not None:
                webhooks.move_to_back(connection, key, to_back)
        self._sent, self._expired = [], []
