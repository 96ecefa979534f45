"""What tells one repository from another, and is the same in its clones and worktrees."""

import os
import re
from hashlib import blake2b
from pathlib import Path
from urllib.parse import unquote, urlsplit

from sovara_cli.client.settings import REPOSITORY_FILE, read_repository_settings
from sovara_cli.files.git import ask_git

_SCP_ADDRESS = re.compile(r"(?:[^@/]+@)?([^:/\\]{2,}):(.+)")
_MOST_CLONES_OF_CLONES = 8
_DIGITS = 16


def repository_identity(root: Path) -> str:
    """Such as `example.com/acme/shop`. `root` is the repository's top folder."""
    return identities(root)[0]


def identities(root: Path) -> list[str]:
    """The repository's identity, and then those that it may have had before.

    It is `repository` in .sovara.toml, or else the remote's address, the first commit or the
    folder's place. A new repository gains these one after another, in the opposite order.
    """
    file = root / REPOSITORY_FILE
    given = read_repository_settings(file).repository if file.is_file() else None
    original, address = _origin(root.resolve())
    place = blake2b(os.fsencode(_git_folder(original)), digest_size=_DIGITS // 2).hexdigest()
    found = (given, address, _first_commit(original), f"folder:{place}")
    return list(dict.fromkeys(filter(None, found)))


def _origin(root: Path) -> tuple[Path, str | None]:
    """The first checkout on this machine in a line of clones, and the address that it came from."""
    for _ in range(_MOST_CLONES_OF_CLONES):
        remotes = ask_git(root, "remote").split()
        if not remotes:
            break
        url = ask_git(root, "remote", "get-url", "origin" if "origin" in remotes else remotes[0])
        if address := _address(url):
            return root, address
        source = root / unquote(url.removeprefix("file://"))
        if not source.is_dir():
            break
        root = source.resolve()
    return root, None


def _address(url: str) -> str | None:
    """Without the protocol, port or credentials, which differ between clones. None for a path."""
    if "://" in url:
        try:
            parts = urlsplit(url)
        except ValueError:
            return None
        host, path = parts.hostname, parts.path
    elif scp := _SCP_ADDRESS.fullmatch(url):
        host, path = scp.groups()
    else:
        return None
    return f"{host}/{path.strip('/').removesuffix('.git')}".lower() if host else None


def _first_commit(root: Path) -> str | None:
    if ask_git(root, "rev-parse", "--is-shallow-repository") != "false":
        return None
    commit = ask_git(root, "rev-list", "--first-parent", "--max-parents=0", "HEAD", "--")
    # Unrelated repositories can start with the very same empty commit.
    if not commit or not ask_git(root, "ls-tree", commit):
        return None
    return f"commit:{commit[:_DIGITS]}"


def _git_folder(root: Path) -> Path:
    """Worktrees share it."""
    return (root / (ask_git(root, "rev-parse", "--git-common-dir") or ".git")).resolve()
