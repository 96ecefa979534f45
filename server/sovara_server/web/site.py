"""The table of pages, and what every request for one goes through."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial
from importlib.resources import files
from types import SimpleNamespace
from typing import NamedTuple

import falcon

from sovara_server.access.browser_sessions import PAGES
from sovara_server.api.app import Api
from sovara_server.background.failures import for_caller
from sovara_server.web import (
    drafts,
    editor,
    history,
    inbox,
    jobs,
    layers,
    learning,
    lessons,
    proposal_actions,
    proposals,
    questions,
    repeats,
    retrieval,
    security,
    sign_in,
    traces,
)
from sovara_server.web.visit import Visit
from sovara_wire.errors import Invalid, NotFound, NotSignedIn, SovaraError

View = Callable[..., None]


class Page(NamedTuple):
    """A form posts to its own page and names an action, so a refusal can show that page again."""

    path: str
    show: View
    actions: Mapping[str, View] = {}
    is_public: bool = False


_PROJECT = "/p/{project}"
_PAGES = (
    Page("/enter", sign_in.enter, is_public=True),
    Page("/sign-in", sign_in.show, {"sign-in": sign_in.with_token}, is_public=True),
    Page("", sign_in.show_projects, {"sign-out": sign_in.sign_out}),
    Page(_PROJECT, inbox.show),
    Page(_PROJECT + "/proposals/{proposal}", proposals.show, proposal_actions.ACTIONS),
    Page(_PROJECT + "/lessons", lessons.show_folder, {"search": lessons.search}),
    Page(_PROJECT + "/inherited", layers.show_inherited),
    Page(_PROJECT + "/retrieve", retrieval.show, retrieval.ACTIONS),
    Page(_PROJECT + "/lessons/{lesson}", lessons.show, {"remove": lessons.remove}),
    Page(_PROJECT + "/lessons/{lesson}/edit", editor.show, {"save": editor.update}),
    Page(_PROJECT + "/new", editor.show_new, {"save": editor.create}),
    Page(_PROJECT + "/history", history.show, {"revert": history.revert}),
    Page(_PROJECT + "/learning", learning.show, learning.ACTIONS),
    Page(_PROJECT + "/gaps/{gap}", learning.show_gap, {"draft": learning.draft}),
    Page(_PROJECT + "/trace", traces.show, {"capture": traces.start_capture}),
    Page(_PROJECT + "/teach", traces.show_teaching, {"teach": traces.teach}),
    Page(_PROJECT + "/jobs/{job}", jobs.show),
)
_STATIC = {"style.css": "text/css; charset=utf-8", "icon.svg": "image/svg+xml"}


def with_pages(api: Api) -> falcon.App[falcon.Request, falcon.Response]:
    """The API's application, with the pages as further routes."""
    app = api.wsgi()
    routes = {api.sessions.root + page.path: page for page in _PAGES}
    for path, page in (
        routes | {"/": Page("/", sign_in.show_bare_address, is_public=True)}
    ).items():
        respond = partial(_respond, api, page)
        app.add_route(path, SimpleNamespace(on_get=respond, on_post=respond))
    for name in _STATIC:
        app.add_route(f"{PAGES}/static/{name}", SimpleNamespace(on_get=partial(_send_file, name)))
    app.add_sink(partial(_respond, api, Page("", _show_nothing)), PAGES + "(/|$)")
    return app


def _respond(
    api: Api, page: Page, req: falcon.Request, resp: falcon.Response, /, **names: str
) -> None:
    visit = Visit(api, req, resp)
    resp.set_headers(security.HEADERS)
    try:
        if api.sessions.is_local:
            security.check_host(req)
        if not page.is_public:
            visit.identify(names.pop("project", None))
        if req.method == "POST":
            _act(visit, page, names)
        else:
            drafts.restore(visit)
            page.show(visit, **names)
    except NotSignedIn as error:
        sign_in.ask_to_sign_in(visit, error)
    except Exception as error:
        with suppress(SovaraError):
            _recover_typed(visit)
        visit.fail(for_caller(error, req.uri_template))
        visit.render("error")


def _act(visit: Visit, page: Page, names: dict[str, str]) -> None:
    try:
        visit.read_form()
        if visit.action not in page.actions:
            raise Invalid("This page has no such action.")
        act = partial(page.actions[visit.action], visit, **names)
        if visit.action in questions.ACTIONS:
            # A question changes nothing, so it needs no record that it was asked.
            act()
        else:
            repeats.once(visit, act)
    except SovaraError as error:
        if not visit.form:
            raise
        visit.fail(for_caller(error, visit.req.uri_template))
        page.show(visit, **names)


def _recover_typed(visit: Visit) -> None:
    """For a page that failed before its form or draft was read, as when its project is gone."""
    if visit.req.method == "GET":
        drafts.restore(visit)
    elif not visit.req.context.get("is_read"):
        visit.read_form(visit.session)


def _show_nothing(visit: Visit) -> None:
    raise NotFound("There is no such page.")


def _send_file(name: str, req: falcon.Request, resp: falcon.Response) -> None:
    resp.set_headers(security.HEADERS | {"Cache-Control": "max-age=3600"})
    resp.content_type, resp.data = _STATIC[name], _file(name)


@cache
def _file(name: str) -> bytes:
    return (files("sovara_server.web") / "static" / name).read_bytes()
