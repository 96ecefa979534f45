"""Requests to this user's local server, on a plain socket. httpx takes longer to import."""

import _socket
import json

from sovara_wire import following
from sovara_wire.errors import Unreachable, error_from_json
from sovara_wire.home import LocalState

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

RESTART_HINT = "Run `sovara server stop`, and the next call starts it again."
_LARGEST_REPLY = 1 << 22


class NoAnswer(Unreachable):
    """The local server itself failed. Any other error is one that it reported."""


def retrieve(
    server: LocalState,
    upstream: following.Upstream | None,
    project: str,
    request: "dict[str, Any]",
    timeout: float | None = None,
) -> "dict[str, Any]":
    """With an `upstream`, the answer comes from the copy of that team server's project."""
    head = f"POST /v1/projects/{_in_path(project)}/retrieve HTTP/1.0\r\n"
    body = json.dumps(request, ensure_ascii=False).encode(errors="replace")
    return _ask(server, upstream, head, body, timeout)


def get_lesson(
    server: LocalState, upstream: following.Upstream, project: str, lesson_id: str, timeout: float
) -> "dict[str, Any]":
    path = f"/v1/projects/{_in_path(project)}/lessons/{_in_path(lesson_id)}"
    return _ask(server, upstream, f"GET {path} HTTP/1.0\r\n", b"", timeout)


def wants_stop_question(
    server: LocalState, upstream: following.Upstream | None, project: str
) -> bool:
    head = f"GET /v1/projects/{_in_path(project)}/stop-question HTTP/1.0\r\n"
    return _ask(server, upstream, head, b"", None).get("ask") is True


def _in_path(name: str) -> str:
    """Most names need no quoting, and so no slow import."""
    if name.isascii() and all(each.isalnum() or each in "-_." for each in name):
        return name
    from urllib.parse import quote

    return quote(name, safe="")


def _ask(
    server: LocalState,
    upstream: following.Upstream | None,
    head: str,
    body: bytes,
    timeout: float | None,
) -> "dict[str, Any]":
    if upstream:
        head += f"{following.HEADER}: {following.encode(upstream)}\r\n"
    try:
        reply: dict[str, Any] = json.loads(_exchange(server, head, body, timeout))
        refusal = error_from_json(reply["error"]) if "error" in reply else None
    except (OSError, ValueError, LookupError, TypeError) as error:
        cause = str(error) if isinstance(error, OSError) else "its reply is not sovara's"
        raise NoAnswer(
            f"Can't get an answer from the local server at {server.url}: {cause}.",
            hint=RESTART_HINT,
        ) from error
    if refusal:
        raise refusal
    return reply


def is_responsive(server: LocalState) -> bool:
    """It has no time limit of its own; the hook's deadline covers it."""
    try:
        return bool(_exchange(server, "GET /healthz HTTP/1.0\r\n", b"", None))
    except OSError:
        return False


def _exchange(server: LocalState, head: str, body: bytes, timeout: float | None) -> bytes:
    """HTTP/1.0: the reply is not chunked, and ends when the connection does."""
    head += (
        f"Host: 127.0.0.1:{server.port}\r\nAuthorization: Bearer {server.token}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    connection, reply = _socket.socket(_socket.AF_INET), b""
    try:
        connection.settimeout(timeout)
        connection.connect((b"127.0.0.1", server.port))
        connection.sendall(head.encode() + body)
        while len(reply) < _LARGEST_REPLY and (chunk := connection.recv(1 << 16)):
            reply += chunk
    finally:
        connection.close()
    return reply.partition(b"\r\n\r\n")[2]
