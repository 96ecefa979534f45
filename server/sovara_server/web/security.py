"""What keeps other sites, and other ports of this host, away from a session."""

import hmac

import falcon

from sovara_server.access.browser_sessions import Sessions
from sovara_wire.errors import NotAllowed

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Cookie:
    def __init__(
        self, purpose: str, sessions: Sessions, req: falcon.Request, resp: falcon.Response
    ) -> None:
        self._req, self._resp = req, resp
        self._path = sessions.root if sessions.is_local else "/"
        # Whoever forges this header only makes their own cookie stricter.
        proxied = (req.get_header("X-Forwarded-Proto") or "").lower().startswith("https")
        self._secure = not sessions.is_local and (req.scheme == "https" or proxied)
        port = (req.get_header("Host") or "").rpartition(":")[2]
        # Two servers on one host would otherwise overwrite each other's.
        suffix = f"-{port}" if port.isascii() and port.isdigit() else ""
        prefix = "__Host-" if self._secure else ""
        self._name = f"{prefix}sovara-{purpose}{suffix}"
        self.value = (req.get_cookie_values(self._name) or [""])[0]
        self.is_changed = False

    def set(self, value: str) -> None:
        """An empty value removes it."""
        self.value, self.is_changed = value, True
        self._resp.set_cookie(
            self._name,
            value,
            max_age=None if value else -1,
            path=self._path,
            secure=self._secure,
            http_only=True,
            same_site="Lax",
        )


def check_host(req: falcon.Request) -> None:
    """Another site's name can be made to resolve to loopback."""
    if (req.get_header("Host") or "").partition(":")[0] not in ("127.0.0.1", "localhost"):
        raise NotAllowed("The local server answers only as 127.0.0.1 or localhost.")


def csrf_token(cookie: Cookie) -> str:
    return hmac.new(cookie.value.encode(), b"csrf", "sha256").hexdigest()


def is_from_our_page(req: falcon.Request) -> bool:
    """The browser's own word, which no page can forge."""
    return req.get_header("Sec-Fetch-Site") == "same-origin"


def has_csrf_token(req: falcon.Request, cookie: Cookie, given: str) -> bool:
    from_here = req.get_header("Sec-Fetch-Site") in (None, "same-origin", "none")
    matches = hmac.compare_digest(given.encode(), csrf_token(cookie).encode())
    return from_here and bool(cookie.value) and matches
