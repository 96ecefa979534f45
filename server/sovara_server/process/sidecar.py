"""`sovara server run --follow`: local copies beside an agent, and a relay for all the rest."""

import atexit
import hmac
import math
import re
import sys
import threading
from types import SimpleNamespace
from typing import Any

import falcon

from sovara_server.api import http_handling
from sovara_server.api.monitoring import Monitor
from sovara_server.background.failures import for_caller
from sovara_server.following.copies import Copies
from sovara_server.following.follower import Pace
from sovara_server.indexing.embedding_model import Model
from sovara_server.process import passing_on
from sovara_wire import codec, endpoints
from sovara_wire.errors import MethodNotAllowed, NotSignedIn, Unreachable
from sovara_wire.following import Upstream
from sovara_wire.home import Home
from sovara_wire.projects import Health
from sovara_wire.retrieval import Retrieve
from sovara_wire.server_settings import ServerSettings

_CHECK_SECONDS = 1
# With text, so that the model and the vectors are loaded before the first real request.
_TRIAL = Retrieve(text="ready", compact=True)


class Sidecar:
    def __init__(self, home: Home, upstream: Upstream, project: str | None) -> None:
        """`project` is fetched at once. Any other is fetched when it is first asked for."""
        self._upstream = upstream
        model = Model(ServerSettings.from_environment().embedding_model)
        self._copies = Copies(home.sidecar_copies, model, Pace(idle_seconds=math.inf))
        self._relay = passing_on.Relay(upstream.url)
        self._monitor = Monitor(log=True)
        self._can_answer = project is None
        self._closing = threading.Event()
        if project is not None:
            threading.Thread(target=self._keep_ready, args=(project,), daemon=True).start()

    def wsgi(self) -> falcon.App[falcon.Request, falcon.Response]:
        app = http_handling.new_app(self._monitor)
        app.add_route(
            "/healthz", SimpleNamespace(on_get=http_handling.public(lambda: Health("ok")))
        )
        app.add_route("/readyz", SimpleNamespace(on_get=http_handling.public(self._readiness)))
        app.add_route("/metrics", SimpleNamespace(on_get=self._send_metrics))
        app.add_route(endpoints.RETRIEVE.path, SimpleNamespace(on_post=self._retrieve))
        app.add_error_handler(falcon.HTTPMethodNotAllowed, _refuse_method)
        app.add_sink(self._relay.pass_on, re.compile("/"))
        return app

    def close(self) -> None:
        """Forward what is queued. What can't be sent stays on disk for the next start."""
        self._closing.set()
        self._copies.close()

    def _retrieve(self, req: falcon.Request, resp: falcon.Response, project: str) -> None:
        if not self._has_our_token(req):
            self._relay.pass_on(req, resp)
            return
        body = http_handling.read_body(req)
        request = http_handling.read_request(req, body, Retrieve)
        if request.at is not None:
            self._relay.pass_on(req, resp, body)
            return
        answer = self._copies.retrieve(
            self._upstream, project, request, http_handling.idempotency_key(req)
        )
        resp.data = codec.encode(answer)

    def _has_our_token(self, req: falcon.Request) -> bool:
        return hmac.compare_digest(
            http_handling.bearer_token(req).encode(), self._upstream.token.encode()
        )

    def _send_metrics(self, req: falcon.Request, resp: falcon.Response) -> None:
        if not self._has_our_token(req):
            raise NotSignedIn(
                "To read a sidecar's metrics, send the token that the sidecar uses for the team "
                "server."
            )
        resp.data, resp.content_type = self._monitor.exposition()

    def _readiness(self) -> Health:
        if not self._can_answer:
            # The cause names the project and the team server, and this route takes no token.
            raise Unreachable(
                "The sidecar has no local copy to answer from.",
                hint="The sidecar's log gives the cause.",
            )
        return Health("ready")

    def _keep_ready(self, project: str) -> None:
        """Asking also brings back a copy that was deleted."""
        logged = None
        while not self._closing.is_set():
            try:
                self._copies.retrieve(self._upstream, project, _TRIAL)
                self._can_answer, news = True, f"The copy of {project} is ready."
            except Exception as error:
                cause = for_caller(error, "a sidecar's first fetch").message
                self._can_answer, news = False, f"The copy of {project} can't answer. {cause}"
            if news != logged:
                print(news, file=sys.stderr, flush=True)
                logged = news
            self._closing.wait(_CHECK_SECONDS)


def _refuse_method(
    req: falcon.Request, resp: falcon.Response, error: Exception, params: dict[str, Any]
) -> None:
    http_handling.send_error(
        req, resp, MethodNotAllowed("The route doesn't take this method."), params
    )


def application(
    home: Home, upstream: Upstream, project: str | None
) -> falcon.App[falcon.Request, falcon.Response]:
    sidecar = Sidecar(home, upstream, project)
    # Granian has no shutdown hook for WSGI. Its worker exits once the last request has ended.
    atexit.register(sidecar.close)
    return sidecar.wsgi()
