"""The Falcon application: authenticate, authorise, decode, call one service, encode."""

from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, get_args

import falcon

from sovara_server.access import tokens
from sovara_server.access.browser_sessions import Sessions
from sovara_server.access.call import Call, Caller, ProjectCall
from sovara_server.access.projects import find_project
from sovara_server.access.receipts import Receipt
from sovara_server.api import openapi, otlp
from sovara_server.api.http_handling import (
    bearer_token,
    idempotency_key,
    new_app,
    public,
    read_body,
    read_request,
    send_error,
)
from sovara_server.api.monitoring import Monitor
from sovara_server.api.routes import ROUTES, Route
from sovara_server.background.failures import for_caller
from sovara_server.background.jobs import Jobs
from sovara_server.deliveries.personal import PersonalProject
from sovara_server.following.copies import Copies
from sovara_server.indexing.engine import Engine
from sovara_server.language_model.gateway import Gateway
from sovara_server.services import Service
from sovara_server.store.database import Database
from sovara_server.trials.watching import notice_trial
from sovara_wire import codec, following
from sovara_wire.endpoints import GET_LESSON, RECORD_SPANS, RETRIEVE, STOP_QUESTION, NoRequest
from sovara_wire.errors import (
    Invalid,
    MethodNotAllowed,
    NotAllowed,
    NotFound,
    SovaraError,
)
from sovara_wire.projects import Health
from sovara_wire.retrieval import Answer, Retrieve
from sovara_wire.server_settings import ServerSettings


