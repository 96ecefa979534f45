"""One request to a receiver, bounded in time and in what is read of the reply."""

import asyncio
import socket
import ssl
from contextlib import suppress
from typing import NamedTuple

import httpx

TIMEOUT_SECONDS = 15
_REPLY_BYTES = 4_096
_REPLY_SECONDS = 1


class Failure(NamedTuple):
    """`cause` quotes neither the URL nor the reply, since a project's admins can read it."""

    cause: str
    status: int | None = None
    retry_after: int = 0


async def post(
    http: httpx.AsyncClient, url: str, headers: dict[str, str], body: bytes
) -> Failure | None:
    request = http.build_request("POST", url, headers=headers, content=body)
    try:
        # httpx's own limit is for each read, so a reply that trickles in would never meet it.
        async with asyncio.timeout(TIMEOUT_SECONDS):
            response = await http.send(request, stream=True)
    except TimeoutError:
        return Failure(f"no reply within {TIMEOUT_SECONDS} seconds")
    except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
        return Failure(_cause(error))
    await _discard_body(response)
    if response.is_success:
        return None
    cause = f"HTTP {response.status_code}"
    if response.is_redirect:
        cause += ", a redirect, which is not followed"
    wait = response.headers.get("Retry-After", "")
    seconds = int(wait[:9]) if wait.isdecimal() else 0
    return Failure(cause, response.status_code, seconds)


async def _discard_body(response: httpx.Response) -> None:
    """The status has said everything. A short body is read so that the connection can be kept."""
    with suppress(TimeoutError, httpx.HTTPError, OSError):
        async with asyncio.timeout(_REPLY_SECONDS):
            async for _ in response.aiter_raw():
                if response.num_bytes_downloaded > _REPLY_BYTES:
                    break
    await response.aclose()


def _cause(error: Exception) -> str:
    reason: BaseException | None = error
    while reason is not None:
        if isinstance(reason, ssl.SSLCertVerificationError):
            return "its certificate is not trusted"
        if isinstance(reason, socket.gaierror):
            return "its host's name was not found"
        reason = reason.__cause__ or reason.__context__
    if isinstance(error, httpx.ProxyError):
        return "the proxy refused the connection"
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        return "the connection could not be made"
    return "the connection broke, or the reply was not valid HTTP"
