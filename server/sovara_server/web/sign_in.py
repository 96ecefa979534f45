"""Signing in and out, and the list of projects that follows."""

import re
import secrets
from contextlib import suppress
from urllib.parse import urlencode

from sovara_server.access import projects
from sovara_server.web.visit import Visit
from sovara_wire.errors import NotAllowed, NotSignedIn, SovaraError
from sovara_wire.lessons import INPUTS

# Where a sign-in may lead, after the pages' root. It has no dot segment, so it stays below it.
_RETURN_PATH = re.compile(r"/p(/(?!(\.|%2e){1,2}(/|\?|$))[\w%.~-]+)+(\?[\w%.~=&+-]*)?", re.A | re.I)
_LESSON_TEXTS = [field.input_name for field in INPUTS if field.kind not in ("folder", "switch")]
_TYPED = re.compile("|".join([*_LESSON_TEXTS, "body", "reason", ".+-text"]))


def enter(visit: Visit) -> None:
    _begin(visit, visit.sessions.start_with_link(visit.query("code")))
    project = visit.query("project")
    visit.go(visit.project_url(project) if project else visit.sessions.root)


def show(visit: Visit, unsaved: list[str] | None = None) -> None:
    if not visit.sessions.is_local and not visit.csrf_cookie.value:
        visit.csrf_cookie.set(secrets.token_urlsafe(32))
    visit.render("sign_in", unsaved=unsaved)


def with_token(visit: Visit) -> None:
    if visit.sessions.is_local:
        raise NotAllowed("The local server takes only the link from `sovara ui`.")
    _begin(visit, visit.sessions.start_with_token(visit.field("token")))
    wanted = visit.query("next")
    visit.go(visit.sessions.root + (wanted if _RETURN_PATH.fullmatch(wanted) else ""))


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
        visit.fail(error)
        show(visit, _unsaved(visit))
    else:
        query = f"?{urlencode({'next': wanted})}" if _RETURN_PATH.fullmatch(wanted) else ""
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


def _unsaved(visit: Visit) -> list[str]:
    """What was typed under the session that has ended, so that it isn't lost with it."""
    if visit.req.method == "POST" and not visit.form:
        with suppress(SovaraError):
            visit.read_form(visit.session)
    return [text for name, text in visit.form.items() if text and _TYPED.fullmatch(name)]


def _begin(visit: Visit, secret: str) -> None:
    if visit.session.value:
        visit.sessions.end(visit.session.value)
    visit.session.set(secret)
