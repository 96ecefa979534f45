"""Signing a browser in. A session stands for a token, which is looked up for every page."""

import secrets
from datetime import timedelta
from urllib.parse import urlencode

from sovara_server.access import tokens
from sovara_server.access.call import Call, Caller
from sovara_server.access.projects import find_project
from sovara_server.services import serves
from sovara_server.store import browser_sessions
from sovara_server.store.database import Connection, Database
from sovara_server.store.sql import timestamp
from sovara_server.store.tokens import hash_of
from sovara_wire import endpoints
from sovara_wire.errors import NotSignedIn
from sovara_wire.pages import CreateLink, SignInLink

PAGES = "/ui"
_LIFETIMES = {"link": timedelta(minutes=2), "session": timedelta(hours=12)}


class Sessions:
    def __init__(self, database: Database, owners: dict[bytes, Caller]) -> None:
        self._database, self._owners = database, owners
        self.is_local = bool(owners)
        # A browser offers a host's cookies to all of its ports. So the local server's cookie is
        # kept to a path that no other program on loopback can guess.
        self.root = f"{PAGES}/{secrets.token_hex(8)}" if owners else PAGES

    def new_link(self, caller: Caller) -> tuple[str, str]:
        """Its secret, and when it expires."""
        with self._database.write() as connection:
            owned = (hashed for hashed, owner in self._owners.items() if owner == caller)
            token_hash = next(owned, None) or hash_of(connection, caller.token_id)
            return _issue(connection, "link", token_hash)

    def start_with_link(self, code: str) -> str:
        with self._database.write() as connection:
            token_hash = browser_sessions.take(connection, "link", tokens.secret_hash(code))
            if token_hash is None:
                raise NotSignedIn("This link has been used already, or has expired.")
            self.identify(connection, token_hash)
            return _issue(connection, "session", token_hash)[0]

    def start_with_token(self, token: str) -> str:
        token_hash = tokens.secret_hash(token.strip())
        with self._database.connect() as connection:
            self.identify(connection, token_hash)
        with self._database.write() as connection:
            return _issue(connection, "session", token_hash)[0]

    def caller(self, connection: Connection, secret: str) -> Caller:
        token_hash = browser_sessions.token_of(connection, tokens.secret_hash(secret))
        if token_hash is None:
            raise NotSignedIn("You are not signed in, or your session has ended.")
        return self.identify(connection, token_hash)

    def end(self, secret: str) -> None:
        with self._database.write() as connection:
            browser_sessions.take(connection, "session", tokens.secret_hash(secret))

    def identify(self, connection: Connection, token_hash: bytes) -> Caller:
        return self._owners.get(token_hash) or tokens.identify(connection, token_hash)


@serves(endpoints.CREATE_LINK)
def create_link(call: Call, sessions: Sessions, request: CreateLink) -> SignInLink:
    """Make a link that signs a browser in as the caller, once, within two minutes."""
    query = {}
    if request.project is not None:
        with call.database.connect() as connection:
            query["project"] = find_project(connection, call.caller, request.project).name
    query["code"], expires_at = sessions.new_link(call.caller)
    return SignInLink(f"{sessions.root}/enter?{urlencode(query)}", expires_at)


def _issue(
    connection: Connection, kind: browser_sessions.Kind, token_hash: bytes
) -> tuple[str, str]:
    secret, expires_at = secrets.token_urlsafe(32), timestamp(_LIFETIMES[kind])
    browser_sessions.add(connection, kind, tokens.secret_hash(secret), token_hash, expires_at)
    return secret, expires_at
