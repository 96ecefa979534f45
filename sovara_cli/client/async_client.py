"""The Python API for asyncio programs."""

from typing import Self

from sovara_cli.client.api import BaseClient
from sovara_cli.client.async_transport import AsyncTransport


class AsyncClient(BaseClient[AsyncTransport]):
    """`Client`, with methods that are awaited. Tasks may share one.

    It finds its server with the first request, so that making one never blocks.
    """

    _transport_kind = AsyncTransport

    async def close(self, timeout: float | None = None) -> None:
        """Send the traces that still wait, as a trace's `flush` does, and log any that are lost."""
        try:
            await self._close_outbox(timeout)
        finally:
            await self._transport.close()

    aclose = close

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
