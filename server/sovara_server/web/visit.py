"""One request for a page: who is asking, what they sent, and the ways to answer."""

import secrets
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar
from urllib.parse import parse_qsl, quote, urlencode

import falcon

from sovara_server.access.call import Call, ProjectCall
from sovara_server.access.projects import find_project
from sovara_server.access.receipts import Note, Receipt
from sovara_server.api.app import Api
from sovara_server.api.http_handling import read_body
from sovara_server.services import Service
from sovara_server.web import security
from sovara_wire import codec, limits
from sovara_wire.edits import Saved
from sovara_wire.endpoints import ENDPOINTS, NoRequest
from sovara_wire.errors import Invalid, NotAllowed, SovaraError
from sovara_wire.lessons import Lesson

T = TypeVar("T")
PAGE_SIZE = 50
# A proposal's form has up to three for each conflict.
_MOST_FIELDS = 50_000
# Room for the longest lesson, which the sign-in form carries when a session has ended.
_SIGN_IN_BYTES = 2 * limits.MIB


class Slice(NamedTuple):
    """One page of a list. `previous` and `next` are URLs."""

    items: Sequence[Any]
    start: int
    total: int
    previous: str | None
    next: str | None


class Visit:
    def __init__(self, api: Api, req: falcon.Request, resp: falcon.Response) -> None:
        self._api, self.req, self.resp, self.sessions = api, req, resp, api.sessions
        self._cookies: dict[str, security.Cookie] = {}
        self.session = self.cookie("session")
        self.call: Call | None = None
        self.form: dict[str, str] = {}
        self.error: SovaraError | None = None

    def cookie(self, purpose: str) -> security.Cookie:
        if purpose not in self._cookies:
            self._cookies[purpose] = security.Cookie(purpose, self.sessions, self.req, self.resp)
        return self._cookies[purpose]

    def changed_cookies(self) -> dict[str, str]:
        return {name: cookie.value for name, cookie in self._cookies.items() if cookie.is_changed}

    def receipt(self, key: str, request: bytes) -> Receipt:
        """It belongs to the token and not the session, so that it outlasts signing in again."""
        assert self.call is not None
        token_id = self.call.caller.token_id
        return Receipt(
            self.call.database,
            token=token_id,
            token_id=token_id,
            key=key,
            request=request,
            project_id=self._project_id,
        )

    def note(self, kind: str, key: str) -> Note:
        assert self.call is not None
        token_id = self.call.caller.token_id
        return Note(
            self.call.database, token_id=token_id, kind=kind, key=key, project_id=self._project_id
        )

    @property
    def _project_id(self) -> str | None:
        return self.call.project.project_id if isinstance(self.call, ProjectCall) else None

    def identify(self, selector: str | None) -> None:
        database = self._api.database
        with database.connect() as connection:
            caller = self.sessions.caller(connection, self.session.value)
            self.req.context.token_id = caller.token_id
            self.call = Call(database, caller)
            if selector is not None:
                project = find_project(connection, caller, selector)
                self.req.context.project_id = project.project_id
                self.call = ProjectCall(database, caller, project)

    @property
    def project(self) -> str | None:
        return self.call.project.name if isinstance(self.call, ProjectCall) else None

    @property
    def is_archived(self) -> bool:
        return isinstance(self.call, ProjectCall) and self.call.project.archived_at is not None

    @property
    def has_language_model(self) -> bool:
        return self._api.gateway.name is not None

    @cached_property
    def published_lessons(self) -> list[Lesson]:
        """The project's own and those that it inherits, from the index that is in memory."""
        assert isinstance(self.call, ProjectCall)
        return self._api.engine.current(self.call.project)[1].lessons()

    def can(self, endpoint: str) -> bool:
        """Whether the visitor may call the endpoint of this name."""
        if self.call is None:
            return False
        try:
            self.call.authorise(ENDPOINTS[endpoint])
        except SovaraError:
            return False
        return True

    def require(self, service: Service) -> None:
        assert self.call is not None
        self.call.authorise(self._api.route_of(service).endpoint)

    def ask(self, service: Callable[..., T], /, **fields: Any) -> T:
        """Call a service as its route would: with the same role, and the same validation."""
        self.require(service)
        route = self._api.route_of(service)
        arguments = {name: fields.pop(name) for name in route.parameters if name in fields}
        if route.endpoint.request is not NoRequest:
            arguments["request"] = codec.convert(fields, route.endpoint.request, "The request")
        return service(self.call, **arguments, **self._api.parts_for(route))

    @cached_property
    def csrf_cookie(self) -> security.Cookie:
        """The sign-in form has no session yet, so it gets a cookie of its own."""
        if self.call is not None:
            return self.session
        return self.cookie("form")

    @property
    def csrf_token(self) -> str:
        return security.csrf_token(self.csrf_cookie)

    def new_form_key(self) -> str:
        return secrets.token_hex(16)

    def read_form(self, cookie: security.Cookie | None = None) -> None:
        """A form of an earlier session is refused too, but is kept to be shown again."""
        form = parse_form(
            read_body(self.req, limits.REQUEST_BYTES if self.call else _SIGN_IN_BYTES)
        )
        if security.has_csrf_token(self.req, cookie or self.csrf_cookie, form.get("csrf", "")):
            self.form = form
        elif security.is_from_our_page(self.req):
            self.form = form
            raise NotAllowed("This form was from an earlier session, so nothing was changed.")
        else:
            raise NotAllowed(
                "This form is from another site or an earlier session; nothing was changed.",
                hint="Load the page again.",
            )

    @property
    def action(self) -> str:
        """A button's value names the action, and after a colon what it acts on."""
        return self.form.get("do", "").partition(":")[0]

    @property
    def subject(self) -> str:
        return self.field("do").partition(":")[2]

    def field(self, name: str) -> str:
        """A missing field is refused, so that no guard is ever dropped."""
        if name not in self.form:
            raise Invalid(f"The form has no {name}.")
        return self.form[name]

    @property
    def allows_secret(self) -> bool:
        return "allow_secret" in self.form

    def query(self, name: str) -> str:
        return self.req.get_param(name) or ""

    def number(self, name: str) -> int:
        typed = self.query(name)
        return int(typed) if typed.isdecimal() and len(typed) < 10 else 0

    def paged(self, items: Sequence[Any], name: str, size: int = PAGE_SIZE) -> Slice:
        """`name` is the query's parameter for this list, and the list's anchor."""
        start = min(self.number(name), max(len(items) - 1, 0)) // size * size
        previous, following = (
            f"{self.here(**{name: at})}#{name}" if 0 <= at < len(items) else None
            for at in (start - size, start + size)
        )
        return Slice(items[start : start + size], start, len(items), previous, following)

    def url(self, /, *segments: str, **query: object) -> str:
        """Within the project."""
        return self.project_url(self.project or "", *segments) + _query(query)

    def project_url(self, project: str, *segments: str) -> str:
        escaped = (quote(segment, safe="") for segment in (project, *segments))
        return f"{self.sessions.root}/p/{'/'.join(escaped)}"

    def here(self, /, **changes: object) -> str:
        """Without the draft that this page was opened with, unless `kept` is given."""
        return quote(self.req.path) + _query({**self.req.params, "kept": None, **changes})

    def fail(self, error: SovaraError) -> None:
        self.error, self.resp.status = error, error.http_status

    def go(self, url: str) -> None:
        self.resp.status, self.resp.content_type = 303, falcon.MEDIA_HTML
        self.resp.set_header("Location", url)

    def place_in_proposal(self, proposal_id: str, lesson_id: str | None) -> str:
        """Where an editor that was opened from a proposal's page leads, with that page's draft."""
        address = self.url("proposals", proposal_id, change=lesson_id, kept=self.query("back"))
        return address + (f"#change-{lesson_id}" if lesson_id else "")

    def go_to_proposal(self, saved: Saved) -> None:
        if saved.proposal_id is None:
            raise Invalid("That would change nothing, so no proposal was opened.")
        lesson_id = saved.lesson_id if self.query("proposal") else None
        self.go(self.place_in_proposal(saved.proposal_id, lesson_id or None))

    def render(self, template: str, /, **values: Any) -> None:
        # Imported here, since most servers start without ever showing a page.
        from sovara_server.web.rendering import render

        self.resp.content_type = falcon.MEDIA_HTML
        self.resp.text = render(template, self, values)


def parse_form(body: bytes) -> dict[str, str]:
    try:
        pairs = parse_qsl(body.decode(), True, errors="strict", max_num_fields=_MOST_FIELDS)
    except ValueError as error:
        raise Invalid("The form can't be read.") from error
    # Browsers send every line break as CRLF.
    return {name: value.replace("\r\n", "\n") for name, value in pairs}


def _query(parameters: dict[str, object]) -> str:
    given = {name: value for name, value in parameters.items() if value}
    return f"?{urlencode(given, doseq=True)}" if given else ""
