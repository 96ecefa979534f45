"""All of the client's waiting: for the network, the clock and local work.

Operations are coroutines that wait only through a transport, so each is written once. The
blocking transport never suspends them, and so needs no event loop.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Coroutine, Iterator
from contextvars import ContextVar, copy_context
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

import httpx

from sovara_wire.connecting import http_client, timeouts

if TYPE_CHECKING:
    from concurrent.futures import Future

T = TypeVar("T")
U = TypeVar("U")
_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)


class Transport(Protocol):
    def __init__(self, find_url: Callable[[], str], timeout: float) -> None:
        """`find_url` may block."""

    def run(self, operation: Coroutine[Any, Any, Any]) -> Any:
        """What a client's method returns: the operation's result, or something to await."""

    async def request(self, method: str, url: str, **options: Any) -> httpx.Response:
        """Takes and raises what httpx's `request` does."""

    async def sleep(self, seconds: float) -> None: ...

    async def work(self, function: Callable[[], T]) -> T:
        """Call something that may block, such as git or the user's agent."""

    async def within(self, seconds: float, operation: Coroutine[Any, Any, T]) -> T:
        """Raises `TimeoutError` once the time is up, whatever the operation is waiting for."""

    async def work_during(
        self, sending: Coroutine[Any, Any, T], function: Callable[[], U]
    ) -> tuple[T, U]:
        """Do both at once. Unless it is cancelled, both have ended when this returns or raises."""


class BlockingTransport:
    def __init__(self, find_url: Callable[[], str], timeout: float) -> None:
        self._find_url, self._timeout = find_url, timeout
        # By process: after a fork, sharing the parent's connections would mix up their replies.
        self._clients: dict[int, httpx.Client] = {}

    @property
    def http(self) -> httpx.Client:
        return self.open()

    @http.setter
    def http(self, client: httpx.Client) -> None:
        self._clients[os.getpid()] = client

    def open(self) -> httpx.Client:
        if os.getpid() not in self._clients:
            client = http_client(self._find_url(), self._timeout)
            client.event_hooks["response"].append(_limit_reading)
            self._clients.setdefault(os.getpid(), client)
        return self._clients[os.getpid()]

    def close(self) -> None:
        if client := self._clients.get(os.getpid()):
            client.close()

    def run(self, operation: Coroutine[Any, Any, T]) -> T:
        try:
            operation.send(None)
        except StopIteration as finished:
            return cast(T, finished.value)
        operation.close()
        raise RuntimeError("An operation waited for something other than its transport.")

    def run_for(self, seconds: float, operation: Coroutine[Any, Any, T]) -> T:
        """After that time it starts no request, and stops reading a reply."""
        before = _deadline.set(time.monotonic() + seconds)
        try:
            return self.run(operation)
        finally:
            _deadline.reset(before)

    async def within(self, seconds: float, operation: Coroutine[Any, Any, T]) -> T:
        # On another thread, since nothing can interrupt a name lookup or the local server's start.
        return in_thread(lambda: self.run_for(seconds, operation)).result(seconds)

    async def request(self, method: str, url: str, **options: Any) -> httpx.Response:
        if (deadline := _deadline.get()) is not None:
            options["timeout"] = timeouts(_time_left(deadline))
        return self.http.request(method, url, **options)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def work(self, function: Callable[[], T]) -> T:
        return function()

    async def work_during(
        self, sending: Coroutine[Any, Any, T], function: Callable[[], U]
    ) -> tuple[T, U]:
        # Imported here, since few commands need it and all would pay for it.
        from concurrent.futures import ThreadPoolExecutor

        # The function stays on the caller's thread, since it may read the caller's iterator.
        with ThreadPoolExecutor(1) as pool:
            sent = pool.submit(self.run, sending)
            result = function()
        return sent.result(), result


def in_thread(function: Callable[[], T]) -> Future[T]:
    """Unlike an executor's, this thread holds up neither other work nor the program's exit."""
    from concurrent.futures import Future

    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def call() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=copy_context().run, args=[call], name="sovara", daemon=True).start()
    return outcome


def _time_left(deadline: float) -> float:
    left = deadline - time.monotonic()
    if left <= 0:
        raise httpx.ReadTimeout("The deadline has passed.")
    return left


class _LimitedBody(httpx.SyncByteStream):
    """httpx's timeout is for each read, so a reply that drips would never reach it."""

    def __init__(self, body: httpx.SyncByteStream, deadline: float) -> None:
        self._body, self._deadline = body, deadline

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._body:
            _time_left(self._deadline)
            yield chunk

    def close(self) -> None:
        self._body.close()


def _limit_reading(response: httpx.Response) -> None:
    if (deadline := _deadline.get()) is not None:
        response.stream = _LimitedBody(cast(httpx.SyncByteStream, response.stream), deadline)
