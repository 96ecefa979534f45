"""The list of servers that this user has signed in to. Only the standard library is imported."""

import json
import os

from sovara_wire.errors import Invalid
from sovara_wire.home import Home, take_lock, write_private
from sovara_wire.named_tuple import NamedTuple

_PATIENCE_SECONDS = 10


class Login(NamedTuple):
    url: str
    allow_http: bool
    # None means that the keyring has it.
    token: str | None
    # A reader's, derived from the user's own, since the keyring is too slow for the hook.
    hook_token: str | None = None


def read(home: Home) -> dict[str, Login]:
    """By URL, oldest first."""
    try:
        entries = json.loads(home.logins.read_bytes())["logins"]
        return {login.url: login for login in map(_parse, entries)}
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        # Taking it for empty would send a team's edits to the local server.
        raise Invalid(
            f"{home.logins} is damaged or can't be read.",
            hint="Remove it, and run `sovara login` again.",
        ) from error


def add(home: Home, login: Login) -> None:
    """Make it the last login."""
    _replace(home, login.url, [login])


def remove(home: Home, url: str) -> None:
    _replace(home, url, [])


def _parse(entry: dict[str, object]) -> Login:
    url, token, hook = entry["url"], entry["token"], entry.get("hook_token")
    if not (
        isinstance(url, str) and isinstance(token, str | None) and isinstance(hook, str | None)
    ):
        raise TypeError("a URL or a token is not text")
    return Login(url, entry["allow_http"] is True, token, hook)


def _replace(home: Home, url: str, newest: list[Login]) -> None:
    home.create()
    turn = take_lock(home.logins_lock, _PATIENCE_SECONDS)
    if turn is None:
        raise Invalid(f"Another command is still writing {home.logins}.", hint="Try again.")
    try:
        kept = [login for login in read(home).values() if login.url != url] + newest
        if kept:
            entries = [login._asdict() for login in kept]
            write_private(home.logins, json.dumps({"logins": entries}, indent=2))
        else:
            home.logins.unlink(missing_ok=True)
    finally:
        os.close(turn)
