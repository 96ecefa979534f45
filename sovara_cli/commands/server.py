"""`sovara server`: the only commands that import the server instead of calling it."""

import gc
import os
import re
import sys
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click
from click.core import ParameterSource

from sovara_cli.client import local_server, settings
from sovara_cli.client.saved_token import token_for
from sovara_cli.commands.app import App
from sovara_cli.commands.framework import command, group
from sovara_wire.connecting import is_loopback
from sovara_wire.errors import CHECK_FOUND_SOMETHING, Usage
from sovara_wire.following import Upstream, connection_environment
from sovara_wire.home import Home
from sovara_wire.plurals import counted
from sovara_wire.projects import Archived, Checked
from sovara_wire.server_settings import ServerSettings, setting_name

_FILE = click.Path(dir_okay=False, path_type=Path)
# A mistyped URL, or libpq's `host=… dbname=…`. One letter before a colon is a Windows drive.
_NOT_A_PATH = re.compile(r"[\w+]{2,}:|:memory:|\w+ *=|postgres(ql)?//|[^/\\]*@")
_database_option = click.option(
    "--database",
    metavar="URL",
    envvar="SOVARA_DATABASE_URL",
    help="The database, as sqlite:///PATH or postgresql://USER@HOST/NAME. Default: "
    "SOVARA_DATABASE_URL, or else the local server's database.",
)


@group("server", example="sovara server run --port 8787")
def server() -> None:
    """Run a server for a team, or manage the local one."""
    gc.enable()


@command(
    "run",
    under=server,
    example="sovara server run --port 8787 --database sqlite:///team.db",
    output="None. It logs to stderr.",
    project=False,
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8787,
    help="The port to listen on. Default: 8787.",
)
@_database_option
@click.option(
    "--workers",
    type=click.IntRange(1),
    metavar="N",
    default=1,
    help="The number of worker processes. Default: 1.",
)
@click.option("--tls-cert", type=_FILE, help="Serve HTTPS with this PEM certificate chain.")
@click.option("--tls-key", type=_FILE, help="The certificate's private key.")
@click.option(
    "--follow",
    metavar="URL",
    help="Run as a sidecar, which keeps a local copy of the lessons on this team server.",
)
def run(
    app: App,
    database: str | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    follow: str | None,
    **flags: Any,
) -> None:
    """Run a server in the foreground, until SIGTERM or Ctrl-C.

    It migrates the database first. Any number of servers can share one PostgreSQL database.

    With --follow, the server is a sidecar and has no database. It answers retrievals from a local
    copy, even while the team server is down, and passes every other request on. It uses the token
    in SOVARA_API_KEY, or else the one from your login. If SOVARA_PROJECT is set, it copies that
    project as soon as it starts.
    """
    from sovara_server.process import foreground
    from sovara_server.process.serving import Tls

    if (tls_cert is None) != (tls_key is None):
        raise click.UsageError("Give --tls-cert and --tls-key together.")
    tls = Tls(tls_cert, tls_key) if tls_cert and tls_key else None
    if follow is None:
        foreground.run(_location(app, database), tls=tls, **flags)
        return
    database_source = click.get_current_context().get_parameter_source("database")
    if database_source is ParameterSource.COMMANDLINE or flags.pop("workers") != 1:
        raise click.UsageError(
            "--follow can't be used with --database, or with more than one worker."
        )
    project = os.environ.get("SOVARA_PROJECT") or None
    foreground.follow(_upstream(follow, flags["port"]), project, tls=tls, **flags)


def _upstream(typed: str, own_port: int) -> Upstream:
    home, url = Home(), settings.normalise_url(typed, "--follow")
    if is_loopback(url) and urlsplit(url).port == own_port:
        raise Usage(
            "--follow names the address that this server would listen on.",
            hint="Choose another --port.",
        )
    settings.refuse_plain_http(url, home)
    token = os.environ.get("SOVARA_API_KEY", "").strip()
    if not token:
        token = token_for(settings.saved_choice(home, url, "--follow"))
    elif named := os.environ.get("SOVARA_SERVER_URL"):
        # An agent that shares these variables names the sidecar there.
        named = settings.normalise_url(named, "SOVARA_SERVER_URL")
        if named != url and urlsplit(named).port != own_port:
            raise Usage(
                f"SOVARA_API_KEY is for {named}, so it is not sent to {url}.",
                hint="If the key is for the server to follow, unset SOVARA_SERVER_URL.",
            )
    return Upstream(url, token, connection_environment())


