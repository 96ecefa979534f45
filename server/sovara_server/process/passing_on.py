"""Passing a request on to the team server as its caller sent it, and the reply back."""

import threading
from collections.abc import Iterable
from urllib.parse import quote

import falcon
import httpx

from sovara_server.api.http_handling import read_body
from sovara_server.process.serving import RELAY_THREADS
from sovara_wire import following
from sovara_wire.connecting import http_client
from sovara_wire.errors import NotFound, Unreachable

# As long as `Client` waits by default.
_TIMEOUT_SECONDS = 300
# These describe one connection, or a body's encoding on it.
_NOT_PASSED_ON = frozenset(
    (
        *("connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect"),
        *("proxy-authenticate", "proxy-authorization", "host", "content-length", "date", "server"),
        following.HEADER.lower(),
    )
)


class Relay:
    """It has no token, so it can't lend one to a caller."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._http = http_client(url, _TIMEOUT_SECONDS)
        self._places = threading.Semaphore(RELAY_THREADS)

    def pass_on(
        self, req: falcon.Request, resp: falcon.Response, body: bytes | None = None, **_: object
    ) -> None:
        """`body` is for a request that has been read already."""
        req.context.route = "relayed"
        request = self._outgoing(req, read_body(req) if body is None else body)
        # A team server that hangs must not hold the threads that answer retrievals.
        if not self._places.acquire(blocking=False):
            raise Unreachable(
                f"{RELAY_THREADS} requests are already waiting for {self._url}.", hint="Try again."
            )
        try:
            self._exchange(request, resp)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            # With a cause, it would be reported as a failure of the database.
            raise Unreachable(
                f"Can't connect to {self._url}: {error}.", hint="Is the team server running?"
            ) from None
        except httpx.HTTPError:
            # A proxy's plain answer, which tells a client that the request may have arrived.
            resp.status, resp.content_type = falcon.HTTP_BAD_GATEWAY, falcon.MEDIA_TEXT
            resp.text = "The team server's reply was lost."
        finally:
            self._places.release()

    def _outgoing(self, req: falcon.Request, body: bytes) -> httpx.Request:
        # Otherwise a path could leave the folder that the team server's URL names.
        if ".." in req.path.split("/"):
            raise NotFound("There is no such route.")
        query = quote(req.query_string, safe="=&%+", encoding="latin-1")
        url = self._url + quote(req.path) + (f"?{query}" if query else "")
        headers = [
            (name.encode("latin-1"), value.encode("latin-1"))
            for name, value in _end_to_end(req.headers.items())
        ]
        # Not built by the client, which would add the cookies that other callers were sent.
        return httpx.Request(req.method, url, headers=headers, content=body)

    def _exchange(self, request: httpx.Request, resp: falcon.Response) -> None:
        reply = self._http.send(request, stream=True)
        try:
            resp.data = b"".join(reply.iter_raw())
        finally:
            reply.close()
        resp.status = reply.status_code
        for name, value in _end_to_end(reply.headers.multi_items()):
            resp.append_header(name, value)


def _end_to_end(headers: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers if name.lower() not in _NOT_PASSED_ON]
