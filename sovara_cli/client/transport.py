"""All of the client's waiting: for the network, the clock and local work.

Operations are coroutines that wait only through a transport, so each is written once. The
blocking transport never suspends them, and so needs no event loop.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Coroutine
from typing import Any, Protocol, TypeVar, cast

import httpx

from sovara_wire.connecting import http_client

T = TypeVar("T")
U = TypeVar("U")


class Transport(Protocol):
    def __init__(self, url: str, timeout: float) -> None: ...

    def run(self, operation: Coroutine[Any, Any, Any]) -> Any:
        """What a client's method returns: the operation's result, or something to await."""

    async def request(self, method: str, url: str, **options: Any) -> httpx.Response:
        """Takes and raises what httpx's `request` does."""

    async def sleep(self, seconds: float) -> None: ...

    async def work(self, function: Callable[[], T]) -> T:
        """Call something that may block, such as git or the user's agent."""

    async def work_during(
        self, sending: Coroutine[Any, Any, T], function: Callable[[], U]
    ) -> tuple[T, U]:
        """Do both at once. Both have ended by the time that this returns or raises."""


class BlockingTransport:
    def __init__(self, url: str, timeout: float) -> None:
        self.http = http_client(url, timeout)

    def run(self, operation: Coroutine[Any, Any, T]) -> T:
        try:
            operation.send(None)
        except StopIteration as finished:
            return cast(T, finished.value)
        operation.close()
        raise RuntimeError("An operation waited for something other than its transport.")

    async def request(self, method: str, url: str, **options: Any) -> httpx.Response:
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
