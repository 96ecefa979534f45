"""Which server and which project a command means.

Only the standard library is imported, and the keyring is never asked.
"""

import os
from pathlib import Path

from sovara_wire.errors import Invalid, Usage
from sovara_wire.home import Home
from sovara_wire.named_tuple import NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sovara_cli.client.logins import Login

REPOSITORY_FILE = ".sovara.toml"
_DEFAULT_PORTS = {"http": 80, "https": 443}


class Remote(NamedTuple):
    url: str
    token: str


class Choice(NamedTuple):
    """A team server. It may be contacted only if `signed_in`, and `may_send_token` agrees."""

    url: str
    chosen_by: str
    signed_in: bool
    # None while signed in means that the keyring has it.
    token: str | None
    hook_token: str | None = None


class RepositorySettings(NamedTuple):
    project: str | None = None
    server: str | None = None
    repository: str | None = None


def repository_settings() -> RepositorySettings:
    """Those that hold for the working directory."""
    file = repository_file(Path.cwd())
    return RepositorySettings() if file is None else read_repository_settings(file)


def repository_file(start: Path) -> Path | None:
    """The nearest `.sovara.toml` at or above a folder."""
    candidates = (folder / REPOSITORY_FILE for folder in (start, *start.parents))
    return next(filter(os.path.isfile, candidates), None)


def read_repository_settings(file: Path) -> RepositorySettings:
    import tomllib

    try:
        table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{file} is not valid UTF-8 TOML: {error}.") from error
    values = {key.lower(): value for key, value in table.items()}
    for key in RepositorySettings._fields:
        if not isinstance(values.setdefault(key, None), str | None):
            raise Invalid(f"{file}: {key} must be text in quotes.")
    return RepositorySettings(values["project"], values["server"], values["repository"])


def default_project(repository: RepositorySettings | None = None) -> str | None:
    return os.environ.get("SOVARA_PROJECT") or (repository or repository_settings()).project


def chosen_server(home: Home, repository: RepositorySettings | None = None) -> Choice | None:
    """None means the local server. `repository` is by default the working directory's."""
    url, key = os.environ.get("SOVARA_SERVER_URL"), os.environ.get("SOVARA_API_KEY", "").strip()
    if url is not None:
        if not url.strip():
            raise Usage("SOVARA_SERVER_URL is empty.", hint="Set it to a URL, or unset it.")
        url, chosen_by = normalise_url(url, "SOVARA_SERVER_URL"), "SOVARA_SERVER_URL"
        if key:
            return Choice(url, chosen_by, signed_in=True, token=key)
    elif key:
        raise Usage(
            "SOVARA_API_KEY is set, but SOVARA_SERVER_URL is not.",
            hint="Set SOVARA_SERVER_URL to the server that the key is for, or unset the key.",
        )
    elif (url := (repository or repository_settings()).server) is not None:
        if url.strip().lower() == "local":
            return None
        chosen_by = REPOSITORY_FILE
        # A login's URL is already in normal form, and parsing one is slow for the hook.
        if url not in _logins(home):
            url = normalise_url(url, f"The server in {REPOSITORY_FILE}")
    elif known := _logins(home):
        url, chosen_by = next(reversed(known)), "the last login"
    else:
        return None
    return saved_choice(home, url, chosen_by)


def saved_choice(home: Home, url: str, chosen_by: str) -> Choice:
    """That server, with the user's login if there is one."""
    login = _logins(home).get(url)
    if login is None:
        return Choice(url, chosen_by, signed_in=False, token=None)
    return Choice(url, chosen_by, signed_in=True, token=login.token, hook_token=login.hook_token)


def may_send_token(url: str, home: Home) -> bool:
    """Over TLS, within this computer, or where the user opted in for this very URL."""
    if url.startswith("https:"):
        return True
    from sovara_wire.connecting import is_loopback

    if is_loopback(url):
        return True
    try:
        if normalise_url(os.environ.get("SOVARA_ALLOW_HTTP", "")) == url:
            return True
    except Usage:
        pass  # A blanket value, such as 1, allows nothing.
    login = _logins(home).get(url)
    return login is not None and login.allow_http


def refuse_plain_http(url: str, home: Home) -> None:
    if not may_send_token(url, home):
        raise Usage(
            f"No token is sent to {url}: plain HTTP would show it to the network.",
            hint="Use https. On a network that you trust, opt in with `sovara login --allow-http`, "
            f"SOVARA_ALLOW_HTTP={url} or, in Python, allow_http=True.",
        )


def _logins(home: Home) -> "dict[str, Login]":
    # Those who never signed in don't pay for the import.
    if not home.logins.exists():
        return {}
    from sovara_cli.client import logins

    return logins.read(home)


def normalise_url(typed: str, setting: str = "The server's address") -> str:
    """One spelling for each server, since logins and opt-ins are kept by URL."""
    from urllib.parse import urlsplit

    try:
        parts = urlsplit(typed.strip())
        valid = parts.scheme in _DEFAULT_PORTS and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    legible = typed.strip().isprintable()
    if not (valid and legible) or parts.username is not None or parts.query or parts.fragment:
        raise Usage(
            f"{setting} is not a valid URL.",
            hint="Write it as https://HOST or https://HOST:PORT, with no user name or query.",
        )
    # Rebuilt from its parts, so that the host that is checked is the host that is reached.
    name = parts.hostname or ""
    host = f"[{name}]" if ":" in name else name
    port = "" if parts.port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
    return f"{parts.scheme}://{host}{port}{parts.path.rstrip('/')}"
