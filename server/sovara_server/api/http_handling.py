"""Reading a request and sending an error, for the API, the pages and the sidecar alike."""

from collections.abc import Callable
from typing import Any

import falcon

from sovara_server.api.monitoring import Monitor
from sovara_server.background.failures import for_caller
from sovara_server.corpus import validation
from sovara_wire import codec, limits
from sovara_wire.errors import (
    Invalid,
    NotSignedIn,
    TooLarge,
)


def new_app(monitor: Monitor) -> falcon.App[falcon.Request, falcon.Response]:
    """With no routes yet."""
    app = falcon.App(middleware=[monitor])
    app.add_middleware(_UnreadBodies())
    app.req_options.strip_url_path_trailing_slash = True
    # Otherwise `?proposal=` would quietly read production.
    app.req_options.keep_blank_qs_values = True
    app.add_error_handler(Exception, send_error)
    return app


def bearer_token(req: falcon.Request) -> str:
    scheme, _, secret = (req.auth or "").partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise NotSignedIn("The request has no token.", hint="Send Authorization: Bearer TOKEN.")
    return secret.strip()


def idempotency_key(req: falcon.Request) -> str | None:
    key = req.get_header("Idempotency-Key")
    return None if key is None else validation.check_text("Idempotency-Key", key, limits.SESSION)


def read_request(req: falcon.Request, body: bytes, kind: type[Any]) -> Any:
    if req.method == "GET":
        return codec.convert(req.params, kind, "The query", strict=False)
    return codec.decode(body or b"{}", kind, "The request")


def read_body(req: falcon.Request, most: int = limits.REQUEST_BYTES) -> bytes:
    declared = req.content_length or 0
    # `bounded_stream` would read a chunked body as empty, and so drop its guards.
    if declared > most or len(body := req.stream.read(most + 1)) > most:
        raise TooLarge(f"The request is over the limit of {most // limits.MIB} MiB.", limit=most)
    # A connection that broke after the headers must not pass for a request with no guards.
    if len(body) < declared or (not body and req.get_header("Transfer-Encoding")):
        raise Invalid(
            "The request's body is cut short.",
            hint="If the request has nothing to say, send {} as its body.",
        )
    req.context.is_read = True
    return body


class _UnreadBodies:
    """The HTTP server may drop a connection whose body was left unread, so the client is told."""

    def process_response(
        self, req: falcon.Request, resp: falcon.Response, resource: object, succeeded: bool
    ) -> None:
        if req.method != "GET" and not req.context.get("is_read"):
            resp.set_header("Connection", "close")


def public(produce: Callable[[], object]) -> Callable[..., None]:
    def on_get(req: falcon.Request, resp: falcon.Response) -> None:
        resp.data = codec.encode(produce())

    return on_get


def send_error(
    req: falcon.Request, resp: falcon.Response, error: Exception, params: dict[str, Any]
) -> None:
    error = for_caller(error, req.uri_template)
    if isinstance(error, NotSignedIn):
        resp.set_header("WWW-Authenticate", "Bearer")
    resp.status = error.http_status
    resp.data = codec.encode(error.to_json())