class Api:
    def __init__(
        self,
        database: Database,
        settings: ServerSettings,
        *,
        log_requests: bool = False,
        owners: dict[bytes, Caller] | None = None,
        extra_routes: tuple[Route, ...] = (),
        copies_folder: Path | None = None,
        personal_project: Callable[[], str | None] = lambda: None,
    ) -> None:
        """`owners` are callers known by their token's hash without the database.

        With a `copies_folder`, they can also retrieve from copies of other servers' projects.
        `personal_project` gives the ID of the project whose lessons they can add to an answer.
        """
        self.database = database
        self.jobs = Jobs(database)
        self.sessions = Sessions(database, owners or {})
        self._owners = owners or {}
        self._personal_project = personal_project
        engine = self.engine = Engine(database, settings.embedding_model)
        self.copies = Copies(copies_folder, engine.model) if copies_folder else None
        self.gateway = Gateway(settings)
        self._parts = {
            "engine": engine,
            "copies": self.copies,
            "gateway": self.gateway,
            "jobs": self.jobs,
            "sessions": self.sessions,
        }
        self._monitor = Monitor(log=log_requests)
        self._routes = ROUTES + extra_routes

    def wsgi(self) -> falcon.App[falcon.Request, falcon.Response]:
        app = new_app(self._monitor)
        app.add_error_handler(falcon.HTTPError, self._send_routing_error)
        description = cache(partial(openapi.describe, self._routes))
        responders: dict[str, dict[str, Any]] = {
            "/healthz": {"on_get": public(lambda: Health("ok"))},
            "/readyz": {"on_get": public(self._readiness)},
            "/openapi.json": {"on_get": public(description)},
            "/metrics": {"on_get": self._send_metrics},
        }
        for signal in get_args(otlp.Signal):
            responders[otlp.PATH + signal] = {"on_post": partial(self._receive_otlp, signal)}
        for route in self._routes:
            endpoint = route.endpoint
            responder = partial(self._respond, route)
            responders.setdefault(endpoint.path, {})[f"on_{endpoint.method.lower()}"] = responder
        for path, methods in responders.items():
            refuse = partial(_refuse_method, [name[3:].upper() for name in methods])
            others = {f"on_{method.lower()}": refuse for method in falcon.HTTP_METHODS}
            app.add_route(path, SimpleNamespace(**others | methods))
        return app

    @cached_property
    def _routes_by_service(self) -> dict[Service, Route]:
        return {route.service: route for route in self._routes}

    def route_of(self, service: Service) -> Route:
        return self._routes_by_service[service]

    def parts_for(self, route: Route) -> dict[str, Any]:
        """A service gets each of the server's parts that its signature names."""
        return {name: part for name, part in self._parts.items() if name in route.parameters}

    def _respond(
        self,
        route: Route,
        req: falcon.Request,
        resp: falcon.Response,
        **arguments: Any,
    ) -> None:
        endpoint = route.endpoint
        if endpoint is RETRIEVE and (header := req.get_header(following.HEADER)) is not None:
            resp.data = codec.encode(self._retrieve_from_copy(req, header, arguments["project"]))
            return
        if endpoint is GET_LESSON and (header := req.get_header(following.HEADER)) is not None:
            copies, selector = self._own_copies(req), arguments["project"]
            if req.params:
                raise Invalid(
                    "A local copy holds only the current lessons, so it can't answer this request."
                )
            lesson = copies.lesson(following.decode(header), selector, arguments["lesson"])
            resp.data = codec.encode(lesson)
            return
        if endpoint is STOP_QUESTION and (header := req.get_header(following.HEADER)) is not None:
            copies, selector = self._own_copies(req), arguments["project"]
            resp.data = codec.encode(copies.stop_question(following.decode(header), selector))
            return
        call = self._identify(req, arguments.pop("project", None))
        call.authorise(endpoint)
        arguments |= self.parts_for(route)
        body = b"" if req.method == "GET" else read_body(req)
        if endpoint.request is not NoRequest:
            arguments["request"] = read_request(req, body, endpoint.request)
        if endpoint is RETRIEVE:
            arguments["personal"] = self._personal(req, arguments["request"])

        def carry_out() -> bytes:
            return codec.encode(route.service(call, **arguments))

        call.request_id = idempotency_key(req)
        if call.request_id is None or req.method == "GET" or endpoint.repeatable:
            resp.data = carry_out()
            return
        call.receipt = Receipt(
            self.database,
            token=bearer_token(req),
            token_id=call.caller.token_id,
            key=call.request_id,
            request=f"{req.method} {req.path}\0".encode() + body,
            project_id=call.project.project_id if isinstance(call, ProjectCall) else None,
        )
        resp.data = call.receipt.once(carry_out)

    def _receive_otlp(
        self, signal: otlp.Signal, req: falcon.Request, resp: falcon.Response, project: str
    ) -> None:
        try:
            call = self._identify(req, project)
            call.authorise(RECORD_SPANS)
            assert isinstance(call, ProjectCall)
            otlp.receive(call, signal, read_body(req), req, resp)
        except Exception as error:
            failure = for_caller(error, req.uri_template)
            send_error(req, resp, failure, {})
            otlp.send_failure(failure, req, resp)

    def _own_copies(self, req: falcon.Request) -> Copies:
        """Only for the machine's own user, since the header makes this server fetch a URL."""
        if self.copies is None or tokens.secret_hash(bearer_token(req)) not in self._owners:
            self._identify(req)
            raise NotAllowed(
                f"Only a local server's own token may send the header {following.HEADER}."
            )
        return self.copies

    def _retrieve_from_copy(self, req: falcon.Request, header: str, selector: str) -> Answer:
        copies = self._own_copies(req)
        request = read_request(req, read_body(req), RETRIEVE.request)
        upstream = following.decode(header)
        personal = self._personal(req, request)
        return copies.retrieve(upstream, selector, request, idempotency_key(req), personal)

    def _personal(self, req: falcon.Request, request: Retrieve) -> PersonalProject | None:
        """A personal project that is gone or archived must not cost anyone the other lessons."""
        chosen = self._personal_project() if request.with_personal else None
        if chosen is None or tokens.secret_hash(bearer_token(req)) not in self._owners:
            return None
        try:
            call = self._identify(req, chosen)
            call.authorise(RETRIEVE)
        except SovaraError:
            return None
        assert isinstance(call, ProjectCall)
        call.request_id = idempotency_key(req)
        return PersonalProject(call, self.engine)

    def _identify(self, req: falcon.Request, selector: str | None = None) -> Call:
        hashed = tokens.secret_hash(bearer_token(req))
        with self.database.connect() as connection:
            caller = self.sessions.identify(connection, hashed)
            req.context.token_id = caller.token_id
            project = None if selector is None else find_project(connection, caller, selector)
        if project is None:
            return Call(self.database, caller)
        req.context.project_id = project.project_id
        if project.stored_trial is not None:
            notice_trial()
        return ProjectCall(self.database, caller, project)

    def _readiness(self) -> Health:
        # Connecting checks the schema's version.
        with self.database.connect():
            return Health("ready")

    def _send_metrics(self, req: falcon.Request, resp: falcon.Response) -> None:
        self._identify(req)
        resp.data, resp.content_type = self._monitor.exposition()

    def _send_routing_error(
        self, req: falcon.Request, resp: falcon.Response, error: Exception, params: dict[str, Any]
    ) -> None:
        hint = "/openapi.json describes every route."
        try:
            self._identify(req)
        except SovaraError as refusal:
            error = refusal
        if isinstance(error, falcon.HTTPMethodNotAllowed):
            resp.set_headers(error.headers or {})
            error = MethodNotAllowed("The route doesn't take this method.", hint=hint)
        elif isinstance(error, falcon.HTTPNotFound):
            error = NotFound("There is no such route.", hint=hint)
        elif isinstance(error, falcon.HTTPError):
            error = Invalid(f"The request is not valid: {error.title}.")
        send_error(req, resp, error, params)


def _refuse_method(allowed: list[str], *_: object, **__: str) -> None:
    raise falcon.HTTPMethodNotAllowed(allowed)
