"""Sending a request to an endpoint: retries, pages, and each failure as a `SovaraError`."""

from __future__ import annotations

import os
import threading
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, cast
from urllib.parse import quote

import httpx
import msgspec

from sovara_cli.client.destination import Destination
from sovara_cli.client.settings import Remote
from sovara_cli.client.transport import Transport
from sovara_wire import codec, limits
from sovara_wire.endpoints import RETRIEVE, SERVER_STATUS, SHOW_JOB, Endpoint, RequestT
from sovara_wire.errors import (
    Interrupted,
    Invalid,
    NotFound,
    NotSignedIn,
    SovaraError,
    TooLarge,
    Unreachable,
    Usage,
    error_from_json,
    over_limit,
)

T = TypeVar("T")
DEFAULT_TIMEOUT_SECONDS = 300
_RETRY_PAUSES_SECONDS = (0.05, 0.2, 0.5)
# What a proxy answers when the server's reply didn't reach it.
_GATEWAY_FAILURES = (502, 503, 504)


class _ReplyLost(Unreachable):
    """The request may have been carried out."""


class Sender:
    """What every operation is given. It waits only through its transport."""

    def __init__(
        self,
        transport: Transport,
        destination: Destination,
        timeout: float | None,
        retry: bool,
        wait_for_traces: Callable[[Sender], Awaitable[None]] | None = None,
    ) -> None:
        self.transport, self.destination = transport, destination
        self.chosen_timeout = timeout
        self.timeout = timeout or DEFAULT_TIMEOUT_SECONDS
        self._retry_pauses = _RETRY_PAUSES_SECONDS if retry else ()
        self._wait_for_traces = wait_for_traces
        self.unanswered: dict[tuple[str, str], list[str]] = {}
        """By project and session, the retrievals that got no answer."""

    @property
    def remote(self) -> Remote | None:
        """None for the local server, and until the destination has been found."""
        return self.destination.remote

    async def server(self) -> Remote:
        return self.remote or await self.transport.work(self.destination.server)

    async def send(
        self,
        endpoint: Endpoint[RequestT, T],
        request: RequestT | None = None,
        idempotency_key: str | None = None,
        /,
        **names: str,
    ) -> T:
        """`names` fill in the path. If the reply is lost, sends it again with the same key."""
        method, path, reply = endpoint.method, _path(endpoint.path, names), endpoint.reply
        body = codec.encode({} if request is None else request)
        if len(body) > limits.REQUEST_BYTES:
            raise over_limit("The request", len(body), limits.REQUEST_BYTES, "bytes")
        key = idempotency_key or new_key()
        if self._wait_for_traces and endpoint is not RETRIEVE and endpoint is not SHOW_JOB:
            await self._wait_for_traces(self)
        try:
            return await self._exchange(method, path, reply, body, key)
        except _ReplyLost:
            for seconds in self._retry_pauses:
                await self.transport.sleep(seconds)
                try:
                    if method != "GET" and not await self._keeps_receipts():
                        break
                    return await self._exchange(method, path, reply, body, key)
                except Unreachable as error:
                    if isinstance(error.__cause__, httpx.TimeoutException):
                        break
            raise

    async def all_pages(
        self, endpoint: Endpoint[RequestT, T], request: RequestT, items: str, /, **names: str
    ) -> T:
        """Follow `next_cursor`, adding each page's `items` to the first's."""
        whole: Any = await self.send(endpoint, request, **names)
        while whole.next_cursor is not None:
            following = msgspec.structs.replace(request, cursor=whole.next_cursor)
            page: Any = await self.send(endpoint, following, **names)
            getattr(whole, items).extend(getattr(page, items))
            whole.next_cursor = page.next_cursor
        return cast(T, whole)

    async def _keeps_receipts(self) -> bool:
        """The first release ignores idempotency keys, so it would do a write twice."""
        server = await self._exchange("GET", SERVER_STATUS.path, dict, b"{}", new_key())
        return not str(server.get("version")).startswith("0.1.")

    async def _exchange(self, method: str, path: str, reply: type[T], body: bytes, key: str) -> T:
        server = await self.server()
        if not (server.token.isascii() and server.token.isprintable()):
            raise NotSignedIn("The token holds characters that no token has.")
        query = msgspec.json.decode(body) if method == "GET" else {}
        for name, value in query.items():
            # Every name is far shorter. Past this a URL gets refused with no word of why.
            if isinstance(value, str) and len(value) > 4 * limits.PATH:
                raise over_limit(name, len(value), limits.PATH)
        try:
            response = await self.transport.request(
                method,
                server.url + path,
                params=query or None,
                content=None if method == "GET" else body,
                headers={"Authorization": f"Bearer {server.token}", "Idempotency-Key": key},
            )
        except httpx.InvalidURL as error:
            raise Invalid(f"The request can't be sent: {error}.") from error
        except httpx.HTTPError as error:
            raise _unreachable(server.url, error, method) from error
        if not response.is_success:
            raise _refusal(server.url, response)
        try:
            return codec.decode_reply(response.content, reply)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            kind = Unreachable if isinstance(error, msgspec.ValidationError) else _ReplyLost
            raise kind(
                f"The reply from {server.url} was cut short, or did not come from a sovara "
                f"server: {error}.",
                hint="Check the URL, and any proxy in between. If the server has a newer release, "
                "upgrade sovara here.",
            ) from error


