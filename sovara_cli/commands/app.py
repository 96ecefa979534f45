"""What a command is handed: a client, its project, and a way to print."""

import os
import shlex
import sys
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import click

from sovara_wire import codec
from sovara_wire.errors import SovaraError, Usage
from sovara_wire.home import Home
from sovara_wire.server_settings import ServerSettings, variable

if TYPE_CHECKING:
    from sovara_cli.client.api import Client


class App:
    def __init__(self) -> None:
        forced = os.environ.get("SOVARA_OUTPUT")
        self.json = forced == "json" or (forced != "text" and not sys.stdout.isatty())
        self.json_flag = False
        self.project_flag: str | None = None
        self.personal = False
        self.timeout: float | None = None
        """For a command that should give up on a silent server sooner than usual."""
        self.colour = False if os.environ.get("NO_COLOR") else None
        if self.colour is None and os.environ.get("FORCE_COLOR"):
            self.colour = True

    @cached_property
    def client(self) -> "Client":
        from sovara_cli.client.settings import chosen_server
        from sovara_wire.connecting import load_roots_meanwhile

        if not self.personal and (choice := chosen_server(Home())):
            load_roots_meanwhile(choice.url)
        from sovara_cli.client.api import Client
        from sovara_cli.client.sending import DEFAULT_TIMEOUT_SECONDS

        # With a timeout named, a retrieval outwaits a cold server or a first index build.
        timeout = self.timeout or DEFAULT_TIMEOUT_SECONDS
        client = Client("local" if self.personal else None, timeout=timeout)
        self._mention_unused_settings(client.is_local)
        return client

    def _mention_unused_settings(self, local: bool) -> None:
        wanted = ServerSettings.from_environment()
        if local and os.environ.get("SOVARA_DATABASE_URL"):
            self.notice("SOVARA_DATABASE_URL is not used: it is for `sovara server run`.")
        if not local or not any(wanted):
            return
        for name, value in ServerSettings.from_file(Home().settings)._asdict().items():
            if getattr(wanted, name) not in (None, value):
                self.notice(
                    f"{variable(name)} is not used: the local server reads its settings file. "
                    f"Change that with `sovara server config {name} VALUE`."
                )

    def await_model(self) -> None:
        """On a terminal, show the embedding model's first download."""
        if self.json or not sys.stderr.isatty():
            return
        from sovara_cli.terminal.progress import follow_download

        follow_download(self.client.fetch_model)

    @property
    def optional_project(self) -> str | None:
        from sovara_cli.client.settings import default_project

        if self.personal:
            return self._personal_project()
        return default_project() if self.project_flag is None else self.project_flag

    def _personal_project(self) -> str:
        if self.project_flag is not None:
            raise Usage("Give --project-id or --personal, not both.")
        if project := Home().personal_project():
            return project
        raise Usage(
            "You have no personal project.", hint="Make one with `sovara projects personal NAME`."
        )

    @cached_property
    def project(self) -> str:
        if project := self.optional_project:
            return project
        raise Usage(
            "No project is chosen.",
            hint="Pass --project-id NAME, set SOVARA_PROJECT, or put project = "
            '"NAME" in .sovara.toml. `sovara projects` lists them.',
        )

    @property
    def scope(self) -> str:
        """What a suggested command needs in order to reach the same project."""
        if self.personal:
            return " --personal"
        return f" --project-id {shlex.quote(self.project_flag)}" if self.project_flag else ""

    def show(self, result: object, as_text: Callable[[], str]) -> None:
        if self.json:
            self.print_json(result)
        else:
            self.print(as_text())

    def print(self, text: str, *, err: bool = False) -> None:
        click.echo(text, err=err, color=self.colour)

    def print_json(self, result: object) -> None:
        click.echo(codec.encode(result))

    def notice(self, message: str) -> None:
        from sovara_cli.terminal.text import safe

        self.print(safe(message), err=True)

    def report(self, error: SovaraError) -> None:
        if self.json:
            import json

            # Escaped, since an error may quote text that is not valid Unicode.
            click.echo(json.dumps(error.to_json()), err=True)
            return
        from sovara_cli.terminal.text import safe

        self.print(f"{click.style('Error:', fg='red', bold=True)} {safe(error.message)}", err=True)
        if error.hint:
            self.print(f"{click.style('Hint:', fg='cyan')} {safe(error.hint)}", err=True)
