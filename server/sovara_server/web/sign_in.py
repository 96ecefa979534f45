"""Signing in and out, and the list of projects that follows."""

import re
import secrets
from contextlib import suppress
from urllib.parse import unquote, urlencode

from sovara_server.access import projects
from sovara_server.web import drafts
from sovara_server.web.visit import Visit
from sovara_wire.errors import NotAllowed, NotSignedIn, SovaraError

# Where a sign-in may lead, after the pages' root. It has no dot segment, so it stays below it.
_RETURN_PATH = re.compile(r"/p(/(?!(\.|%2e){1,2}(/|\?|$))[\w%.~-]+)+(\?[\w%.~=&+-]*)?", re.A | re.I)


def enter(visit: Visit) -> None:
    _begin(visit, visit.sessions.start_with_link(visit.query("code")))
    project = visit.query("project")
    visit.go(visit.project_url(project) if project else visit.sessions.root)


def show(visit: Visit, wanted: str | None = None) -> None:
    if not visit.sessions.is_local and not visit.csrf_cookie.value:
        visit.csrf_cookie.set(secrets.token_urlsafe(32))
    visit.render("sign_in", wanted=wanted or visit.query("next"))


def with_token(visit: Visit) -> None:
    if visit.sessions.is_local:
        raise NotAllowed(
            "To sign in to the local server, open the link that `sovara ui` gives you."
        )
    _begin(visit, visit.sessions.start_with_token(visit.field("token")))
    wanted = visit.query("next")
    visit.go(visit.sessions.root + (_with_draft(visit, wanted) if _is_page(wanted) else ""))


def _is_page(address: str) -> bool:
    return _RETURN_PATH.fullmatch(address) is not None


def _with_draft(visit: Visit, wanted: str) -> str:
    """The page's address, with the form that the ended session sent to it. Nothing is sent on."""
    unsent = drafts.unsent(visit)
    if not unsent:
        return wanted
    path, _, query = wanted.partition("?")
    # With a token that can't see the project, the page that says so hands the text back.
    with suppress(SovaraError):
        visit.identify(unquote(path.split("/")[2]))
    return f"{path}?kept={drafts.keep(visit, unsent)}" + (f"&{query}" if query else "")


def sign_out(visit: Visit) -> None:
    visit.sessions.end(visit.session.value)
    visit.session.set("")
    visit.go(f"{visit.sessions.root}/sign-in")


def show_bare_address(visit: Visit) -> None:
    """The server's bare address. The local server's root is a secret, so it leads nowhere."""
    if visit.sessions.is_local:
        show(visit)
    else:
        visit.go(visit.sessions.root)


def ask_to_sign_in(visit: Visit, error: NotSignedIn) -> None:
    wanted = visit.here().removeprefix(visit.sessions.root)
    if visit.sessions.is_local or visit.req.method == "POST" or wanted.startswith("/enter"):
        if visit.req.method == "POST" and not visit.form:
            with suppress(SovaraError):
                visit.read_form(visit.session)
        visit.fail(error)
        show(visit, wanted if _is_page(wanted) else None)
    else:
        query = f"?{urlencode({'next': wanted})}" if _is_page(wanted) else ""
        visit.go(f"{visit.sessions.root}/sign-in{query}")


def show_projects(visit: Visit) -> None:
    every = visit.ask(projects.list_projects, archived=True).projects
    live = [project for project in every if project.archived_at is None]
    if len(live) == 1 and visit.error is None and not visit.query("all"):
        visit.go(visit.project_url(live[0].name))
    else:
        shown = every if visit.query("archived") else live
        hidden = len(every) - len(shown)
        visit.render("projects", projects=visit.paged(shown, "projects"), hidden=hidden)


def _begin(visit: Visit, secret: str) -> None:
    if visit.session.value:
        visit.sessions.end(visit.session.value)
    visit.session.set(secret)
