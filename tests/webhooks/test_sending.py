"""Retries, bounds and leases, with the sender called by hand."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from sovara_server.store import webhooks
from sovara_server.webhooks import posting, sending
from tests.support.receiver import Receiver
from tests.support.servers import wait_until

sqlite_only = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


def titles(receiver):
    return [request.json["data"]["title"] for request in receiver.requests]


def test_a_failure_is_listed_and_retried_later_with_the_same_id(hooked, receiver):
    receiver.answer = lambda _: (503, {"Retry-After": "60"})
    hooked.open("A", "B")

    failing = hooked.send()
    assert (failing.waiting, failing.failures, failing.last_error) == (2, 1, "HTTP 503")
    with hooked.database.read() as connection:
        due_in = [webhooks.due(connection, int(time.time() + s) * 1000) for s in (30, 62)]
    assert [hooked.webhook.webhook_id in due for due in due_in] == [False, True]
    assert hooked.send() == failing

    receiver.answer = lambda _: 200
    recovered = hooked.retry()
    assert (recovered.waiting, recovered.failures, recovered.last_error) == (0, 0, None)
    assert titles(receiver) == ["A", "A", "B"]
    assert receiver.requests[0].id == receiver.requests[1].id


def test_the_wait_doubles_up_to_ten_minutes():
    for failures, most in ((1, 1), (2, 2), (6, 32), (11, 600), (10**6, 600)):
        assert 0.8 * most <= sending.wait_after(failures) <= most
    assert sending.wait_after(1, retry_after=10**8) == 3_600


def test_a_message_that_is_always_refused_lets_the_others_pass(hooked, receiver):
    receiver.answer = lambda request: 400 if b'"Bad"' in request.body else 200
    hooked.open("Bad", "Good")

    shown = [hooked.retry() for _ in range(6)][-1]

    assert titles(receiver) == ["Bad"] * 5 + ["Good", "Bad"]
    assert (shown.waiting, shown.dropped, shown.failures) == (1, 0, 1)


def test_a_full_outbox_drops_its_oldest_events_and_says_so(hooked, receiver, monkeypatch):
    monkeypatch.setattr(webhooks, "MOST_WAITING", 2)
    hooked.open("A", "B", "C", "D", "E")

    assert hooked.send().dropped == 3
    assert titles(receiver) == ["D", "E"]


def test_an_event_that_is_too_old_is_dropped(hooked, receiver, monkeypatch):
    hooked.open("A")
    monkeypatch.setattr(sending, "RETRIED_FOR", timedelta(seconds=-5))

    shown = hooked.send()

    assert (shown.waiting, shown.dropped, receiver.requests) == (0, 1, [])


def test_one_sender_at_a_time_has_a_webhook(hooked, receiver):
    receiver.answer = receiver.hang
    hooked.open("A", "B")

    with ThreadPoolExecutor() as pool:
        senders = [pool.submit(hooked.send) for _ in range(4)]
        wait_until(lambda: sum(sender.done() for sender in senders) == 3)
        receiver.released.set()

    assert titles(receiver) == ["A", "B"]


@sqlite_only
def test_a_sender_stops_when_its_webhook_is_removed(hooked, receiver, monkeypatch):
    monkeypatch.setattr(sending, "_SAVE_SECONDS", 0.02)
    receiver.answer = receiver.hang
    hooked.open("A", "B")

    with ThreadPoolExecutor() as pool:
        sender = pool.submit(sending.send_waiting, hooked.database, hooked.webhook.webhook_id)
        wait_until(lambda: receiver.requests)
        assert hooked.project.remove_webhook(hooked.webhook.webhook_id[:6]).waiting == 2
        sender.result(10)

    assert titles(receiver) == ["A"]


@sqlite_only
def test_a_redirect_is_not_followed(hooked, receiver):
    with Receiver() as other:
        receiver.answer = lambda _: (307, {"Location": other.url})
        hooked.open("A")

        assert hooked.send().last_error == "HTTP 307, a redirect, which is not followed"
        assert other.requests == []


@sqlite_only
def test_gone_pauses_a_webhook_until_it_is_added_again(hooked, receiver):
    receiver.answer = lambda _: 410
    hooked.open("A")
    assert hooked.send().paused == "gone"
    receiver.answer = lambda _: 200
    assert hooked.retry().waiting == 1

    assert hooked.project.add_webhook(receiver.url).secret == hooked.webhook.secret
    assert hooked.send().waiting == 0


@sqlite_only
def test_an_endless_body_is_not_read(hooked, receiver):
    pieces = iter([b"x" * 2**16] * 2_000)
    receiver.answer = lambda _: itertools.chain([b"HTTP/1.1 200 OK\r\n\r\n"], pieces)
    hooked.open("A")

    assert hooked.send().waiting == 0
    assert len(list(pieces)) > 1_500


@sqlite_only
def test_a_reply_that_trickles_in_meets_the_time_limit(hooked, receiver, monkeypatch):
    def trickle(_):
        yield b"HTTP/1.1 200 OK\r\nSlow: "
        while not receiver.released.wait(0.01):
            yield b"x"

    monkeypatch.setattr(posting, "TIMEOUT_SECONDS", 0.2)
    receiver.answer = trickle
    hooked.open("A")

    assert hooked.send().last_error == "no reply within 0.2 seconds"


@sqlite_only
def test_no_error_or_log_quotes_the_url_or_the_reply(hooked, receiver, caplog):
    receiver.answer = lambda request: [f"not HTTP {request.path}\r\n\r\n".encode()]
    hooked.open("A")

    assert hooked.send().last_error == "the connection broke, or the reply was not valid HTTP"
    assert hooked.webhook.webhook_id in caplog.text and "hush" not in caplog.text
