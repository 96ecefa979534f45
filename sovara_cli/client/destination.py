"""The server that a client's requests go to."""

import threading

from sovara_cli.client import local_server
from sovara_cli.client.settings import Remote, chosen_server, normalise_url, refuse_plain_http
from sovara_wire.errors import Usage
from sovara_wire.home import Home


class Destination:
    """Making one reads nothing. Its methods may block on the keyring or a server's start."""

    def __init__(self, url: str | None, token: str | None, home: Home, allow_http: bool) -> None:
        self._is_local_anyway = url == "local" and token is None
        if self._is_local_anyway:
            url = None
        if (url is None) != (token is None):
            raise Usage("Give both a URL and a token, or neither.")
        if allow_http and url is None:
            raise Usage("allow_http can be used only together with a URL.")
        self._given = None if url is None else Remote(normalise_url(url), (token or "").strip())
        self._home, self._allow_http = home, allow_http
        self._finding = threading.Lock()
        self.is_found = False
        self.remote: Remote | None = None
        """Once it is found, None stands for the local server."""

    def url(self) -> str:
        """Enough to choose a proxy and certificates by. It doesn't start the local server."""
        if not self.is_found:
            with self._finding:
                if not self.is_found:
                    self.remote = self._find()
                    self.is_found = True
        return self.remote.url if self.remote else "http://127.0.0.1"

    def server(self) -> Remote:
        self.url()
        if self.remote is not None:
            return self.remote
        # Asked for each request, since the local server may have stopped or been replaced.
        state = local_server.ensure_running(self._home)
        return Remote(state.url, state.token)

    def may_be(self, other: "Destination") -> bool:
        """Whether the two may be the same server."""
        mine, theirs = self._known_place(), other._known_place()
        return mine is None or theirs is None or mine == theirs

    def _known_place(self) -> str | None:
        if remote := self._given or self.remote:
            return remote.url
        return str(self._home.path) if self.is_found else None

    def _find(self) -> Remote | None:
        if self._given is not None:
            if not self._allow_http:
                refuse_plain_http(self._given.url, self._home)
            return self._given
        if not self._is_local_anyway and (choice := chosen_server(self._home)):
            from sovara_cli.client.saved_token import token_for

            refuse_plain_http(choice.url, self._home)
            return Remote(choice.url, token_for(choice))
        return None
