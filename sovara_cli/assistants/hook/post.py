"""The hook's requests. Only a proxy is worth httpx, whose import takes longer than the hook."""

import _socket
import json
from urllib.parse import urlsplit

from sovara_wire.connecting import is_loopback
from sovara_wire.errors import Unreachable, error_from_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LARGEST_REPLY = 1 << 22


def post(server: str, route: str, token: str, message: "dict[str, Any]") -> "dict[str, Any]":
    """It has no time limit of its own; the hook's deadline covers it."""
    body = json.dumps(message, ensure_ascii=False).encode(errors="replace")
    try:
        data = _send(server + route, token, body)
        reply: dict[str, Any] = json.loads(data)
        refusal = error_from_json(reply["error"]) if "error" in reply else None
    except (OSError, ValueError, LookupError, TypeError) as error:
        cause = str(error) if isinstance(error, OSError) else "its reply is not sovara's"
        raise Unreachable(
            f"Can't get an answer from {server}: {cause}.", hint="Check it with `sovara status`."
        ) from error
    if refusal:
        raise refusal
    return reply


def is_responsive(local_server: str, token: str) -> bool:
    """Like `post`, it has no time limit of its own."""
    try:
        return bool(_on_a_socket("GET", f"{local_server}/healthz", token, b""))
    except OSError:
        return False


def _send(url: str, token: str, body: bytes) -> bytes:
    if url.startswith("http:") and is_loopback(url):
        return _on_a_socket("POST", url, token, body)
    from sovara_wire.connecting import HEADERS
    from sovara_wire.connecting import proxy_for as may_need_proxy

    send = _with_httpx if may_need_proxy(url) else _with_http_client
    return send(url, HEADERS | {"Authorization": f"Bearer {token}"}, body)


def _on_a_socket(method: str, url: str, token: str, body: bytes) -> bytes:
    """HTTP/1.0: the reply is not chunked, and ends when the connection does."""
    parts = urlsplit(url)
    head = (
        f"{method} {parts.path} HTTP/1.0\r\nHost: {parts.netloc}\r\n"
        f"Authorization: Bearer {token}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    host = "127.0.0.1" if parts.hostname == "localhost" else parts.hostname or ""
    connection = _socket.socket(_socket.AF_INET6 if ":" in host else _socket.AF_INET)
    connection.connect((host.encode(), parts.port or 80))
    connection.sendall(head.encode() + body)
    reply = b""
    while len(reply) < _LARGEST_REPLY and (chunk := connection.recv(1 << 16)):
        reply += chunk
    connection.close()
    return reply.partition(b"\r\n\r\n")[2]


def _with_http_client(url: str, headers: dict[str, str], body: bytes) -> bytes:
    from http.client import HTTPConnection, HTTPException, HTTPSConnection

    from sovara_wire.connecting import trusted_roots

    parts = urlsplit(url)
    if parts.scheme == "https":
        connection: HTTPConnection = HTTPSConnection(parts.netloc, context=trusted_roots())
    else:
        connection = HTTPConnection(parts.netloc)
    try:
        connection.request("POST", parts.path, body, headers)
        return connection.getresponse().read(_LARGEST_REPLY)
    except HTTPException as error:
        raise OSError("its reply is not HTTP, or is cut short") from error


def _with_httpx(url: str, headers: dict[str, str], body: bytes) -> bytes:
    import httpx

    from sovara_wire.connecting import http_client

    try:
        return http_client(url, timeout=60).post(url, headers=headers, content=body).content
    except httpx.HTTPError as error:
        raise OSError(str(error)) from error