@command(
    "token", under=server, example="sovara server token --name ops", output="{token}", project=False
)
@click.option(
    "--name",
    required=True,
    help="The name of the token and of its user. History shows it as the author.",
)
@_database_option
def token(app: App, name: str, database: str | None) -> None:
    """Make an admin token directly in the database. The token is shown only once."""
    from sovara_server.access.tokens import issue_admin
    from sovara_server.process.foreground import open_database

    secret = issue_admin(open_database(_location(app, database)), name)
    app.show({"token": secret}, lambda: secret)


@command(
    "backup",
    under=server,
    example="sovara server backup team.backup",
    output=Archived,
    project=False,
)
@click.argument("file", type=_FILE)
@_database_option
def backup(app: App, file: Path, database: str | None) -> None:
    """Back up the whole database to one file. The server can keep running."""
    from sovara_server.process import maintenance

    result = maintenance.back_up(_location(app, database), file)
    app.show(result, lambda: f"Saved {_contents(result)} to {file}.")


@command(
    "restore",
    under=server,
    example="sovara server restore team.backup --database postgresql://sovara@db/sovara",
    output=Archived,
    project=False,
)
@click.argument("file", type=_FILE)
@_database_option
def restore(app: App, file: Path, database: str | None) -> None:
    """Load a backup into an empty SQLite or PostgreSQL database.

    History, IDs and tokens are all kept. Webhooks are paused until they are added again.
    """
    from sovara_server.process import maintenance

    result = maintenance.restore(_location(app, database), file)
    paused = (
        " Its webhooks are paused; to resume one, add it again with `sovara webhooks add`."
        if result.webhooks
        else ""
    )
    app.show(result, lambda: f"Restored {_contents(result)}.{paused}")


@command("check", under=server, example="sovara server check", output=Checked, project=False)
@_database_option
def check(app: App, database: str | None) -> int:
    """Check that the database's history agrees with its current state.

    It exits with code 6 if it finds a problem.
    """
    from sovara_cli.terminal.text import safe
    from sovara_server.process import maintenance

    result = maintenance.check(_location(app, database))
    app.show(result, lambda: safe("\n".join(result.problems)) or f"Verified {_contents(result)}.")
    return 0 if result.ok else CHECK_FOUND_SOMETHING


@command("stop", under=server, example="sovara server stop", output="{stopped}", project=False)
def stop(app: App) -> None:
    """Stop the local server. The next command starts it again."""
    stopped = local_server.stop(Home())
    message = "Stopped the local server." if stopped else "The local server is not running."
    app.show({"stopped": stopped}, lambda: message)


@command(
    "config",
    under=server,
    example="sovara server config embedding_model none",
    output="{" + ", ".join(ServerSettings._fields) + "}",
    project=False,
)
@click.argument("name", required=False)
@click.argument("value", required=False)
@click.option("--unset", is_flag=True, help="Put the setting NAME back to its default.")
def config(app: App, name: str | None, value: str | None, unset: bool) -> None:
    """Show or change the local server's settings.

    embedding_model is the model that search uses. It can be the name of a Hugging Face model with
    ONNX files, a folder, or none.

    model is the language model for reviews and learning. It is set up with model_base_url,
    model_api_key, model_timeout, model_context and model_output_tokens.

    If VALUE is -, it is read from stdin. Changing a setting restarts the local server. `sovara
    server run` doesn't use these settings, and reads SOVARA_EMBEDDING_MODEL, SOVARA_MODEL and so
    on instead.
    """
    from sovara_cli.terminal.projects import settings as render

    if unset and (name is None or value is not None):
        raise click.UsageError("--unset takes a NAME and no VALUE.")
    home = Home()
    key = None if name is None else setting_name(name)
    if key is not None and (unset or value is not None):
        local_server.change_setting(home, key, sys.stdin.read().strip() if value == "-" else value)
    values = ServerSettings.from_file(home.settings)._asdict()
    values["model_api_key"] = values["model_api_key"] and "(set)"
    app.show(values, lambda: render(values))


def _contents(result: Archived | Checked) -> str:
    return (
        f"{counted(result.projects, 'project')} with {counted(result.publications, 'publication')}"
    )


def _location(app: App, database: str | None) -> str:
    """A slip must not put a team's lessons in an SQLite file that nobody meant."""
    # Click reads an empty variable as an unset one.
    named = os.environ.get("SOVARA_DATABASE_URL") if database is None else database
    if named is None:
        home = Home()
        home.create()
        app.notice(
            f"No --database was given, so this uses the local server's database: {home.database}"
        )
        return str(home.database)
    if not named.strip() or ("://" not in named and _NOT_A_PATH.match(named.lstrip())):
        # Not quoted, since it may hold a password.
        raise Usage(
            f"The database URL is {'not understood' if named.strip() else 'blank'}.",
            hint="Set --database or SOVARA_DATABASE_URL to sqlite:///PATH or "
            "postgresql://USER@HOST/NAME.",
        )
    return named