def is_outage(error: BaseException) -> bool:
    """Whether the fault is the server's or the network's, and not the request's or the token's."""
    is_internal = isinstance(error, SovaraError) and error.code == SovaraError.code
    return is_internal or isinstance(error, Unreachable | Interrupted)


def checked_timeout(seconds: float | None) -> float | None:
    if seconds is not None and not 0 < seconds <= threading.TIMEOUT_MAX:
        raise Usage(f"timeout must be a finite number of seconds above zero, not {seconds}.")
    return seconds


def new_key() -> str:
    return os.urandom(16).hex()


def _path(template: str, names: dict[str, str]) -> str:
    try:
        return template.format_map({name: _segment(typed) for name, typed in names.items()})
    except KeyError as missing:
        raise Usage(f"{template} needs a value for {missing}.") from None


def _segment(typed: str) -> str:
    """A name or an ID as one step of a URL's path, which it can't break out of."""
    if not typed.strip():
        raise Invalid("A name or an ID is blank.")
    codec.encode({"A name or an ID": typed})
    if "/" in typed or typed in (".", "..") or len(typed) > limits.REFERENCE:
        raise NotFound(f"Nothing has the name or ID {typed[:80]!r}.")
    return quote(typed, safe="")


def _unreachable(url: str, error: httpx.HTTPError, method: str) -> Unreachable:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return Unreachable(
            f"The certificate of {url} is not trusted: {error}.",
            hint="If a private CA signed it, set SSL_CERT_FILE to that CA's PEM file.",
        )
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
        cause = "it timed out" if isinstance(error, httpx.ConnectTimeout) else error
        return Unreachable(f"Can't connect to {url}: {cause}.", hint="Is the server running?")
    unsure = (
        "The request may have been carried out, so check before you repeat an edit. It is safe to "
        "repeat an apply."
    )
    hint = "Try again." if method == "GET" else unsure
    if isinstance(error, httpx.TimeoutException):
        # Not sent again, since the caller's time is up.
        return Unreachable(f"The request to {url} timed out.", hint=hint)
    return _ReplyLost(f"The connection to {url} broke: {str(error).rstrip('.')}.", hint=hint)


def _refusal(url: str, response: httpx.Response) -> SovaraError:
    try:
        return error_from_json(msgspec.json.decode(response.content)["error"])
    except (ValueError, LookupError, TypeError, RecursionError):
        status = response.status_code
    kind = {401: NotSignedIn, 403: NotSignedIn, 413: TooLarge}.get(status, Unreachable)
    if status in _GATEWAY_FAILURES:
        kind = _ReplyLost
    what = (
        "a redirect, which is never followed"
        if response.is_redirect
        else "a reply that did not come from a sovara server"
    )
    return kind(
        f"{url} answered HTTP {status} {response.reason_phrase}: {what}.",
        hint="Check the URL, and any proxy in between.",
    )
