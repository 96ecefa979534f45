"""`sovara login` and `sovara logout`."""

import json
import os
import shlex
import sys
from contextlib import suppress
from typing import Literal

import click
from msgspec import Struct

from sovara_cli.client import logins, settings, system_keyring
from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command
from sovara_cli.terminal.text import bold, line
from sovara_wire.errors import NotSignedIn, SovaraError, Usage
from sovara_wire.home import Home
from sovara_wire.projects import Identity

_LONGEST_INPUT = 4_096
_TIMEOUT_SECONDS = 30


class SignedIn(Struct):
    server: str
    user: Identity
    stored_in: Literal["keyring", "file"]


class SignedOut(Struct):
    server: str
    token_removed: bool
    copies_removed: int


@command(
    "login",
    example="sovara login --url https://sovara.example\n"
    "cat token.txt | sovara login --url https://sovara.example --with-token",
    output=SignedIn,
    project=False,
)
@click.option("--url", required=True, metavar="URL", help="The team server's address.")
@click.option(
    "--with-token",
    is_flag=True,
    help="Read the token from stdin, either alone or in the JSON that `tokens create` printed.",
)
@click.option(
    "--allow-http",
    is_flag=True,
    help="Allow tokens to be sent to this URL over plain, unencrypted HTTP.",
)
def login(app: App, url: str, with_token: bool, allow_http: bool) -> None:
    """Sign in to a team server, and make it the default.

    sovara checks the token with the server, and then keeps it in the system keyring. If there is
    no usable keyring, the token goes in a file that only you can read. A CI job needs no login,
    because it can set SOVARA_SERVER_URL and SOVARA_API_KEY.
    """
    from sovara_cli.client.api import Client

    home, url = Home(), settings.normalise_url(url, "--url")
    earlier = logins.read(home).get(url)
    allow_http = allow_http or (earlier is not None and earlier.allow_http)
    if not allow_http:
        settings.refuse_plain_http(url, home)
    token = _read_token(url, with_token)
    with Client(url, token, allow_http=allow_http, timeout=_TIMEOUT_SECONDS) as client:
        user, hook_token = client.status().user, None
        try:
            hook_token = client.derive_token().token
        except SovaraError as error:
            app.notice(
                f"A separate token for the assistants' hooks could not be made. {error.message}"
            )
    try:
        system_keyring.save(url, token)
    except system_keyring.Unusable as error:
        logins.add(home, logins.Login(url, allow_http, token, hook_token))
        app.notice(
            f"The keyring can't be used: {error}. The token is kept unencrypted in "
            f"{home.logins}, which only you can read."
        )
        result = SignedIn(url, user, "file")
    else:
        logins.add(home, logins.Login(url, allow_http, None, hook_token))
        result = SignedIn(url, user, "keyring")
    _mention_overrides(app, home, url)
    app.show(result, lambda: f"Signed in to {url} as {bold(line(user.name))} ({line(user.role)}).")


@command(
    "logout", example="sovara logout --url https://sovara.example", output=SignedOut, project=False
)
@click.option(
    "--url",
    metavar="URL",
    help="The server to sign out of. Default: the one that commands use in this folder.",
)
def logout(app: App, url: str | None) -> None:
    """Sign out of a team server.

    This removes the server's token and the local copy of its lessons from this computer. The token
    itself stays valid until an admin runs `sovara tokens revoke`.
    """
    home = Home()
    known = logins.read(home)
    if url is not None:
        url = settings.normalise_url(url, "--url")
    elif choice := settings.chosen_server(home):
        url = choice.url
    else:
        raise _no_login("Commands here use the local server, which has no login.", known)
    leaving = known.get(url)
    if leaving is not None:
        logins.remove(home, url)
    # The keyring is asked regardless: it may hold a token that could not be removed before.
    try:
        removed = system_keyring.remove(url) or leaving is not None
    except system_keyring.Unusable as error:
        removed = leaving is not None and leaving.token is not None
        if not removed:
            app.notice(
                f"The keyring may still hold a token: {error}. Once it works, run "
                f"`sovara logout --url {shlex.quote(url)}`."
            )
    copies = _remove_copies(app, home, url)
    if leaving is None and not removed and not copies:
        raise _no_login(f"You are not signed in to {url}.", known)
    if url == next(reversed(known), None) and len(known) > 1:
        app.notice(f"The last login is now {list(known)[-2]}.")
    app.show(SignedOut(url, removed, copies), lambda: f"Signed out of {url}.")


def _remove_copies(app: App, home: Home, url: str) -> int:
    from sovara_cli.assistants import local_copy

    try:
        return len(local_copy.remove(home, url))
    except (SovaraError, OSError) as error:
        app.notice(
            f"This computer may still hold a copy of the lessons. {error} Once that is fixed, run "
            f"`sovara logout --url {shlex.quote(url)}`."
        )
        return 0


def _read_token(url: str, from_stdin: bool) -> str:
    if sys.stdin is not None and sys.stdin.isatty():
        typed: str = click.prompt(f"Token for {url}", hide_input=True, err=True)
    elif sys.stdin is not None and from_stdin:
        typed = sys.stdin.buffer.read(_LONGEST_INPUT + 1).decode("utf-8-sig", "replace")
    else:
        raise Usage(
            "There is no terminal to ask for the token on.",
            hint="Pass --with-token, and send the token on stdin.",
        )
    typed = _token_from_json(typed)
    if len(typed) > _LONGEST_INPUT or len(typed.split()) != 1:
        raise Usage(
            "The input is not one token." if typed.strip() else "No token was given.",
            hint="Give only the token that `sovara tokens create` printed, in UTF-8.",
        )
    return typed.strip()


def _token_from_json(typed: str) -> str:
    """The commands that make a token print JSON into a file or a pipe."""
    with suppress(ValueError, RecursionError):
        match json.loads(typed):
            case {"token": str(token)}:
                return token
    return typed


def _mention_overrides(app: App, home: Home, url: str) -> None:
    try:
        choice = settings.chosen_server(home)
    except SovaraError as error:
        app.notice(f"Commands here can't use this login yet: {error.message}")
        return
    if choice is None:
        app.notice(f"Commands here use the local server, which {settings.REPOSITORY_FILE} names.")
    elif choice.url != url:
        app.notice(f"Commands here use {choice.url}, which {choice.chosen_by} names.")
    elif os.environ.get("SOVARA_API_KEY", "").strip():
        app.notice("While SOVARA_API_KEY is set, commands use it and not this login.")


def _no_login(message: str, known: dict[str, logins.Login]) -> NotSignedIn:
    hint = (
        f"Pass --url with one of: {', '.join(known)}."
        if known
        else "You are not signed in to any server."
    )
    return NotSignedIn(message, hint=hint)
