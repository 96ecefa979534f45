"""Waiting on asyncio's event loop, without ever blocking it."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

import httpx

from sovara_cli.client.transport import in_thread
from sovara_wire.connecting import client_factory
from sovara_wire.errors import Usage

T = TypeVar("T")
U = TypeVar("U")
_MOST_CONNECTIONS = 100
_MOST_IDLE = 20


class _Connections:
    """One event loop's connections, each in an httpx client of its own.

    A request that is cancelled at the wrong moment keeps its place in httpx's pool for ever. Here
    its whole client is closed.
    """

    def __init__(self) -> None:
        self.free_places = asyncio.Semaphore(_MOST_CONNECTIONS)
        self.idle: list[httpx.AsyncClient] = []


class AsyncTransport:
    def __init__(self, find_url: Callable[[], str], timeout: float) -> None:
        self._find_url, self._timeout = find_url, timeout
        self._factory: Future[Callable[[], httpx.AsyncClient]] | None = None
        self._by_loop: dict[asyncio.AbstractEventLoop, _Connections] = {}
        self._is_closed = False

    def run(self, operation: Coroutine[Any, Any, T]) -> Coroutine[Any, Any, T]:
        return operation

    async def request(self, method: str, url: str, **options: Any) -> httpx.Response:
        if self._is_closed:
            raise Usage("This client has been closed.")
        connections = self._connections()
        async with connections.free_places:
            http = connections.idle.pop() if connections.idle else await self._new_http()
            try:
                response = await http.request(method, url, **options)
            except (Exception, asyncio.CancelledError):
                await http.aclose()
                raise
            if self._is_closed or len(connections.idle) >= _MOST_IDLE:
                await http.aclose()
            else:
                connections.idle.append(http)
            return response

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def work(self, function: Callable[[], T]) -> T:
        return await asyncio.wrap_future(in_thread(function))

    async def within(self, seconds: float, operation: Coroutine[Any, Any, T]) -> T:
        async with asyncio.timeout(seconds):
            return await operation

    async def work_during(
        self, sending: Coroutine[Any, Any, T], function: Callable[[], U]
    ) -> tuple[T, U]:
        sent, result = await asyncio.gather(sending, self.work(function), return_exceptions=True)
        if isinstance(result, BaseException):
            raise result
        if isinstance(sent, BaseException):
            raise sent
        return sent, result

    async def close(self) -> None:
        self._is_closed = True
        idle = self._connections().idle
        while idle:
            await idle.pop().aclose()

    def _connections(self) -> _Connections:
        """A client may outlive a loop, as when each call has its own `asyncio.run`."""
        loop = asyncio.get_running_loop()
        if loop not in self._by_loop:
            for other in list(self._by_loop):
                if other.is_closed():
                    self._by_loop.pop(other, None)
            self._by_loop[loop] = _Connections()
        return self._by_loop[loop]

    async def _new_http(self) -> httpx.AsyncClient:
        if self._factory is None or (self._factory.done() and self._factory.exception()):
            self._factory = in_thread(self._load_factory)
        return (await asyncio.wrap_future(self._factory))()

    def _load_factory(self) -> Callable[[], httpx.AsyncClient]:
        factory = client_factory(httpx.AsyncClient, self._find_url(), self._timeout)
        # The first client imports httpx's network code, which is too slow for the loop.
        factory()
        return factory
