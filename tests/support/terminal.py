"""Running the CLI, in this process or as a real one."""

import io
import json
import shlex
import subprocess
from dataclasses import dataclass

import click

from sovara_cli.commands import root
from sovara_cli.commands.root import run
from tests.support.servers import SOVARA, clean_environment


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.code == 0, self.stderr
        return json.loads(self.stdout)

    @property
    def error(self):
        assert self.code != 0, self.stdout
        return json.loads(self.stderr.splitlines()[-1])["error"]

    def __getitem__(self, field):
        return self.json[field]


def commands(group=root.sovara, above=""):
    """Every command that is not a group, after its full name."""
    context = click.Context(group)
    for name in group.list_commands(context):
        found = group.get_command(context, name)
        if isinstance(found, click.Group):
            yield from commands(found, f"{above}{name} ")
        else:
            yield above + name, found


def _arguments(line, extra):
    return [*shlex.split(line), *map(str, extra)]


class Terminal:
    """`sovara("lessons ls")` is what a pipe gets; `sovara.text(...)` what a person reads."""

    def __init__(self, capsys, monkeypatch):
        self._capsys, self._monkeypatch = capsys, monkeypatch

    def __call__(self, line, *extra, stdin=""):
        self._monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        self._capsys.readouterr()
        code = run(_arguments(line, extra))
        return Outcome(code, *self._capsys.readouterr())

    def text(self, line, *extra, stdin=""):
        with self._monkeypatch.context() as patch:
            patch.setenv("SOVARA_OUTPUT", "text")
            outcome = self(line, *extra, stdin=stdin)
        return outcome.stdout + outcome.stderr


def spawn(line, *extra, cwd=None, **environment):
    """The CLI as a process of its own, with stdin closed and only the given SOVARA_* set."""
    done = subprocess.run(
        [*SOVARA, *_arguments(line, extra)],
        env=clean_environment(**environment),
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )
    return Outcome(done.returncode, done.stdout, done.stderr)
