"""MCP on stdio, in the handshake revisions and the stateless one.

The official SDK's server needs Starlette, so only its types are used.
"""

import json
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import IO, Any, NamedTuple

import mcp_types as types
from mcp_types import methods
from mcp_types.version import (
    HANDSHAKE_PROTOCOL_VERSIONS,
    LATEST_HANDSHAKE_VERSION,
    MODERN_PROTOCOL_VERSIONS,
)

from sovara_cli.assistants.mcp import calling
from sovara_cli.assistants.mcp.call_queue import CallQueue
from sovara_cli.assistants.mcp.tools import INSTRUCTIONS, TOOLS
from sovara_wire import __version__

Json = dict[str, Any]
_IDENTITY = types.Implementation(name="sovara", version=__version__)
_CAPABILITIES = types.ServerCapabilities(tools=types.ToolsCapability())


class _Refused(Exception):
    def __init__(self, code: int, message: str, data: Json | None = None) -> None:
        self.error = {"code": code, "message": message} | ({"data": data} if data else {})


class _ToolCall(NamedTuple):
    """A request that has been checked, and may take long."""

    request_id: int | str
    answer: Callable[[], Json]


class Connection:
    def __init__(self, project: str | None, output: IO[bytes]) -> None:
        self._project, self._output = project, output
        self._sending = threading.Lock()
        self._calls = CallQueue(self._send)
        self._agreed: str | None = None
        self._handlers: dict[str, Callable[[Any], types.Result]] = {
            "initialize": self._initialize,
            "server/discover": _discover,
            "ping": lambda _: types.EmptyResult(),
            "tools/list": lambda _: types.ListToolsResult(tools=calling.described()),
            "tools/call": self._call,
        }

    def serve(self, lines: Iterable[bytes]) -> None:
        for line in lines:
            if line.strip():
                self._receive(line)
        self._calls.wait_until_empty()

    def _send(self, reply: object) -> None:
        # A host that has gone also closes the input, which ends the server.
        with self._sending, suppress(BrokenPipeError):
            self._output.write(json.dumps(reply).encode() + b"\n")
            self._output.flush()

    def _receive(self, line: bytes) -> None:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            self._send(_failure(None, _Refused(types.PARSE_ERROR, "The line is not JSON.")))
            return
        if isinstance(message, list) and message:
            self._receive_batch(message)
        elif isinstance(answer := self._answer(message), _ToolCall):
            self._calls.add(answer.request_id, answer.answer)
        elif answer:
            self._send(answer)

    def _receive_batch(self, messages: list[object]) -> None:
        """Revision 2025-03-26 has batches. One is answered whole, so it can't be cancelled."""
        answers = list(filter(None, map(self._answer, messages)))
        if any(isinstance(answer, _ToolCall) for answer in answers):
            self._calls.add(None, lambda: list(map(_finished, answers)))
        elif answers:
            self._send(answers)

    def _answer(self, message: object) -> Json | _ToolCall | None:
        fields = message if isinstance(message, dict) else {}
        match fields:
            case {"method": "notifications/cancelled", "params": {"requestId": int() | str()}}:
                self._calls.cancel(fields["params"]["requestId"])
        is_notification = "method" in fields and "id" not in fields
        if is_notification or fields.keys() & {"result", "error"}:
            return None
        try:
            request = types.JSONRPCRequest.model_validate(message)
        except ValueError:
            key = fields["id"] if type(fields.get("id")) in (int, str) else None
            return _failure(key, _Refused(types.INVALID_REQUEST, "This is not a JSON-RPC request."))
        try:
            version, params = self._checked(request.method, request.params)
        except _Refused as refusal:
            return _failure(request.id, refusal)
        if request.method == "tools/call":
            return _ToolCall(request.id, lambda: self._success(request, version, params))
        return self._success(request, version, params)

    def _checked(self, method: str, params: Json | None) -> tuple[str, object]:
        """The request's revision, and its parameters as that revision types them."""
        unknown = _Refused(types.METHOD_NOT_FOUND, f"There is no method {method[:80]!r}.")
        if method not in self._handlers:
            raise unknown
        version = self._version(method, params or {})
        try:
            typed = methods.parse_client_request(method, version, params).params
        except KeyError as error:
            raise unknown from error
        except ValueError as error:
            raise _Refused(types.INVALID_PARAMS, str(error)[:500]) from error
        if isinstance(typed, types.CallToolRequestParams) and typed.name not in TOOLS:
            raise _Refused(types.INVALID_PARAMS, f"There is no tool {typed.name[:80]!r}.")
        return version, typed

    def _success(self, request: types.JSONRPCRequest, version: str, params: object) -> Json:
        result = self._handlers[request.method](params)
        if version in MODERN_PROTOCOL_VERSIONS:
            result.meta = {types.SERVER_INFO_META_KEY: _IDENTITY.model_dump(exclude_none=True)}
        fields = result.model_dump(by_alias=True, exclude_none=True)
        fields = methods.serialize_server_result(request.method, version, fields)
        return {"jsonrpc": types.JSONRPC_VERSION, "id": request.id, "result": fields}

    def _version(self, method: str, params: Json) -> str:
        """A stateless request names its own. Any other has the handshake's."""
        meta = params.get("_meta")
        named = meta.get(types.PROTOCOL_VERSION_META_KEY) if isinstance(meta, dict) else None
        if method == "initialize" or (method == "ping" and named is None):
            return LATEST_HANDSHAKE_VERSION
        if named in MODERN_PROTOCOL_VERSIONS:
            return str(named)
        if isinstance(named, str):
            versions = {"supported": list(MODERN_PROTOCOL_VERSIONS), "requested": named}
            raise _Refused(types.UNSUPPORTED_PROTOCOL_VERSION, "Unsupported version.", versions)
        if self._agreed is None:
            wanted = f"Send initialize first, or {types.PROTOCOL_VERSION_META_KEY} in _meta."
            raise _Refused(types.INVALID_PARAMS, wanted)
        return self._agreed

    def _initialize(self, params: types.InitializeRequestParams) -> types.InitializeResult:
        asked = params.protocol_version
        self._agreed = asked if asked in HANDSHAKE_PROTOCOL_VERSIONS else LATEST_HANDSHAKE_VERSION
        return types.InitializeResult(
            protocol_version=self._agreed,
            capabilities=_CAPABILITIES,
            server_info=_IDENTITY,
            instructions=INSTRUCTIONS,
        )

    def _call(self, params: types.CallToolRequestParams) -> types.CallToolResult:
        return calling.call(TOOLS[params.name], params.arguments or {}, self._project)


def _finished(answer: Json | _ToolCall) -> Json:
    return answer.answer() if isinstance(answer, _ToolCall) else answer


def _discover(_: object) -> types.DiscoverResult:
    return types.DiscoverResult(
        supported_versions=list(MODERN_PROTOCOL_VERSIONS),
        capabilities=_CAPABILITIES,
        instructions=INSTRUCTIONS,
    )


def _failure(request_id: int | str | None, refusal: _Refused) -> Json:
    return {"jsonrpc": types.JSONRPC_VERSION, "id": request_id, "error": refusal.error}
