"""What a teammate who clones the repository will get, and what they won't."""

import os
import shlex
from pathlib import Path

from msgspec import Struct

from sovara_cli.client import logins, settings
from sovara_cli.files.git import as_text, run_git
from sovara_wire.connecting import is_loopback
from sovara_wire.home import Home


class Teammates(Struct):
    get_lessons: bool
    ignored_by_git: list[str]
    notes: list[str]


def what_teammates_get(root: Path, files: list[str], server: str, home: Home) -> Teammates:
    """`files` are those that sovara writes into, and `server` is a URL or "local"."""
    ignored = _ignored_by_git(root, files)
    is_shared = server != "local" and not is_loopback(server)
    get_lessons = is_shared and settings.REPOSITORY_FILE not in ignored
    notes = []
    if get_lessons:
        notes.append(
            "Once these files are committed, a teammate gets the lessons after installing sovara "
            f"and running `sovara login --url {shlex.quote(server)}`."
        )
    elif not is_shared:
        notes += [
            f"Teammates will get no lessons: {settings.REPOSITORY_FILE} names a server that only "
            "this computer can reach.",
            _how_to_share(server, home),
        ]
    if ignored:
        notes.append(
            f"Git ignores {', '.join(ignored)}, so teammates won't get "
            f"{'that file' if len(ignored) == 1 else 'those files'}. Commit with "
            f"`git add --force {shlex.join(ignored)}`, or have each teammate run `sovara onboard`."
        )
    return Teammates(get_lessons, ignored, notes)


def _how_to_share(server: str, home: Home) -> str:
    if server != "local":
        return (
            "To share them, give that server an address that teammates can reach, and set "
            f"`server` in {settings.REPOSITORY_FILE} to it."
        )
    steps = (
        f"set `server` in {settings.REPOSITORY_FILE} to that URL, run `sovara onboard` again, and "
        "`sovara lessons import` what you exported."
    )
    if others := list(logins.read(home)):
        return (
            f"You are signed in to {others[-1]}, but this repository doesn't use it. To move "
            f"there, run `sovara lessons export`, {steps}"
        )
    return f"To share them, run `sovara lessons export`, `sovara login` to a team server, {steps}"


def _ignored_by_git(root: Path, files: list[str]) -> list[str]:
    """A tracked file is shared whatever the ignore rules say, and git leaves it out here."""
    # Git refuses a path that leads through a link.
    names = sorted({os.path.relpath(os.path.realpath(root / name), root) for name in files})
    try:
        found = run_git(root, "check-ignore", "--", *names, check=False)
    except FileNotFoundError:
        return []
    return as_text(found.stdout).splitlines()
